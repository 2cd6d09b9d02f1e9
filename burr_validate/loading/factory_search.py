"""Gets the apps out of a file's factories and its `__main__` block, and says which it could not."""

import ast
from collections.abc import Iterable, Sequence

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.discovery.calls import SourceCall, calls_of, finishing_calls
from burr_validate.discovery.survey import AppSource
from burr_validate.frameworks.fingerprints import FunctionKey
from burr_validate.loading.branches import Branches
from burr_validate.loading.entering import FactoryRunner
from burr_validate.loading.flags import FlagTrials
from burr_validate.loading.found import FoundApps
from burr_validate.loading.jobs import Job, Refusal
from burr_validate.loading.recorder import Build
from burr_validate.loading.running import LoadAttempt
from burr_validate.project.index import Scope

MOST_CALLERS = 6  # Of one factory.


class FactorySearch:
    def __init__(self, job: Job, runner: FactoryRunner, found: FoundApps) -> None:
        self._job, self._runner, self._found = job, runner, found
        self._recorder = runner.recorder
        self._failed: list[tuple[AppSource, Diagnostic, bool]] = []  # With: was anything made up?

    def run(self, entries: Sequence[AppSource], main: AppSource | None) -> None:
        """Calls the factories that need nothing, then `__main__`, and then the other factories."""
        needy = [entry for entry in entries if not self._is_ready(entry)]
        # A factory that calls another knows better what to pass it than a stand-in does.
        needy.sort(key=lambda entry: self._key(entry) in entry.builders)
        for entry in entries:
            if entry not in needy and not self._would_repeat(entry):
                self._call(entry)
        if main:
            self._call(main)
            self._name_by_factory(needy)
        for entry in needy:
            self._supply(entry)
        self._settle([*entries, *filter(None, [main])], main)

    def load(self, entry: AppSource, label: str) -> LoadAttempt:
        """For a factory that the user has named. Gives the attempt that says what became of it."""
        known = set(self._found.apps)
        is_free = entry.scope and entry.name not in self._job.served and not self._is_ready(entry)
        attempts = self._replay_callers(entry, label, skips_made=False) if is_free else []
        attempt = next((each for each in attempts if each.result and not each.failure), None)
        attempt = attempt or self._runner.enter(entry.name, label)
        if not attempt.failure:
            if main := self._keep(attempt, entry, label, with_others=False):
                main.named = True
            self._extend(entry, label, has_failed=False)
        for build in self._found.apps.keys() - known:
            if build.label != label and not self._job.search:
                del self._found.apps[build]
        return attempt

    def vary(self, build: Build, entries: Sequence[AppSource]) -> None:
        """Tries the flags of the factories that have made a named app."""
        for entry in entries if not self._job.search else ():
            if self._key(entry) in build.functions:
                FlagTrials(self._runner, self._found, entry, build.label).run()

    def _name_by_factory(self, entries: Sequence[AppSource]) -> None:
        """An app that `__main__` has got from a factory goes by the name of that factory."""
        found = self._found
        for build in found.apps:
            names = (each.name for each in entries if self._key(each) in build.callers)
            name = next((each for each in names if not found.has(found.label(each))), None)
            if name and build.label == found.label("__main__"):
                build.label = found.label(name)
                build.names.append(name)

    def _is_ready(self, entry: AppSource) -> bool:
        """Whether to call it as it is, since it needs no argument, and is called with none."""
        if self._runner.arguments(entry.name):
            return True
        if self._runner.needs_arguments(entry.name):
            return False
        calls = self._calls(entry)
        return not calls or not all(call.has_arguments for call in calls)

    def _would_repeat(self, entry: AppSource) -> bool:
        takes_nothing = entry.scope is not None and not entry.scope.parameters
        return takes_nothing and self._key(entry) in self._found.done

    def _key(self, entry: AppSource) -> FunctionKey:
        return str(self._job.file), entry.name

    def _calls(self, entry: AppSource) -> list[SourceCall]:
        scope = entry.scope
        takes_any = scope and (
            scope.parameters or scope.owner or isinstance(scope.node, ast.ClassDef)
        )
        if not (scope and takes_any and self._runner.may_repeat):
            return []
        return calls_of(scope, self._job.runners)

    def _supply(self, entry: AppSource) -> None:
        self._replay_callers(entry, self._found.label(entry.name), skips_made=True)
        if self._key(entry) not in self._found.done:
            self._call(entry)

    def _replay_callers(self, entry: AppSource, label: str, skips_made: bool) -> list[LoadAttempt]:
        attempts: list[LoadAttempt] = []
        for call in self._calls(entry):
            if len(attempts) == MOST_CALLERS or skips_made and self._was_made(call, entry):
                continue
            if attempts and self._runner.puts_off(self._found):
                break
            if attempt := self._runner.replay(call, label):
                attempts.append(attempt)
                if not attempt.failure:
                    self._keep(attempt, entry, label, with_others=False)
                elif attempt.is_refused_wiring and not attempt.made_up:
                    self._found.failures.append(attempt.failure)
                elif not self._is_done(entry):  # It is no failure, but a remedy may get past it.
                    self._found.refusals.append(Refusal(attempt.failure, frozenset()))
        return attempts

    def _was_made(self, call: SourceCall, entry: AppSource) -> bool:
        caller = call.scope.file.path, call.scope.name
        return any(
            call.end in build.call_ends
            # Where a builder is made, only the running functions are kept.
            or {caller, self._key(entry)} <= build.fingerprint.origin.callers
            and self._key(entry) not in build.callers
            for build in self._recorder.builds
        )

    def _call(self, entry: AppSource) -> None:
        label = self._found.label(entry.name)
        attempt = self._runner.enter(entry.name, label)
        self._keep(attempt, entry, label, with_others=True)
        if attempt.failure:
            self._failed.append((entry, attempt.failure, bool(attempt.made_up)))
        elif not attempt.builds and entry.scope and _defines_entrypoint(entry.scope):
            failure = self._runner.without_app(label, attempt)
            self._found.refusals.append(Refusal(failure, frozenset(entry.builders)))

    def _keep(
        self, attempt: LoadAttempt, entry: AppSource, label: str, with_others: bool
    ) -> Build | None:
        """Keeps what the attempt has built, and gives the app that it was after."""
        found = self._found
        made = [build for build in attempt.builds if not build.on_import]
        if attempt.failure:  # Only what was finished before the error is worth checking.
            made = [build for build in made if build.fingerprint.finished]
        if not with_others:  # A caller's slice may have built apps that are not the factory's.
            made = [
                build for build in made if self._key(entry) in build.functions
            ] or attempt.results
        wanted = [build for build in attempt.results if with_others or build in made]
        wanted = wanted or (made[-1:] if with_others else made)
        if attempt.failure and not self._is_done(entry):
            wanted = []  # Those are only its parts.
        for build in wanted:
            found.keep(build, entry.name, label)
        for build in made if with_others else ():
            found.keep(build, None, found.label(found.line(build)))
        if not attempt.failure:
            found.count_as_done([*wanted, *made])
        return next(iter(wanted), None)

    def _is_done(self, entry: AppSource) -> bool:
        """Whether each function that builds for it has given its app, or got through its builds."""
        reached = {end for build in self._recorder.builds for end in build.call_ends}

        def has_finished(calls: Iterable[SourceCall]) -> bool:
            return bool(ends := {call.end for call in calls}) and ends <= reached

        return bool(entry.builders) and all(
            key in self._found.done or scope and has_finished(finishing_calls(scope))
            for key, scope in entry.builders.items()
        )

    def _extend(self, entry: AppSource, label: str, has_failed: bool) -> None:
        """Flags come first, as a flag's value is a truer way into a branch than a slice is."""
        if entry.name != "__main__" and not has_failed:
            FlagTrials(self._runner, self._found, entry, label).run()
        Branches(self._runner, self._found, entry.name, label).reach(entry.app_calls, has_failed)

    def _settle(self, entries: Sequence[AppSource], main: AppSource | None) -> None:
        found = self._found
        for entry, failure, is_made_up in self._failed:
            if entry is main and any(failure.message == known.message for known in found.failures):
                continue  # It only called a factory that has failed already.
            if self._runner.arguments(entry.name) or not (is_made_up or self._is_done(entry)):
                found.failures.append(failure)
        for entry in entries:
            has_failed = any(each is entry for each, _, _ in self._failed)
            self._extend(entry, found.label(entry.name), has_failed and not self._is_done(entry))
        for entry, failure, is_made_up in self._failed:
            if is_made_up and failure not in found.failures:
                if not self._is_done(entry):
                    found.refusals.append(Refusal(failure, frozenset(entry.builders)))
                elif not (entry.app_calls or found.has(found.label(entry.name))):
                    found.refusals.append(Refusal(failure, frozenset()))  # It may be a further app.


def _defines_entrypoint(scope: Scope) -> bool:
    """That is a build with no call to look for."""
    return any("entrypoint" in each.decorators for each in scope.everything())
