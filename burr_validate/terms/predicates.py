"""Tests on terms: truth, identity, equality, order and membership."""

import enum
import operator
from typing import Any

from burr_validate.terms.folding import SIZED, compute
from burr_validate.terms.logic import all_of, any_of, negate, spread
from burr_validate.terms.names import RunConstant, is_unjudged
from burr_validate.terms.shapes import ANY, is_always_true
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    LOCAL,
    NONE,
    SEQUENCES,
    TRUE,
    Term,
    const,
    is_ground,
    is_scalar,
    lost,
    node,
)
from burr_validate.terms.texts import pieces
from burr_validate.terms.unknowns import shape_of

NUMBERS = (bool, int, float)
_FAMILIES = (NUMBERS, (str,), (bytes,), (list,), (tuple,), (dict,), (frozenset,))
_BUILT_IN = {type(None), *(cls for family in _FAMILIES for cls in family)}
_IDEMPOTENT = ("lower", "strip", "upper")
ZERO, ONE = const(0), const(1)


def _is_solid(term: Term) -> bool:
    """Whether it is an object that is always true, such as an error or a time, or its text."""
    if term.op == "format" or (term.op == "pure" and term.tag in (str, repr)):
        return any(map(_is_solid, term.args))
    shape = shape_of(term)
    cls = term.kind if term.op in ("symbol", "call", "pure") else None
    if shape is not ANY and not shape.nullable:
        if shape.filled:
            return True
        cls = shape.cls
    return cls is not None and is_always_true(cls)


def truthy(term: Term) -> Term:
    if term.kind is bool:
        return term
    op = term.op
    if op == "const":
        return const(_is_true(term.tag))
    if op == "key" or (op == "symbol" and term.kind is None and term.tag.shape is ANY):
        return node("truthy", (term,), bool)
    if op == "ite":
        return spread(term, truthy)
    if op in SEQUENCES:
        return TRUE if term.args else FALSE
    if op == "dict":
        return any_of(negate(is_absent(value)) for value in term.args)
    if op == "object":
        return TRUE if term.cls is None or is_always_true(term.cls) else _truth_by_class(term)
    if op in ("append", "put") or _is_solid(term):
        return TRUE
    if op == "method" and term.tag in ("split", "rsplit") and term.args[1:]:
        if term.args[1].kind is str:  # Only a split at white space can give no part.
            return TRUE
    if op in ("each", "len"):
        return truthy(term.args[0])
    if op == "format" or (op == "+" and term.kind in (list, str, tuple)):
        if any(arg.op == "const" and arg.tag != "" for arg in term.args):
            return TRUE
        if op == "+":
            return any_of(map(truthy, term.args))
    if op == "+" and term.args[1].kind in NUMBERS and term.args[1].op == "const":
        return negate(equal(term, ZERO))
    if op == "pure" and term.tag is range and len(term.args) == 1:
        return less(ZERO, term.args[0])
    if op == "live":
        cls = type(term.held)
        if cls in SIZED:
            return const(bool(term.held))
        if cls is object or is_always_true(cls):
            return TRUE
    shape = shape_of(term)
    if shape.nullable and shape.cls is not None and is_always_true(shape.cls):
        return negate(identical(term, NONE))
    if shape is not ANY and _within(term, ZERO) is False:
        return TRUE
    return compute("truthy", (term,), bool)


def _is_true(value: Any) -> bool:
    """An enum's member is as true as its mixed-in type makes it, whatever the user defines."""
    if isinstance(value, enum.Enum):
        return bool(value._value_) or not issubclass(type(value), (int, str, enum.Flag))
    return bool(value)


def _truth_by_class(term: Term) -> Term:
    return const(bool(term.args)) if issubclass(term.cls, tuple) else lost(bool)


def _within(term: Term, number: Term) -> bool | None:
    """Whether the bounds of an unknown number allow this one. None if it has no bounds."""
    low, high = shape_of(term).bounds
    if (low is None and high is None) or shape_of(term).nullable:
        return None
    return bool((low is None or low <= number.tag) and (high is None or number.tag <= high))


def holds(term: Term, value: Term) -> Term:
    """Whether the term is this very value, as it was written. An unknown never is."""
    op = term.op
    if op == "key":
        is_always_there = value is ABSENT and isinstance(term.tag, RunConstant)
        return (
            FALSE
            if is_always_there or is_unjudged(term.tag)
            else node("holds", (term,), bool, value)
        )
    if op == "ite":
        return spread(term, lambda each: holds(each, value))
    if op == "mutated":
        return holds(term.args[0], value)
    return TRUE if term == value else FALSE


def is_absent(term: Term) -> Term:
    return holds(term, ABSENT)


def _unlike(kind: type | None, value: Term) -> bool:
    """Whether no value of this type equals the constant."""
    if kind is None or value.kind is None or not (value.kind in _BUILT_IN or is_scalar(value.tag)):
        return False
    return any(kind in family and not issubclass(value.kind, family) for family in _FAMILIES)


def split_offset(term: Term) -> tuple[Term, Any]:
    """Splits `x + 1`. A number cannot have been changed in place."""
    if term.op == "+" and term.args[1].op == "const" and term.args[1].kind in NUMBERS:
        return term.args[0], term.args[1].tag
    return unmutated(term), 0


def unmutated(term: Term) -> Term:
    return term.args[0] if term.op == "mutated" else term


def identical(term: Term, other: Term) -> Term:
    if term.op == "const" and other.op != "const":
        term, other = other, term
    if term.op == "ite":
        return spread(term, lambda each: identical(each, other))
    if other.op != "const":
        if term.op == other.op == "live" or term.op == other.op == "ref":
            return const(term == other)
        # A sentinel object is none of the values that state or the outside provide.
        ops = (term.op, other.op)
        return FALSE if "live" in ops and "lost" not in ops else lost(bool)
    if term.op == "const":
        return const(term == other)
    if term.kind is bool and other.kind is bool:
        return term if other.tag else negate(term)
    if (
        term.op in ("live", "object", "+")
        or term.flags & LOCAL
        or term.kind not in (None, other.kind)
        or (other is NONE and _is_never_none(term))
    ):
        return FALSE
    return compute("is", (unmutated(term), other), bool)


def _is_never_none(term: Term) -> bool:
    if term.op == "pure":  # Arithmetic gives no None.
        is_operator = getattr(term.tag, "__module__", None) == operator.add.__module__
        return is_operator or term.tag in (abs, float, range, round, sum)
    if term.op == "item" and term.args[1].kind is slice:
        return True
    shape = shape_of(term)
    return shape.cls is not None and not shape.nullable


def _is_by_value(term: Term) -> bool:
    """Whether an object is compared field by field, as a dataclass is."""
    options = getattr(term.cls, "__dataclass_params__", None) if term.tag.closed else None
    fields = getattr(term.cls, "__dataclass_fields__", {}).values()
    return options is not None and options.eq and all(each.compare for each in fields)


def equal(term: Term, other: Term) -> Term:
    if term.op == other.op == "object" and term.tag == other.tag and _is_by_value(term):
        return all_of(map(equal, term.args, other.args))
    if is_ground(term) and not is_ground(other):
        term, other = other, term
    if not is_ground(other):
        return TRUE if term == other else compute("==", (term, other), bool)
    if other is NONE:
        return identical(term, other)
    if term.op == "ite":
        return spread(term, lambda each: equal(each, other))
    if term.op == other.op == "const":
        return TRUE if term.tag == other.tag else FALSE
    if _unlike(term.kind, other) or (term.op == "live" and callable(term.held)):
        return FALSE
    if other.op == "const":
        if term.kind is bool:
            return term if other.tag == 1 else negate(term) if other.tag == 0 else FALSE
        term, offset = split_offset(term) if other.kind in NUMBERS else (unmutated(term), 0)
        if offset:
            return equal(term, const(other.tag - offset))
        if term.op == "len" and other.kind in NUMBERS and other.tag < 0:
            return FALSE
        if other.kind in NUMBERS and _within(term, other) is False:
            return FALSE
        if other.kind is str and term.op in ("format", "+"):
            if any(piece and piece not in other.tag for piece in pieces(term)):
                return FALSE
        if other.kind is str and term.op == "method" and term.tag in _IDEMPOTENT:
            if len(term.args) == 1 and getattr(str, term.tag)(other.tag) != other.tag:
                return FALSE  # As in `answer.lower() == "YES"`.
        if other.tag == "" and shape_of(term).filled:
            return FALSE
    elif not other.args and term.kind is other.kind:
        return negate(truthy(term))
    return compute("==", (term, other), bool)


def _bounds(term: Term) -> tuple[float | None, float | None]:
    if term.op == "len":
        return int(shape_of(term.args[0]).filled), None
    return shape_of(term).bounds


def less(left: Term, right: Term) -> Term:
    if left.op == "ite" and is_ground(right):
        return spread(left, lambda each: less(each, right))
    if right.op == "ite" and is_ground(left):
        return spread(right, lambda each: less(left, each))
    if right.op == "const" and right.kind in NUMBERS:
        left, offset = split_offset(left)
        if offset:
            return less(left, const(right.tag - offset))
        low, high = _bounds(left)
        if low is not None and right.tag <= low:
            return FALSE
        if high is not None and high < right.tag:
            return TRUE
    elif left.op == "const" and left.kind in NUMBERS:
        right, offset = split_offset(right)
        if offset:
            return less(const(left.tag - offset), right)
        low, high = _bounds(right)
        if low is not None and left.tag < low:
            return TRUE
        if high is not None and high <= left.tag:
            return FALSE
    return compute("<", (left, right), bool)


def contains(container: Term, member: Term) -> Term:
    if container.op == "ite":
        return spread(container, lambda each: contains(each, member))
    if container.op in SEQUENCES:
        return any_of(equal(member, item) for item in container.args)
    if container.op == "dict":
        pairs = zip(container.tag, container.args)
        return any_of(all_of((equal(member, const(k)), negate(is_absent(v)))) for k, v in pairs)
    if container.op == "put":
        return any_of((equal(member, const(container.tag)), contains(container.args[0], member)))
    if container.op == "append":
        return any_of((equal(member, container.args[1]), contains(container.args[0], member)))
    if member.op == "const" and member.kind is str and container.op in ("format", "+"):
        if any(piece and member.tag in piece for piece in pieces(container)):
            return TRUE
    shape = shape_of(container)
    if shape.closed and shape.keys and member.op == "const" and member.tag not in shape.keys:
        return FALSE
    return compute("in", (member, container), bool)
