"""The records of a run in progress: frames, calls, handlers and snapshots of a path."""

import ast
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

from burr_validate.diagnostics.span import Span
from burr_validate.interpreter.records import Record
from burr_validate.model.workflow import Hazard
from burr_validate.project.files import SourceFile
from burr_validate.terms.term import NONE, PathCondition, Term, lost

Cell = Record | Term
NO_KEYWORDS = Record("dict")
_NO_NAMES: frozenset[str] = frozenset()


class Heap(dict[int, Cell]):
    """The objects of one path, by number."""

    __slots__ = ("allocated",)
    allocated: dict[int, Cell]  # Each cell of any path, as it was first.

    @staticmethod
    def of(cells: dict[int, Cell], allocated: dict[int, Cell]) -> "Heap":
        heap = Heap(cells)
        heap.allocated = allocated
        return heap

    def copy(self) -> "Heap":
        return Heap.of(self, self.allocated)

    def __missing__(self, number: int) -> Cell:
        """An object that another path made, and that a closure or a task still holds."""
        cell = self.allocated[number]
        self[number] = cell = cell.opened() if isinstance(cell, Record) else lost(cell.kind)
        return cell


class PathEnds(Exception):
    """The path being run goes no further here: it returned, raised, or left a loop."""


class Snapshot(NamedTuple):
    conditions: PathCondition
    variables: dict[str, Term]
    heap: Heap
    value: Term = NONE
    place: Span | None = None


class Frame:
    """One run of a function, a class body or a generator expression."""

    # Most frames leave these as they are.
    node: ast.AST | None = None
    site: Span | None = None  # In a library's function, the user's own call.
    yielded: Span | None = None
    on_yield: Callable[[Term], object] | None = None  # Its consumer's turn.
    in_loop = False
    is_captured = False  # A function that it defines may read its variables later.
    is_class_body = False
    nonlocals = _NO_NAMES  # Names that it declares so.
    globals = _NO_NAMES
    shared = _NO_NAMES  # Names that several frames may assign. They are kept in the heap.

    def __init__(
        self, file: SourceFile | None, function: FunctionType | None, parent: "Frame | None" = None
    ) -> None:
        self.variables: dict[str, Term] = {}
        self.file = file
        self.function = function  # Gives the globals and the closure.
        self.parent = parent  # The frame that defined this function, if we ran it.
        self.returns: list[Snapshot] = []
        self.loop: tuple[list[Snapshot], list[Snapshot]] = ([], [])  # Breaks and continues.


class Raised(NamedTuple):
    """An error that is known to reach a handler, and the faults that cause it."""

    error: type
    path: PathCondition
    faults: Sequence[Hazard]


class Grouped(ExceptionGroup[Exception]):
    """Stands for a group of errors. Each subclass says the class of its `member`."""

    @classmethod
    def of(cls, member: type) -> type:
        return type(cls.__name__, (cls,), {"member": member})


class Handler:
    """An `except` clause, or whatever else stops an error. `run` is given the error."""

    __slots__ = "errors run place caught raised raises_again opens_groups".split()

    def __init__(
        self, errors: tuple[type, ...], run: Callable[[Term], object], place: Span | None = None
    ) -> None:
        self.errors = errors
        self.run = run
        self.place = place
        self.caught: list[Snapshot] = []
        self.raised: list[Raised] = []
        self.raises_again = False
        self.opens_groups = False  # It is an `except*`.

    def catches(self, error: type) -> bool:
        """As `issubclass`, without the hooks of a metaclass."""
        if self.opens_groups and error.__base__ is Grouped:
            error = vars(error)["member"]
        return any(each is base for each in self.errors for base in error.__mro__)

    @property
    def catches_all(self) -> bool:
        return self.catches(Exception)


class TryBlock(NamedTuple):
    frame: Frame
    handlers: list[Handler]


class Parked:
    """A frame whose `with` block is run from inside a generator.

    While the generator has the turn, a cell of the heap holds the frame's variables, so that they
    follow the generator's branches.
    """

    def __init__(self, frame: Frame, cell: int) -> None:
        self.frame = frame
        self.cell = cell
        self.has_turn = False


class Call(NamedTuple):
    """The arguments of a call."""

    args: Sequence[Term]
    keywords: Record
    node: ast.AST | None = None
    complete: bool = True  # False after a `*` whose length is unknown.
    callee: Any = None  # In a call that a model is given, the callable that it was found for.

    def get(self, position: int | None, name: str) -> Term | None:
        if position is not None and position < len(self.args):
            return self.args[position]
        return self.keywords.entries.get(name)

    def values(self) -> list[Term]:
        return [*self.args, *self.keywords.entries.values()]


UNKNOWN_ARGUMENTS = Call([], NO_KEYWORDS, None, complete=False)
