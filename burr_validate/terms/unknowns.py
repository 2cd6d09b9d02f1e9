"""Unknown values of a given shape, and the parts inside them."""

import dataclasses

from burr_validate.terms.logic import choose, one_of
from burr_validate.terms.shapes import ANY, Shape
from burr_validate.terms.symbols import Callee, Origin, Source
from burr_validate.terms.term import NONE, Term, const, parts, symbol

PROJECTIONS = ("attr", "item", "method")
_NONE_COIN = Shape(bool)  # Marks the unknown that says whether an optional field is None.


def unknown(shape: Shape, origin: Origin = Origin.OPAQUE, source: Source | None = None) -> Term:
    """A new value of this shape. Its few values, and a reply's None, are spelt out as choices."""
    if shape.parsed and origin is Origin.OPAQUE:
        origin = Origin.REPLY
    if shape.nullable and (shape.choices or shape.parsed):
        value = unknown(dataclasses.replace(shape, nullable=False), origin, source)
        return choose(symbol(bool, origin, _NONE_COIN, source), NONE, value)
    if shape.choices:
        return one_of(map(const, shape.choices), lambda: symbol(bool, origin, ANY, source))
    return symbol(shape.kind, origin, shape, source)


def is_left_out(test: Term) -> bool:
    """Whether the test is the one that makes an optional field of a reply None."""
    return test.op == "symbol" and test.tag.shape is _NONE_COIN


def _callee(term: Term) -> Callee:
    callee: Callee = term.tag if isinstance(term.tag, Callee) else term.tag[0]
    return callee


def shape_of(term: Term) -> Shape:
    """The shape of an unknown, or of a part of one."""
    op = term.op
    if op == "symbol":
        shape: Shape = term.tag.shape
        return shape
    if op == "call":
        return _callee(term).shape
    if op not in PROJECTIONS or (outer := shape_of(term.args[0])) is ANY:
        return ANY
    if op == "item":
        return item_shape(outer, term.args[1])
    return (outer.attributes if op == "attr" else outer.results).get(str.__str__(term.tag), ANY)


def item_shape(shape: Shape, index: Term) -> Shape:
    if index.kind is slice:
        return dataclasses.replace(shape, filled=False) if shape.item else ANY
    if shape.keys and index.op == "const":
        return shape.keys.get(index.tag, ANY)
    return shape.item or ANY


def part(whole: Term, name: object, shape: Shape) -> Term:
    """A part of a symbol whose parts are independent: a value of its own, the same each time."""
    owner = whole.tag
    if owner.parts is None:
        owner.parts = {}
    if name not in owner.parts:
        owner.parts[name] = unknown(shape, owner.origin, owner.source)
    found: Term = owner.parts[name]
    return found


def any_item(items: Term) -> Term:
    """Some item of an unknown sequence, which says nothing of the others."""
    is_split = items.op == "method" and items.tag in ("rsplit", "split", "splitlines")
    shape = Shape(str) if is_split else shape_of(items).item or ANY
    return unknown(shape, supplier(items), source_of(items))


def is_unknown(value: Term) -> bool:
    """Whether the value is, or is a part of, one that comes from outside."""
    while value.op in PROJECTIONS:
        value = value.args[0]
    return value.op in ("symbol", "call")


def supplier(value: Term) -> Origin:
    """Who supplies the value, or a part of it, where that is anyone but unread code."""
    origins = (each.tag.origin for each in parts(value) if each.op == "symbol")
    return next((each for each in origins if each is not Origin.OPAQUE), Origin.OPAQUE)


def source_of(value: Term) -> Source | None:
    """Where the first unknown in the value that has a known place comes from."""
    for each in parts(value):
        if each.op in ("symbol", "lost", "call"):
            source: Source | None = (_callee(each) if each.op == "call" else each.tag).source
            if source is not None:
                return source
    return None
