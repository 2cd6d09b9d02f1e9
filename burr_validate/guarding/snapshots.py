"""Notices that a value was changed in place, and takes the change back.

A long history is looked at before and after each step, so its dicts and models are compared in
bulk, by `==` on shallow copies. That cannot tell 1 from True, so all values in them but texts, None
and empty containers are compared by identity as well.
"""

import threading
from collections.abc import Iterable
from itertools import chain, filterfalse
from operator import attrgetter, getitem, is_
from typing import Any

from pydantic import BaseModel

from burr_validate.guarding.values import ATOMS, PartAccess, differ, kind_of

_TEXTS = frozenset({str, type(None)})
_extra_of = attrgetter("__pydantic_extra__")
_LONG = 32  # The items of a list from which on its snapshot is kept for the next step.
_MOST_KEPT = 8
_LONGEST_TAIL = 8


class ValueSnapshot:
    """What some values hold now, at every depth."""

    def __init__(self, values: Iterable[object] = ()) -> None:
        self.opaque: list[Any] = []  # The objects that cannot be looked into.
        self._empty: list[Any] = []
        self._dicts: list[dict[Any, Any]] = []
        self._copies: list[dict[Any, Any]] = []
        self._holders: list[dict[Any, Any]] = []  # With `_keys`, the places of `_values`.
        self._keys: list[Any] = []
        self._values: list[Any] = []
        self._models: list[BaseModel] = []
        self._fields: list[dict[str, Any]] = []
        self._extras: list[dict[str, Any] | None] = []
        self._others: list[tuple[Any, PartAccess, list[Any]]] = []
        level, seen = list(values), set[int]()
        while classes := set(map(type, level)) - ATOMS:
            parts: list[Any] = []
            for cls in classes:
                parts += self._open(cls, [value for value in level if type(value) is cls])
            new = {id(v): v for v in parts if type(v) not in ATOMS and id(v) not in seen}
            seen.update(new)
            level = list(new.values())

    def _open(self, cls: Any, members: list[Any]) -> list[Any]:
        """Notes objects of one class, and gives their parts."""
        if cls is dict:
            return self._open_dicts(members)
        if issubclass(cls, BaseModel):
            fields: list[Any] = list(map(vars, members))
            extras = list(map(_extra_of, members))
            self._models += members
            self._fields += fields
            self._extras += extras
            return self._open_dicts([*fields, *[each for each in extras if each is not None]])
        if (kind := kind_of(cls)) is None:
            self.opaque += members
            return []
        held = [(member, kind, kind.read(member)) for member in members]
        self._others += held if kind.write else ()
        return [part for _, _, parts in held for part in parts]

    def _open_dicts(self, members: list[dict[Any, Any]]) -> list[Any]:
        dicts, first = list(filter(None, members)), len(self._values)
        self._empty += filterfalse(None, members)
        self._dicts += dicts
        self._copies += (copies := list(map(dict.copy, dicts)))
        if _TEXTS.issuperset(map(type, chain.from_iterable(map(dict.values, copies)))):
            return []
        for holder, copy in zip(dicts, copies):
            for key, value in copy.items():
                if (cls := type(value)) in _TEXTS:
                    continue
                if (cls is dict or cls is list) and not value:
                    self._empty.append(value)
                else:
                    self._holders.append(holder)
                    self._keys.append(key)
                    self._values.append(value)
        return self._values[first:]

    def __add__(self, other: "ValueSnapshot") -> "ValueSnapshot":
        both = ValueSnapshot()
        vars(both).update({name: held + vars(other)[name] for name, held in vars(self).items()})
        return both

    def changed(self) -> bool:
        try:
            return (
                any(self._empty)
                or not all(map(is_, map(getitem, self._holders, self._keys), self._values))
                or self._copies != self._dicts
                or not all(map(is_, map(vars, self._models), self._fields))
                or any(differ(parts, kind.read(item)) for item, kind, parts in self._others)
            )
        except Exception:  # A key is gone, or a new value, such as an array, refuses `==`.
            return True

    def restore(self) -> None:
        """Makes the very same objects hold again what they held."""
        for model, fields, extra in zip(self._models, self._fields, self._extras):
            object.__setattr__(model, "__dict__", fields)
            object.__setattr__(model, "__pydantic_extra__", extra)
        for each in self._empty:
            each.clear()
        for holder, copy in zip(self._dicts, self._copies):
            if differ([*copy, *copy.values()], [*holder, *holder.values()]):
                holder.clear()
                holder.update(copy)
        for item, kind, parts in self._others:
            if kind.write and differ(parts, kind.read(item)):
                kind.write(item, parts)


class KeySnapshot:
    """The value of one key. Of a list, it tells a change of its items from one of their number."""

    __slots__ = ("_list", "_parts", "items")

    def __init__(self, value: Any, histories: "Histories") -> None:
        self._list = value if type(value) is list else None
        self.items: list[Any] = [] if self._list is None else value.copy()
        self._parts = [ValueSnapshot([value])] if self._list is None else histories.of(self.items)

    def changed_inside(self) -> bool:
        return any(part.changed() for part in self._parts)

    def changed_outside(self) -> bool:
        return self._list is not None and differ(self.items, self._list)

    def restore(self) -> None:
        if self._list is not None and self.changed_outside():
            self._list[:] = self.items
        for part in self._parts:
            part.restore()


class Histories:
    """The snapshots of the last few long lists. To confirm one costs far less than to take it."""

    def __init__(self) -> None:
        self._kept: dict[int, tuple[list[Any], ValueSnapshot]] = {}  # By their first items.
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Histories, ()

    def of(self, items: list[Any]) -> list[ValueSnapshot]:
        if ATOMS.issuperset(map(type, items)):
            return []
        if len(items) < _LONG:
            return [ValueSnapshot(items)]
        known, head = self._kept.get(id(items[0]), ([], ValueSnapshot()))
        if differ(known, items[: len(known)]) or head.changed():
            known, head = [], ValueSnapshot()
        tail = ValueSnapshot(items[len(known) :])
        if len(items) - len(known) <= _LONGEST_TAIL:
            return [head, tail]
        head = head + tail if known else tail
        with self._lock:
            self._kept.pop(id(items[0]), None)
            self._kept[id(items[0])] = items, head
            if len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
        return [head]
