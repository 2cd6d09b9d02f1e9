"""Runs one function: makes its frame, binds its arguments, and joins its returns."""

import ast
import functools
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import NamedTuple

from burr_validate.diagnostics.span import Span
from burr_validate.interpreter import access, objects, values, variables
from burr_validate.interpreter.frames import UNKNOWN_ARGUMENTS, Call, Frame, Snapshot
from burr_validate.interpreter.lazy import NO_ITEMS, YIELDS, Consumer, Kind, Suspended
from burr_validate.interpreter.machine import Interpreter, Pending
from burr_validate.interpreter.objects import Closure
from burr_validate.interpreter.records import shadow
from burr_validate.project.files import FunctionNode
from burr_validate.terms.term import Term, live, lost, sequence, symbol

_GENERATOR = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_DEEPEST_EXACT_RECURSION = 12


class Body(NamedTuple):
    """A function that is ready to be run."""

    frame: Frame  # Only says where the function is. Each run gets one of its own.
    node: FunctionNode
    defaults: dict[str, Term]
    is_generator: bool

    @property
    def is_lazy(self) -> bool:
        """Whether a call gives a generator or a coroutine, and does not run the body."""
        return self.is_generator or type(self.node) is ast.AsyncFunctionDef


def body_of(m: Interpreter, function: FunctionType) -> Body:
    file, node = m.sources.find(function)
    code, defaults = function.__code__, {}
    if function.__defaults__ or function.__kwdefaults__:
        names = reversed(code.co_varnames[: code.co_argcount])
        given = dict(zip(names, reversed(function.__defaults__ or ())))
        given.update(function.__kwdefaults__ or {})
        defaults = {
            name: objects.as_now(m, objects.found(value, name, [file]), True)
            for name, value in given.items()
        }
    frame = Frame(file, function)
    if code.co_cellvars and file.rebound:
        frame.shared = variables.assigned_inside(node)
    return Body(frame, node, defaults, bool(code.co_flags & _GENERATOR))


def closure(m: Interpreter, node: FunctionNode) -> Term:
    """The function that a `def` or a `lambda` makes."""
    positional = [*node.args.posonlyargs, *node.args.args]
    pairs = [*zip(reversed(positional), reversed(node.args.defaults))]
    defaults = {
        parameter.arg: m.value_of(default)
        for parameter, default in (*pairs, *zip(node.args.kwonlyargs, node.args.kw_defaults))
        if default is not None
    }
    frame = m.frame.parent if m.frame.is_class_body and m.frame.parent else m.frame
    frame.is_captured = True
    made = live(Closure(node, frame, defaults))
    m.pending[node] = Pending(lambda: _run_unseen(m, made), m.source(node))
    return made


def _run_unseen(m: Interpreter, function: Term) -> None:
    """A function that no call was seen to run may have gone somewhere that we lost track of."""
    held = function.tag.held
    if reaches_state(m, [function]):
        enter(m, closure_body(held), UNKNOWN_ARGUMENTS)


def reaches_state(m: Interpreter, given: list[Term], depth: int = 0) -> bool:
    """Whether the whole state is among the values, or in reach of a function among them."""
    if values.carries_state(m, given):
        return True
    for value in given:
        if value.op == "live" and depth < 3:
            held = value.tag.held
            if type(held) is Closure:
                inside = [*held.defaults.values(), *variables.captured(m, held.node, held.frame)]
            elif type(held) is objects.Partial:
                inside = [held.function, *held.call.values()]
            else:
                continue
            if reaches_state(m, [each for each in inside if each != value], depth + 1):
                return True
    return False


def closure_body(held: Closure) -> Body:
    outer = held.frame
    frame = Frame(outer.file, outer.function, outer)
    is_outermost = outer.function is None and outer.parent is None
    frame.shared = variables.assigned_inside(held.node) if is_outermost else outer.shared
    frame.site = outer.site
    return Body(frame, held.node, held.defaults, _yields(held.node))


@functools.lru_cache(maxsize=1024)
def _yields(node: FunctionNode) -> bool:
    if type(node) is ast.Lambda:
        return False
    pending: list[ast.AST] = list(ast.iter_child_nodes(node))
    while pending:
        inner = pending.pop()
        if isinstance(inner, (ast.Yield, ast.YieldFrom)):
            return True
        if not isinstance(inner, FunctionNode):
            pending += ast.iter_child_nodes(inner)
    return False


def call_closure(m: Interpreter, held: Closure, call: Call) -> Term:
    m.pending.pop(held.node, None)
    body = closure_body(held)
    depth = m.helpers.active.count(held.node)
    if depth > 1 and not is_exact_recursion(depth, call):
        if depth == 2:  # What it changes around it may only show further down.
            m.perhaps(lambda: enter(m, body, UNKNOWN_ARGUMENTS), m.source(call.node))
        return cut_short(m, call)
    if not body.is_lazy:
        return enter(m, body, call)
    return live(suspend(m, body, call, lambda on_yield: enter(m, body, call, on_yield)))


def suspend(
    m: Interpreter, body: Body, call: Call, run: Callable[[Consumer | None], Term]
) -> Suspended:
    """The generator or coroutine that a call of this body gives."""
    made = Suspended(m, Kind.GENERATOR if body.is_generator else Kind.COROUTINE, run, call.node)
    made.returns = body.frame.returns
    return made


def is_exact_recursion(depth: int, call: Call) -> bool:
    """Whether a function that calls itself is followed on, as its constants will end that."""
    given = call.values()
    is_known = bool(given) and all(each.op == "const" for each in given)
    return is_known and depth < _DEEPEST_EXACT_RECURSION


def cut_short(m: Interpreter, call: Call) -> Term:
    """The result of a call that is not read to its end. It may have changed what it was given."""
    for value in call.values():
        record = values.record_of(m, value)
        is_own = value.op == "ref" and not (record and values.is_state(record))
        (values.overwrite if is_own else values.may_mutate)(m, value)
    if m.attempts:
        access.may_raise(m, is_valid=True)
    return lost(None, m.source(call.node))


def run_frame(
    m: Interpreter, body: Body, call: Call, on_yield: Consumer | None = None
) -> tuple[Frame, list[Snapshot]]:
    """Runs a function to each of its returns. A generator returns the list of what it yields."""
    caller, (model, node, defaults, is_generator) = m.frame, body
    frame = model
    if model.node is not None:  # It has been run before.
        frame = Frame(model.file, model.function, model.parent)
        frame.shared = model.shared
    frame.node, frame.site = node, model.site or _site(m, frame, call)
    if on_yield is not None:
        frame.on_yield = on_yield
    m.frame, function = frame, frame.function
    m.helpers.active.append(node if frame.parent or function is None else function.__code__)
    try:
        _bind(m, node.args, defaults, call)
        if is_generator:
            frame.variables[YIELDS] = NO_ITEMS
        m.run_body(node)
    finally:
        m.helpers.active.pop()
        m.frame = caller
    if is_generator:
        return frame, [each._replace(value=each.variables[YIELDS]) for each in frame.returns]
    return frame, frame.returns


def _site(m: Interpreter, frame: Frame, call: Call) -> Span | None:
    """The user's line that stands for every line of a library's function."""
    caller = m.frame
    if not (frame.file and frame.file.library and caller.file):
        return None
    return caller.site if caller.file.library else m.place(call.node or caller.node)


def enter(m: Interpreter, body: Body, call: Call, on_yield: Consumer | None = None) -> Term:
    """Runs a function, and goes on after it."""
    conditions, mark = m.conditions, len(m.exits)
    frame, returns = run_frame(m, body, call, on_yield)
    if frame.is_captured or len(returns) == 1:
        end = m.join(returns)
        frame.variables = end.variables
    else:
        end = m.join([each._replace(variables={}) for each in returns])
    m.heap = end.heap
    m.settle(conditions, mark, frame.returns)
    return end.value


def _bind(m: Interpreter, parameters: ast.arguments, defaults: dict[str, Term], call: Call) -> None:
    names, args, keywords = m.frame.variables, call.args, call.keywords
    positional = parameters.posonlyargs + parameters.args
    if not call.complete:
        args = args[:-1]
    for parameter, value in zip(positional, args):
        names[parameter.arg] = value
    for at, parameter in enumerate(positional[len(args) :] + parameters.kwonlyargs):
        name = parameter.arg
        if values.is_state(keywords) and name not in defaults:
            names[name] = values.lookup(m, keywords, name, None)
            continue
        fallback = defaults.get(name) or (symbol() if call.complete else lost())
        if not call.complete and call.args and len(args) + at < len(positional):
            fallback = lost()  # The items after `*` may reach it.
        names[name] = shadow(keywords.value(name), fallback)
    if parameters.kwarg:
        entries = {name: v for name, v in keywords.entries.items() if name not in names}
        names[parameters.kwarg.arg] = m.allocate(keywords._replace(entries=entries))
    if parameters.vararg:
        rest = sequence("tuple", tuple(args[len(positional) :]))
        names[parameters.vararg.arg] = rest if call.complete else lost(tuple)
    for name in sorted(m.frame.shared.intersection(names)) if m.frame.shared else ():
        variables.bind(m, name, names.pop(name))
