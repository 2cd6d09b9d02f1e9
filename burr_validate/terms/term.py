"""Terms: what is known about a value, as an expression over the state that a step was given.

A term's leaves are constants, state keys and two kinds of unknown. A *symbol* (an input,
the result of a model call) is really free, so a test on it can go either way. A *lost* value is
one that we lost track of: a test on it proves nothing.
"""

import enum
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from burr_validate.terms.names import RunConstant
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.symbols import Origin, Symbol

FREE = 1
LOST = 2
LOCAL = 4  # Refers to an object of the function being read; never leaves the interpreter.

_SCALARS = frozenset({type(None), bool, int, float, str, bytes})
SEQUENCES = {"list": list, "tuple": tuple, "set": frozenset}
_MOST_ITEMS = 256
_DEEPEST = 4
_NO_KEYS: frozenset[str] = frozenset()
_new = tuple.__new__
_serial = itertools.count().__next__


class Term(NamedTuple):
    op: str
    tag: Any  # What the operation needs beside its arguments: a constant, a key, a function.
    args: tuple["Term", ...]
    kind: type | None  # The value's type, where that is certain.
    keys: frozenset[str]
    flags: int
    size: int

    def __repr__(self) -> str:
        parts = [repr(self.tag)] * (self.tag is not None or not self.args)
        return f"{self.op}({', '.join([*parts, *map(repr, self.args)])})"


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


class _Marker(enum.Enum):
    ABSENT = "absent"

    __hash__ = object.__hash__  # Enum's own is written in Python, and slow.


def node(op: str, args: tuple[Term, ...], kind: type | None = None, tag: Any = None) -> Term:
    """A term as given. `algebra` has the constructors that simplify."""
    keys, flags, size = _NO_KEYS, 0, 1
    for arg in args:
        if arg[4]:
            keys = keys | arg[4] if keys else arg[4]
        flags |= arg[5]
        size += arg[6]
    return _new(Term, (op, tag, args, kind, keys, flags, size))


def leaf(op: str, tag: Any, kind: type | None, flags: int) -> Term:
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


def symbol(kind: type | None = None, origin: Origin = Origin.OPAQUE) -> Term:
    tag = _new(Symbol, (_serial(), origin))
    return _new(Term, ("symbol", tag, (), kind, _NO_KEYS, FREE, 1))


def origin_of(term: Term) -> Origin:
    """Who supplies a symbol. Any other term counts as opaque."""
    origin: Origin = term.tag.origin if term.op == "symbol" else Origin.OPAQUE
    return origin


def lost(kind: type | None = None) -> Term:
    return _new(Term, ("lost", _serial(), (), kind, _NO_KEYS, LOST, 1))


def live(value: Any) -> Term:
    return leaf("live", Box(value), None, LOST)


def is_ground(term: Term) -> bool:
    return not (term.keys or term.flags)


def sequence(op: str, items: tuple[Term, ...]) -> Term:
    return node(op, items, SEQUENCES[op])


def mapping(entries: dict[Any, Term]) -> Term:
    return node("dict", tuple(entries.values()), dict, tuple(entries))


def is_scalar(value: Any) -> bool:
    return type(value) in _SCALARS or issubclass(type(value), enum.Enum)


def lift(value: Any, depth: int = 0) -> Term:
    """A Python value as a term."""
    cls = type(value)
    if cls in _SCALARS:
        return const(value)
    if issubclass(cls, enum.Enum):
        return ABSENT if value is _Marker.ABSENT else const(value)
    if issubclass(cls, StandIn):
        return run_constant(f"placeholder {id(value)}")
    if cls in (list, tuple, set, frozenset, range, dict):
        if depth >= _DEEPEST or len(value[: _MOST_ITEMS + 1] if cls is range else value) > (
            _MOST_ITEMS
        ):
            return live(value)
        if cls is not dict:
            op = "list" if cls is list else "tuple" if cls in (tuple, range) else "set"
            items = sorted(value, key=_order) if op == "set" else value
            return sequence(op, tuple(lift(item, depth + 1) for item in items))
        if all(map(is_scalar, value)):
            return mapping({name: lift(item, depth + 1) for name, item in value.items()})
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
