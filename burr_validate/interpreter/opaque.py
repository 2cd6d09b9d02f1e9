"""Calls of code that is not read: what they give, and what they may do to their arguments."""

import ast
from types import BuiltinFunctionType
from typing import Any, NoReturn

from burr_validate.interpreter import access, objects, values
from burr_validate.interpreter.iteration import nothing
from burr_validate.interpreter.libraries import hints
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.objects import Closure, Partial
from burr_validate.terms import algebra
from burr_validate.terms.logic import choose
from burr_validate.terms.term import NONE, TRUE, Box, Term, lost, run_constant, symbol

_LOGGING = frozenset("critical debug error exception info log log_attribute warn warning".split())


def callee_text(call: Call) -> str:
    if not isinstance(call.node, ast.Call):
        return "a function"
    return f"`{ast.unparse(call.node.func)[:60]}`"


def is_logging(call: Call) -> bool:
    function = getattr(call.node, "func", None)
    return isinstance(function, ast.Attribute) and function.attr.removesuffix("s") in _LOGGING


def call_unread(
    m: Interpreter, callee: Any, call: Call, why: str = "", returns: Any = None
) -> Term:
    """`callee` tells one function from another; with None, each call gives a new answer."""
    given = call.values()
    if is_logging(call):
        return NONE
    if values.carries_state(m, given) or values.is_state(call.keywords):
        m.gap(
            f"it passes its state to {callee_text(call)}, {why or 'which is not read'}", call.node
        )
        m.findings.used_updates |= call.keywords.lineage
    args = tuple([values.freeze(m, value) for value in given])
    for value in given:
        # What a client is given by name, as in `messages=history`, it only reads.
        if value.op == "ref" or value in call.args:
            values.touch(m, value)
        elif value.op in ("key", "ite", "item", "attr"):
            m.findings.escaped |= value.keys
        if value.op == "live":
            hints.expect(m, value.tag.held)
    hints.expect(m, returns)
    call_back(m, call)
    if m.attempts:
        access.may_raise(m)
    if returns is NoReturn:
        m.throw(Exception, TRUE)
        m.fail()
    if isinstance(callee, Box) and (kind := _kind_made_by(callee.held)):
        return symbol(kind)
    if objects.choices_of(returns) is None and callee is not None:
        result = algebra.opaque(callee, args, bool if returns is bool else None)
        if result.keys:
            return result
    return objects.unknown_of(returns)


def _kind_made_by(function: Any) -> type | None:
    """The type of what a class of the standard library makes, or a method such as `now`."""
    owner = function.__self__ if type(function) is BuiltinFunctionType else function
    if isinstance(owner, type) and owner.__module__ in ("datetime", "pathlib", "uuid"):
        return owner
    return None


def call_back(m: Interpreter, call: Call) -> None:
    """Reads the functions that are handed over, which may or may not be called."""
    for value in call.values():
        if value.op == "live" and isinstance(held := value.tag.held, (Closure, Partial)):
            if isinstance(held, Closure) or values.carries_state(m, held.call.values()):
                mark = len(m.exits)
                conditions = m.conditions
                unknown = Call([], NO_KEYWORDS, None, complete=False)
                m.branch(lost(bool), lambda: m.invoke(value, unknown), nothing)
                del m.exits[mark:]
                m.conditions = conditions


def environment(call: Call) -> Term:
    """`os.getenv`: not known, but the same all through a run."""
    name, default = call.get(0, "key"), call.get(1, "default")
    if name is None or name.op != "const":
        return symbol()
    value = run_constant(f"environment {name.tag}")
    return value if default is None else choose(algebra.identical(value, NONE), default, value)
