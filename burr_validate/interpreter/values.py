"""Looks into the machine's values: what a reference holds, and which uses of a value fail."""

import ast
from collections.abc import Iterable
from types import FunctionType
from typing import Any

from burr_validate.interpreter.machine import MUTATED, NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.records import Record, blend
from burr_validate.model.workflow import Cause, Fault, Hazard
from burr_validate.terms import algebra
from burr_validate.terms.algebra import holds, is_absent
from burr_validate.terms.logic import all_of, any_of, cases, choose, negate, spread
from burr_validate.terms.names import RunConstant
from burr_validate.terms.rewriting import rebuild
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    LOCAL,
    NONE,
    TRUE,
    Box,
    Term,
    key,
    leaves,
    live,
    lost,
    mapping,
    node,
    parts,
    symbol,
)


def mutated(m: Interpreter) -> Record:
    cell = m.heap[MUTATED]
    assert isinstance(cell, Record)
    return cell


def content(m: Interpreter, value: Term) -> Term:
    """The value as it is now. Items of a list stay references, as do records."""
    op = value.op
    if op == "ref":
        cell = m.heap[value.tag]
        return cell if isinstance(cell, Term) else value
    if op == "key":
        return mutated(m).entries.get(value.tag, value)
    if op == "ite":
        test = m.decide(value.args[0])
        if test.op == "const":
            return content(m, value.args[1 if test.tag else 2])
        if value.flags & LOCAL or mutated(m).entries:
            return choose(test, content(m, value.args[1]), content(m, value.args[2]))
    return value


def freeze(m: Interpreter, value: Term) -> Term:
    """The value as it is now, with no references left in it."""
    if not value.flags & LOCAL:
        return content(m, value) if value.keys or value.op == "ite" else value
    if value.op != "ref":
        return rebuild(value, tuple([freeze(m, arg) for arg in value.args]))
    cell = m.heap[value.tag]
    if isinstance(cell, Term):
        return freeze(m, cell) if cell.flags & LOCAL else cell
    m.findings.used_updates |= cell.lineage
    if not cell.closed:
        frozen = lost(dict if cell.style == "dict" else None)
        for name, entry in cell.entries.items() if cell.style == "dict" and not cell.view else ():
            if ABSENT not in leaves(entry):
                frozen = algebra.put(frozen, name, freeze(m, entry))
        return frozen
    entries = {name: freeze(m, entry) for name, entry in cell.entries.items()}
    if cell.style == "model":
        return made(cell.cls, entries)
    return mapping(entries)


def made(cls: object, fields: dict[str, Term]) -> Term:
    """An object of a class, with known fields."""
    return node("object", tuple(fields.values()), None, (Box(cls), tuple(fields)))


def record_of(m: Interpreter, value: Term) -> Record | None:
    """The value's keys and values, for reading only. None if it is not a record on every path."""
    op = value.op
    if op == "ref":
        cell = m.heap[value.tag]
        return cell if isinstance(cell, Record) else record_of(m, cell)
    if op == "dict":
        return Record("dict", dict(zip(value.tag, value.args)))
    if op == "ite":
        test = m.decide(value.args[0])
        yes, no = record_of(m, value.args[1]), record_of(m, value.args[2])
        if test.op == "const":
            return yes if test.tag else no
        if yes is not None and no is not None and (yes.style, yes.cls) == (no.style, no.cls):
            return blend(yes, no, lambda a, b: choose(test, a, b))
    return None


def as_mapping(m: Interpreter, value: Term, at: ast.AST | None) -> Record:
    """The value as `**` or `dict()` would take it."""
    if (record := record_of(m, value)) is not None:
        return record
    if value.op == "ite":
        test, yes, no = value.args
        if NONE not in (yes, no):
            sides = as_mapping(m, yes, at), as_mapping(m, no, at)
            return blend(*sides, lambda a, b: choose(test, a, b))
        needs_value(m, value, at, "unpacks it")
        return as_mapping(m, no if yes is NONE else yes, at)
    needs_value(m, value, at, "unpacks it")
    return Record("dict", loose=TRUE)


def test(m: Interpreter, value: Term) -> Term:
    """The value's truth."""
    if value.kind is bool:
        return value
    if value.flags & LOCAL:
        if value.op == "ite":
            return spread(value, lambda each: test(m, each))
        record = record_of(m, value)
        if record is not None:
            for name in ("__bool__", "__len__") if record.cls else ():
                if isinstance(method := getattr(record.cls, name, None), FunctionType):
                    return test(m, m.invoke(live(method), Call([value], NO_KEYWORDS)))
            if record.style == "model" or record.shared is TRUE:
                return TRUE
            present = [negate(is_absent(entry)) for entry in record.entries.values()]
            return any_of([*present, FALSE if record.closed else lost(bool)])
    return algebra.truthy(freeze(m, value))


def as_name(m: Interpreter, value: Term) -> Term:
    """A value used as a key. An optional input stands for its default there."""
    value = freeze(m, value)
    if value.op == "ite" and value.args[0].op == "symbol":
        if value.args[0].tag.origin is Origin.OPTIONAL_INPUT:
            return value.args[2]
    return value


def is_state(record: Record) -> bool:
    return record.view is not None or record.style == "immutable"


def peek(m: Interpreter, record: Record, name: Any) -> Term:
    """A key's value, which may be ABSENT."""
    if record.lineage:
        m.findings.used_updates.update(
            n for n in record.lineage if name in m.findings.updates[n][0]
        )
    if record.view is not None and name in record.entries:
        m.findings.read_back.add(name)
    return record.value(name)


def lookup(m: Interpreter, record: Record, name: Any, at: ast.AST | None) -> Term:
    """A key's value, where its absence raises."""
    value = peek(m, record, name)
    missing = is_absent(value)
    if missing is FALSE:
        return value
    error = AttributeError if record.style == "model" else KeyError
    faults = []
    if is_state(record) and isinstance(name, str):
        name = name if type(name) is str else str.__str__(name)
        view, fault = record.view, Fault.ABSENT_READ
        if view is not None and view.hides(name) and name not in record.entries:
            fault = Fault.HIDDEN_READ
        elif value.op == "key":
            name = value.tag
        hazard = Hazard(fault, name, m.conditions + (missing,), m.place(at))
        if view and view.of_task:
            hazard = hazard._replace(detail="no sub-graph has it either", cause=Cause.TASK)
        faults.append(hazard)
    m.throw(error, missing, faults)
    return value if value.op == "key" else present(value)


def present(value: Term) -> Term:
    """The value on those paths where it is there."""
    if value.op != "ite":
        return lost() if value is ABSENT else value
    choice, yes, no = value.args
    if yes is ABSENT or no is ABSENT:
        return present(no if yes is ABSENT else yes)
    return choose(choice, present(yes), present(no))


def or_default(value: Term, default: Term) -> Term:
    """As `dict.get`."""
    return spread(value, lambda each: choose(is_absent(each), default, each))


def needs_value(
    m: Interpreter, value: Term, at: ast.AST | None, use: str, error: type = TypeError
) -> None:
    """Notes a use that fails on None."""
    if value.op == "ref":
        value = content(m, value)  # A copy of None is None.
    op = value.op
    if op == "key":
        found = [(value.tag, holds(value, NONE))]
    elif op == "ite" and value.keys:
        found = list(_nones(value))
    else:
        return
    for name, when in found:
        fault = Hazard(Fault.NONE_USE, name, m.conditions + (when,), m.place(at), use)
        m.throw(error, when, () if isinstance(name, RunConstant) else (fault,))


def _nones(value: Term) -> Iterable[tuple[str, Term]]:
    """Each key that can make the value None, as it holds None or has None for its default."""
    for conditions, option in cases(value):
        if option.op == "key":
            yield option.tag, all_of((*conditions, holds(option, NONE)))
        elif option is NONE and conditions[-1].op == "holds" and conditions[-1].tag is ABSENT:
            yield conditions[-1].args[0].tag, all_of(conditions)


def carries_state(m: Interpreter, values: Iterable[Term], depth: int = 0) -> bool:
    """Whether the whole state is among the values, or inside one of them."""
    for value in values:
        if value.flags & LOCAL and depth < 4:
            for part in parts(value):
                if part.op == "ref":
                    cell = m.heap[part.tag]
                    if isinstance(cell, Record) and is_state(cell):
                        return True
                    inner = cell.entries.values() if isinstance(cell, Record) else [cell]
                    if carries_state(m, inner, depth + 1):
                        return True
    return False


def change_in_place(m: Interpreter, name: str, value: Term) -> None:
    if not isinstance(name, RunConstant):
        m.heap[MUTATED] = mutated(m).written({name: value}, None)


def touch(m: Interpreter, value: Term, depth: int = 0) -> None:
    """Notes that the value, or something inside it, may be changed in place."""
    for option in leaves(value):
        while option.op in ("item", "attr") or (option.op == "method" and option.tag == "get"):
            option = option.args[0]
        if option.op == "key":
            change_in_place(m, option.tag, algebra.touched(content(m, key(option.tag))))
        elif option.op == "ref" and depth < 3:
            cell = m.heap[option.tag]
            if isinstance(cell, Record):
                m.findings.used_updates |= cell.lineage
                for entry in cell.entries.values():
                    touch(m, entry, depth + 1)
                if cell.style == "dict" and cell.closed and not cell.entries and not depth:
                    m.heap[option.tag] = cell.loosened()  # An empty one is passed to be filled.
            elif cell.op == "list" and not cell.args and not depth:
                m.heap[option.tag] = symbol(list)
