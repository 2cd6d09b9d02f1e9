"""What a call has in common with its own earlier turns: the app, the saved run, or its input."""

import ast
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from burr_validate.callers.ordering import is_looped
from burr_validate.callers.reading import CallReader, Reading
from burr_validate.callers.sites import CallSite, SiteFinder
from burr_validate.frameworks.hooks.arguments import keys_in
from burr_validate.frameworks.vocabulary import Argument
from burr_validate.model.scenario import Does, RunCall
from burr_validate.project.index import Function, last_name, order
from burr_validate.project.values import App, Context, way_to
from burr_validate.terms.term import NONE, Term, is_ground, key, leaves, parts, sequence

_MOST_CALLERS = 6


def with_resent(runs: Sequence[RunCall]) -> Iterator[RunCall]:
    """`runs` are the passes of one call. A pass may bring again what its thread already holds."""
    resent: dict[str, bool] = {}
    for earlier, later in itertools.pairwise(runs):
        if earlier.thread == later.thread and earlier.state and later.state and later.repeats:
            for name, value in later.state.items():
                for start in (each for option in leaves(value) for each in _starts(option)):
                    if start == key(name):
                        resent.setdefault(name, False)
                    elif start == earlier.state.get(name) and start != value and start.args:
                        resent[name] = _is_plain_data(start)
    return (replace(run, resent=resent) for run in runs)


def extends_a_parameter(run: RunCall, reading: Reading) -> bool:
    """Whether the call adds to a list that it is handed, which may be an earlier turn's."""
    longer = (value for value in (run.state or {}).values() if value.op in ("append", "+"))
    return any(not reading.parameters.isdisjoint(_starts(value)) for value in longer)


def _starts(items: Term) -> Iterator[Term]:
    """A list, and each shorter one that it was made from by adding to the end."""
    yield items
    if items.op in ("append", "+"):
        yield from _starts(items.args[0])
    elif items.op == "list":
        for length in range(1, len(items.args)):
            yield sequence("list", items.args[:length])


def _is_plain_data(items: Term) -> bool:
    """Whether its last item is no object, on which a reducer could leave an id to know it by."""
    last = items.args[-1]
    return last.kind in (str, tuple) or (last.op == "dict" and "id" not in last.tag)


class _Build(NamedTuple):
    """One making of an app that loads its saved run."""

    run: tuple[Term, ...]  # What names that run.
    ignored: Mapping[str, Term]  # The values that it starts with only if nothing was saved.
    parameters: frozenset[Term]


class TurnFinder:
    """For apps that hold their own state, which a call goes on with."""

    def __init__(self, reader: CallReader, finder: SiteFinder) -> None:
        self._reader, self._finder, self._words = reader, finder, reader.calls.VOCABULARY

    def placed(self, run: RunCall, site: CallSite, reloads: bool) -> RunCall:
        """The call, marked if it is made again for the same run, and with something new."""
        if len(site.apps) != 1 or site.method.does is not Does.RUN or self._may_restart():
            return run
        site = site if is_looped(site) else self._from_its_handler(site)
        *_, root = site.context.stack()
        is_handler = self._finder.may_run_again(root.scope)
        if not (is_handler or is_looped(site)):
            return run
        (app,) = site.apps
        brings_news = _brings_news(site.reading, is_handler)
        if _is_made_once(app, site):
            return replace(run, repeats=brings_news)
        builds = list(self._builds(app.context, site)) if reloads else []
        again = [(a, b) for a, b in itertools.combinations(builds, 2) if a.run == b.run]
        renewed = {n for a, b in again for n in a.ignored if a.ignored[n] != b.ignored.get(n)}
        fixed = [each for each in builds if is_handler and all(map(is_ground, each.run))]
        for build in fixed:
            renewed |= {n for n, v in build.ignored.items() if build.parameters & {*parts(v)}}
        is_again = bool(again) or (bool(fixed) and len(builds) == 1)
        run = replace(run, repeats=is_again and brings_news, ignored=tuple(sorted(renewed)))
        named = [each.run[0] for each in builds if each.parameters & {*parts(each.run[0])}]
        # A handler that is told the run's name may well be told the same one again.
        return replace(run, thread=named[0]) if len(builds) == len(named) == 1 else run

    def _from_its_handler(self, site: CallSite) -> CallSite:
        """The site without the callers of a function that several of them run."""
        called = (each for each in site.context.stack() if each.caller)
        handler = next((each for each in called if self._finder.may_run_again(each.scope)), None)
        if handler is None:
            return site
        context = _cut(site.context, handler)
        apps = [replace(app, context=_cut(app.context, handler)) for app in site.apps]
        reading = self._reader.read(site.node, context, site.method)
        return site._replace(context=context, apps=apps, reading=reading)

    def restarts_beside(self, site: CallSite) -> bool:
        """Whether a function on the way to the call also sends a run back to its start."""
        calls = (call for each in site.context.stack() for call in each.scope.index.calls)
        return any(last_name(call.func) in self._words.restarts for call in calls)

    def _may_restart(self) -> bool:
        imports = self._reader.resolver.imports
        return any(imports.has(word, word, imports.related) for word in self._words.restarts)

    def _builds(self, context: Context, site: CallSite) -> Iterator[_Build]:
        """As each caller of the outermost function makes the app. With none, as that does."""
        *_, root = context.stack()
        callers = self._finder.calls_of(root.scope) if isinstance(root.scope.node, Function) else []
        ways = [_called(context, call, Context(scope)) for call, scope in callers[:_MOST_CALLERS]]
        for way in ways or [context]:
            *run, first, later = (
                self._passed(argument, way, site)
                for argument in (*self._words.saved_as, *self._words.first_and_later_state)
            )
            for (name, *others), (state, given), (overrides, _) in zip(zip(*run), first, later):
                values, kept = keys_in(state), {} if overrides is NONE else keys_in(overrides)
                names = tuple(each for each, _ in (name, *others))
                if names[0] is not NONE:
                    ignored = {} if values is None or kept is None else values
                    ignored = {n: value for n, value in ignored.items() if n not in (kept or ())}
                    yield _Build(names, ignored, given)

    def _passed(
        self, argument: Argument, context: Context, site: CallSite
    ) -> list[tuple[Term, frozenset[Term]]]:
        """Its value on each pass, with the parameters of the outermost function."""
        calls = [c for c in context.scope.index.calls if last_name(c.func) == argument.method]
        if len(calls) != 1:
            return []
        reading = self._reader.read(calls[0], context, site.method)
        given = frozenset(reading.parameters)
        return [(each.get(argument.position, argument.name), given) for each in reading.visits]


def _brings_news(reading: Reading, is_handler: bool) -> bool:
    """Whether the call is given something else each time, unlike one that is only tried again."""
    given = [tuple(each.keywords.values()) for each in reading.visits]
    found = {part for values in given for value in values for part in parts(value)}
    return len(set(given)) > 1 or (is_handler and not found.isdisjoint(reading.parameters))


def _is_made_once(app: App, site: CallSite) -> bool:
    """Whether the app is made before, and outside, all that makes the call again."""
    way = way_to(app.finisher, app.context)
    # A dependency of a handler is made for each request, by a call that is in no body.
    places = [scope.index.places.get(call) for scope, call in way]
    if any(place is None or order(place, place).may_precede for place in places):
        return False
    first, *_ = way_to(site.node, site.context)
    if way[0][0] is first[0]:
        return is_looped(site) and way[0][1] is not first[1]
    return not isinstance(way[0][0].node, Function)


def _cut(context: Context, root: Context) -> Context:
    if context == root:
        return replace(context, call=None, caller=None)
    return replace(context, caller=context.caller and _cut(context.caller, root))


def _called(context: Context, call: ast.Call, caller: Context) -> Context:
    """The context, as it is where this call runs its outermost function."""
    if context.caller is None:
        return replace(context, call=call, caller=caller)
    return replace(context, caller=_called(context.caller, call, caller))
