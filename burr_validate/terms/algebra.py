"""Python's operations on terms. Each constructor simplifies, and folds what is constant."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any

from burr_validate.terms.folding import LARGEST, SIZED, SMALL, compute
from burr_validate.terms.functions import PureFunction
from burr_validate.terms.logic import choose, spread
from burr_validate.terms.predicates import (
    NUMBERS,
    ONE,
    ZERO,
    contains,
    equal,
    holds,
    identical,
    is_absent,
    less,
    split_offset,
    truthy,
    unmutated,
)
from burr_validate.terms.projections import attribute, item, method
from burr_validate.terms.symbols import Callee
from burr_validate.terms.term import (
    FALSE,
    FREE,
    LOCAL,
    LOST,
    NONE,
    Term,
    const,
    is_ground,
    leaves,
    lost,
    made,
    mapping,
    node,
    sequence,
    symbol,
)
from burr_validate.terms.unknowns import PROJECTIONS, shape_of, unknown

__all__ = [
    "ONE",
    "ZERO",
    "add",
    "append",
    "attribute",
    "compute",
    "contains",
    "each",
    "equal",
    "fails",
    "holds",
    "identical",
    "is_absent",
    "item",
    "length",
    "less",
    "likeness",
    "method",
    "opaque",
    "pure",
    "put",
    "slice_of",
    "some_of",
    "mutated",
    "truthy",
]

_LONGEST_CALL = 12


def add(left: Term, right: Term) -> Term:
    if left.op == "const" and left.kind in NUMBERS and right.op != "const":
        left, right = right, left
    if left.op == "ite" and is_ground(right) and left.size <= SMALL:
        return spread(left, lambda each: add(each, right))
    if right.op == "const" and right.kind in NUMBERS and left.op != "const":
        left, offset = split_offset(left)
        if (right := const(right.tag + offset)) == ZERO:
            return left
        return compute("+", (left, right), left.kind if left.kind is right.kind else None)
    if left.op == right.op and left.op in ("list", "tuple"):
        return sequence(left.op, left.args + right.args)
    if right.op == "list" and len(right.args) <= 8:
        for added in right.args:
            left = append(left, added)
        return left
    if right.op == "ite" and right.kind is list and right.size <= SMALL:
        return spread(right, lambda each: add(left, each))
    if left.op == "list" and not left.args:
        return right
    kinds = {left.kind, right.kind}
    kind = next((k for k in (list, str, tuple) if k in kinds), int if kinds == {int} else None)
    return compute("+", (left, right), kind)


def append(items: Term, item: Term) -> Term:
    if not items.tag:  # Whoever adds to a list does not rely on unread code to do so.
        items = unmutated(items)
    if items.op == "list":
        return sequence("list", (*items.args, item))
    if items.op in ("object", "live") and type(items.held) is not list:
        return lost()  # Its own `append` may do anything.
    if items.size > LARGEST and not items.flags & LOCAL:
        items = lost(list)
    return node("append", (items, item), list)


def each(items: Term, sample: Term) -> Term:
    """A list as long as `items`, whose first item is `sample`."""
    if truthy(items) is FALSE:
        return sequence("list", ())
    term = node("each", (items, sample), list)
    return term._replace(flags=term.flags | LOST) if is_ground(term) else term


def likeness(sample: Term) -> Term:
    """An item that has passed a test, without what that test may have ruled out."""
    if sample.op == "ite":
        options = [each for each in leaves(sample) if each is not NONE]
        if len(options) == 1:
            return likeness(options[0])
        return lost() if any(each.op in ("ref", "dict") for each in options) else sample
    if sample.op in PROJECTIONS and sample.keys:
        return lost(sample.kind)
    shape = shape_of(sample)
    if sample.op == "symbol" and shape.parsed:
        return unknown(dataclasses.replace(shape, parsed=False, independent=False))
    return sample


def put(base: Term, name: Any, value: Term) -> Term:
    """A dict like `base`, with one item set."""
    if base.op == "dict":
        return mapping({**dict(zip(base.tag, base.args)), name: value})
    if base.op == "put" and base.tag == name:
        base = base.args[0]
    term = node("put", (lost(dict) if base.size > LARGEST else base, value), dict, name)
    return term._replace(flags=LOST) if is_ground(term) else term


def length(term: Term) -> Term:
    op = term.op
    if op == "ite":
        return spread(term, length)
    if op in ("list", "tuple"):
        return const(len(term.args))
    if op == "append":
        return add(length(term.args[0]), ONE)
    if op == "each":
        return length(term.args[0])
    if op == "+" and term.kind in (list, str, tuple):
        return add(*map(length, term.args))
    if op == "pure" and term.tag is range and len(term.args) == 1:
        return choose(truthy(term), term.args[0], ZERO)
    if op == "live" and type(term.held) in SIZED:
        return const(len(term.held))
    return compute("len", (term,), int)


def pure(function: Callable[..., Any], args: tuple[Term, ...], kind: type | None = None) -> Term:
    if function is operator.sub and args[1].op == "const" and args[1].kind in NUMBERS:
        return add(args[0], const(-args[1].tag))
    if function is operator.mod and args[1].op == "const" and args[1].kind is int and args[1].tag:
        base, offset = split_offset(args[0])
        if offset:  # So that a search through a counting loop meets the same test again.
            args = add(base, const(offset % args[1].tag)), args[1]
    if isinstance(function, PureFunction) and args:
        if args[0].op == "ite" and args[0].size <= LARGEST:
            return spread(args[0], lambda each: pure(function, (each, *args[1:]), kind))
        if (simpler := function.simplify(args)) is not None:
            return simpler
    return compute("pure", args, kind, function)


def fails(term: Term) -> Term:
    """Whether working out the term raises an exception."""
    if term.op in ("pure", "method", "item"):
        return compute("fails", (term,), bool)
    return lost(bool) if term.op in ("lost", "ite") else FALSE


def opaque(callee: Any, args: tuple[Term, ...], kind: type | None = None) -> Term:
    """The result of unread code. It repeats its answer for as long as its keys stay the same."""
    callee = callee if isinstance(callee, Callee) else Callee(callee)
    term = node("call", args, kind, callee)
    if not term.keys or term.size > _LONGEST_CALL or term.flags & (FREE | LOCAL):
        return term._replace(keys=frozenset(), flags=FREE, args=(), tag=(callee, args), size=1)
    return term._replace(flags=0)


def mutated(term: Term, surely: bool = False) -> Term:
    """The value, after code that may have changed it in place.

    Unless `surely`, that code is a library's, which leaves the fields of the user's objects alone.
    """
    op = term.op
    if op == "ite":
        return spread(term, lambda each: mutated(each, surely))
    if op == "key":
        return node("mutated", (term,), None, surely)
    if op == "mutated":
        return mutated(term.args[0], surely or term.tag)
    if op in ("const", "lost") or term.kind in (*NUMBERS, str):
        return term
    if op in ("symbol", "call"):
        shape = shape_of(term)
        is_spoilt = (shape.closed or shape.independent) and (surely or shape.cls is dict)
        return lost(term.kind) if is_spoilt else term
    if op == "object" and not surely and term.tag.closed:
        return made(term.cls, {name: mutated(each) for name, each in term.fields.items()}, True)
    return lost(term.kind)


def slice_of(ends: tuple[Term, ...]) -> Term:
    """A slice, which stays unfolded as it is no value of its own."""
    return node("pure", ends, slice, slice)


def some_of(items: Term) -> Term:
    """Those of the items that pass a test which we do not model."""
    if items.flags & LOST or is_ground(items):
        return lost(list)
    chosen = symbol(list) if not items.keys else compute("method", (items,), list, "<filter>")
    return choose(truthy(items), chosen, sequence("list", ()))
