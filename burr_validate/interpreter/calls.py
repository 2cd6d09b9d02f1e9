"""Follows a call into the function that it runs."""

import ast
import functools
import inspect
import operator
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

from burr_validate.interpreter import methods, objects, opaque, values
from burr_validate.interpreter.expressions import YIELDS
from burr_validate.interpreter.libraries import builtins, constructors, hints, stdlib
from burr_validate.interpreter.machine import (
    NO_KEYWORDS,
    Call,
    Frame,
    Interpreter,
    Snapshot,
    TooComplex,
)
from burr_validate.interpreter.objects import Closure, Method, Partial
from burr_validate.interpreter.records import Record, shadow
from burr_validate.syntax.files import FunctionNode, Unreadable, library_of
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.term import LOCAL, Box, Term, lift, live, lost, sequence, symbol

DEEPEST_CALL = 30
_HELPER_FUEL = 2_000  # For a helper that is not given the state. Beyond it, it counts as opaque.
_REMEMBER_AFTER = 8  # Calls of one function, after which its results are reused.
_GENERATOR = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR


def invoke(m: Interpreter, callee: Term, call: Call) -> Term:
    if callee.op == "ite":
        return m.each_case(callee, lambda each: invoke(m, each, call))
    if callee.op != "live":
        if (record := values.record_of(m, callee)) is not None and record.style == "model":
            return methods.call_method(m, callee, "__call__", call)
        values.needs_value(m, callee, call.node, "calls it")
        return opaque.call_unread(m, None, call)
    held = callee.tag.held
    cls = type(held)
    if cls is Closure:
        frame = Frame(held.frame.file, held.frame.function, held.frame)
        return _enter(m, frame, held.node, held.defaults, call, _yields(held.node))
    if cls is Method:
        return methods.call_method(m, held.receiver, held.name, call)
    if issubclass(cls, StandIn):
        return opaque.call_unread(m, None, call)
    if (simpler := unwrap(m, held, call)) is not None:
        return invoke(m, *simpler)
    if cls.__module__ == "_sitebuiltins" and cls.__name__ == "Quitter":
        stdlib.leave(m, call)
    if cls is operator.itemgetter and len(call.args) == 1:
        return stdlib.items_of(m, [lift(name) for name in held.__reduce__()[1]], call)
    result = m.overlay.call(m, held, call)
    if result is None and (cls in (FunctionType, BuiltinFunctionType) or issubclass(cls, type)):
        result = builtins.call_library(m, held, call) or constructors.parse(m, held, call)
        if result is None and issubclass(cls, type):
            result = constructors.instantiate(m, held, call)
        elif result is None and cls is FunctionType:
            result = _function(m, held, call)
    return result or opaque.call_unread(m, Box(held), call)


def unwrap(m: Interpreter, held: Any, call: Call) -> tuple[Term, Call] | None:
    """What a partial, a method, a callable object or a library's wrapper really calls."""
    cls = type(held)
    if cls is Partial:
        function, first = held
    elif cls is MethodType:
        function, first = live(held.__func__), Call([lift(held.__self__)], NO_KEYWORDS)
    elif issubclass(cls, functools.partial):
        files = _files_of(m, held.func)
        named = {name: objects.found(v, name, files) for name, v in held.keywords.items()}
        function, first = lift(held.func), Call(list(map(lift, held.args)), Record("dict", named))
    elif cls is FunctionType or issubclass(cls, type):
        return None
    elif objects.is_users(m, cls):
        method = objects.class_attribute(cls, "__call__")
        if not isinstance(method, FunctionType):
            return None
        function, first = live(method), Call([live(held)], NO_KEYWORDS)
    else:
        wrapped = inspect.getattr_static(held, "__wrapped__", None)
        return (live(wrapped), call) if isinstance(wrapped, FunctionType) else None
    keywords = call.keywords
    if first.keywords is not NO_KEYWORDS:
        keywords = first.keywords.updated(keywords, None)
    return function, call._replace(args=[*first.args, *call.args], keywords=keywords)


def _files_of(m: Interpreter, function: Any) -> list[Any]:
    try:
        return [m.sources.find(function)[0]] if isinstance(function, FunctionType) else []
    except Unreadable:
        return []


def _yields(node: FunctionNode) -> bool:
    pending: list[ast.AST] = list(ast.iter_child_nodes(node))
    while pending:
        inner = pending.pop()
        if isinstance(inner, (ast.Yield, ast.YieldFrom)):
            return True
        if not isinstance(inner, FunctionNode):
            pending += ast.iter_child_nodes(inner)
    return False


def _function(m: Interpreter, function: FunctionType, call: Call) -> Term:
    """Reads the user's own functions, and those of a library's that are given the state."""
    code = function.__code__
    has_state = values.carries_state(m, call.values()) or values.is_state(call.keywords)
    home = library_of(code.co_filename)
    foreign = home is not None and (m.frame.file is None or home != m.frame.file.library)
    wrapped = vars(function).get("__wrapped__")
    if foreign and callable(wrapped) and len(vars(function).get("registry", ())) < 2:
        return invoke(m, lift(wrapped), call)
    why = ""
    if m.active.count(code) > 1 or len(m.active) > DEEPEST_CALL:
        if has_state and code not in m.active:
            m.gap(f"its helpers nest more than {DEEPEST_CALL} deep", call.node)
        return _recursion(m, call)
    is_method = "." in code.co_qualname.rpartition("<locals>.")[2]
    returns = objects.annotation_of(function, "return")
    if not foreign or (has_state and not is_method and "-packages" in (home or "")):
        try:
            result = _remembered(m, function, call, has_state)
            return hints.declared(m, result, returns) if returns else result
        except Unreadable as reason:
            why = f"but {reason}"
    callee = (Box(function), call.args[0] if is_method and call.args else None)
    return opaque.call_unread(m, callee, call, why, returns)


def _recursion(m: Interpreter, call: Call) -> Term:
    """The body has been read twice over, so all its reads are known; its result is not."""
    for value in call.values():
        values.touch(m, value)
    return lost()


def _remembered(m: Interpreter, function: FunctionType, call: Call, has_state: bool) -> Term:
    """Helpers that call each other many times over would otherwise take exponential time."""
    count = m.memo[function] = m.memo.get(function, 0) + 1
    if count <= _REMEMBER_AFTER or m.attempts:
        return _bounded(m, function, call, has_state)
    question = (function, *call.args, *call.keywords.entries.items())
    conditions, heap, exits = m.conditions, m.heap.copy(), len(m.exits)
    if question in m.memo:
        old_conditions, old_heap, result = m.memo[question]
        if conditions[: len(old_conditions)] == old_conditions and _unchanged(old_heap, heap):
            return result  # type: ignore[no-any-return]
    result = _bounded(m, function, call, has_state)
    if _unchanged(heap, m.heap) and len(m.exits) == exits:
        if not result.flags & LOCAL or result in call.args:
            m.memo[question] = conditions, heap, result
    return result


def _unchanged(old: dict[int, Any], new: dict[int, Any]) -> bool:
    return all(new.get(number) is cell for number, cell in old.items())


def _bounded(m: Interpreter, function: FunctionType, call: Call, has_state: bool) -> Term:
    frame, node, defaults, is_generator = prepare(m, function)
    if has_state:
        return _enter(m, frame, node, defaults, call, is_generator)
    before = Snapshot(m.conditions, m.frame.variables.copy(), m.heap.copy())
    exits, hazards, spare = len(m.exits), len(m.findings.hazards), max(0, m.fuel - _HELPER_FUEL)
    m.fuel -= spare
    was_in_service, m.in_service = m.in_service, True
    try:
        return _enter(m, frame, node, defaults, call, is_generator)
    except TooComplex:
        m.resume(before)
        del m.exits[exits:], m.findings.hazards[hazards:]
        for value in call.values():
            values.touch(m, value)
        return lost()
    finally:
        m.fuel += spare
        m.in_service = was_in_service


def prepare(
    m: Interpreter, function: FunctionType
) -> tuple[Frame, FunctionNode, dict[str, Term], bool]:
    """A frame for the function, its syntax, its defaults, and whether it is a generator."""
    file, node = m.sources.find(function)
    code, defaults = function.__code__, {}
    if function.__defaults__ or function.__kwdefaults__:
        names = reversed(code.co_varnames[: code.co_argcount])
        given = dict(zip(names, reversed(function.__defaults__ or ())))
        given.update(function.__kwdefaults__ or {})
        defaults = {name: objects.found(value, name, [file]) for name, value in given.items()}
    return Frame(file, function), node, defaults, bool(code.co_flags & _GENERATOR)


def run_frame(
    m: Interpreter,
    frame: Frame,
    node: Any,
    defaults: dict[str, Term],
    call: Call,
    is_generator: bool,
) -> list[Snapshot]:
    """Runs a function to each of its returns. A generator returns the list of what it yields."""
    caller = m.frame
    if frame.file and frame.file.library and caller.file:
        frame.site = caller.site if caller.file.library else m.place(call.node)
    m.frame = frame
    m.active.append(node if frame.parent else frame.function and frame.function.__code__)
    try:
        _bind(m, node.args, defaults, call)
        if is_generator:
            frame.variables[YIELDS] = sequence("list", ())
        m.run_body(node)
    finally:
        m.active.pop()
        m.frame = caller
    if is_generator:
        return [each._replace(value=each.variables[YIELDS]) for each in frame.returns]
    return frame.returns


def _enter(
    m: Interpreter,
    frame: Frame,
    node: Any,
    defaults: dict[str, Term],
    call: Call,
    is_generator: bool,
) -> Term:
    if m.active.count(node) > 1:
        return _recursion(m, call)
    conditions, mark, known = m.conditions, len(m.exits), len(m.findings.hazards)
    returns = run_frame(m, frame, node, defaults, call, is_generator)
    if type(node) is ast.AsyncFunctionDef:
        m.frame.unawaited += tuple(m.findings.hazards[known:])
    end = m.join([each._replace(variables={}) for each in returns])
    if is_generator:
        m.memo[objects.LAST_GENERATOR] = frame, node
        if len(returns) == 1:
            m.memo["returned", end.value] = frame.returns[0].value
    m.heap = end.heap
    if len(returns) == 1:
        frame.variables = returns[0].variables  # A function that it defined may be called later.
    m.settle(conditions, mark, frame.returns)
    return end.value


def _bind(m: Interpreter, parameters: ast.arguments, defaults: dict[str, Term], call: Call) -> None:
    variables, args, keywords = m.frame.variables, call.args, call.keywords
    positional = parameters.posonlyargs + parameters.args
    if not call.complete:
        args = args[:-1]
    for parameter, value in zip(positional, args):
        variables[parameter.arg] = value
    for parameter in positional[len(args) :] + parameters.kwonlyargs:
        name = parameter.arg
        if values.is_state(keywords) and name not in defaults:
            variables[name] = values.lookup(m, keywords, name, None)
            continue
        fallback = defaults.get(name) or (symbol() if call.complete else lost())
        variables[name] = shadow(keywords.value(name), fallback)
    if parameters.vararg:
        rest = sequence("tuple", tuple(args[len(positional) :]))
        variables[parameters.vararg.arg] = rest if call.complete else lost(tuple)
    if parameters.kwarg:

        entries = {name: v for name, v in keywords.entries.items() if name not in variables}
        variables[parameters.kwarg.arg] = m.allocate(keywords._replace(entries=entries))
