"""Works out an operation whose arguments are known, and bounds the size of any other."""

from typing import Any

from burr_validate.terms.concrete import value_of
from burr_validate.terms.logic import spread
from burr_validate.terms.term import (
    LOCAL,
    LOST,
    Op,
    Term,
    is_ground,
    lift,
    lost,
    node,
)

LARGEST = 200  # A larger computation becomes lost.
SMALL = 40  # A choice up to this size is worked out for each of its values.
_LONGEST_TEXT = 100_000
SIZED = (list, tuple, set, frozenset, dict, range)


def compute(op: Op, args: tuple[Term, ...], kind: type | None = None, tag: Any = None) -> Term:
    """An operation with no algebra of its own."""
    term = node(op, args, kind, tag)
    if not (term.keys or term.flags):
        return _folded(term)
    if term.size > LARGEST and not term.flags & LOCAL:
        return lost(kind)
    if term.size <= SMALL:
        choices = [index for index, arg in enumerate(args) if not is_ground(arg)]
        if len(choices) == 1 and args[at := choices[0]].op == "ite":
            return spread(
                args[at], lambda a: compute(op, (*args[:at], a, *args[at + 1 :]), kind, tag)
            )
    return term


def _folded(term: Term) -> Term:
    """A result that is no plain data, such as a match, stays the call that gives it."""
    try:
        value = value_of(term, {})
    except Exception:  # It fails at run time too, or is beyond us.
        return lost(term.kind)
    cls = type(value)
    if (cls is str or cls is bytes) and len(value) > _LONGEST_TEXT:
        return lost(cls)
    if cls is int and value.bit_length() > _LONGEST_TEXT:
        return lost(int)
    result = lift(value)
    if not result.flags & LOST:
        return result
    return term._replace(kind=cls) if cls not in SIZED and term.size <= LARGEST else lost(cls)
