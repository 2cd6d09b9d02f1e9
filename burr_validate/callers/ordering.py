"""Tells which calls of an app start a run, and which go on with one."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from burr_validate.callers.sites import CallSite
from burr_validate.model.scenario import Does, RunCall
from burr_validate.project.index import Order, order
from burr_validate.project.values import App, way_to
from burr_validate.terms.term import parts
from burr_validate.terms.unknowns import source_of

_UNORDERED = Order(may_precede=True, dominates=False)


class SeenCall(NamedTuple):
    run: RunCall
    site: CallSite | None  # None if nothing is known of when it is made.


def in_order(calls: Sequence[SeenCall], remembers: bool, takes_state: bool) -> list[RunCall]:
    """`remembers` says that a store joins the runs of separate apps."""

    @cache
    def placed(number: int) -> RunCall:
        call = calls[number]
        run = call.run
        if run.method is None:
            return run
        earlier = {
            at: found
            for at, other in enumerate(calls)
            if other is not call
            and (other.run.method is None or other.run.method.does is not Does.READ_SAVED)
            and (remembers or _may_share_an_app(other, call))
            and (found := _order(other, call)).may_precede
        }
        starts: bool | None
        if takes_state:
            is_added_to = remembers and any(_adds_to(calls[at].run, run) for at in earlier)
            starts = not is_added_to and not _is_special_case(call, calls) or None
            follows = [at for at in earlier if remembers and not _is_apart(calls[at].run, run)]
        else:
            follows = [at for at in earlier if not _only_writes(calls[at].run)]
            is_resume = any(earlier[at].dominates for at in follows)
            starts = False if is_resume else None if follows else True
        is_first = bool(call.site) and remembers and not (follows or run.repeats or run.runs)
        last = (
            at
            for at in follows
            if earlier[at].dominates
            and (not takes_state or _is_same_thread(calls[at].run, run))
            and not any(_order(calls[at], calls[it]).may_precede for it in follows if it != at)
        )
        return replace(
            run,
            starts=starts if run.starts is None else run.starts,
            follows=[calls[at].run for at in follows],
            is_on_empty_thread=is_first and any(each.run.runs for each in calls),
            previous=next(map(placed, last), None),
        )

    return [placed(number) for number in range(len(calls))]


def is_looped(site: CallSite) -> bool:
    places = (scope.index.places[call] for scope, call in way_to(site.node, site.context))
    return any(order(place, place).may_precede for place in places)


def _is_apart(one: RunCall, other: RunCall) -> bool:
    """Whether two calls are sure to be on different threads."""
    return len({each for each in (one.thread, other.thread) if each and each.op == "const"}) == 2


def _is_same_thread(one: RunCall, other: RunCall) -> bool:
    """Each call has a reading of its own, so an unknown id is known by where it comes from."""
    if one.thread is None or other.thread is None:
        return False
    first, second = (
        [each.tag if each.op == "const" else source_of(each) for each in parts(thread)]
        for thread in (one.thread, other.thread)
    )
    return first == second and any(first)


def _is_special_case(call: SeenCall, calls: Sequence[SeenCall]) -> bool:
    """Whether it may pass fewer keys than another because its values need no more."""
    if call.site is None or not call.site.reading.is_steered:
        return False
    return any(set(other.run.state or ()).difference(call.run.state or ()) for other in calls)


def _only_writes(run: RunCall) -> bool:
    return run.method is not None and run.method.does is Does.WRITE_SAVED


def _adds_to(earlier: RunCall, call: RunCall) -> bool:
    """Whether the earlier call may leave keys in the thread which this one counts on."""
    if _is_apart(earlier, call) or earlier.starts is False:
        return False
    if _only_writes(earlier):
        return not set(earlier.caller_writes or [""]).issubset(call.state or ())
    if earlier.state is None or call.state is None:
        return True
    return (
        earlier.state_fingerprint != call.state_fingerprint
        and not earlier.state.keys() < call.state.keys()
    )


def _may_share_an_app(one: SeenCall, other: SeenCall) -> bool:
    if not (one.site and other.site and len(one.site.apps) == len(other.site.apps) == 1):
        return True
    made = zip(_making(one.site.apps[0]), _making(other.site.apps[0]))
    return all(first is second for first, second in made)


def _making(app: App) -> list[ast.Call]:
    """The calls that make an app. A decorator, such as a cache, may give all callers the same."""
    calls = [app.finisher]
    for context in app.context.stack():
        if context.call is None or context.scope.decorators:
            break
        calls.append(context.call)
    return calls


def _order(first: SeenCall, second: SeenCall) -> Order:
    if not (first.site and second.site):
        return _UNORDERED
    ways = (way_to(each.node, each.context) for each in (first.site, second.site))
    for (scope, one), (same, other) in zip(*ways):
        if scope is not same:
            if same in scope.cells:
                return Order(scope.cells.index(scope) < scope.cells.index(same), False)
            break
        if one is not other:
            places = scope.index.places
            if places[one] == places[other]:
                break
            found = order(places[one], places[other])
            # A helper may return before it gets to its call.
            is_direct = one is first.site.node and first.site.is_sure
            return found._replace(dominates=found.dominates and is_direct)
    return _UNORDERED
