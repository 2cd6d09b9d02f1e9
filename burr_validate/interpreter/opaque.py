"""Calls of code that is not read: what they give, and what they may do to their arguments."""

import ast
import dataclasses
import os
import random
from collections.abc import Iterable
from typing import Any, NoReturn

from burr_validate.interpreter import access, values
from burr_validate.interpreter.libraries import hints, replies
from burr_validate.interpreter.libraries.introspection import (
    class_attribute,
    is_class,
    is_installed,
    name_of,
)
from burr_validate.interpreter.libraries.prompts import unformatted
from burr_validate.interpreter.libraries.standard import (
    WORLDLY,
    is_self_contained,
    standard_module,
    stays_as_it_is,
)
from burr_validate.interpreter.libraries.table import source
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.objects import BoundMethod, Closure, Partial
from burr_validate.project.mutations import MUTATORS
from burr_validate.terms import algebra
from burr_validate.terms.logic import choose
from burr_validate.terms.shapes import ANY, Shape
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.symbols import Callee, Origin
from burr_validate.terms.term import FREE, NONE, TRUE, Box, Term, live, lost, run_constant, symbol
from burr_validate.terms.unknowns import unknown

PASS_VALUES = 'pass the values that it needs, such as `state["key"]`, in place of the whole state'
# A method of one of these names, whatever it belongs to, is trusted only to look at its arguments.
_LOGGING = frozenset(
    "critical debug error exception info log log_attribute log_attributes warn warning".split()
)


# The standard modules whose unmodelled functions leave what they are given as it is.
_PARSERS = ("ast", "codecs", "email", "plistlib", "tokenize")  # They refuse what is malformed.
_SAMPLING = (random.Random.choices, random.Random.sample)
_HARMLESS = ("builtins", "dataclasses", "inspect", "itertools", "logging", "textwrap", "typing")


def callee_text(call: Call) -> str:
    if not isinstance(call.node, ast.Call):
        return "a function"
    return f"`{ast.unparse(call.node.func)[:60]}`"


def _method_name(call: Call) -> str:
    function = getattr(call.node, "func", None)
    return function.attr if type(function) is ast.Attribute else ""


def escape(
    m: Interpreter, call: Call, why: str = "", is_settled: bool = False, is_valid: bool = False
) -> None:
    """What unread code may do with its arguments: keep the state, change a value, call or raise."""
    given = m.hand_over(call).values()
    if m.unformatted and _method_name(call) not in _LOGGING:
        unformatted.look_for(m, _method_name(call), [values.freeze(m, each) for each in given])
    if values.carries_state(m, given) or values.is_state(call.keywords):
        reason = f"it passes its state to {callee_text(call)}, {why or 'which is not read'}"
        m.gap(reason, call.node, PASS_VALUES)
        m.findings.used_updates |= call.keywords.lineage
    for value in given:
        # What a client is given by name, as in `messages=history`, it only reads.
        if value.op == "ref" or value in call.args:
            values.may_mutate(m, value)
        elif value.op in ("key", "ite", "item", "attr"):
            m.findings.escaped |= value.keys
    call_back(m, call)
    if m.attempts:
        access.may_raise(m, is_settled=is_settled, is_valid=is_valid)


def call_unread(
    m: Interpreter, callee: Any, call: Call, why: str = "", returns: Any = None
) -> Term:
    """`callee` tells one function from another; with None, each call gives a new answer."""
    call = m.hand_over(call)
    method, where = _method_name(call), source(m, call)
    if method in _LOGGING:
        return unknown(hints.shape_for(returns), Origin.OPAQUE, where)
    args = tuple([values.freeze(m, value) for value in call.values()])
    box = callee[0] if type(callee) is tuple and type(callee[-1]) is not str else callee
    function = box.held if type(box) is Box else None
    module = standard_module(function)
    is_lost = bool(module) and module not in WORLDLY and function is not input
    is_lost = is_lost and not any(map(_is_worldly, args))
    is_valid = bool(module) and are_settled(args)
    parses = module in _PARSERS or function is compile
    escape(m, call, why, is_lost and (is_valid or not parses), is_valid)
    if is_lost and module not in _HARMLESS and function not in _SAMPLING:
        for value in call.values():
            _give_up(m, value)
    elif name_of(function) == "__init__" and call.args:  # It sets attributes that are not seen.
        _give_up(m, call.args[0])
    if returns is NoReturn:
        m.throw(Exception, TRUE)
        m.fail()
    if returns is type(None):
        return NONE
    if (shape := replies.call_shape(method, call)) is not ANY:
        return values.thaw(m, unknown(shape, Origin.REPLY, where))
    shape = _made_by(function) if is_class(function) else hints.shape_for(returns)
    is_lost = is_lost or (is_class(function) and _is_made_by_python(function))
    if is_lost:
        return unknown(shape, Origin.LOST, where)
    if callee is not None and not shape.choices and not is_class(function):
        result = algebra.opaque(Callee(callee, shape, where), args, shape.kind)
        if result.keys:
            return result
    return unknown(shape, Origin.OPAQUE, where)


def _give_up(m: Interpreter, value: Term) -> None:
    """A container or an object of the body's may be changed in any way."""
    for each in value.args if value.op == "tuple" else (value,):
        if each.op == "ref" and not values.carries_state(m, [each]):
            values.overwrite(m, each)


def _is_made_by_python(cls: type) -> bool:
    """Whether it is a class of the user's that has no library behind it, and was not read."""
    bases = [base for base in cls.__mro__[:-1] if is_installed(base)]
    return (
        not is_installed(cls)
        and not issubclass(cls, StandIn)
        and all(map(is_self_contained, bases))
    )


def are_settled(given: Iterable[Term]) -> bool:
    """Whether the values depend neither on the state nor on anything chosen outside."""
    return not any(each.keys or each.flags & FREE for each in given)


def _is_worldly(value: Term) -> bool:
    """Whether it is a live object, such as a queue, that other code may change at any time."""
    cls = type(value.held)
    is_ours = cls in (BoundMethod, Closure, Partial) or issubclass(cls, random.Random)
    return value.op == "live" and not (is_ours or name_of(value.held) or stays_as_it_is(value.held))


def _made_by(cls: type) -> Shape:
    """A constructor gives an instance of its class, unless it has a `__new__` of its own."""
    is_plain = type(class_attribute(cls, "__new__")) is not staticmethod
    shape = hints.shape_for(cls)
    if shape is ANY or shape.choices:
        return shape if shape.choices else Shape(object)
    return dataclasses.replace(shape, exact=is_plain, closed=False)


def call_back(m: Interpreter, call: Call) -> None:
    """Reads the functions that are handed over, which may or may not be called."""
    for value in call.values():
        if type(held := value.held) is BoundMethod and held.name in MUTATORS:
            values.overwrite(m, held.receiver)
        elif type(held) in (Closure, Partial):
            if type(held) is Closure or values.carries_state(m, held.call.values()):
                anything = Call([], NO_KEYWORDS, None, complete=False)
                m.perhaps(lambda: m.invoke(value, anything))


def environment(m: Interpreter, call: Call) -> Term:
    """`os.getenv`: not known, but the same all through a run."""
    name, default = call.get(0, "key"), call.get(1, "default")
    if live(os.environ) in m.changed_outside:
        return lost()
    if name is None or name.op != "const":
        return symbol()
    value = run_constant(f"environment {name.tag}")
    return value if default is None else choose(algebra.identical(value, NONE), default, value)
