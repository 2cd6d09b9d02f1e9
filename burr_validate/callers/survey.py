"""The calls of the apps that a file has built, from all the code that may run them."""

import ast
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from burr_validate.callers.defaults import always_passed
from burr_validate.callers.ordering import SeenCall, in_order, is_looped
from burr_validate.callers.reading import CallReader
from burr_validate.callers.sites import CallSite, SiteFinder
from burr_validate.callers.ties import LoadedApp, Tie, ties_of
from burr_validate.callers.turns import TurnFinder, extends_a_parameter, with_resent
from burr_validate.diagnostics.diagnostic import note
from burr_validate.diagnostics.plain import short_path
from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.hooks import Hooks
from burr_validate.model.scenario import Does, Method, RunCall
from burr_validate.project.files import Sources
from burr_validate.project.imports import ImportGraph
from burr_validate.project.project import Project
from burr_validate.project.resolver import Resolver
from burr_validate.terms.term import NONE, leaves, parts, symbol

_TOO_MUCH = note(
    "too-much-code",
    "There is too much code near this app to read it all, so some calls are not judged.",
)
_DOUBTFUL = "The call at {names} may run another app, so it is not judged."
_TAG = "@tag:"
_SETS = r"(?<!\bself)\.{0}\s*=[^=]|setattr\([^)]*\b{0}\b"  # An attribute of another object.


class Callers:
    def __init__(
        self,
        project: Project,
        files: Sequence[Path],
        cells: Sequence[Path],
        loaded: Sequence[LoadedApp],
    ) -> None:
        """`files` are the project's. `cells` holds the file that was loaded, or its cells."""
        self._sources = Sources(project.disk)
        homes = [Path(file) for each in loaded for file, _, _ in each.call_ends[:1]]
        homes += [Path(file) for each in loaded if (file := each.fingerprint.origin.file)]
        self._imports = ImportGraph(project, files, [*cells, *homes])
        self._frameworks = {
            hooks: _FrameworkCallers(self._imports, self._sources, hooks, loaded)
            for hooks in {each.hooks for each in loaded}
        }

    def calls_of(self, twins: Sequence[LoadedApp]) -> list[RunCall]:
        """`twins` are one app, as it was loaded in one way or several."""
        return self._frameworks[twins[0].hooks].calls_of(twins)


class _FrameworkCallers:
    def __init__(
        self, imports: ImportGraph, sources: Sources, hooks: Hooks, loaded: Sequence[LoadedApp]
    ) -> None:
        self._imports, self._hooks, self._calls = imports, hooks, hooks.calls
        self._loaded = [each for each in loaded if each.hooks is hooks]
        finishes = {each.call_ends[0] for each in self._loaded if each.call_ends}
        births = {each.fingerprint.origin[:2] for each in self._loaded}
        resolver = Resolver(imports, self._calls.VOCABULARY.finishers, finishes, births)
        self._reader = CallReader(resolver, self._calls, sources)
        self._finder = SiteFinder(self._reader, self._is_known, self._may_matter)
        self._turns = TurnFinder(self._reader, self._finder)

    @cached_property
    def _sites(self) -> list[tuple[CallSite, list[Tie]]]:
        return [(site, self._ties(site)) for site in self._finder.sites()]

    def _ties(self, site: CallSite) -> list[Tie]:
        return [tie for app in site.apps for tie in ties_of(app, self._loaded)]

    def _is_known(self, site: CallSite) -> bool:
        """Whether the callers of its function could tell no more."""
        ties = self._ties(site)
        if not ties:
            return True
        if not site.is_sure or site.reading.returns_result:
            return False
        app = ties[0].loaded.target
        for arguments in site.reading.visits:
            call = self._calls.call_of(app, site.method, arguments)
            lacks_thread = call.thread in (None, NONE) and ties[0].same_store
            if call.is_open or call.caller_writes is None:
                return False
            if lacks_thread and self._calls.STORES and self._calls.remembers(app):
                return False
            if self._calls.remembers(app) and extends_a_parameter(call, site.reading):
                return False
            given = (call.config, call.context, call.resume)
            if any(each and not site.reading.parameters.isdisjoint(parts(each)) for each in given):
                return False
        return True

    def _may_matter(self, call: ast.Call, method: Method) -> bool:
        if method.takes_state or method.does is Does.READ_SAVED:
            return False
        return bool(re.search(self._calls.CLUES, ast.unparse(call)))

    def calls_of(self, twins: Sequence[LoadedApp]) -> list[RunCall]:
        app = twins[0]
        sure: list[SeenCall] = []
        unsure: list[SeenCall] = []
        for site, ties in self._sites:
            tie = next((tie for tie in ties if tie.loaded in twins), None)
            for run in with_resent(list(self._runs(site, app))) if tie or not site.apps else ():
                is_own = tie and tie.same_wiring and not site.is_open
                if tie and site.is_sure and (is_own or _fits(run, app)):
                    sure.append(SeenCall(self._tied(run, site, tie), site))
                elif _fits(run, app):
                    is_for_variant = not (tie and tie.same_wiring)
                    unsure.append(SeenCall(replace(run, is_for_variant=is_for_variant), site))
        shared = [call for call in unsure if call.site and call.site.apps]
        tables = [found for call in shared if call.site for found in call.site.apps]
        is_offered = self._reader.resolver.offered.issuperset(tables)
        if is_offered and _pass_the_same_keys(shared):  # As a server does.
            for run, at in shared:
                sure.append(SeenCall(replace(run, brings_store=True, runs_others=True), at))
            unsure = [call for call in unsure if not (call.site and call.site.apps)]
        sure += [SeenCall(call, None) for call in _real_calls(twins, sure)]
        seen = _distinct([*sure, *(_doubt(call, sure) for call in unsure)])
        if self._imports.budget.is_spent:
            seen.append(SeenCall(RunCall(notes=[_TOO_MUCH]), None))
        if (is_served := any(twin.served for twin in twins)) or self._sets_store:
            seen.append(SeenCall(RunCall(brings_store=True, is_served=is_served), None))
        takes_state = not self._hooks.has_state(app.target) and bool(self._calls.STORES)
        found = in_order(seen, self._calls.remembers(app.target), takes_state)
        if self._hooks.has_state(app.target):
            found += _seeded(found, always_passed(app, self._imports, self._finder))
        if self._chooses_steps:
            found = [replace(run, chooses_steps=True) for run in found or [RunCall()]]
        return found

    def _runs(self, site: CallSite, app: LoadedApp) -> Iterator[RunCall]:
        """The call, once for each time that the reading got to it."""
        runs = [self._calls.call_of(app.target, site.method, each) for each in site.reading.visits]
        *_, root = site.context.stack()
        for run in runs:
            repeats = False
            if run.thread not in (None, NONE) and self._calls.remembers(app.target):
                assert run.thread is not None
                is_kept = any(site.reading.fresh.isdisjoint(parts(e)) for e in leaves(run.thread))
                repeats = is_looped(site) and sum(each.thread == run.thread for each in runs) > 1
                repeats = repeats or (is_kept and self._finder.may_run_again(root.scope))
            run = replace(run, repeats=repeats)
            if not site.method.takes_state and site.is_sure:
                run = self._turns.placed(run, site, self._calls.remembers(app.target))
            yield run.at(site.context.scope.file.locate(site.node))

    def _tied(self, run: RunCall, site: CallSite, tie: Tie) -> RunCall:
        """The call, less what may not hold for the app as it was loaded."""
        method, is_configured = site.method, any(app.is_configured for app in site.apps)
        if tie.same_wiring and tie.same_state:
            run = replace(run, reads=site.reading.reads)
        if not tie.same_wiring:
            run = replace(run, is_for_variant=True)
        if method.yields and not method.takes_state and not (run.halt_before or run.halt_after):
            run = replace(run, halt_before=None, halt_after=None)  # Its caller stops it.
        is_nested = self._is_in_a_step(site)
        if not tie.same_store or len(site.apps) > 1 or is_nested:
            run = replace(run, brings_store=True, is_nested=is_nested)
        return run.without_config() if is_configured or is_nested else run

    def _is_in_a_step(self, site: CallSite) -> bool:
        """There a call inherits the config of the run around it."""
        steps = {place for each in self._loaded for _, place in each.fingerprint.actions}
        for scope in (context.scope for context in site.context.stack()):
            first = [*getattr(scope.node, "decorator_list", ()), scope.node][0]
            if f"{scope.file.path}:{getattr(first, 'lineno', 0)}" in steps:
                return True
            if "tool" in scope.decorators:
                return True
        return False

    @cached_property
    def _sets_store(self) -> bool:
        imports = self._imports
        return any(imports.has(n, _SETS.format(n), imports.related) for n in self._calls.STORES)

    @cached_property
    def _chooses_steps(self) -> bool:
        """A project that does so mostly does it for any app that it is handed, as a server does."""
        name, imports = self._calls.CHOOSER, self._imports
        return name is not None and (
            imports.has(name, _SETS.format(name), imports.files)
            or imports.has(name, rf"def {name}\b", imports.holders)
        )


def _fits(call: RunCall, app: LoadedApp) -> bool:
    names = {name for name, _ in app.fingerprint.actions}
    halts = (*(call.halt_before or ()), *(call.halt_after or ()))
    return all(halt in names or halt.startswith(_TAG) or halt == "*" for halt in halts)


def _pass_the_same_keys(calls: Sequence[SeenCall]) -> bool:
    """Whether calls that may each run several graphs would start them all alike."""
    states = [call.run.state for call in calls if call.run.state is not None]
    if any(call.run.is_open or (call.site and call.site.reading.is_steered) for call in calls):
        return False
    # A value is lost where the dict is one of several.
    is_chosen = any(value.op == "lost" for state in states for value in state.values())
    return len(set(map(frozenset, states))) == 1 and not is_chosen


def _real_calls(twins: Sequence[LoadedApp], read: Sequence[SeenCall]) -> Iterator[RunCall]:
    """The calls that were made during the load, where the source did not tell as much."""
    known = [call.run.location for call in read if not call.run.is_open]
    for twin in (twin for twin in twins if not twin.made_up and not twin.open_state):
        for call in twin.calls:
            is_told = any(_holds(span, call.location) for span in known)
            stops_itself = call.method and call.method.yields and not call.method.takes_state
            if not is_told and not call.is_open and not (stops_itself and not call.halt_after):
                yield replace(call, follows=(), starts=call.starts or None)


def _holds(span: Span | None, place: Span | None) -> bool:
    if span is None or place is None:
        return False
    return span.file == place.file and span.line <= place.line <= span.end_line


def _doubt(call: SeenCall, sure: Sequence[SeenCall]) -> SeenCall:
    """A call that may run the app, or another. It says only what can no longer be known."""
    run = call.run
    if run.method is None:  # It is refused, whichever app it is made on.
        return SeenCall(run if call.site and call.site.apps else RunCall(), None)
    assert run.location is not None
    doubt = RunCall(caller_writes=run.caller_writes)
    if run.method.does in (Does.READ_SAVED, Does.WRITE_SAVED):
        return SeenCall(replace(doubt, method=run.method, brings_store=True), None)
    before = {name for each in sure for name in each.run.halt_before or ()}
    after = {name for each in sure for name in each.run.halt_after or ()}
    is_named = bool(run.halt_before or run.halt_after)
    if is_named and before >= {*(run.halt_before or ())} and after >= {*(run.halt_after or ())}:
        doubt = replace(doubt, halt_before=run.halt_before, halt_after=run.halt_after)
    elif call.site and (call.site.apps or sure):
        place = f"{short_path(run.location.file)}:{run.location.line}"
        doubt = replace(doubt, notes=[note("doubtful-call", _DOUBTFUL, [place])])
    return SeenCall(doubt, None)


def _distinct(calls: Sequence[SeenCall]) -> list[SeenCall]:
    """One call may be read for several callers, or for several passes of a loop."""
    found: dict[Hashable, SeenCall] = {}
    for call in calls:
        run = call.run
        way = tuple(context.call for context in call.site.context.stack()) if call.site else ()
        given = (run.state_fingerprint, run.resume)
        found.setdefault((run.location, way, run.fingerprint, given, tuple(run.notes)), call)
    return list(found.values())


def _seeded(found: Sequence[RunCall], passed: Iterable[str]) -> list[RunCall]:
    """What a caller may write before the first step is part of the starting state."""
    early = [e for e in found if e.method and e.method.does is Does.WRITE_SAVED]
    names = [
        name for each in early if each.starts is not False for name in each.caller_writes or ()
    ]
    state = {name: symbol() for name in (*names, *passed)}
    if not found:
        return [RunCall(state=state)] if state else []
    return [RunCall(state=state, halt_before=(), halt_after=(), caller_writes=())] if state else []
