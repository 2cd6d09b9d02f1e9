"""Hashable likenesses of live objects, to tell when a suite builds the same app again.

None of the user's code runs here: no property, `__eq__`, `__hash__` or `__repr__`.
"""

from collections.abc import Hashable
from enum import Enum
from functools import partial
from itertools import islice
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any

_SCALARS = (type(None), bool, int, float, str, bytes)
_COLLECTIONS = (list, tuple, set, frozenset)
_BREADTH = 20
_WRAPPERS = 10


def origin(function: Any) -> Hashable:
    """Where a callable or a class was written. Each call of a factory gives the same answer."""
    for _ in range(_WRAPPERS):
        kind = type(function)
        if kind is partial:
            function = function.func
        elif kind is MethodType:
            function = function.__func__
        elif kind is FunctionType and "__wrapped__" in vars(function):
            function = function.__wrapped__
        else:
            break
    if type(function) is FunctionType:
        return function.__code__.co_filename, function.__code__
    kind = function if issubclass(type(function), type) else type(function)
    return kind.__module__, kind.__qualname__


def outline(value: Any) -> Hashable:
    """As much of a value as most often picks a branch: None, a flag, empty or not."""
    if value is None or type(value) is bool:
        return value
    return origin(value), type(value) in (*_SCALARS, *_COLLECTIONS, dict) and bool(value)


def likeness(value: Any, depth: int = 4) -> Hashable:
    """The value's constants, down to `depth`: items, attributes, closures and bound arguments."""
    kind = type(value)
    if kind in _SCALARS:
        return kind.__name__, value
    if issubclass(kind, Enum):
        return origin(value), value._name_
    if depth == 0 or issubclass(kind, (type, ModuleType)):
        return origin(value)
    return origin(value), *(likeness(part, depth - 1) for part in _parts(value))


def _parts(value: Any) -> list[Any]:
    kind = type(value)
    if kind in _COLLECTIONS:
        return [len(value), *islice(value, _BREADTH)]
    if kind is dict:
        return [len(value), *(part for item in list(value.items())[:_BREADTH] for part in item)]
    if kind is FunctionType:
        cells = [_contents(cell) for cell in value.__closure__ or ()]
        return [value.__defaults__, value.__kwdefaults__, *cells]
    if kind is partial:
        return [value.func, value.args, value.keywords]
    if kind is MethodType:
        return [value.__self__]
    try:
        return list(object.__getattribute__(value, "__dict__").values())[:_BREADTH]
    except AttributeError:
        return []


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # A variable that has no value yet.
        return None
