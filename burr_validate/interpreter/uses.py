"""The uses of a value that can fail: on None, or on a key or attribute that it does not have."""

import ast
from collections.abc import Iterable
from typing import Any, Literal

from burr_validate.interpreter.changes import content, spoilt_keys
from burr_validate.interpreter.libraries import hints
from burr_validate.interpreter.machine import Interpreter, Modelled
from burr_validate.interpreter.records import Record
from burr_validate.model.workflow import Fault, Hazard
from burr_validate.terms.algebra import holds
from burr_validate.terms.logic import all_of, cases, conjuncts
from burr_validate.terms.names import is_unjudged
from burr_validate.terms.needs import A_VALUE, FieldNeed, lacks
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    FREE,
    NONE,
    TRUE,
    PathCondition,
    Term,
    lost,
)
from burr_validate.terms.term import made as made
from burr_validate.terms.term import mapping, node
from burr_validate.terms.unknowns import PROJECTIONS, is_left_out, source_of

_LARGEST_SUBJECT = 200  # A larger choice is not looked into.


def _outline(record: Record) -> Term:
    """The names that a record has, without its values."""
    names = {name: NONE for name, value in record.entries.items() if value is not ABSENT}
    return made(record.cls, names, True) if record.style == "model" else mapping(names)


def _subject(at: ast.AST | None) -> str:
    """The value that an expression looks into, as it is written."""
    if isinstance(at, ast.Call):
        at = at.func if isinstance(at.func, ast.Attribute) or not at.args else at.args[0]
    return ast.unparse(at.value)[:60] if isinstance(at, (ast.Attribute, ast.Subscript)) else ""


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
        if op == "live" and issubclass(type(value.held), Modelled):
            value.held.used(m, at, use)
        return
    for name, when in found:
        fault = Hazard(Fault.NONE_USE, name, (*_path(m, value), when), m.place(at), use)
        m.throw(error, when, () if is_unjudged(name) else (fault,))


def _path(m: Interpreter, value: Term) -> PathCondition:
    """The path so far. It proves nothing if it rests on what unread code said of this value.

    After `if is_valid(value):`, the answer is related to the value in a way that is not known.
    """
    for test in m.conditions:
        while test.op == "not" or test.op == "truthy":
            test = test.args[0]
        if test.op == "call" and test.args and value.keys and test.args[-1].keys == value.keys:
            return (*m.conditions, lost(bool, source_of(test)))
    return m.conditions


def _nones(value: Term) -> Iterable[tuple[str, Term]]:
    """Each key that can make the value None, as it holds None or has None for its default."""
    for conditions, option in cases(value):
        if option.op == "key":
            yield option.tag, all_of((*conditions, holds(option, NONE)))
        elif option is NONE and conditions[-1].op == "holds" and conditions[-1].tag is ABSENT:
            yield conditions[-1].args[0].tag, all_of(conditions)


def needs_key(
    m: Interpreter, value: Term, name: str, at: ast.AST | None, converted: bool = False
) -> None:
    """Notes a subscript that fails if the value, as it was written, has no such key."""
    value = content(m, value)  # A copy has the keys of its original.
    if value.keys or value.flags & FREE or value.op == "object":
        _needs(m, value, FieldNeed("key", name, converted), at, KeyError)


def needs_attribute(m: Interpreter, value: Term, name: str, at: ast.AST | None) -> None:
    """The same for an attribute."""
    if value.keys or value.flags & FREE:
        converted = any(declared_type(m, each) is not None for each in value.keys)
        _needs(m, content(m, value), FieldNeed("attribute", name, converted), at, AttributeError)


def missing_from(
    m: Interpreter,
    record: Record,
    what: Literal["key", "attribute"],
    name: str,
    when: Term,
    at: ast.AST | None,
) -> Hazard:
    """The fault of reading a name that a record which the step has made does not have."""
    probe = node("lacks", (_outline(record),), bool, FieldNeed(what, name, False, _subject(at)))
    return Hazard(Fault.MISSING_FIELD, "", (*m.conditions, when), m.place(at), probe=probe)


def _needs(
    m: Interpreter, value: Term, need: FieldNeed, at: ast.AST | None, error: type, use: str = ""
) -> None:
    if value.size > _LARGEST_SUBJECT or (m.attempts and m.handler_for(error)):
        return
    fault = Fault.NONE_FIELD if need is A_VALUE else Fault.MISSING_FIELD
    for conditions, option in cases(value):
        if option is NONE and need is A_VALUE and any(map(is_left_out, conjuncts(conditions[-1:]))):
            test = TRUE
        elif (
            option.op == "key"
            and need is A_VALUE
            or (option.op != "key" and spoilt_keys(m, option))
        ):
            continue
        elif option.op in ("key", "symbol", "object", "put", "mutated", *PROJECTIONS):
            test = lacks(option, need)
        else:
            continue
        if test is not FALSE:
            name = next(iter(test.keys), "")
            local = FieldNeed(*need[:3], _subject(at)) if not name else need
            probe = test if test.op == "lacks" else node("lacks", (option,), bool, local)
            when = (*(_path(m, value) if need is A_VALUE else m.conditions), *conditions, test)
            m.findings.hazards.append(Hazard(fault, name, when, m.place(at), use, probe=probe))


def declared_type(m: Interpreter, name: str) -> Any:
    """The type of a key, if the step is given its state as a model. Else None."""
    for cell in m.heap.values():
        if type(cell) is Record and cell.cls is not None and cell.view is not None:
            return hints.field_type(cell.cls, name)
    return None
