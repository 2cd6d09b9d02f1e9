"""Tells which calls of an app start a run, and which go on with one."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from burr_validate.callers.sites import CallSite
from burr_validate.engine.entries import state_print
from burr_validate.model.entry import Does, Entry
from burr_validate.project.index import Order, order
from burr_validate.project.values import App, way_to

_UNORDERED = Order(may_precede=True, dominates=False)


class SeenCall(NamedTuple):
    entry: Entry
    site: CallSite | None  # None if nothing is known of when it is made.


def in_order(calls: Sequence[SeenCall], remembers: bool, takes_state: bool) -> list[Entry]:
    """`remembers` says that a store joins the runs of separate apps."""
    entries = []
    for call in calls:
        entry, method = call.entry, call.entry.method
        others = [
            (other.entry, found)
            for other in calls
            if other is not call
            and (other.entry.method is None or other.entry.method.does is not Does.READ_SAVED)
            and (remembers or _may_share_an_app(other, call))
            and (found := _order(other, call)).may_precede
        ]
        if method is None or entry.starts is not None:
            entries.append(entry)
        elif takes_state:
            earlier = [other for other, _ in others if remembers and _adds_to(other, entry)]
            is_sure = not earlier and not _is_special_case(call, calls)
            entries.append(replace(entry, starts=is_sure or None))
        else:
            runs = [each for each in others if not _only_writes(each[0])]
            is_resume = any(found.dominates for _, found in runs)
            starts = False if is_resume else None if runs else True
            entries.append(replace(entry, starts=starts, follows=[other for other, _ in runs]))
    return entries


def _is_special_case(call: SeenCall, calls: Sequence[SeenCall]) -> bool:
    """Whether it may pass fewer keys than another because its values need no more."""
    if call.site is None or not call.site.reading.is_steered:
        return False
    return any(set(other.entry.state or ()).difference(call.entry.state or ()) for other in calls)


def _only_writes(entry: Entry) -> bool:
    return entry.method is not None and entry.method.does is Does.WRITE_SAVED


def _adds_to(earlier: Entry, call: Entry) -> bool:
    """Whether the earlier call may leave keys in the thread which this one counts on."""
    threads = [each.thread for each in (earlier, call) if each.thread and each.thread.op == "const"]
    if len(set(threads)) == 2 or earlier.starts is False:
        return False
    if _only_writes(earlier):
        return not set(earlier.caller_writes or [""]).issubset(call.state or ())
    if earlier.state is None or call.state is None:
        return True
    return (
        state_print(earlier) != state_print(call) and not earlier.state.keys() < call.state.keys()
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
