"""Sees into state values, to copy and to compare them.

Lists, dicts, sets, deques, byte arrays, tuples, pydantic models and dataclasses are opened. Any
other object is opaque: it may be a client or a lock, so it is not looked into.
"""

import copy
import dataclasses
from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache
from operator import is_not
from typing import Any, NamedTuple

from pydantic import BaseModel

ATOMS = frozenset({str, int, float, bool, bytes, type(None)})
ABSENT: Any = object()


class PartAccess(NamedTuple):
    read: Callable[[Any], list[Any]]  # An object's parts.
    write: Callable[[Any, list[Any]], None] | None  # Puts such parts back; None if immutable.


def _write_sequence(target: Any, parts: list[Any]) -> None:
    target.clear()
    target.extend(parts)


def _write_set(target: set[Any], parts: list[Any]) -> None:
    target.clear()
    target.update(parts)


def _write_dict(target: dict[Any, Any], parts: list[Any]) -> None:
    half = len(parts) // 2
    target.clear()
    for key, value in zip(parts[:half], parts[half:]):
        target[key] = value  # Not `update`, which a Counter takes for counting.


def _record_kind(names: tuple[str, ...]) -> PartAccess:
    def write(target: Any, parts: list[Any]) -> None:
        # Through `object`, so that neither `frozen` nor a validator has a say.
        for name, part in zip(names, parts):
            if part is not ABSENT:
                object.__setattr__(target, name, part)
            elif hasattr(target, name):
                object.__delattr__(target, name)

    return PartAccess(lambda record: [getattr(record, name, ABSENT) for name in names], write)


def _model_kind(names: tuple[str, ...]) -> PartAccess:
    def read(model: BaseModel) -> list[Any]:
        fields = vars(model)  # Reading an attribute would warn of a deprecated field.
        return [model.__pydantic_extra__, *[fields.get(name, ABSENT) for name in names]]

    write = _record_kind(("__pydantic_extra__", *names)).write
    return PartAccess(read, write)


@lru_cache(maxsize=1024)
def kind_of(cls: type) -> PartAccess | None:
    if issubclass(cls, (list, deque, bytearray)):
        return PartAccess(list, _write_sequence)
    if issubclass(cls, dict):
        return PartAccess(lambda mapping: [*mapping, *mapping.values()], _write_dict)
    if issubclass(cls, set):
        return PartAccess(list, _write_set)
    if issubclass(cls, tuple):
        return PartAccess(list, None)
    if issubclass(cls, BaseModel):
        return _model_kind(tuple(cls.model_fields))
    if dataclasses.is_dataclass(cls):
        return _record_kind(tuple(field.name for field in dataclasses.fields(cls)))
    return None


def _kind(value: object) -> PartAccess | None:
    cls: Any = type(value)
    return kind_of(cls)


def _opened(value: object) -> Iterator[tuple[Any, PartAccess, list[Any]]]:
    """Each object in `value` that can be opened, once, with its parts."""
    seen: set[int] = set()
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if id(item) not in seen and (kind := _kind(item)):
            seen.add(id(item))
            parts = kind.read(item)
            yield item, kind, parts
            if not ATOMS.issuperset(map(type, parts)):
                waiting += [part for part in parts if type(part) not in ATOMS]


def differ(old: list[Any], new: list[Any]) -> bool:
    return len(old) != len(new) or any(map(is_not, old, new))


def detached(value: Any) -> Any:
    """A deep copy that shares opaque objects, and whatever is used for its hash."""
    if type(value) in ATOMS:
        return value
    mutable = [entry for entry in _opened(value) if entry[1].write]
    copies = {id(item): copy.copy(item) for item, _, _ in mutable}

    def twin(part: Any) -> Any:
        if isinstance(part, tuple) and differ(list(part), inner := [twin(p) for p in part]):
            return tuple.__new__(type(part), inner)
        return copies.get(id(part), part)

    for item, kind, parts in mutable:
        if kind.write and not isinstance(item, set) and not ATOMS.issuperset(map(type, parts)):
            keys = len(item) if isinstance(item, dict) else 0
            if differ(parts, twins := [*parts[:keys], *map(twin, parts[keys:])]):
                kind.write(copies[id(item)], twins)
    return twin(value)


def same(first: object, second: object) -> bool:
    """Equal, with the same types at every depth: 1 is not True, nor 1.0."""
    seen: set[tuple[int, int]] = set()
    waiting = [(first, second)]
    while waiting:
        left, right = waiting.pop()
        if left is right or (id(left), id(right)) in seen:
            continue
        seen.add((id(left), id(right)))
        if type(left) is not type(right):
            return False
        if (kind := _kind(left)) and not isinstance(left, set):
            lefts, rights = kind.read(left), kind.read(right)
            if len(lefts) != len(rights):
                return False
            waiting += zip(lefts, rights)
        elif not _equal(left, right):
            return False
    return True


def _equal(left: object, right: object) -> bool:
    try:
        return bool(left == right)
    except Exception:  # An array, for one, has no single answer.
        return False
