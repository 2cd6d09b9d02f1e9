"""The halts that an app's run-like calls give, where it is certain that they are that app's."""

import ast
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from burr_validate.discovery.survey import Trail, last_name, trail
from burr_validate.frameworks.burr.runs import RUN_METHODS
from burr_validate.loading.recorder import Build
from burr_validate.syntax.scopes import Scope, Value, meanings, parsed

_KINDS = ("halt_after", "halt_before")
_ONE_STEP = ("step", "astep")
_MUTATORS = ("append", "extend", "insert", "remove", "pop", "clear")

Halts = dict[str, list[str]]


class _Run(NamedTuple):
    file: Path
    halts: Halts | None  # None where the run may stop anywhere, for all that the source says.
    has_halts: bool
    sources: list[Value]  # The calls that give the app.
    trail: Trail


class Runs:
    """The run-like calls in some files, matched with the apps that were built."""

    def __init__(self, files: Iterable[Path], builds: Sequence[Build]) -> None:
        modules = filter(None, map(parsed, dict.fromkeys(files)))
        runs = [run for module in modules for run in _runs(module)]
        self._runs = [(run, *_owners(run, builds)) for run in runs]

    def halts(self, twins: Sequence[Build]) -> Halts:
        """The halts of all runs of one app, united. Empty unless all of them are known."""
        known = [run.halts for run, sure, _ in self._runs if any(b in sure for b in twins)]
        known += [build.ran_with for build in twins if build.ran_with]
        if any(halts is None for halts in known):
            return {}
        united = {
            kind: list(dict.fromkeys(n for halts in known if halts for n in halts.get(kind, ())))
            for kind in _KINDS
        }
        if not any(known):
            return {}
        # A call that may be this app's, and may stop it somewhere else, leaves the halts unknown.
        actions = {name for name, _ in twins[0].outline.actions}
        for run, _, maybe in self._runs:
            if any(build in maybe for build in twins):
                if run.halts is None:
                    return {}
                named = [(kind, name) for kind in run.halts for name in run.halts[kind]]
                fits = all(name in actions or name.startswith("@tag:") for _, name in named)
                if fits and any(name not in united[kind] for kind, name in named):
                    return {}
        return united


def _runs(module: Scope) -> Iterable[_Run]:
    for scope in module.everything():
        for call in scope.calls:
            if isinstance(call.func, ast.Attribute) and call.func.attr in RUN_METHODS:
                given = {word.arg: word.value for word in call.keywords}
                if call.func.attr.endswith(("stream_result", "stream_iterate")):
                    given |= dict(zip(_KINDS, call.args))
                has_halts = any(kind in given for kind in _KINDS)
                open_ended = None in given or call.func.attr in _ONE_STEP
                halts = None if open_ended else _literal_halts(given, scope)
                receiver = meanings(call.func.value, scope)
                sources = [m for m in receiver if isinstance(m, Value) and not _is_none(m.node)]
                if None in receiver:
                    sources = []
                yield _Run(module.file, halts, has_halts, sources, trail([call.func.value], scope))


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _literal_halts(given: dict[str | None, ast.expr], scope: Scope) -> Halts | None:
    halts = {}
    for kind in _KINDS:
        if kind in given and not _is_none(given[kind]):
            listed = _constant(given[kind], scope)
            if not listed or not isinstance(listed.node, (ast.List, ast.Tuple, ast.Set)):
                return None
            items = [_constant(item, listed.scope) for item in listed.node.elts]
            names = [getattr(item and item.node, "value", None) for item in items]
            halts[kind] = [name for name in names if isinstance(name, str)]
            if len(halts[kind]) < len(names):
                return None
    return halts


def _constant(node: ast.expr, scope: Scope) -> Value | None:
    """The one expression that a name stands for, if nothing changes it."""
    found = meanings(node, scope)
    if len(found) != 1 or not isinstance(found[0], Value):
        return None
    if name := last_name(node):
        for module in {scope.module, found[0].scope.module}:
            for call in (call for inner in module.everything() for call in inner.calls):
                if isinstance(call.func, ast.Attribute) and call.func.attr in _MUTATORS:
                    if last_name(call.func.value) == name:
                        return None
    return found[0]


def _owners(run: _Run, builds: Sequence[Build]) -> tuple[list[Build], list[Build]]:
    """The apps that the call is sure to run, and those that it may run."""
    if not run.trail.origins:
        # Nothing says what it runs. With halts it is a Burr app, and may be any that is near.
        near = [b for b in builds if run.has_halts or run.file == Path(b.outline.origin.file)]
        return [], near if run.has_halts or run.halts is None else []
    maybe = [build for build in builds if build.outline.origin[:2] in run.trail.origins]
    if len(run.sources) != 1:
        return [], maybe
    source = run.sources[0]
    if made_here := [build for build in maybe if _was_made_by(build, source)]:
        # A helper that is called in a loop, or with arguments, makes a new app each time.
        same = len({build.outline.identity for build in made_here}) == 1
        return (made_here, []) if same else ([], made_here)
    factories = {(str(factory.file), factory.name) for factory in run.trail.factories}
    maybe = [b for b in maybe if factories <= b.callers | b.outline.origin.callers]
    varies = any(given and _shape_varies(f) for f, given in run.trail.factories.items())
    if varies or len(run.trail.origins) > 1 or len({b.outline.identity for b in maybe}) > 1:
        return [], maybe
    # The call was never made here, so it runs an app like these, unless it adds to the graph.
    unmade = [c for c in run.trail.calls if last_name(c.func) in ("build", "abuild")]
    sure = [b for b in maybe if any(_covers(call, b) for call in unmade) or not b.outline.finished]
    return sure, [build for build in maybe if build not in sure]


def _was_made_by(build: Build, source: Value) -> bool:
    node, file = source.node, str(source.scope.file)
    return (file, node.end_lineno, node.end_col_offset) in build.call_ends


def _covers(call: ast.Call, build: Build) -> bool:
    return any(end[1:] == (call.end_lineno, call.end_col_offset) for end in build.call_ends)


def _shape_varies(factory: Scope) -> bool:
    """Whether its arguments may decide which actions the app has."""
    wiring = ("with_actions", "with_graph", "with_graphs")
    calls = [call for call in factory.calls if last_name(call.func) in wiring]
    for call in calls:
        for argument in (*call.args, *(word.value for word in call.keywords if not word.arg)):
            if any(getattr(node, "id", None) in factory.bound for node in ast.walk(argument)):
                return True
    branches = (ast.If, ast.IfExp, ast.For, ast.While, ast.Match, ast.Try)
    forks = (node for node in ast.walk(factory.node) if isinstance(node, branches))
    return any(node in calls for fork in forks for node in ast.walk(fork))
