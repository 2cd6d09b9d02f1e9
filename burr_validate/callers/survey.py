"""The calls of the apps that a file has built, from all the code that may run them."""

import ast
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from burr_validate.callers.consumers import Certainty, consumer_of
from burr_validate.callers.doubts import doubt, fits, pass_the_same_keys
from burr_validate.callers.ordering import SeenCall, in_order, is_looped
from burr_validate.callers.reading import UNREAD, CallReader
from burr_validate.callers.sites import CallSite, SiteFinder
from burr_validate.callers.slicing import hands_on
from burr_validate.callers.stores import always_has_store
from burr_validate.callers.ties import LoadedApp, Tie, ties_of
from burr_validate.callers.turns import TurnFinder, extends_a_parameter, with_resent
from burr_validate.diagnostics.diagnostic import note
from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.hooks.arguments import Arguments
from burr_validate.model.scenario import Does, Method, RunCall
from burr_validate.project.files import Sources
from burr_validate.project.imports import ImportGraph
from burr_validate.project.project import Project
from burr_validate.project.resolver import Resolver
from burr_validate.project.values import App, way_to
from burr_validate.terms.term import NONE, leaves, parts, symbol

_TOO_MUCH = note(
    "too-much-code",
    "There is too much code near this app to read it all, so some calls are not judged.",
)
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
        self._new_graph = partial(ImportGraph, project, files, [*cells, *homes])
        self._loaded = loaded

    def calls_of(self, twins: Sequence[LoadedApp]) -> list[RunCall]:
        """`twins` are one app, as it was loaded in one way or several.

        Each app has an allowance of its own, so its result does not depend on its neighbours.
        """
        return _AppCallers(self._new_graph(), self._sources, twins, self._loaded).calls()


class _AppCallers:
    def __init__(
        self,
        imports: ImportGraph,
        sources: Sources,
        twins: Sequence[LoadedApp],
        loaded: Sequence[LoadedApp],
    ) -> None:
        self._imports, self._twins, self._hooks = imports, twins, twins[0].hooks
        self._calls = self._hooks.calls
        self._loaded = [each for each in loaded if each.hooks is self._hooks]
        finishes = {each.call_ends[0] for each in self._loaded if each.call_ends}
        births = {each.fingerprint.origin[:2] for each in self._loaded}
        resolver = Resolver(imports, self._calls.VOCABULARY.finishers, finishes, births)
        self._reader = CallReader(resolver, self._calls, sources)
        self._ties: dict[App, Tie | None] = {}
        self._finder = SiteFinder(self._reader, self._tie, self._is_known, self._may_matter)
        self._turns = TurnFinder(self._reader, self._finder)

    def _tie(self, app: App) -> Tie | None:
        if app not in self._ties:
            tie = next((it for it in ties_of(app, self._loaded) if it.loaded in self._twins), None)
            if tie and not tie.same_store and self._calls.STORES:
                tie = tie._replace(same_store=always_has_store(app, self._reader))
            self._ties[app] = tie
        return self._ties[app]

    def _tie_of(self, site: CallSite) -> Tie | None:
        return next(filter(None, map(self._tie, site.apps)), None)

    def _is_known(self, site: CallSite) -> bool:
        """Whether the callers of its function could tell no more."""
        tie = self._tie_of(site)
        if tie is None:
            return True
        if not site.is_sure or all(hands_on(*way) for way in way_to(site.node, site.context)):
            return False
        app = tie.loaded.target
        for arguments in site.reading.visits:
            call = self._calls.call_of(app, site.method, arguments)
            lacks_thread = call.thread in (None, NONE) and tie.same_store
            if call.is_open or call.caller_writes is None:
                return False
            if lacks_thread and self._calls.STORES and self._calls.remembers(app):
                return False
            if self._calls.remembers(app) and extends_a_parameter(call, site.reading):
                return False
            given = (call.config, call.context, call.resume, *call.input_values.values())
            if any(each and not site.reading.parameters.isdisjoint(parts(each)) for each in given):
                return False
        return True

    def _may_matter(self, call: ast.Call, method: Method) -> bool:
        if method.takes_state or method.does is Does.READ_SAVED:
            return False
        return bool(re.search(self._calls.CLUES, ast.unparse(call)))

    def calls(self) -> list[RunCall]:
        twins, app = self._twins, self._twins[0]
        sure: list[SeenCall] = []
        unsure: list[SeenCall] = []
        doubtful: list[SeenCall] = []
        for site in self._finder.sites():
            tie = self._tie_of(site)
            for run, given in zip(with_resent(list(self._runs(site, app))), site.reading.visits):
                is_own = tie and tie.same_wiring and not site.is_open
                if tie and site.is_sure and (is_own or fits(run, app)):
                    certainty = Certainty(tie.same_wiring, tie.same_wiring, tie.same_state)
                    run = self._with_consumer(self._tied(run, site, tie), site, given, certainty)
                    sure.append(SeenCall(run, site))
                    continue
                has_steps = bool(tie and tie.same_wiring)
                if fits(run, app) and not site.is_stray:
                    unsure.append(SeenCall(replace(run, is_for_variant=not has_steps), site))
                if tie or site.is_stray or self._calls.is_recognisable(site.node, site.method):
                    run = replace(run, is_doubtful=True, is_nested=self._is_in_a_step(site))
                    run = self._with_consumer(run, site, given, Certainty(has_steps))
                    doubtful.append(SeenCall(run, site))
        shared = [call for call in unsure if call.site and call.site.apps]
        tables = [found for call in shared if call.site for found in call.site.apps]
        is_offered = self._reader.resolver.offered.issuperset(tables)
        if is_offered and pass_the_same_keys(shared):  # As a server does.
            for run, at in shared:
                sure.append(SeenCall(replace(run, brings_store=True, runs_others=True), at))
            unsure = [call for call in unsure if not (call.site and call.site.apps)]
        sure += [SeenCall(call, None) for call in _real_calls(twins, sure)]
        seen = _distinct([*sure, *(doubt(call, sure) for call in unsure)])
        if self._imports.budget.is_spent:
            seen.append(SeenCall(RunCall(notes=[_TOO_MUCH]), None))
        if (is_served := any(twin.served for twin in twins)) or self._sets_store:
            seen.append(SeenCall(RunCall(brings_store=True, is_served=is_served), None))
        takes_state = not self._hooks.has_state(app.target) and bool(self._calls.STORES)
        found = in_order(seen, self._calls.remembers(app.target), takes_state)
        if self._hooks.has_state(app.target):
            found += _seeded(found)
        if self._chooses_steps:
            found = [replace(run, chooses_steps=True) for run in found or [RunCall()]]
        return [*found, *(call.run for call in _distinct(doubtful))]

    def _with_consumer(
        self, run: RunCall, site: CallSite, given: Arguments, certainty: Certainty
    ) -> RunCall:
        if run.method is None or site.reading is UNREAD:
            return run
        return replace(run, consumer=consumer_of(self._reader.tools, site, given, certainty))

    def _runs(self, site: CallSite, app: LoadedApp) -> Iterator[RunCall]:
        """The call, once for each time that the reading got to it."""
        runs = [self._calls.call_of(app.target, site.method, each) for each in site.reading.visits]
        *_, root = site.context.stack()
        place = site.context.scope.file.locate(site.node)
        for run in runs:
            repeats = False
            is_kept = True
            if run.thread not in (None, NONE) and self._calls.remembers(app.target):
                assert run.thread is not None
                is_kept = any(site.reading.fresh.isdisjoint(parts(e)) for e in leaves(run.thread))
                repeats = is_looped(site) and sum(each.thread == run.thread for each in runs) > 1
                repeats = repeats or (is_kept and self._finder.may_run_again(root.scope))
                repeats = repeats and not self._turns.restarts_beside(site)
            run = replace(run, repeats=repeats, has_fresh_thread=not is_kept)
            if not site.method.takes_state and site.is_sure:
                run = self._turns.placed(run, site, self._calls.remembers(app.target))
            yield run.at(place)

    def _tied(self, run: RunCall, site: CallSite, tie: Tie) -> RunCall:
        """The call, less what may not hold for the app as it was loaded."""
        method, is_configured = site.method, any(app.is_configured for app in site.apps)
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


def _distinct(calls: Sequence[SeenCall]) -> list[SeenCall]:
    """One call may be read for several callers, or for several passes of a loop."""
    found: dict[Hashable, SeenCall] = {}
    for call in calls:
        run = call.run
        way = tuple(context.call for context in call.site.context.stack()) if call.site else ()
        given = (run.state_fingerprint, run.resume, run.has_null_thread, *run.input_values.values())
        found.setdefault((run.location, way, run.fingerprint, given, tuple(run.notes)), call)
    return list(found.values())


def _seeded(found: Sequence[RunCall]) -> list[RunCall]:
    """What a caller may write before the first step is part of the starting state."""
    early = [e for e in found if e.method and e.method.does is Does.WRITE_SAVED]
    names = [
        name for each in early if each.starts is not False for name in each.caller_writes or ()
    ]
    state = {name: symbol() for name in names}
    if not found:
        return [RunCall(state=state)] if state else []
    return [RunCall(state=state, halt_before=(), halt_after=(), caller_writes=())] if state else []
