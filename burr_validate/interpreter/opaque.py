"""Calls of code that is not read: what they give, and what they may do to their arguments."""

import ast
import dataclasses
import io
import random
import sys
from collections.abc import Iterable
from types import BuiltinMethodType
from typing import Any, NoReturn

from burr_validate.interpreter import access, values
from burr_validate.interpreter.libraries import hints, replies
from burr_validate.interpreter.libraries.introspection import (
    class_attribute,
    is_class,
    is_standard,
    name_of,
)
from burr_validate.interpreter.libraries.prompts import unformatted
from burr_validate.interpreter.libraries.table import source
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.objects import Closure, Partial
from burr_validate.terms import algebra
from burr_validate.terms.logic import choose
from burr_validate.terms.shapes import ANY, Shape
from burr_validate.terms.symbols import Callee, Origin
from burr_validate.terms.term import FREE, NONE, TRUE, Box, Term, run_constant, symbol
from burr_validate.terms.unknowns import unknown

PASS_VALUES = 'pass the values that it needs, such as `state["key"]`, in place of the whole state'
# A method of one of these names, whatever it belongs to, is trusted only to look at its arguments.
_LOGGING = frozenset(
    "critical debug error exception info log log_attribute log_attributes warn warning".split()
)
# The modules of the standard library whose answers come from the world outside the program.
_WORLDLY = frozenset(
    """asyncio concurrent configparser csv ctypes datetime dbm ftplib genericpath getpass glob gzip
    http imaplib importlib io json multiprocessing nt os pathlib pickle platform posix posixpath
    random secrets select shelve shutil smtplib socket sqlite3 ssl subprocess sys tarfile tempfile
    time tomllib unittest urllib uuid webbrowser xml xmlrpc zipfile zoneinfo traceback""".split()
)
# Those whose functions change the container that they are given first.
_REARRANGING = frozenset({"bisect", "heapq", "operator"})


def callee_text(call: Call) -> str:
    if not isinstance(call.node, ast.Call):
        return "a function"
    return f"`{ast.unparse(call.node.func)[:60]}`"


def _method_name(call: Call) -> str:
    function = getattr(call.node, "func", None)
    return function.attr if type(function) is ast.Attribute else ""


def escape(m: Interpreter, call: Call, why: str = "", is_settled: bool = False) -> None:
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
        access.may_raise(m, is_settled=is_settled)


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
    module = _standard_module(function)
    # A result that follows from the arguments is only as free as they are.
    is_lost = bool(module) and module not in _WORLDLY and function is not input
    is_lost = is_lost and not any(each.flags == FREE or _is_worldly(each) for each in args)
    escape(m, call, why, is_lost and are_settled(args))
    if returns is NoReturn:
        m.throw(Exception, TRUE)
        m.fail()
    if returns is type(None):
        return NONE
    if (shape := replies.call_shape(method, call)) is not ANY:
        return values.thaw(m, unknown(shape, Origin.REPLY, where))
    shape = _made_by(function) if is_class(function) else hints.shape_for(returns)
    if module in _REARRANGING or function is random.Random.shuffle:
        for value in call.args[:2] if module == "random" else call.args[:1]:
            values.overwrite(m, value)
    if is_lost:
        return unknown(shape, Origin.LOST, where)
    if callee is not None and not shape.choices and not is_class(function):
        result = algebra.opaque(Callee(callee, shape, where), args, shape.kind)
        if result.keys:
            return result
    return unknown(shape, Origin.OPAQUE, where)


def are_settled(given: Iterable[Term]) -> bool:
    """Whether the values depend neither on the state nor on anything chosen outside."""
    return not any(each.keys or each.flags & FREE for each in given)


def _is_worldly(value: Term) -> bool:
    """Whether it is a live object, such as a queue, that other code may change at any time."""
    return value.op == "live" and type(value.held) is not Closure and not name_of(value.held)


def _made_by(cls: type) -> Shape:
    """A constructor gives an instance of its class, unless it has a `__new__` of its own."""
    is_plain = type(class_attribute(cls, "__new__")) is not staticmethod
    shape = hints.shape_for(cls)
    if shape is ANY or shape.choices:
        return shape if shape.choices else Shape(object)
    return dataclasses.replace(shape, exact=is_plain, closed=False)


def _standard_module(function: Any) -> str | None:
    """The module of the standard library that a function or a class belongs to."""
    if not name_of(function):
        return None
    if function is io.StringIO or function is io.BytesIO:
        return "builtins"  # Unlike the rest of `io`, they hold only what they are given.
    owner = function if is_class(function) else getattr(function, "__objclass__", function)
    if type(function) is BuiltinMethodType and is_class(function.__self__):
        owner = function.__self__
    module = owner.__module__ if type(owner.__module__) is str else ""
    root = module.partition(".")[0]
    is_own = is_standard(owner) if is_class(owner) else root in sys.stdlib_module_names
    return root.lstrip("_") if is_own else None


def is_self_contained(cls: type | None) -> bool:
    """Whether an object that the body makes of this class answers by what was done to it alone."""
    module = _standard_module(cls)
    return module is not None and module not in _WORLDLY and cls is not object


def call_back(m: Interpreter, call: Call) -> None:
    """Reads the functions that are handed over, which may or may not be called."""
    for value in call.values():
        if type(held := value.held) in (Closure, Partial):
            if type(held) is Closure or values.carries_state(m, held.call.values()):
                anything = Call([], NO_KEYWORDS, None, complete=False)
                m.perhaps(lambda: m.invoke(value, anything))


def environment(call: Call) -> Term:
    """`os.getenv`: not known, but the same all through a run."""
    name, default = call.get(0, "key"), call.get(1, "default")
    if name is None or name.op != "const":
        return symbol()
    value = run_constant(f"environment {name.tag}")
    return value if default is None else choose(algebra.identical(value, NONE), default, value)
