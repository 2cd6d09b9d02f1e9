"""Assignment to a name, an item, an attribute, or several at once."""

import ast
from typing import Any

from burr_validate.interpreter import access, lazy, variables
from burr_validate.interpreter.iteration import exact_items
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.values import content, needs_value
from burr_validate.terms import algebra
from burr_validate.terms.logic import spread
from burr_validate.terms.operations import Operation
from burr_validate.terms.term import Term, const, lost, sequence, symbol


def assign(m: Interpreter, target: Any, value: Term) -> None:
    cls = type(target)
    if cls is ast.Name:
        if m.frame.shared:
            variables.bind(m, target.id, value)
        else:
            m.frame.variables[target.id] = value
    elif cls is ast.Subscript:
        access.store(m, m.value_of(target.value), m.value_of(target.slice), value, target, "dict")
        _stale(m, target.value)
    elif cls is ast.Attribute:
        access.store(m, m.value_of(target.value), const(target.attr), value, target, "model")
        _stale(m, target.value)
    elif cls is ast.Starred:
        assign(m, target.value, value)
    else:
        _unpack(m, target, value)


def _stale(m: Interpreter, holder: ast.expr) -> None:
    """A computed value has no cell of its own, so a change to it is kept in its variable."""
    while isinstance(holder, (ast.Subscript, ast.Attribute)):
        holder = holder.value
    if isinstance(holder, ast.Name) and (value := m.frame.variables.get(holder.id)):
        m.frame.variables[holder.id] = spread(
            value,
            lambda v: v if v.op in ("ref", "key", "live") else algebra.mutated(v, surely=True),
        )


def _unpack(m: Interpreter, target: Any, value: Term) -> None:
    count = len(target.elts)
    stars = [index for index, each in enumerate(target.elts) if isinstance(each, ast.Starred)]
    m.watch(Operation.UNPACK, value, target, None if stars else const(count))
    needs_value(m, value, target, "unpacks it")
    value = lazy.consume(m, value)
    items = exact_items(m, value)
    listed = sequence("list", tuple(items)) if items is not None else content(m, value)
    for index, element in enumerate(target.elts):
        position = index - count if stars and index > stars[0] else index
        if index in stars:
            rest = items and sequence("list", tuple(items[index : len(items) + index + 1 - count]))
            item = m.allocate(rest or lost(list))
        else:
            item = symbol() if listed.op == "live" else algebra.item(listed, const(position))
        assign(m, element, item)
