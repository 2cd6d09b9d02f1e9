"""One run of one action, from the values that it was given to the verdict on what it wrote."""

import copy
from collections.abc import Callable, Iterator, Mapping
from operator import is_
from typing import Any, NoReturn, Protocol

from burr_validate.diagnostics.plain import printable
from burr_validate.frameworks.guard_protocol import Reduction, Trial
from burr_validate.guarding.schema import Complaint, Field
from burr_validate.guarding.snapshots import Histories, KeySnapshot, ValueSnapshot
from burr_validate.guarding.values import ATOMS, detached, same
from burr_validate.guarding.violation import StateViolation, clipped, shortened

State = Mapping[str, Any]


class KeyRules(Protocol):
    """What a watch asks of its graph's rules."""

    histories: Histories
    quick: dict[str, Callable[..., bool]]

    def fields(self, key: str) -> tuple[Field, ...] | None: ...

    def hint(self, key: str) -> str: ...


class ActionWatch:
    """See `frameworks.guard_protocol.Watch` for what each method promises."""

    __slots__ = ("_action", "_mutated", "_rules", "_snapshots")

    def __init__(self, action: str, rules: KeyRules) -> None:
        self._action = action
        self._rules = rules
        self._snapshots: dict[str, KeySnapshot] = {}
        self._mutated: dict[str, bool] = {}  # For each such key, whether its old items changed.

    def note(self, key: str, value: Any) -> None:
        if type(value) not in ATOMS and key not in self._snapshots:
            # Of two threads of one action, the first to finish saw the value untouched.
            self._snapshots.setdefault(key, KeySnapshot(value, self._rules.histories))

    def mutated(self) -> list[str]:
        if not self._snapshots:
            return []
        self._mutated = {
            key: inside
            for key, snapshot in list(self._snapshots.items())
            if (inside := snapshot.changed_inside()) or snapshot.changed_outside()
        }
        return list(self._mutated)

    def check(
        self, key: str, value: Any, state: State, given: State | None = None, grown: bool = False
    ) -> None:
        passes = self._rules.quick.get(key)
        if type(value) is not list and passes and passes(value, strict=True):
            return
        grown = grown and key not in self._mutated
        found = self._complaint(key, value, state, self._old_items(key, None), grown)
        if found and not self._passed_on(key, value, given):
            self._refuse(key, f"wrote {shortened(value)} to `{key}`, which {found.text}")

    def check_reduced(self, reduction: Reduction, state: State, given: State | None = None) -> bool:
        key, reduce, updates, trial, has_company = reduction
        if self._rules.fields(key) == ():
            return True
        held, tried, is_faithful = {key: state[key]} if key in state else {}, updates, True
        untouched = ValueSnapshot(() if trial is Trial.REAL else updates)
        if any(isinstance(each, Iterator) for each in untouched.opaque):
            return False  # A trial would use it up.
        if trial is Trial.ON_A_COPY:
            if not (copies := _true_copies(held, updates, untouched.opaque)):
                return False
            held, tried, is_faithful = copies
        found = self._outcome(key, lambda: reduce(held, tried), state, given)
        untouched.restore()
        if found is None:
            return True
        if not is_faithful or (has_company and found.may_pass_later):
            return False
        written = shortened(updates[0] if len(updates) == 1 else updates)
        who = "and those beside it " * (trial is Trial.REAL and len(updates) > 1)
        self._refuse(key, f"{who}wrote {written} to `{key}`, {found.text}")

    def _outcome(
        self, key: str, reduce: Callable[[], Any], state: State, given: State | None
    ) -> Complaint | None:
        old = self._old_items(key, state.get(key))
        try:
            result = reduce()
        except Exception as error:
            fields = self._rules.fields(key)
            expects = f"which expects {clipped(fields[0].expected, 120)}: " if fields else "but "
            cause = clipped(f"{type(error).__name__}: {error}", 160)
            is_of_type = isinstance(error, (TypeError, AttributeError, NotImplementedError))
            return Complaint(f"{expects}its reducer raised {cause}", not is_of_type)
        found = self._complaint(key, result, state, old)
        if found is None or self._passed_on(key, result, given):
            return None
        return found._replace(text=f"making it {shortened(result)}, but it {found.text}")

    def abandon(self, state: State) -> None:
        changed = (key for key in self.mutated() if key in state)
        if any(self._complaint(k, state[k], state, self._old_items(k, None)) for k in changed):
            self.undo()

    def _old_items(self, key: str, unseen: Any) -> list[Any]:
        """The items that a list held before the action, if they are as they were."""
        if (snapshot := self._snapshots.get(key)) is None:
            return unseen.copy() if type(unseen) is list else []
        return [] if self._mutated.get(key) else snapshot.items

    def _complaint(
        self, key: str, value: Any, state: State, old: list[Any], grown: bool = False
    ) -> Complaint | None:
        fields = self._rules.fields(key)
        if fields is None:
            return Complaint(f"is not in the schema{self._rules.hint(key)}")
        new = _new_items(value, old, grown) if old and type(value) is list else None
        for field in fields:
            if new is not None and field.takes(new, len(value), state):
                continue
            if found := field.complaint(value, state, old if new is not None else []):
                expects = f"expects {clipped(field.expected, 120)}: {clipped(found.text, 200)}"
                return found._replace(text=expects)
        return None

    def _passed_on(self, key: str, value: Any, given: State | None) -> bool:
        if given is None or key not in given or key in self._mutated:
            return False
        return same(given[key], value)

    def undo(self) -> None:
        # Keys may share an object, and its earliest snapshot is the true one.
        for snapshot in reversed(list(self._snapshots.values())):
            snapshot.restore()

    def _refuse(self, key: str, what: str) -> NoReturn:
        self.undo()
        raise StateViolation(printable(f"`{self._action}` {what}"), self._action, key)


def _new_items(value: list[Any], old: list[Any], grown: bool) -> list[Any] | None:
    """None if the list is just as it was, since then it is the whole that was written."""
    if len(value) >= len(old) and (grown or all(map(is_, old, value))):
        return value[len(old) :] or None
    known = set(map(id, old))
    return [item for item in value if id(item) not in known]


def _true_copies(
    held: dict[str, Any], updates: list[Any], opaque: list[Any]
) -> tuple[dict[str, Any], list[Any], bool] | None:
    """What a reducer may ruin, and whether it will act as on the originals. None if there is none.

    It may know a sentinel by its identity, so updates that can be restored are not copied.
    """
    objects = [*opaque, *ValueSnapshot(held.values()).opaque]
    if not objects:
        return detached(held), updates, True
    if any(hasattr(each, "__del__") for each in map(type, objects)):
        return None  # The end of a copy could close what the original still uses.
    memo = {id(each): each for each in objects if type(each) is object}
    try:
        copies = copy.deepcopy(held, memo), copy.deepcopy(opaque, memo)
        lost = [old for old, new in zip(opaque, copies[1]) if new is not old]
        tried = copy.deepcopy(updates, memo) if lost else updates
    except Exception:  # A lock or a connection.
        return None
    lost += [v for key, v in held.items() if copies[0][key] is not v and not _has_attributes(v)]
    return copies[0], tried, not any(map(_is_known_by_identity, lost))


def _is_known_by_identity(value: Any) -> bool:
    cls: Any = type(value)
    return cls.__eq__ is object.__eq__


def _has_attributes(value: object) -> bool:
    return bool(getattr(value, "__dict__", True))
