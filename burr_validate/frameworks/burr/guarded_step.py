"""One guarded step of a Burr action: the state that it is handed, and the keys that it changed."""

from collections.abc import Callable
from contextvars import ContextVar
from itertools import compress, repeat
from operator import is_not
from typing import Any, Self

from burr.core import Action, State
from burr.core.state import AppendFields, ExtendFields

from burr_validate.frameworks.burr.semantics import SEMANTICS
from burr_validate.frameworks.guard_protocol import Watch

_ABSENTS = repeat(object())

# Carries a step from `run` to `update`. The action cannot, since applications may share it.
_paused: ContextVar["GuardedStep | None"] = ContextVar("burr_validate_paused_step", default=None)


class GuardedStep:
    """A context in which the action runs. A step takes microseconds, so each call here counts."""

    __slots__ = ("action", "before", "declared", "inner", "watch", "written")

    def __init__(self, action: Action, new_watch: Callable[[], Watch], state: State[Any]) -> None:
        self.action = action
        self.watch = watch = new_watch()
        # A guard around this one must not lose sight of the values.
        self.before = before = state.get_all() if type(state) is WatchedState else state._state
        # The keys that operations on this step's states wrote, and whether they only added items.
        self.written: dict[str, bool] = {}
        self.declared = declared = action.writes
        for key in declared:  # The action may still hold what it wrote last time.
            if key in before:
                watch.note(key, before[key])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if error is not None:
            self.watch.abandon(self.before)

    def pause(self) -> None:
        inner = _paused.get()  # An action that is guarded twice has two steps.
        is_inner = inner is not None and inner.action is getattr(self.action, "_unguarded")
        self.inner = inner if is_inner else None
        _paused.set(self)

    def resume(self) -> None:
        """Goes on where the action's `run` left off."""
        if (paused := _paused.get()) is not None and paused.action is self.action:
            self.watch = paused.watch
            _paused.set(paused.inner)

    def finish(self, state: State[Any]) -> State[Any]:
        """Checks the action's new state, and gives it back as a plain one."""
        watch, before, after, declared = self.watch, self.before, state._state, self.declared
        others, written = watch.mutated(), self.written
        if type(state) is WatchedState and state.step is self:
            others += written
        else:  # Made afresh, so any of its keys may be new.
            written = {}
            others += compress(after, map(is_not, after.values(), map(before.get, after, _ABSENTS)))
        for key in declared:
            if key in after and not SEMANTICS.reserves(key):
                watch.check(key, after[key], after, None, key in written and written[key])
        for key in others:
            if key not in declared and key in after and not SEMANTICS.reserves(str(key)):
                watch.check(key, after[key], after, before)
        return State(after, state._typing_system) if type(state) is WatchedState else state


class WatchedState(State[Any]):
    """A state that notes each value as it hands it out: to note them all would cost too much."""

    def __init__(self, state: State[Any], step: GuardedStep) -> None:
        self._state, self._typing_system, self.step = state._state, state._typing_system, step

    def __getitem__(self, key: str) -> Any:
        step = self.step
        if key not in step.declared and key in step.before:
            step.watch.note(key, step.before[key])
        if key in step.written and self._state.get(key) is not step.before.get(key):
            step.written[key] = False  # The action has Burr's copy, which no snapshot covers.
        return State.__getitem__(self, key)

    def __contains__(self, key: object) -> bool:
        return key in self._state

    def apply_operation(self, operation: Any) -> State[Any]:
        written, adds = self.step.written, type(operation) in (AppendFields, ExtendFields)
        for key in operation.writes():
            written[key] = adds and written.get(key, True)
        return WatchedState(State.apply_operation(self, operation), self.step)

    def with_typing_system(self, typing_system: Any) -> State[Any]:
        return WatchedState(State.with_typing_system(self, typing_system), self.step)

    def __reduce__(self) -> tuple[Any, ...]:
        return State, (self.get_all(), self._typing_system)
