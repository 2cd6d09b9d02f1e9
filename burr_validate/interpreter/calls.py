"""Follows a call to whatever runs it: a body, a model of a library, or code that is not read."""

import functools
import inspect
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

from burr_validate.interpreter import (
    classes,
    functions,
    helpers,
    imports,
    lazy,
    managers,
    methods,
    objects,
    opaque,
    values,
    wrappers,
)
from burr_validate.interpreter.frames import NO_KEYWORDS, Call
from burr_validate.interpreter.libraries import constructors
from burr_validate.interpreter.libraries.introspection import is_class
from burr_validate.interpreter.libraries.tenacity import has_fallback
from burr_validate.interpreter.machine import Interpreter, Modelled
from burr_validate.interpreter.models import Lazy
from burr_validate.interpreter.objects import BoundMethod, Closure, Partial
from burr_validate.interpreter.records import Record
from burr_validate.project.files import SourceFile, Unreadable, library_of
from burr_validate.terms.operations import Operation
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.term import Box, Term, lift, live, lost, symbol
from burr_validate.terms.unknowns import shape_of

_PLAIN_CALLABLES = (FunctionType, BuiltinFunctionType)
_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def invoke(m: Interpreter, callee: Term, call: Call) -> Term:
    if callee.op == "ite":
        return m.each_case(callee, lambda each: invoke(m, each, call))
    if callee.op != "live":
        m.watch(Operation.CALL, callee, call.node)
        if (record := values.record_of(m, callee)) is not None and record.style == "model":
            return methods.call_method(m, callee, "__call__", call)
        if m.unimported and (result := imports.call_unimported(m, callee, "", call)):
            return result
        if shape_of(callee) is classes.UNREAD_CLASS:
            opaque.escape(m, call)
            return lost(None, m.source(call.node))
        values.needs_value(m, callee, call.node, "calls it")
        return opaque.call_unread(m, None, call)
    held = callee.tag.held
    cls = type(held)
    if cls is FunctionType:
        if inner := classes.local_function(held):
            return invoke(m, inner, call)
    elif cls is Closure:
        return functions.call_closure(m, held, call)
    elif cls is BoundMethod:
        return methods.call_method(m, held.receiver, held.name, lazy.consume_arguments(m, call))
    elif issubclass(cls, Modelled):
        return held.call(m, call) or opaque.call_unread(m, None, call)
    elif issubclass(cls, StandIn):
        return opaque.call_unread(m, None, call)
    for model in m.models.find(held, call):
        if type(model) is not Lazy:
            call = lazy.consume_arguments(m, call)
        if result := model(m, call._replace(callee=held)):
            return result
    if (simpler := unwrap(m, held, call)) is not None:
        return invoke(m, *simpler)
    return _call_function(m, held, call) if cls is FunctionType else _call_object(m, held, call)


def _call_function(m: Interpreter, function: FunctionType, call: Call) -> Term:
    if library_of(function.__code__.co_filename) is None:
        return helpers.call_function(m, function, call)
    if result := managers.call_wrapped(m, function, call):
        return result
    if _is_wrapper(m, function):
        return _through(m, function, call)
    return helpers.call_function(m, function, lazy.consume_arguments(m, call))


def _call_object(m: Interpreter, held: Any, call: Call) -> Term:
    if not (is_class(held) and objects.is_users(m, held)):
        call = lazy.consume_arguments(m, call)
    made = constructors.instantiate(m, held, call) if is_class(held) else None
    return made or opaque.call_unread(m, Box(held), call)


def _is_wrapper(m: Interpreter, function: FunctionType) -> bool:
    """Whether it is a library's function that stands for one other, as a decorator makes."""
    if "__wrapped__" not in function.__dict__:
        return False
    is_dispatcher = len(function.__dict__.get("registry", ())) > 1  # As `singledispatch` makes.
    return not is_dispatcher and helpers.is_foreign(m, library_of(function.__code__.co_filename))


def _through(m: Interpreter, wrapper: FunctionType, call: Call) -> Term:
    """A library's wrapper is taken to pass the call on, and to give back what it gets."""

    def run() -> Term:
        result = invoke(m, lift(wrapper.__dict__["__wrapped__"]), call)
        # A plain wrapper may run the coroutine itself, so it is no sign of a missing `await`.
        return result if wrapper.__code__.co_flags & _ASYNC else lazy.awaited(m, result)

    return managers.forgiving(m, run, symbol) if has_fallback(wrapper) else run()


def unwrap(m: Interpreter, held: Any, call: Call) -> tuple[Term, Call] | None:
    """What a partial, a method, a callable object or a library's wrapper really calls."""
    cls = type(held)
    if cls in _PLAIN_CALLABLES or issubclass(cls, type):
        return None
    if cls is Partial:
        function, first = held
    elif cls is MethodType:
        function, first = live(held.__func__), Call([lift(held.__self__)], NO_KEYWORDS)
    elif issubclass(cls, functools.partial):
        files = _files_of(m, held.func)
        named = {
            name: objects.as_now(m, objects.found(v, name, files), True)
            for name, v in held.keywords.items()
        }
        function, first = lift(held.func), Call(list(map(lift, held.args)), Record("dict", named))
    elif objects.is_users(m, cls):
        method = wrappers.class_function(cls, "__call__")
        if method is None:
            return None
        function, first = live(method), Call([live(held)], NO_KEYWORDS)
    else:
        wrapped = wrappers.wrapped_by(held)
        return (live(wrapped), call) if type(wrapped) in (FunctionType, MethodType) else None
    keywords = call.keywords
    if first.keywords is not NO_KEYWORDS:
        keywords = first.keywords.updated(keywords, None)
    return function, call._replace(args=[*first.args, *call.args], keywords=keywords)


def _files_of(m: Interpreter, function: Any) -> list[SourceFile]:
    try:
        return [m.sources.find(function)[0]] if type(function) is FunctionType else []
    except Unreadable:
        return []
