"""The values inside a value: its items, its attributes, and what its methods give."""

import enum

from burr_validate.terms.concrete import PURE_METHODS, is_pure_method
from burr_validate.terms.folding import SMALL, compute
from burr_validate.terms.logic import choose, spread
from burr_validate.terms.predicates import (
    contains,
    equal,
    identical,
    truthy,
)
from burr_validate.terms.shapes import ANY, Shape, own_attributes
from burr_validate.terms.term import (
    FREE,
    LOCAL,
    NONE,
    Term,
    const,
    is_ground,
    leaves,
    lift,
    lost,
    symbol,
)
from burr_validate.terms.texts import ends_with
from burr_validate.terms.unknowns import item_shape, part, shape_of


def _shaped(projection: Term, shape: Shape) -> Term:
    """A part of an unknown that may be related to its other parts, within its declared type."""
    if shape is ANY or projection.op == "lost":
        return projection
    projection = projection._replace(kind=shape.kind or projection.kind)
    if not shape.choices:
        return projection
    *others, chosen = map(const, shape.choices)
    for choice in reversed(others):
        chosen = choose(equal(projection, choice), choice, chosen)
    return choose(identical(projection, NONE), NONE, chosen) if shape.nullable else chosen


def item(base: Term, index: Term) -> Term:
    op = base.op
    if op == "ite":
        return spread(base, lambda each: item(each, index))
    if op == "dict":
        if index.op == "ite":
            return spread(index, lambda each: item(base, each))
        if index.op == "const":
            return base.args[base.tag.index(index.tag)] if index.tag in base.tag else lost()
        found = lost()
        for name, value in zip(reversed(base.tag), reversed(base.args)):
            found = choose(equal(index, const(name)), value, found)
        return found
    if op == "put" and index.op == "const":
        return base.args[1] if index.tag == base.tag else item(base.args[0], index)
    if index.op == "const" and index.kind is int and (found_at := _at(base, index)) is not None:
        return found_at
    if base.flags & LOCAL:
        return lost()
    shape = shape_of(base)
    if shape is ANY:
        return compute("item", (base, index))
    inner = item_shape(shape, index)
    if shape.independent and op == "symbol" and inner is not ANY and is_ground(index):
        return part(base, index, inner)
    return _shaped(compute("item", (base, index)), inner)


def _at(base: Term, index: Term) -> Term | None:
    """The item at a known position of a list that is known, or known at that end."""
    op, args, position = base.op, base.args, index.tag
    if op in ("list", "tuple") or (op == "object" and issubclass(base.cls or object, tuple)):
        return args[position] if -len(args) <= position < len(args) else lost()
    if (op, position) in (("append", -1), ("each", 0)):
        return args[1]
    if op == "append" and position < 0:
        return item(args[0], const(position + 1))
    if position == 0 and base.kind is list and op in ("append", "+") and not base.flags & LOCAL:
        rest = args[1] if op == "append" else item(args[1], index)
        return choose(truthy(args[0]), item(args[0], index), rest)
    return None


def attribute(base: Term, name: str) -> Term:
    op = base.op
    if op == "ite":
        return spread(base, lambda each: attribute(each, name))
    if op == "const" and isinstance(base.tag, enum.Enum) and name in ("name", "value"):
        return lift(base.tag._name_ if name == "name" else base.tag._value_)
    if op == "object" and name in base.tag.names:
        return base.args[int(base.tag.names.index(name))]
    if op == "live":
        fields = own_attributes(base.held)
        return lift(fields[name]) if name in fields else lost()
    shape = shape_of(base)
    inner = shape.attributes.get(name, ANY)
    if shape.independent and op == "symbol" and name in shape.attributes:
        return part(base, name, inner)
    return _shaped(compute("attr", (base,), None, name), inner)


def method(name: str, args: tuple[Term, ...]) -> Term:
    """A call of a method that changes nothing. The receiver is the first argument."""
    receiver = args[0]
    if name == "get" and len(args) in (2, 3) and (found := _get(*args)) is not None:
        return found
    if name in ("startswith", "endswith") and len(args) == 2:
        if receiver.op == "ite":
            return spread(receiver, lambda each: method(name, (each, args[1])))
        if receiver.op in ("format", "+") and args[1].op == "const" and args[1].kind is str:
            if (answer := ends_with(receiver, args[1].tag, name == "startswith")) is not None:
                return const(answer)
    if is_ground(receiver) and is_pure_method(receiver.kind, name):
        return compute("method", args, PURE_METHODS.get(name), name)
    if name not in PURE_METHODS and not (receiver.keys or receiver.flags & FREE):
        return symbol()  # Such as a client that the state holds.
    result = compute("method", args, PURE_METHODS.get(name), name)
    return _shaped(result, shape_of(receiver).results.get(str.__str__(name), ANY))


def _get(base: Term, index: Term, default: Term = NONE) -> Term | None:
    args = (index,) if default is NONE else (index, default)
    if base.op == "dict":
        return choose(contains(base, index), item(base, index), default)
    if index.op != "const":
        return None
    if base.op == "put":
        return base.args[1] if index.tag == base.tag else method("get", (base.args[0], *args))
    if base.op == "ite":
        if base.size <= SMALL or any(each.op in ("put", "dict") for each in leaves(base)):
            return spread(base, lambda each: method("get", (each, *args)))
    shape = shape_of(base)
    if shape.closed and shape.keys:
        return item(base, index) if index.tag in shape.keys else default
    is_reply = base.op in ("symbol", "pure") and not base.keys and base.flags == FREE
    if is_reply and default is NONE and index.kind is str and index.tag not in shape.keys:
        return item(base, index)  # One unknown, however the field of a reply is asked for.
    return None
