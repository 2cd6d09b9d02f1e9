"""Looks into the machine's values: what a reference holds, and which uses of a value fail."""

import ast
from collections.abc import Iterable
from types import FunctionType
from typing import Any

from burr_validate.interpreter.libraries import hints
from burr_validate.interpreter.libraries.introspection import class_attribute
from burr_validate.interpreter.machine import MUTATED, NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.records import Record, blend
from burr_validate.model.workflow import Cause, Fault, Hazard
from burr_validate.terms import algebra
from burr_validate.terms.algebra import holds, is_absent
from burr_validate.terms.logic import all_of, any_of, cases, choose, negate, spread
from burr_validate.terms.names import RunConstant
from burr_validate.terms.needs import A_VALUE, Need, lacks
from burr_validate.terms.rewriting import rebuild
from burr_validate.terms.shapes import ANY, Shape
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    FREE,
    LOCAL,
    LOST,
    NONE,
    TRUE,
    Term,
    const,
    key,
    leaves,
    live,
    lost,
)
from burr_validate.terms.term import made as made
from burr_validate.terms.term import mapping, node, parts, sequence, symbol
from burr_validate.terms.unknowns import PROJECTIONS, is_left_out, shape_of

_LARGEST_SUBJECT = 200  # A larger choice is not looked into.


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
    if not cell.closed or (cell.lent and cell.style == "dict"):
        frozen = lost(dict if cell.style == "dict" else None)
        for name, entry in cell.entries.items() if cell.style == "dict" and not cell.view else ():
            if ABSENT not in leaves(entry):
                frozen = algebra.put(frozen, name, freeze(m, entry))
        return frozen
    entries = {name: freeze(m, entry) for name, entry in cell.entries.items()}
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
    return m.allocate(Record("model" if cls else "dict", fields, cls=cls, lent=is_open))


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
    return Record("dict", entries, loose=TRUE)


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


def ask(m: Interpreter, record: Record, name: Any, at: ast.AST | None) -> Term:
    """A key's value, for code that has a default for it."""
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
    elif own and type(name) is str and is_complete(record) and not missing.flags & LOST:
        need = Need("attribute" if record.style == "model" else "key", name, False, _subject(at))
        probe = node("lacks", (_outline(record),), bool, need)
        when = m.conditions + (missing,)
        faults.append(Hazard(Fault.MISSING_FIELD, "", when, m.place(at), probe=probe))
    m.throw(error, missing, faults)
    return value if value.op == "key" else present(value)


def _outline(record: Record) -> Term:
    """The names that a record has, without its values."""
    names = {name: NONE for name, value in record.entries.items() if value is not ABSENT}
    return made(record.cls, names, True) if record.style == "model" else mapping(names)


def _subject(at: ast.AST | None) -> str:
    """The value that an expression looks into, as it is written."""
    if isinstance(at, ast.Call):
        at = at.func if isinstance(at.func, ast.Attribute) or not at.args else at.args[0]
    return ast.unparse(at.value)[:60] if isinstance(at, (ast.Attribute, ast.Subscript)) else ""


def is_complete(record: Record) -> bool:
    """Whether a name that the record lacks is surely not there."""
    if not record.closed or record.lent or is_state(record):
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


def needs_value(
    m: Interpreter, value: Term, at: ast.AST | None, use: str, error: type = TypeError
) -> None:
    """Notes a use that fails on None."""
    if value.op == "ref":
        value = content(m, value)  # A copy of None is None.
    op = value.op
    if op == "key":
        found = [(value.tag, holds(value, NONE))]
    elif op == "ite" or (op in PROJECTIONS and value.keys):
        _needs(m, value, A_VALUE, at, error, use)
        found = list(_nones(value)) if value.keys else []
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


def needs_key(m: Interpreter, value: Term, name: str, at: ast.AST | None) -> None:
    """Notes a subscript that fails if the value, as it was written, has no such key."""
    if value.keys or value.flags & FREE or value.op == "object":
        _needs(m, content(m, value), Need("key", name), at, KeyError)


def needs_attribute(m: Interpreter, value: Term, name: str, at: ast.AST | None) -> None:
    """The same for an attribute."""
    if value.keys or value.flags & FREE:
        converted = any(declared_type(m, each) is not None for each in value.keys)
        _needs(m, content(m, value), Need("attribute", name, converted), at, AttributeError)


def needs_dict_attribute(m: Interpreter, record: Record, name: str, at: ast.AST | None) -> None:
    """Notes a dot on a dict that the step has made."""
    if record.style == "dict" and not is_state(record) and record.closed:
        probe = node(
            "lacks", (_outline(record),), bool, Need("attribute", name, False, _subject(at))
        )
        fault = Hazard(Fault.MISSING_FIELD, "", m.conditions, m.place(at), probe=probe)
        m.throw(AttributeError, TRUE, [fault])


def _needs(
    m: Interpreter, value: Term, need: Need, at: ast.AST | None, error: type, use: str = ""
) -> None:
    if value.size > _LARGEST_SUBJECT or (m.attempts and m.handler_for(error)):
        return
    fault = Fault.NONE_FIELD if need is A_VALUE else Fault.MISSING_FIELD
    for conditions, option in cases(value):
        if option is NONE and need is A_VALUE and is_left_out(conditions[-1]):
            test = TRUE
        elif option.op == "key" and need is A_VALUE or _is_stale(m, option):
            continue
        elif option.op in ("key", "symbol", "object", "put", "touched", *PROJECTIONS):
            test = lacks(option, need)
        else:
            continue
        if test is not FALSE:
            name = next(iter(test.keys), "")
            local = Need(*need[:3], _subject(at)) if not name else need
            probe = test if test.op == "lacks" else node("lacks", (option,), bool, local)
            when = (*m.conditions, *conditions, test)
            m.findings.hazards.append(Hazard(fault, name, when, m.place(at), use, probe=probe))


def _is_stale(m: Interpreter, value: Term) -> bool:
    """Whether it lies in a state value that has been changed in ways which it does not show."""
    changes = mutated(m).entries
    if not changes or value.op not in PROJECTIONS:
        return False
    changed = (part for name in value.keys & changes.keys() for part in parts(changes[name]))
    return any(part.op == "lost" or (part.op == "touched" and part.tag) for part in changed)


def declared_type(m: Interpreter, name: str) -> Any:
    """The type of a key, if the step is given its state as a model. Else None."""
    for cell in m.heap.values():
        if type(cell) is Record and cell.cls is not None and cell.view is not None:
            return hints.field_type(cell.cls, name)
    return None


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


def write_record(m: Interpreter, target: Term, record: Record) -> None:
    """Replaces what a reference holds. A change to an object's `__dict__` is one to the object."""
    m.heap[target.tag] = record
    if record.mirror is not None and record.mirror[0] == target.tag:
        owner = m.heap[record.mirror[1]]
        assert isinstance(owner, Record)
        m.heap[record.mirror[1]] = record._replace(style="model", cls=owner.cls, mirror=None)


def overwrite(m: Interpreter, value: Term) -> None:
    """Notes that a container is changed in a way that is not followed."""
    touch(m, value, surely=True)
    for option in leaves(value):
        if option.op == "ref":
            cell = m.heap[option.tag]
            m.heap[option.tag] = cell.loosened() if isinstance(cell, Record) else lost(cell.kind)


def touch(m: Interpreter, value: Term, depth: int = 0, surely: bool = False) -> None:
    """Notes that the value, or something inside it, may be changed in place."""
    for option in leaves(value):
        while option.op in ("item", "attr", "touched") or (
            option.op == "method" and option.tag == "get"
        ):
            option = option.args[0]
        if option.op == "key":
            change_in_place(m, option.tag, algebra.touched(content(m, key(option.tag)), surely))
        elif option.op == "symbol" and surely and option.tag.shape.closed:
            option.tag.shape = Shape(option.tag.shape.cls)  # Nothing inside it is known any more.
        elif option.op in ("put", "append", "ite") and option.keys and depth < 3:
            touch(m, option if option.op == "ite" else option.args[0], depth + 1, surely)
        elif option.op == "ref" and depth < 3:
            _touch_cell(m, option.tag, depth, surely)


def _touch_cell(m: Interpreter, number: int, depth: int, surely: bool) -> None:
    cell = m.heap[number]
    if isinstance(cell, Record):
        m.findings.used_updates |= cell.lineage
        for entry in cell.entries.values():
            touch(m, entry, depth + 1, surely)
        if depth or is_state(cell) or (cell.cls is not None and hints.has_fields(cell.cls)):
            return
        is_to_fill = cell.style == "dict" and cell.closed and not cell.entries
        m.heap[number] = cell.loosened() if is_to_fill else cell._replace(lent=True)
    elif cell.op == "list" and not cell.args and not depth:
        m.heap[number] = symbol(list)  # An empty one is passed to be filled.
