"""What a channel makes of a node's writes: found by a trial, or else when it really takes them."""

import operator
from collections.abc import Container, Mapping, MutableMapping, Sequence
from functools import partial
from types import FunctionType
from typing import Any

from langgraph._internal._typing import MISSING
from langgraph.channels import (
    AnyValue,
    BinaryOperatorAggregate,
    EphemeralValue,
    LastValue,
    LastValueAfterFinish,
    Topic,
    UntrackedValue,
)
from langgraph.graph.message import add_messages

from burr_validate.frameworks.guard_protocol import Reduction, Trial, Watch

Channels = MutableMapping[str, Any]  # Those of one run, by their names.

_KEEP_AS_WRITTEN = (LastValue, LastValueAfterFinish, AnyValue, EphemeralValue, UntrackedValue)
_BUILT_IN = frozenset({bytes, dict, float, frozenset, int, list, set, str, tuple})
_OPERATORS = (operator.add, operator.concat, operator.or_)
_SPELT_OUT = {each.__code__.co_code for each in (lambda a, b: a + b, lambda a, b: a | b)}


def reduces(channel: Any) -> bool:
    return channel is not None and not isinstance(channel, _KEEP_AS_WRITTEN)


def reduction_of(
    key: str,
    updates: list[Any],
    state: Mapping[str, Any],
    template: Any,
    live: Channels,
    keys: Container[str],
) -> Reduction | None:
    """None if the channel cannot be tried."""
    value, has_company = state.get(key, MISSING), _tasks(live, keys) > 1
    if type(template) is BinaryOperatorAggregate and _is_harmless(
        template.operator, value, updates
    ):
        reduce = partial(_reduced_by, live[key].copy())
        return Reduction(key, reduce, updates, Trial.HARMLESS, has_company)
    if not _can_rebuild(template, value):
        return None
    return Reduction(key, partial(_rebuilt, template, key), updates, Trial.ON_A_COPY, has_company)


def _tasks(live: Channels, keys: Container[str]) -> int:
    """How many tasks the superstep has. Each channel that is no key of the state starts some."""
    waiting = [c for name, c in list(live.items()) if name not in keys and c.is_available()]
    return sum(len(each.get()) if isinstance(each, Topic) else 1 for each in waiting)


def _is_harmless(reducer: Any, value: Any, updates: list[Any]) -> bool:
    if reducer is add_messages:
        return True
    is_spelt_out = type(reducer) is FunctionType and reducer.__code__.co_code in _SPELT_OUT
    is_operator = is_spelt_out or any(reducer is each for each in _OPERATORS)
    return is_operator and _BUILT_IN.issuperset(map(type, (value, *updates)))


def _can_rebuild(template: Any, value: Any) -> bool:
    """Whether the channel can be rebuilt from its value. One of the user's making may keep more."""
    if value is MISSING or type(template).__module__.startswith("langgraph."):
        return True
    try:
        return bool(template.from_checkpoint(value).get() == value)
    except Exception:
        return False


def _rebuilt(template: Any, key: str, held: dict[str, Any], updates: list[Any]) -> Any:
    return _reduced_by(template.from_checkpoint(held.get(key, MISSING)), held, updates)


def _reduced_by(channel: Any, held: dict[str, Any], updates: list[Any]) -> Any:
    channel.update(updates)
    return [] if isinstance(channel, Topic) and not channel.is_available() else channel.get()


def check_later(
    key: str, template: Any, live: Channels, watch: Watch, state: Mapping[str, Any]
) -> None:
    if type(template) is BinaryOperatorAggregate and not isinstance(live[key], _CheckedOnce):
        live[key] = _CheckedOnce(key, live, watch, state)


class _CheckedOnce:
    """Stands for a run's channel until the superstep ends, and checks what all the writes give."""

    def __init__(self, key: str, live: Channels, watch: Watch, state: Mapping[str, Any]) -> None:
        self._key, self._live, self._watch, self._state = key, live, watch, state
        self._channel = live[key]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._channel, name)

    def update(self, updates: Sequence[Any]) -> bool:
        channel = self._live[self._key] = self._channel
        if not updates:
            return bool(channel.update(updates))
        before = channel.value
        self._watch.note(self._key, before)
        reduction = Reduction(self._key, partial(_reduced_by, channel), list(updates), Trial.REAL)
        try:
            self._watch.check_reduced(reduction, self._state)
        except ValueError:
            channel.value = before
            raise
        return True
