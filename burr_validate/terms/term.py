"""Terms: what is known about a value, as an expression over the state that a step was given.

A term's leaves are constants, state keys and two kinds of unknown. A *symbol* (an input,
the result of a model call) is really free, so a test on it can go either way. A *lost* value is
one that we lost track of: a test on it proves nothing.
"""

import enum
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from burr_validate.terms.immutables import is_immutable
from burr_validate.terms.names import RunConstant, StandInName
from burr_validate.terms.shapes import ANY, Shape
from burr_validate.terms.stand_in import StandIn, is_stand_in
from burr_validate.terms.symbols import Origin, Source, Symbol

# Beside each operation stands what its tag holds.
Op = Literal[
    "const",  # The value.
    "key",  # The name of a state key.
    "symbol",  # A `Symbol`.
    "lost",  # A `Symbol`.
    "live",  # A `Box` with an object of the running program.
    "ref",  # The number of a cell in the interpreter's heap.
    "call",  # A `Callee`; once it no longer depends on the state, also its arguments.
    "list",
    "tuple",
    "set",
    "dict",  # Its keys.
    "object",  # A `Layout`.
    "not",
    "and",
    "or",
    "ite",
    "truthy",
    "==",
    "<",
    "is",
    "in",
    "holds",  # The term that the value is compared with.
    "lacks",  # A `FieldNeed`.
    "fails",
    "+",
    "len",
    "item",
    "attr",  # The attribute's name.
    "method",  # The method's name.
    "pure",  # The function.
    "format",
    "append",
    "each",
    "put",  # The key that is set.
    "mutated",  # Whether the change is sure to be meant.
]

FREE = 1
LOST = 2
LOCAL = 4  # Refers to an object of the function being read; never leaves the interpreter.

_SCALARS = frozenset({type(None), bool, int, float, str, bytes})
SEQUENCES: dict[Op, type] = {"list": list, "tuple": tuple, "set": frozenset}
_CONTAINERS = frozenset({list, tuple, set, frozenset, range, dict})
MOST_ITEMS = 256  # In one container.
_MOST_LIFTED = 2_000  # In one value, its inner containers included.
_DEEPEST = 4
_NO_KEYS: frozenset[str] = frozenset()
_new = tuple.__new__


class Term(NamedTuple):
    op: Op
    tag: Any  # What the operation needs beside its arguments: a constant, a key, a function.
    args: tuple["Term", ...]
    kind: type | None  # The value's type, where that is certain.
    keys: frozenset[str]
    flags: int
    size: int

    def __repr__(self) -> str:
        parts = [repr(self.tag)] * (self.tag is not None or not self.args)
        return f"{self.op}({', '.join([*parts, *map(repr, self.args)])})"

    @property
    def held(self) -> Any:
        """The object of a live term. None for any other."""
        return self.tag.held if self.op == "live" else None

    @property
    def cls(self) -> Any:
        """The class of an object term. None for any other."""
        return self.tag.box.held if self.op == "object" else None

    @property
    def fields(self) -> dict[Any, "Term"]:
        """The entries of a dict term, or the attributes of an object term."""
        names = self.tag.names if self.op == "object" else self.tag if self.op == "dict" else ()
        return dict(zip(names, self.args))


PathCondition = tuple[Term, ...]  # Conditions that all hold.


class Box:
    """Holds a live object and compares by identity, so that none of its code is ever run."""

    __slots__ = ("held",)

    def __init__(self, held: Any) -> None:
        self.held = held

    def __hash__(self) -> int:
        return id(self.held)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Box) and other.held is self.held


class Layout(NamedTuple):
    """The class of an object term, and the names of its fields."""

    box: Box
    names: tuple[str, ...]
    closed: bool = False  # It has no attributes but these and its class's.


class _Marker(enum.Enum):
    ABSENT = "absent"

    __hash__ = object.__hash__  # Enum's own is written in Python, and slow.


def node(op: Op, args: tuple[Term, ...], kind: type | None = None, tag: Any = None) -> Term:
    """A term as given. `algebra` has the constructors that simplify."""
    keys, flags, size = _NO_KEYS, 0, 1
    for arg in args:
        if arg[4]:
            keys = keys | arg[4] if keys else arg[4]
        flags |= arg[5]
        size += arg[6]
    return _new(Term, (op, tag, args, kind, keys, flags, size))


def leaf(op: Op, tag: Any, kind: type | None, flags: int) -> Term:
    return _new(Term, (op, tag, (), kind, _NO_KEYS, flags, 1))


TRUE = leaf("const", True, bool, 0)
FALSE = leaf("const", False, bool, 0)
NONE = leaf("const", None, type(None), 0)
ABSENT = leaf("const", _Marker.ABSENT, _Marker, 0)  # The value of a key that is not there.


def const(value: Any) -> Term:
    if value is True or value is False or value is None:
        return TRUE if value else NONE if value is None else FALSE
    return _new(Term, ("const", value, (), type(value), _NO_KEYS, 0, 1))


def key(name: str) -> Term:
    return _new(Term, ("key", name, (), None, frozenset((name,)), 0, 1))


def run_constant(name: str) -> Term:
    """An unknown that stays the same for a whole run, such as an environment variable."""
    return key(RunConstant(name))


def symbol(
    kind: type | None = None,
    origin: Origin = Origin.OPAQUE,
    shape: Shape = ANY,
    source: Source | None = None,
) -> Term:
    flags = LOST if origin is Origin.STAND_IN or origin is Origin.LOST else FREE
    return _new(Term, ("symbol", Symbol(origin, shape, source), (), kind, _NO_KEYS, flags, 1))


def constant_value(name: RunConstant) -> Term:
    """What a run constant holds when the run starts."""
    origin = Origin.STAND_IN if isinstance(name, StandInName) else Origin.GIVEN
    return symbol(None, origin, ANY, Source(str.__str__(name)))


def origin_of(term: Term) -> Origin:
    """Who supplies a symbol. Any other term counts as opaque."""
    origin: Origin = term.tag.origin if term.op == "symbol" else Origin.OPAQUE
    return origin


def lost(kind: type | None = None, source: Source | None = None) -> Term:
    return _new(Term, ("lost", Symbol(Origin.LOST, ANY, source), (), kind, _NO_KEYS, LOST, 1))


def stand_in(name: str, identity: object) -> Term:
    """A value that is the same all through a run, and of which nothing may be assumed."""
    return key(StandInName(name, identity))


def live(value: Any) -> Term:
    return leaf("live", Box(value), None, LOST)


def is_ground(term: Term) -> bool:
    return not (term.keys or term.flags)


def sequence(op: Op, items: tuple[Term, ...]) -> Term:
    return node(op, items, SEQUENCES[op])


def mapping(entries: dict[Any, Term]) -> Term:
    return node("dict", tuple(entries.values()), dict, tuple(entries))


def made(cls: object, fields: dict[str, Term], closed: bool = False) -> Term:
    """An object of a class, with known fields."""
    return node("object", tuple(fields.values()), None, Layout(Box(cls), tuple(fields), closed))


def is_scalar(value: Any) -> bool:
    return type(value) in _SCALARS or issubclass(type(value), enum.Enum)


def lift(value: Any) -> Term:
    """A Python value as a term. A container that is too large stays a live object."""
    return _lift(value, 0, [_MOST_LIFTED])


def _lift(value: Any, depth: int, room: list[int]) -> Term:
    cls = type(value)
    if cls in _SCALARS:
        return stand_in("a stand-in", value) if cls is str and is_stand_in(value) else const(value)
    if cls in _CONTAINERS:
        size = len(value[: MOST_ITEMS + 1] if cls is range else value)
        if depth >= _DEEPEST or size > min(MOST_ITEMS, room[0]):
            return live(value)
        room[0] -= size
        if cls is not dict:
            op: Op = "list" if cls is list else "tuple" if cls in (tuple, range) else "set"
            items = sorted(value, key=_order) if op == "set" else value
            return sequence(op, tuple([_lift(item, depth + 1, room) for item in items]))
        if all(map(is_scalar, value)):
            return mapping({name: _lift(item, depth + 1, room) for name, item in value.items()})
    elif issubclass(cls, enum.Enum):
        return ABSENT if value is _Marker.ABSENT else const(value)
    elif issubclass(cls, StandIn):
        return stand_in("a stand-in", id(value))
    elif is_immutable(value):
        return const(value)
    return live(value)


def _order(value: Any) -> str:
    return repr(value) if is_scalar(value) else ""


def leaves(term: Term) -> list[Term]:
    """The values among which a term chooses."""
    if term.op != "ite":
        return [term]
    found, pending = [], [term]
    while pending:
        term = pending.pop()
        if term.op == "ite":
            pending += (term.args[2], term.args[1])
        else:
            found.append(term)
    return found


def parts(term: Term) -> Iterator[Term]:
    """A term and all that it is made of."""
    pending = [term]
    while pending:
        term = pending.pop()
        yield term
        pending += reversed(term.args)
