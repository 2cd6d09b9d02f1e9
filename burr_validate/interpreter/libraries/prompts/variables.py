"""What becomes of a variable that a template needs, given the values that fill it."""

import ast
import re
from collections.abc import Collection

from burr_validate.interpreter import access, values
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.records import Record
from burr_validate.model.workflow import Fault, Hazard
from burr_validate.support.spelling import Speller
from burr_validate.terms.algebra import is_absent
from burr_validate.terms.stand_in import MARK
from burr_validate.terms.term import FALSE, TRUE, Term, const, lost

_LONGEST = 60
_AS_TEXT = "to keep braces as text, double them: `{{` and `}}`"


def required(
    m: Interpreter, given: Record, name: str, at: ast.AST | None, error: type = KeyError
) -> Term:
    """The value of a variable without which the template raises."""
    if MARK in name:
        return lost()
    if (behind := given.behind(name)) is not None:
        return access.item_behind(m, behind, const(name), at)
    if _is_from_state(given, name) or not values.is_complete(_without_state(given)):
        return values.lookup(m, given, name, at)
    value = given.value(name)
    if (missing := is_absent(value)) is not FALSE:
        m.throw(error, missing, [_lacking(m, Fault.UNFILLED_VARIABLE, given, name, at)])
    return values.present(value)


def shown(m: Interpreter, given: Record, name: str, at: ast.AST | None) -> None:
    """A variable that renders as nothing if it has no value."""
    if _is_from_state(given, name):
        values.ask(m, given, name, at)
    elif values.is_complete(given) and is_absent(given.value(name)) is TRUE and MARK not in name:
        m.note([_lacking(m, Fault.BLANK_VARIABLE, given, name, at)])


def _is_from_state(given: Record, name: str) -> bool:
    """Braces that hold no name are a mistake in the text, whatever fills it."""
    is_copied = is_absent(given.value(name)).op == "holds"
    return name.isidentifier() and (values.is_state(given) or is_copied)


def _without_state(given: Record) -> Record:
    return given._replace(style="dict", view=None, shared=FALSE, cls=None)


def _lacking(m: Interpreter, fault: Fault, given: Record, name: str, at: ast.AST | None) -> Hazard:
    missing = is_absent(_without_state(given).value(name))
    if not name.isidentifier():
        fix = _AS_TEXT
    elif nearest := Speller(given.entries.keys() - {name}).nearest(name):
        fix = f"it is given `{nearest}`; spell the two alike"
    else:
        fix = ""
    when, name = (*m.conditions, missing), " ".join(name.split())[:_LONGEST]
    return Hazard(fault, name, when, m.place(at), template_name(at), fix=fix)


def refuse(m: Interpreter, why: str, at: ast.AST | None, error: type, fix: str = _AS_TEXT) -> None:
    """The template raises, whatever values it is given."""
    hazard = Hazard(Fault.BROKEN_TEMPLATE, "", m.conditions, m.place(at), why, fix=fix)
    m.throw(error, TRUE, [hazard])


def unparsable(
    m: Interpreter, text: str, why: object, at: ast.AST | None, error: type, fix: str = _AS_TEXT
) -> None:
    """A piece that is not known may be the cause, so only a whole text is judged."""
    if MARK not in text:
        reason = str(why).partition("\n")[0].rstrip(".")
        given = next(iter(getattr(at, "args", ())), None)
        is_made = error is not ValueError and isinstance(given, (ast.Name, ast.Attribute))
        name = f"`{ast.unparse(given)[:_LONGEST]}`" if given and is_made else "a template"
        refuse(m, f"uses {name}, which cannot be parsed: {reason}", at, error, fix)


def left_as_text(
    m: Interpreter, given: Record, used: Collection[str], text: str, at: ast.AST | None
) -> None:
    """A value is passed for a name that stands in braces where they make no variable."""
    for name in given.entries if not values.is_state(given) else ():
        if type(name) is str and name not in used:
            if found := re.search(r"\{+ ?%s ?\}+" % re.escape(name), text):
                detail = (
                    f"gives {template_name(at)} a value for `{name}`, but `{found[0]}` is plain "
                    "text there, and is sent as it is written"
                )
                fix = (
                    "write it in the template's own format, and in a `(role, text)` pair: "
                    "a message object is never filled"
                )
                place = m.place(at)
                m.note([Hazard(Fault.LITERAL_VARIABLE, name, m.conditions, place, detail, fix=fix)])


def template_name(at: ast.AST | None) -> str:
    """How a message names the template that this call or `%` fills."""
    holder = getattr(at, "left", None) or getattr(getattr(at, "func", None), "value", None)
    is_named = isinstance(holder, (ast.Name, ast.Attribute))
    return f"`{ast.unparse(holder)[:_LONGEST]}`" if holder and is_named else "a template"
