"""Reaches the builds that running a function did not: after a run, or in another branch."""

import ast
from collections.abc import Sequence

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.discovery.builds import BuildFinder
from burr_validate.discovery.calls import SourceCall
from burr_validate.frameworks.vocabulary import ANY
from burr_validate.loading.entering import FactoryRunner
from burr_validate.loading.found import FoundApps
from burr_validate.loading.jobs import Refusal, Variant
from burr_validate.loading.recorder import Build
from burr_validate.loading.replay import sliced
from burr_validate.project.index import last_name
from burr_validate.project.layout import shown

_MOST_CALLS = 16  # Of one function.


class Branches:
    def __init__(
        self, runner: FactoryRunner, found: FoundApps, name: str = "", label: str = ""
    ) -> None:
        """The function's app goes by this name and label. A module's top level has neither."""
        self._runner, self._found, self._name, self._label = runner, found, name, label

    def reach(self, calls: Sequence[SourceCall], has_failed: bool) -> None:
        """`calls` are those that give an app, in the function and in the ones that it defines."""
        for call in [each for each in calls if not self._build_by(each)][:_MOST_CALLS]:
            if self._build_by(call):
                continue
            made = [each for each in calls if each.scope is call.scope and self._build_by(each)]
            if rivals := [each for each in made if call.excludes(each)]:
                self._reach_other_branch(call, rivals[-1])
            elif failure := call.is_build and self._reach_further_app(call, made):
                if self._is_built_again(call):
                    continue
                # Unless it is sure to be an app of its own, another file may have built it.
                key = call.scope.file.path, call.scope.name
                if has_failed or call.scope.parent and not made:
                    self._found.refusals.append(Refusal(failure, frozenset([key][has_failed:])))
                elif not any(_is_same(failure, known) for known in self._found.failures):
                    self._found.failures.append(failure)
                has_failed = bool(call.scope.parent)

    def _is_built_again(self, call: SourceCall) -> bool:
        """Whether it finishes a builder that has given its app already."""
        built = (build.fingerprint for build in self._runner.recorder.builds)
        return any(each.finished and each.origin[:2] in call.origins for each in built)

    def _build_by(self, call: SourceCall) -> Build | None:
        """A builder that is never finished has only the line that made it."""
        place = call.scope.file.path, call.node.func.end_lineno
        builds = reversed(self._runner.recorder.builds)
        made = (b for b in builds if call.end in b.call_ends or b.fingerprint.origin[:2] == place)
        return next(made, None)

    def _reach_further_app(self, call: SourceCall, made: Sequence[SourceCall]) -> Diagnostic | None:
        found = self._found
        is_first = bool(self._name) and not found.has(self._label)
        name = self._name if is_first else call.variable
        label = self._label if is_first else found.label(name or call.node.lineno)
        attempt = self._runner.replay(call, label) if self._runner.may_repeat else None
        if attempt is None or not (attempt.results or attempt.failure):
            return self._runner.without_app(label, attempt, _way(call))
        known = [build.fingerprint.graph for build in filter(None, map(self._build_by, made))]
        for build in attempt.results:
            if build.fingerprint.graph not in known:
                found.keep(build, name, label)
        found.count_as_done(attempt.results)
        return attempt.failure

    def _reach_other_branch(self, call: SourceCall, taken: SourceCall) -> None:
        found, first = self._found, self._build_by(taken)
        assert first is not None
        is_guessed = bool(first.made_up) and _weight(call) > _weight(taken)
        if not (self._runner.may_repeat and (is_guessed or _is_independent(call))):
            return
        attempt = self._runner.replay(call, self._label, with_callers=False)
        assert attempt is not None
        is_placeholder = is_guessed and _weight(call) > 2 * _weight(taken)
        if is_guessed and attempt.failure:
            found.failures.append(attempt.failure)
        for build in attempt.results[:1]:
            if is_guessed:  # A made-up value had picked the lesser app.
                build.named, first.named = first.named, False
                found.keep(build, self._name, self._label)
                first.variant = Variant(build.fingerprint.graph, _way(taken))
            elif build.fingerprint.graph != first.fingerprint.graph:
                build.variant = Variant(first.fingerprint.graph, _way(call))
                found.keep(build, None, self._label)
        if is_placeholder and (attempt.results or attempt.failure):
            found.apps.pop(first, None)


def _is_same(failure: Diagnostic, known: Diagnostic) -> bool:
    return failure.target == known.target or failure.message == known.message


def _is_independent(call: SourceCall) -> bool:
    """Whether it can be made without the tests before it, and beside a build that has been."""
    found, receiver = sliced(call), call.node.func
    if last_name(receiver) in ANY.finishers:
        while isinstance(receiver, (ast.Attribute, ast.Call)):
            receiver = receiver.func if isinstance(receiver, ast.Call) else receiver.value
        if last_name(receiver) not in (*call.scope.bound, *ANY.builders):
            return False  # The other branch has added to that builder already.
    parameters = {each.arg for each in call.scope.parameters}
    kept = (node for each in found.body for node in ast.walk(each))
    tested_again = (node.test for node in kept if isinstance(node, (ast.If, ast.IfExp)))
    names = {getattr(node, "id", "") for test in tested_again for node in ast.walk(test)}
    has_flag = not parameters.isdisjoint(found.untested & found.reads)
    return call.scope.parent is not None and not has_flag and names.isdisjoint(found.untested)


def _weight(call: SourceCall) -> int:
    """How much code goes into the app."""
    reached = BuildFinder.of(call.scope.project).builders_reached([call.node], call.scope)
    code = [*sliced(call).body, *(scope.node for scope in reached)]
    return sum(1 for each in code for _ in ast.walk(each))


def _way(call: SourceCall) -> str:
    return f"at {shown(call.scope.file.path)}:{call.node.lineno}"
