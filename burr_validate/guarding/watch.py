"""One run of one action, from the values that it was given to the verdict on what it wrote."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from burr_validate.guarding.values import ATOMS, ValueSnapshot, detached, is_opaque, same
from burr_validate.guarding.violation import StateViolation, clipped, shortened
from burr_validate.output.plain import printable

if TYPE_CHECKING:
    from burr_validate.guarding.policy import FieldPolicy


class ActionWatch:
    """See `frontends.guard_protocol.ActionWatch` for what each method promises."""

    __slots__ = ("_action", "_rules", "_snapshots")

    def __init__(self, action: str, rules: "FieldPolicy") -> None:
        self._action = action
        self._rules = rules
        self._snapshots: dict[str, ValueSnapshot] = {}

    def note(self, key: str, value: Any) -> None:
        if type(value) not in ATOMS and key not in self._snapshots:
            # Of two threads of one action, the first to finish saw the value untouched.
            self._snapshots.setdefault(key, ValueSnapshot(value))

    def mutated(self) -> list[str]:
        if not self._snapshots:
            return []
        return [key for key, snapshot in list(self._snapshots.items()) if snapshot.changed()]

    def check(
        self, key: str, value: Any, state: Mapping[str, Any], given: Mapping[str, Any] | None = None
    ) -> None:
        passes = self._rules.quick.get(key)
        if passes and passes(value, strict=True):
            return
        if (fault := self._fault(key, value, state)) and not self._passed_on(key, value, given):
            self._refuse(key, f"wrote {shortened(value)} to `{key}`, {fault}")

    def check_reduced(
        self,
        key: str,
        reduce: Callable[[dict[str, Any], list[Any]], Any],
        updates: list[Any],
        state: Mapping[str, Any],
        given: Mapping[str, Any] | None = None,
    ) -> None:
        if any(isinstance(update, Iterator) for update in updates):
            return  # A trial would use it up.
        held = {key: _expendable(state[key])} if key in state else {}
        # The reducer gets the updates themselves, since it may know a sentinel by its identity.
        untouched = ValueSnapshot(updates)
        try:
            result = reduce(held, updates)
        except Exception as error:
            fields = self._rules.fields(key)
            expects = f"which expects {clipped(fields[0].expected, 120)}: " if fields else "but "
            cause = clipped(f"{type(error).__name__}: {error}", 160)
            fault: str | None = f"{expects}its reducer raised {cause}"
        else:
            fault = self._fault(key, result, state)
            if fault and self._passed_on(key, result, given):
                fault = None
            elif fault:
                fault = f"making it {shortened(result)}, {fault.replace('which', 'but it', 1)}"
        untouched.restore()
        if fault:
            written = shortened(updates[0] if len(updates) == 1 else updates)
            self._refuse(key, f"wrote {written} to `{key}`, {fault}")

    def abandon(self, state: Mapping[str, Any]) -> None:
        if any(key in state and self._fault(key, state[key], state) for key in self.mutated()):
            self.undo()

    def _fault(self, key: str, value: Any, state: Mapping[str, Any]) -> str | None:
        fields = self._rules.fields(key)
        if fields is None:
            return f"which is not in the schema{self._rules.hint(key)}"
        for field in fields:
            if reason := field.fault(value, state):
                return f"which expects {clipped(field.expected, 120)}: {clipped(reason, 200)}"
        return None

    def _passed_on(self, key: str, value: Any, given: Mapping[str, Any] | None) -> bool:
        if given is None or key not in given or key in self.mutated():
            return False
        return same(given[key], value)

    def undo(self) -> None:
        # Keys may share an object, and its earliest snapshot is the true one.
        for snapshot in reversed(list(self._snapshots.values())):
            snapshot.restore()

    def _refuse(self, key: str, what: str) -> NoReturn:
        self.undo()
        raise StateViolation(printable(f"`{self._action}` {what}"), self._action, key)


def _expendable(value: Any) -> Any:
    """A copy for a reducer, which may work in place."""
    if is_opaque(value) and type(value) is not object:
        with contextlib.suppress(Exception):
            return copy.deepcopy(value)
    return detached(value)
