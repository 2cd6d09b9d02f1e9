"""Fingerprints of live graphs and values, to tell when the same app is built again.

None of the user's code runs here: no property, `__eq__`, `__hash__` or `__repr__`.
"""

from collections.abc import Hashable, Iterable, Iterator
from enum import Enum
from functools import partial
from itertools import islice
from types import CellType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from burr_validate.interpreter.api import innermost
from burr_validate.terms.shapes import own_attributes

# The attribute of ours on a builder that says where it was made.
BIRTHPLACE = "_burr_validate_birthplace"

_SCALARS = (type(None), bool, int, float, str, bytes)
_COLLECTIONS = (list, tuple, set, frozenset)
_BREADTH = 20
_DEEPEST = 4

FunctionKey = tuple[str, str]  # Its file, and its qualified name.


class Birthplace(NamedTuple):
    """The line that made a builder, and the functions that were running."""

    file: str = ""
    line: int = 0
    callers: frozenset[FunctionKey] = frozenset()


class Fingerprint(NamedTuple):
    """Enough of an app to know it again, in another process too."""

    origin: Birthplace
    actions: frozenset[tuple[str, str]]  # Each name, with where its code is.
    wiring: frozenset[tuple[str, ...]] = frozenset()
    entrypoint: str | None = None
    setup: frozenset[tuple[str, ...]] = frozenset()  # Seeded keys, the store, static interrupts.
    finished: bool = False  # Built as an application, or compiled.

    @property
    def shape(self) -> Hashable:
        """The graph alone, however it is set up."""
        return self.actions, self.wiring

    @property
    def graph(self) -> Hashable:
        """The graph and the line that made it. Builds that share these are one app."""
        return self.origin[:2], self.shape, self.entrypoint

    @property
    def identity(self) -> tuple[object, ...]:
        return self.origin[:2], self.shape, self.entrypoint, self.setup, self.finished

    @property
    def size(self) -> int:
        return len(self.actions) + len(self.wiring) + len(self.setup) + bool(self.entrypoint)

    def is_part_of(self, other: "Fingerprint") -> bool:
        return self.origin[:2] == other.origin[:2] and self.actions <= other.actions


def code_place(code: object) -> str:
    """Where a callable or a class was written. Each call of a factory gives the same answer."""
    function = innermost(code)
    if type(function) is FunctionType:
        return f"{function.__code__.co_filename}:{function.__code__.co_firstlineno}"
    kind = function if issubclass(type(function), type) else type(function)
    return f"{kind.__module__}.{kind.__qualname__}"


def coarse_print(value: Any) -> Hashable:
    """As much of a value as most often picks a branch: None, a flag, empty or not."""
    if value is None or type(value) is bool:
        return value
    return code_place(value), type(value) in (*_SCALARS, *_COLLECTIONS, dict) and bool(value)


def fine_print(value: Any, depth: int = _DEEPEST) -> Hashable:
    """The value's constants, down to `depth`: items, attributes, closures and bound arguments."""
    kind = type(value)
    if kind in _SCALARS:
        return kind.__name__, value
    if issubclass(kind, Enum):
        return code_place(kind), value._name_
    if depth == 0:
        return code_place(value)
    return code_place(value), *(fine_print(part, depth - 1) for part in _parts(value))


def closure_cells(values: Iterable[Any], depth: int = _DEEPEST) -> Iterator[tuple[CellType, Any]]:
    """The variables that these values close over, each with what it holds now."""
    for value in values:
        for cell in value.__closure__ or () if type(value) is FunctionType else ():
            yield from ((cell, held) for held in _contents(cell))
        if depth and type(value) not in _SCALARS:
            yield from closure_cells(_parts(value), depth - 1)


def _parts(value: Any) -> list[Any]:
    kind = type(value)
    if kind in _COLLECTIONS:
        return [len(value), *islice(value, _BREADTH)]
    if kind is dict:
        return [len(value), *(part for item in list(value.items())[:_BREADTH] for part in item)]
    if kind is FunctionType:
        cells = [held for cell in value.__closure__ or () for held in _contents(cell)]
        return [value.__defaults__, value.__kwdefaults__, *cells]
    if kind is partial:
        return [value.func, value.args, value.keywords]
    if kind is MethodType:
        return [value.__self__, value.__func__]
    if issubclass(kind, (type, ModuleType)):
        return []
    return [*list(own_attributes(value).values())[:_BREADTH], *_closing_methods(kind)]


def _closing_methods(cls: type) -> Iterator[FunctionType]:
    """The methods of a class that a function has defined, which may use its variables."""
    for base in cls.__mro__:
        for member in vars(base).values() if "<locals>" in base.__qualname__ else ():
            if type(member) in (property, staticmethod, classmethod):
                member = member.fget if type(member) is property else member.__func__
            if type(member) is FunctionType and member.__closure__:
                yield member


def _contents(cell: CellType) -> list[Any]:
    try:
        return [cell.cell_contents]
    except ValueError:  # A variable that has no value yet.
        return []
