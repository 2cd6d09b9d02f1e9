"""Changes in place: what has become of a value by now, and what other code may do to it."""

from collections.abc import Iterable

from burr_validate.interpreter.libraries import hints
from burr_validate.interpreter.machine import MUTATED, Interpreter
from burr_validate.interpreter.records import Record
from burr_validate.terms import algebra
from burr_validate.terms.logic import choose
from burr_validate.terms.names import RunConstant, RunOption
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.shapes import Shape
from burr_validate.terms.term import (
    LOCAL,
    Term,
    key,
    leaves,
    lost,
    parts,
    symbol,
)


def mutations(m: Interpreter) -> Record:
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
        value = mutations(m).entries.get(value.tag, value)
        while value.op == "ite" and (test := m.decide(value.args[0])).op == "const":
            value = value.args[1 if test.tag else 2]
        return value
    if op == "ite":
        test = m.decide(value.args[0])
        if test.op == "const":
            return content(m, value.args[1 if test.tag else 2])
        if value.flags & LOCAL or mutations(m).entries:
            return choose(test, content(m, value.args[1]), content(m, value.args[2]))
    return value


def is_state(record: Record) -> bool:
    return record.view is not None or record.style == "immutable"


def spoilt_keys(m: Interpreter, value: Term) -> list[str]:
    """Those of the value's keys inside which something has been changed at a place not known."""
    changes = mutations(m).entries
    return [
        name
        for name in (value.keys & changes.keys() if changes else ())
        if any(
            (part.op == "mutated" and part.tag) or (part.op == "lost" and part.kind is dict)
            for part in parts(changes[name])
        )
    ]


def up_to_date(m: Interpreter, value: Term) -> Term:
    """A part or a copy of a state value shares what is inside it, and so has changed with it."""
    if not value.keys or value.kind in (bool, int, str) or not (spoilt := spoilt_keys(m, value)):
        return value
    return substitute(value, {name: algebra.mutated(key(name), True) for name in spoilt}.get)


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
        m.heap[MUTATED] = mutations(m).written({name: value}, None)
    elif isinstance(name, RunOption) and (value.op != "mutated" or value.tag):
        m.findings.changed.setdefault(name, (m.conditions, None))


def write_record(m: Interpreter, target: Term, record: Record) -> None:
    """Replaces what a reference holds. A change to an object's `__dict__` is one to the object."""
    m.heap[target.tag] = record
    if record.mirror is not None and record.mirror[0] == target.tag:
        owner = m.heap[record.mirror[1]]
        assert isinstance(owner, Record)
        m.heap[record.mirror[1]] = record._replace(style="model", cls=owner.cls, mirror=None)


def overwrite(m: Interpreter, value: Term) -> None:
    """Notes that a container is changed in a way that is not followed."""
    may_mutate(m, value, surely=True)
    for option in leaves(value):
        if option.op == "ref":
            cell = m.heap[option.tag]
            m.heap[option.tag] = cell.opened() if isinstance(cell, Record) else lost(cell.kind)


def may_mutate(m: Interpreter, value: Term, depth: int = 0, surely: bool = False) -> None:
    """Notes that the value, or something inside it, may be changed in place."""
    for option in leaves(value):
        if surely and not depth:
            _note_outside(m, option)
        while option.op in ("item", "attr", "mutated") or (
            option.op == "method" and option.tag == "get"
        ):
            option = option.args[0]
        if option.op == "key":
            change_in_place(m, option.tag, algebra.mutated(content(m, key(option.tag)), surely))
        elif option.op == "symbol" and surely and option.tag.shape.closed:
            option.tag.shape = Shape(option.tag.shape.cls)  # Nothing inside it is known any more.
        elif option.op in ("put", "append", "ite") and option.keys and depth < 3:
            may_mutate(m, option if option.op == "ite" else option.args[0], depth + 1, surely)
        elif option.op == "ref" and depth < 3:
            _mutate_cell(m, option.tag, depth, surely)


def _note_outside(m: Interpreter, value: Term) -> None:
    """A value with no cell of its own may be one that a module or a live object holds."""
    while value.op == "item":
        value = value.args[0]
    if value.op in ("dict", "list", "set", "live") and not value.flags & LOCAL:
        m.changed_outside.add(value)
    elif value.op == "symbol" and value.tag.source and type(value.tag.source.what) is str:
        m.changed_outside.add(value.tag.source)


def may_write_anywhere(m: Interpreter, name: object, style: str) -> None:
    """A write through a value that we lost track of may reach any object that a list holds."""
    m.spend(len(m.heap) // 8)
    lists = [cell for cell in m.heap.values() if isinstance(cell, Term) and cell.flags & LOCAL]
    for number in {part.tag for cell in lists for part in parts(cell) if part.op == "ref"}:
        cell = m.heap[number]
        if isinstance(cell, Record) and cell.style == style and not is_state(cell):
            m.heap[number] = cell.written(
                {name: choose(lost(bool), lost(), cell.value(name))}, None
            )


def _mutate_cell(m: Interpreter, number: int, depth: int, surely: bool) -> None:
    cell = m.heap[number]
    if isinstance(cell, Record):
        m.findings.used_updates |= cell.lineage
        for entry in cell.entries.values():
            may_mutate(m, entry, depth + 1, surely)
        if depth or is_state(cell) or (cell.cls is not None and hints.has_fields(cell.cls)):
            return
        is_to_fill = cell.style == "dict" and cell.closed and not cell.entries
        m.heap[number] = cell.opened() if is_to_fill else cell._replace(escaped=True)
    elif cell.op == "list" and not cell.args and not depth:
        m.heap[number] = symbol(list)  # An empty one is passed to be filled.
