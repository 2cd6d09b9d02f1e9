"""What each kind of channel does with the values that are written to it."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from langgraph.channels import AnyValue, BinaryOperatorAggregate, EphemeralValue, LastValue, Topic
from langgraph.channels.untracked_value import UntrackedValue
from langgraph.graph.message import add_messages

from burr_validate.frameworks.langgraph import versions
from burr_validate.frameworks.langgraph.messages import with_messages
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Execution,
    Overlay,
    attempt,
    freeze,
    innermost,
)
from burr_validate.project.files import Sources
from burr_validate.terms import algebra
from burr_validate.terms.logic import choose, spread
from burr_validate.terms.term import ABSENT, Term, lift, lost, mapping, sequence

Reducer = Callable[[Term, Term], Term]

_ADDING = (operator.add, operator.iadd, operator.concat)
_EMPTY = (list, dict, set, tuple, str, int, float)
# Their reducers for a delta channel do what `add_messages` does.
_MERGING_MODULES = (add_messages.__module__, "deepagents._messages_reducer")
_NO_ITEMS = sequence("list", ())


class Channel(NamedTuple):
    """How one key behaves."""

    reduce: Reducer | None = None  # None if it takes only one value in a step.
    empty: Term = ABSENT  # What it holds before the first write.
    adds: bool = False  # Its reducer adds, and so repeats what the key holds.
    operator: Any = None  # That reducer, if it is Python's own.
    merges_messages: bool = False
    fleeting: bool = False  # It is emptied after each step that does not write it.
    saved: bool = True  # A checkpointer is given it.
    keeps_first_overwrite: bool = False  # As its first write, an `Overwrite` is not unwrapped.


def channel_of(live: Any, sources: Sources) -> Channel:
    cls = type(live)
    if cls is LastValue:
        return Channel()
    if cls is BinaryOperatorAggregate:
        return _aggregate(live, sources)
    if cls is AnyValue:
        return Channel(_latest, fleeting=True)
    if cls is EphemeralValue:
        return Channel(None if live.guard else _latest, fleeting=True)
    if cls is UntrackedValue:
        return Channel(None if live.guard else _latest, saved=False)
    if cls is Topic:
        return Channel(_publish if live.accumulate else _publish_anew, fleeting=not live.accumulate)
    if cls is versions.TranscriptChannel:
        return Channel(with_messages, _NO_ITEMS, merges_messages=True)
    if cls is versions.DeltaChannel:
        return _delta(live, sources)
    # A barrier, or a class of the user's: nothing is claimed about what it holds.
    return Channel(lambda old, new: lost(), lost())


def _latest(old: Term, new: Term) -> Term:
    return new


def _publish(old: Term, new: Term) -> Term:
    """A topic gathers values, and the items of lists. While it has none, it is absent."""

    def gathered(each: Term) -> Term:
        if each.kind is None:
            return algebra.append(lost(list), lost())
        items = each if each.kind is list else sequence("list", (each,))
        before = spread(old, lambda v: choose(algebra.is_absent(v), _NO_ITEMS, v))
        return choose(algebra.truthy(items), algebra.add(before, items), old)

    return spread(new, gathered)


def _publish_anew(old: Term, new: Term) -> Term:
    return _publish(ABSENT, new)


def _aggregate(live: Any, sources: Sources) -> Channel:
    function, starts_empty = live.operator, live.is_available()
    is_plain = any(function is each for each in _ADDING)
    merges = innermost(function) is innermost(add_messages)

    def reduce(old: Term, new: Term) -> Term:
        if is_plain or merges:
            result = algebra.add(old, new) if is_plain else with_messages(old, new)
        elif function is operator.or_ and new == mapping({}):
            result = old
        else:
            result = _result(sources, function, old, new)
        # The first write to a key with no empty value goes around the reducer.
        return result if starts_empty else choose(algebra.is_absent(old), new, result)

    empty = lift(live.get()) if starts_empty else ABSENT
    adds = is_plain or (not merges and _adds(reduce, empty))
    channel = Channel(reduce, empty, adds, function if is_plain else None, merges)
    return channel._replace(keeps_first_overwrite=not starts_empty and _keeps_overwrite(live))


def _keeps_overwrite(live: Any) -> bool:
    """Releases differ, so a copy of the channel is asked. A first write runs no reducer."""
    trial, wrapped = live.copy(), {"__overwrite__": ()}
    trial.update([wrapped])
    return trial.get() is wrapped


def _adds(reduce: Reducer, empty: Term) -> bool:
    """Whether a reducer of the user's does as `+` does, on a sample of the key's type."""
    sample = {list: lift([1]), int: lift(1)}.get(empty.kind or list)
    if sample is None:
        return False
    nothing = lift([]) if empty is ABSENT else empty
    return all(reduce(sample, new) == algebra.add(sample, new) for new in (sample, nothing))


def _delta(live: Any, sources: Sources) -> Channel:
    """Its reducer takes all the writes of a step at once."""
    empty = lift(live.typ()) if any(live.typ is each for each in _EMPTY) else lost()
    if getattr(innermost(live.reducer), "__module__", None) in _MERGING_MODULES:
        return Channel(with_messages, empty, merges_messages=True)
    return Channel(
        lambda old, new: _result(sources, live.reducer, old, sequence("list", (new,))), empty
    )


def _result(sources: Sources, function: Any, old: Term, new: Term) -> Term:
    execution, found = Execution(sources, Overlay()), []
    call = Call([old, new], NO_KEYWORDS)
    attempt(lambda: found.append(freeze(execution, execution.result(function, call))))
    return found[0] if found and not execution.findings.gaps else lost()
