"""What is known of the items of an iterable."""

import ast
import enum
from typing import Any, cast

from burr_validate.interpreter import lazy
from burr_validate.interpreter.libraries.standard import is_self_contained
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter, Modelled
from burr_validate.interpreter.objects import choices_of
from burr_validate.interpreter.records import Record
from burr_validate.interpreter.values import content, freeze, needs_value, record_of
from burr_validate.interpreter.wrappers import class_function
from burr_validate.project.files import library_of
from burr_validate.terms import algebra
from burr_validate.terms.algebra import ONE, ZERO, is_absent
from burr_validate.terms.logic import all_of, choose, negate
from burr_validate.terms.shapes import is_always_true
from burr_validate.terms.term import (
    FALSE,
    FREE,
    LOST,
    NONE,
    SEQUENCES,
    TRUE,
    PathCondition,
    Term,
    const,
    is_ground,
    lift,
    live,
    lost,
    node,
    sequence,
    symbol,
)
from burr_validate.terms.unknowns import any_item, shape_of

MOST_UNROLLED = 64
_ITEMS_A_STATEMENT = 20  # Listing so many costs as much as a statement.


class Endless(Modelled):
    """An iterator that never runs out, such as `itertools.count()`."""

    def __init__(self, first: Term) -> None:
        self.first = first

    def iterate(self, m: Interpreter) -> Term:
        return _starting_with(self.first)


def nothing() -> Term:
    return NONE


def known_items(m: Interpreter, value: Term) -> list[tuple[Term, Term]] | None:
    """Each item with the condition under which it is there, or None if they are not known."""
    value = lazy.peek(m, value)
    record = record_of(m, value)
    if record is not None:
        if not record.closed:
            return _visible_keys(record)
        if record.style == "model":
            is_tuple = issubclass(record.cls or object, tuple)
            return [(TRUE, entry) for entry in record.entries.values()] if is_tuple else None
        return [(negate(is_absent(v)), const(k)) for k, v in record.entries.items()]
    value = content(m, value)
    if is_ground(value) and value.op not in SEQUENCES and _may_be_listed(value):
        value = algebra.pure(list, (value,), list)
    if value.op in SEQUENCES:
        m.spend(len(value.args) // _ITEMS_A_STATEMENT)
        return [(TRUE, item) for item in value.args]
    if issubclass(type(value.held), enum.EnumType):
        return [(TRUE, const(each)) for each in choices_of(value.tag.held) or ()]
    return _conditional_items(value) if value.kind is list else None


def _may_be_listed(value: Term) -> bool:
    """Whether it is a short text, or a container that a pure call has made."""
    is_text = value.op == "const" and value.kind in (str, bytes)
    return len(value.tag) <= MOST_UNROLLED if is_text else value.op == "pure"


def _visible_keys(record: Record) -> list[tuple[Term, Term]] | None:
    """The keys of a state that is a plain dict, if its schema lists them."""
    if record.style != "dict" or record.open is not FALSE:
        return None
    if record.view is None or record.view.visible is None:
        return None
    names = dict.fromkeys([*sorted(record.view.visible), *record.entries])
    return [(negate(is_absent(record.value(name))), const(name)) for name in names]


def _conditional_items(value: Term) -> list[tuple[Term, Term]] | None:
    """The items of a list that was built up under conditions."""
    op, args = value.op, value.args
    if op == "list":
        return [(TRUE, item) for item in args]
    if op not in ("append", "+", "ite") or value.size > 2_000:
        return None
    first = _conditional_items(args[1 if op == "ite" else 0])
    second = [(TRUE, args[1])] if op == "append" else _conditional_items(args[-1])
    if first is None or second is None:
        return None
    if op != "ite":
        return first + second
    common = 0
    while first[common : common + 1] == second[common : common + 1] != []:
        common += 1
    sides = ((args[0], first[common:]), (negate(args[0]), second[common:]))
    return first[:common] + [(all_of((t, there)), i) for t, rest in sides for there, i in rest]


def exact_items(m: Interpreter, value: Term) -> list[Term] | None:
    """The items, if they are the same on every path."""
    items = known_items(m, value)
    if items is None or any(there.op != "const" for there, _ in items):
        return None
    return [item for there, item in items if there is TRUE]


def as_list(m: Interpreter, value: Term, at: ast.AST | None) -> Term:
    """The items of an iterable, as a list term."""
    needs_value(m, value, at, "iterates over it")
    value = lazy.consume(m, _iterator_of(m, value, at))
    items = known_items(m, value)
    if items is None:
        value = content(m, value)
        if value.op == "live":
            return _live_items(m, value.tag.held)
        cls = shape_of(value).cls if value.op in ("symbol", "call", "lost") else None
        if cls is not None and is_always_true(cls):  # An iterator is true even when it is empty.
            return lost(list) if value.flags & LOST else symbol(list)
        return lost(list) if value.op == "ref" else value
    return listed_if(items)


def _iterator_of(m: Interpreter, value: Term, at: ast.AST | None) -> Term:
    """What the user's own `__iter__` gives, or else the value."""
    record = record_of(m, value)
    cls = type(value.tag.held) if value.op == "live" else record and record.cls
    if not cls or issubclass(cls, Modelled):
        return value
    method = class_function(cls, "__iter__") or class_function(cls, "__aiter__")
    if method is None:
        return value
    if library_of(method.__code__.co_filename):
        return m.models.call(m, method, Call([value], NO_KEYWORDS, at)) or value
    iterator = m.invoke(live(method), Call([value], NO_KEYWORDS, at))
    if iterator != value:
        return iterator
    if step := class_function(cls, "__next__") or class_function(cls, "__anext__"):
        m.perhaps(lambda: lazy.awaited(m, m.invoke(live(step), Call([value], NO_KEYWORDS, at))))
    return lost(list)


def _live_items(m: Interpreter, held: Any) -> Term:
    """The items of a live object. One of Python's own that is too long to lift is not unknown."""
    cls = type(held)
    if issubclass(cls, Modelled):
        return cast(Modelled, held).iterate(m)
    if cls is range or cls is list or cls is tuple:
        return _starting_with(lift(held[0])) if held else lost(list)
    return lost(list) if is_self_contained(cls) else symbol(list)


def _starting_with(first: Term) -> Term:
    return algebra.each(algebra.append(lost(list), NONE), first)


def listed_if(items: list[tuple[Term, Term]]) -> Term:
    """The list of those items whose condition holds."""
    if all(there is TRUE for there, _ in items):
        return sequence("list", tuple(item for _, item in items))
    empty = sequence("list", ())
    return concatenate([choose(there, sequence("list", (i,)), empty) for there, i in items])


def first_of(items: Term) -> Term:
    if items.op == "symbol":
        return any_item(items)
    first = algebra.item(items, ZERO)
    return any_item(items) if first.op == "item" and is_from_outside(items) else first


def is_from_outside(value: Term) -> bool:
    return bool(value.flags & FREE) and not value.flags & LOST and not value.keys


def concatenate(parts: list[Term]) -> Term:
    """Lists, one after another. Parts that are there only on some paths stay side by side."""
    whole = sequence("list", ())
    for part in parts:
        if whole.op == "list" and not whole.args:
            whole = part
        elif part.op == "list":
            for item in part.args:
                whole = algebra.append(whole, item)
        else:
            whole = node("+", (whole, part), list)
    return whole


def samples(
    m: Interpreter, items: Term, conditions: PathCondition = ()
) -> list[tuple[PathCondition, Term]]:
    """Items that stand for all of a list's, each with the conditions under which it is there.

    A list of unknown length gives its sample twice: once as its first item, once as a later one.
    """
    return _samples(m, content(m, items), conditions)


def _samples(
    m: Interpreter, items: Term, conditions: PathCondition
) -> list[tuple[PathCondition, Term]]:
    items = content(m, items) if items.op == "ref" else items
    op, args = items.op, items.args
    if op in SEQUENCES:
        return [(conditions, item) for item in args]
    if op == "ite":
        yes = _samples(m, args[1], (*conditions, args[0]))
        return yes + _samples(m, args[2], (*conditions, negate(args[0])))
    if op == "append":
        return [*_samples(m, args[0], conditions), (conditions, args[1])]
    if op == "+":
        return _samples(m, args[0], conditions) + _samples(m, args[1], conditions)
    item = args[1] if op == "each" else first_of(items)
    more = algebra.less(ONE, algebra.length(items))
    return [((*conditions, freeze(m, test)), item) for test in (algebra.truthy(items), more)]
