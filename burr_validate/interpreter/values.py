"""Looks into the machine's values: what a reference holds, and the keys of a record."""

import ast
from types import FunctionType
from typing import Any, Literal

from burr_validate.interpreter.changes import (
    carries_state,
    change_in_place,
    content,
    is_state,
    may_mutate,
    mutations,
    overwrite,
    up_to_date,
    write_record,
)
from burr_validate.interpreter.libraries import hints
from burr_validate.interpreter.libraries.introspection import class_attribute
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter, Modelled
from burr_validate.interpreter.records import Record, blend
from burr_validate.interpreter.uses import (
    declared_type,
    missing_from,
    needs_attribute,
    needs_key,
    needs_value,
)
from burr_validate.model.workflow import Cause, Fault, Hazard
from burr_validate.terms import algebra
from burr_validate.terms.algebra import is_absent
from burr_validate.terms.logic import any_of, choose, negate, spread
from burr_validate.terms.operations import Operation
from burr_validate.terms.rewriting import rebuild
from burr_validate.terms.shapes import ANY
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    LOCAL,
    LOST,
    NONE,
    TRUE,
    Term,
    const,
    leaves,
    live,
    lost,
    made,
    mapping,
    sequence,
)
from burr_validate.terms.unknowns import shape_of

__all__ = [
    "carries_state",
    "change_in_place",
    "content",
    "declared_type",
    "is_state",
    "made",
    "missing_from",
    "mutations",
    "needs_attribute",
    "needs_key",
    "needs_value",
    "overwrite",
    "may_mutate",
    "write_record",
]
_FREE_DEPTH = 2  # Deeper cells cost fuel, since objects that are shared can multiply.


def freeze(m: Interpreter, value: Term, around: tuple[int, ...] = ()) -> Term:
    """The value as it is now, with no references left in it. `around` are the cells it lies in."""
    if not value.flags & LOCAL:
        if value.op == "key" or value.op == "ite":
            return content(m, value)
        return up_to_date(m, value) if value.keys else value
    if value.op != "ref":
        return rebuild(value, tuple([freeze(m, arg, around) for arg in value.args]))
    if value.tag in around:
        return lost()  # It holds itself.
    if len(around) > _FREE_DEPTH:
        m.spend(1)
    cell, around = m.heap[value.tag], (*around, value.tag)
    if isinstance(cell, Term):
        return freeze(m, cell, around) if cell.flags & LOCAL else up_to_date(m, cell)
    m.findings.used_updates |= cell.lineage
    if not cell.closed or (cell.escaped and cell.style == "dict"):
        frozen = lost(dict if cell.style == "dict" else None)
        if (base := cell.behind(None)) and cell.style == "dict" and cell.entries:
            if all(ABSENT not in leaves(entry) for entry in cell.entries.values()):
                frozen = up_to_date(m, base)
        for name, entry in cell.entries.items() if cell.style == "dict" and not cell.view else ():
            if ABSENT not in leaves(entry):
                frozen = algebra.put(frozen, name, freeze(m, entry, around))
        return frozen
    entries = {name: freeze(m, entry, around) for name, entry in cell.entries.items()}
    if cell.style == "model":
        return made(cell.cls, entries, is_complete(cell))
    return mapping(entries)


def thaw(m: Interpreter, value: Term, force: bool = False) -> Term:
    """A new value as one that the body can change. If `force`, it is so whatever it is."""
    if value.op == "ite" and not force:
        return spread(value, lambda each: thaw(m, each))
    shape, fields = shape_of(value) if value.op == "symbol" else ANY, value.fields
    if shape.independent and shape.closed:
        fields = {name: algebra.attribute(value, name) for name in shape.attributes}
        fields.update({name: algebra.item(value, const(name)) for name in shape.keys})
    elif value.op == "list":
        return m.allocate(sequence("list", tuple([thaw(m, item) for item in value.args])))
    elif value.op in ("dict", "object"):
        fields = {name: thaw(m, each) for name, each in fields.items()}
    else:
        return m.allocate(value) if force or value.op == "set" else value
    cls = value.cls or (None if shape.keys else shape.cls)
    is_open = value.op == "object" and not value.tag.closed
    return m.allocate(Record("model" if cls else "dict", fields, cls=cls, escaped=is_open))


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
            conditions, sides = m.conditions, []
            for side, holding in ((yes, test), (no, negate(test))):
                m.conditions = conditions + (holding,)
                sides.append(as_mapping(m, side, None if m.attempts else at))
            m.conditions = conditions
            return blend(sides[0], sides[1], lambda a, b: choose(test, a, b))
        needs_value(m, value, at, "unpacks it")
        return as_mapping(m, no if yes is NONE else yes, at)
    if at is not None or not m.attempts:
        needs_value(m, value, at, "unpacks it")
    entries: dict[Any, Term] = {}
    value = content(m, value)
    while value.op == "put":
        entries.setdefault(value.tag, value.args[1])
        value = value.args[0]
    if value.op == "symbol" and shape_of(value).closed and shape_of(value).keys:
        return as_mapping(m, thaw(m, value), at).written(entries, None)
    return Record("dict", entries, open=TRUE, base=None if value.flags & (LOCAL | LOST) else value)


def test(m: Interpreter, value: Term) -> Term:
    """The value's truth."""
    if m.watcher is not None:
        m.watch(Operation.TEST, value, None)
    if value.kind is bool:
        return value
    if issubclass(type(value.held), Modelled):
        value.held.used(m, None, "tests its truth")
    if value.flags & LOCAL:
        if value.op == "ite":
            return spread(value, lambda each: test(m, each))
        record = record_of(m, value)
        if record is not None:
            for name in ("__bool__", "__len__") if record.cls else ():
                if type(method := class_attribute(record.cls or object, name)) is FunctionType:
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


def computed_key(m: Interpreter, verb: str, at: ast.AST | None) -> None:
    index = getattr(at, "slice", None)
    named = f", `{ast.unparse(index)[:60]}`" if index is not None else ""
    fix = "take the key from a constant, or from a choice among constants"
    m.gap(f"it {verb} a key that is computed at run time{named}", at, fix)


def with_name(
    m: Interpreter, name: Term, record: Record, at: Any, use: Any, verb: str | None
) -> Term | None:
    """Runs `use` on each name that a computed key can be. None if they are not known.

    `verb` says what is done to the key. It is None for what cannot fail, whatever the key.
    """
    if name.op != "const":
        name = as_name(m, name)
        if any(option.op != "const" for option in leaves(name)):
            if is_state(record):
                m.findings.used_updates |= record.lineage
                if verb is not None:
                    computed_key(m, verb, at)
            return None
    return m.each_case(name, lambda each: use(each.tag))


def peek(m: Interpreter, record: Record, name: Any) -> Term:
    """A key's value, which may be ABSENT."""
    if record.lineage:
        m.findings.used_updates.update(
            n for n in record.lineage if name in m.findings.updates[n][0]
        )
    if record.view is not None and name in record.entries:
        m.findings.read_back.add(name)
    return record.value(name)


def note_read(m: Interpreter, record: Record, name: Any, at: ast.AST | None) -> None:
    """Logs a read of the state, whether or not it can fail."""
    if isinstance(name, str) and is_state(record) and (place := m.place(at)):
        m.sources.reads[str.__str__(name), place] = None


def ask(m: Interpreter, record: Record, name: Any, at: ast.AST | None) -> Term:
    """A key's value, for code that has a default for it."""
    note_read(m, record, name, at)
    value, view = peek(m, record, name), record.view
    if at and view and not view.of_task and isinstance(name, str) and name not in record.entries:
        if value.op == "key":
            m.hazard(Fault.OPTIONAL_READ, value.tag, (), at)
        elif view.hides(name) and record.shared is TRUE:
            m.hazard(Fault.HIDDEN_OPTIONAL_READ, str.__str__(name), (), at)
    return value


def lookup(
    m: Interpreter, record: Record, name: Any, at: ast.AST | None, own: bool = False
) -> Term:
    """A key's value, where its absence raises. `own` says that the record was made in this step."""
    note_read(m, record, name, at)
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
    elif missing.op == "holds" and missing.args[0].tag == name:  # It is a copy of the state.
        key_name = missing.args[0].tag
        faults.append(Hazard(Fault.ABSENT_READ, key_name, m.conditions + (missing,), m.place(at)))
    elif own and type(name) is str and is_complete(record) and not missing.flags & LOST:
        what: Literal["key", "attribute"] = "attribute" if record.style == "model" else "key"
        faults.append(missing_from(m, record, what, name, missing, at))
    m.throw(error, missing, faults)
    return value if value.op == "key" else present(value)


def is_complete(record: Record) -> bool:
    """Whether a name that the record lacks is surely not there."""
    if not record.closed or record.escaped or is_state(record):
        return False
    return record.style == "dict" or (record.cls is not None and hints.is_closed(record.cls))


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
