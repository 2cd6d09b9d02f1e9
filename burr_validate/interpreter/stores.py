"""Assignments to an item or an attribute."""

import ast
from typing import Any

from burr_validate.interpreter import values
from burr_validate.interpreter.changes import may_write_anywhere
from burr_validate.interpreter.libraries import descriptors
from burr_validate.interpreter.libraries.descriptors import special
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.records import Record
from burr_validate.interpreter.values import content, freeze, is_state, needs_value, with_name
from burr_validate.model.workflow import Fault
from burr_validate.terms import algebra
from burr_validate.terms.needs import root_key
from burr_validate.terms.term import (
    ABSENT,
    LOCAL,
    NONE,
    TRUE,
    Term,
    const,
    leaves,
    lost,
    sequence,
)


def store(
    m: Interpreter,
    base: Term,
    name: Term,
    value: Term,
    at: ast.AST | None,
    style: str,
    hooks: bool = True,
) -> Term:
    """`base[name] = value` or `base.name = value`. ABSENT deletes."""
    needs_value(m, base, at, "assigns into it")
    if base.op == "ite" and base.flags & LOCAL:
        return m.each_case(base, lambda each: store(m, each, name, value, at, style, hooks))
    if style == "model" and descriptors.intercept(m, base, name, value, at, hooks):
        return NONE
    cell = m.heap[base.tag] if base.op == "ref" else None
    if name.op == "const" and base.op == "live" and style == "model":
        m.changed_outside.add((base, name.tag))
    elif name.op == "const" and cell is None and root_key(base) is None and base.op != "live":
        may_write_anywhere(m, name.tag, style)
    if isinstance(cell, Record):
        _store_entry(m, base, cell, name, value, at, style)
    elif style == "dict" and name.kind is str and name.op == "const" and value is not ABSENT:
        _put(m, base, name.tag, value, at)
    elif cell is not None:
        m.heap[base.tag] = _overwritten(cell, name, value)
    else:
        _store_elsewhere(m, base, value, at)
    return NONE


def _put(m: Interpreter, base: Term, name: str, value: Term, at: ast.AST | None) -> None:
    """Sets one item of a dict whose others are not known."""
    if base.op == "ref":
        m.heap[base.tag] = algebra.put(content(m, base), name, freeze(m, value))
    elif base.op == "key":
        values.change_in_place(m, base.tag, algebra.put(content(m, base), name, freeze(m, value)))
        m.findings.changed.setdefault(base.tag, (m.conditions, m.place(at)))
    elif base.op == "ite" and any(each.op == "key" for each in leaves(base)):
        m.each_case(base, lambda each: store(m, each, const(name), value, at, "dict"))
    else:
        _store_elsewhere(m, base, value, at)


def _store_elsewhere(m: Interpreter, base: Term, value: Term, at: ast.AST | None) -> None:
    values.may_mutate(m, base, surely=True)
    if values.carries_state(m, [value]):
        m.gap(
            "it keeps its state in an object that outlives the step",
            at,
            "keep only the values that it needs",
        )


def _overwritten(cell: Term, index: Term, value: Term) -> Term:
    if cell.op == "list" and index.op == "const" and index.kind is int:
        items = list(cell.args)
        if -len(items) <= index.tag < len(items):
            items[index.tag] = value
            return sequence("list", tuple(each for each in items if each is not ABSENT))
    return lost(cell.kind)


def _store_entry(
    m: Interpreter, base: Term, record: Record, name: Term, value: Term, at: Any, style: str
) -> None:
    if record.style != style:
        if style == "dict" and special(m, record, base, "__setitem__", name, value):
            return
        if is_state(record) and name.op == "const" and not m.throw(TypeError, TRUE):
            detail = (
                f"its state takes no assignment to an {'item' if style == 'dict' else 'attribute'}"
            )
            m.hazard(Fault.REFUSED_WRITE, str(name.tag), (), at, detail)
            m.fail()
        return

    def write(each: Any) -> Term:
        current = m.heap[base.tag]
        assert isinstance(current, Record)
        if current.entries.get(each) is ABSENT:  # A key that comes back goes to the end.
            others = {name: it for name, it in current.entries.items() if name != each}
            current = current._replace(entries=others)
        values.write_record(m, base, current.written({each: value}, m.place(at)))
        return NONE

    if with_name(m, name, record, at, write, "writes") is None:
        values.write_record(m, base, record.thinned() if value is ABSENT else record.opened())
