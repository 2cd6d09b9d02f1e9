"""The effect of each kind of statement."""

import ast
import contextlib
import sys
from collections.abc import Callable
from importlib.util import resolve_name
from typing import Any

from burr_validate.interpreter import exceptions, iteration, methods, objects
from burr_validate.interpreter.expressions import assign, closure, evaluate
from burr_validate.interpreter.iteration import nothing
from burr_validate.interpreter.libraries import hints
from burr_validate.interpreter.machine import (
    NO_KEYWORDS,
    Call,
    Interpreter,
    PathEnds,
    Snapshot,
    TooComplex,
)
from burr_validate.interpreter.operators import binary
from burr_validate.interpreter.patterns import matches
from burr_validate.interpreter.values import content, record_of, test
from burr_validate.terms.logic import negate
from burr_validate.terms.term import ABSENT, FREE, NONE, TRUE, Term, leaves, live, lost, symbol

_MOST_CERTAIN_PASSES = 16


def run(m: Interpreter, body: list[ast.stmt]) -> Term:
    m.fuel -= len(body)
    if m.fuel < 0:
        raise TooComplex
    for statement in body:
        _HANDLERS.get(type(statement), _unknown)(m, statement)
    return NONE


def run_function(m: Interpreter, node: Any) -> None:
    """Runs a function's body. Every way out of it ends in the frame's returns, or raises."""
    with contextlib.suppress(PathEnds):
        if type(node) is ast.Lambda:
            m.leave(m.frame.returns, evaluate(m, node.body), m.place(node.body))
        run(m, node.body)
        m.leave(m.frame.returns, NONE, m.frame.yielded or m.place(node))


def _unknown(m: Interpreter, node: ast.stmt) -> None:
    m.gap(f"it uses syntax that is not understood: {type(node).__name__}", node)


def _return(m: Interpreter, node: ast.Return) -> None:
    value = evaluate(m, node.value) if node.value else NONE
    m.leave(m.frame.returns, value, m.place(node))


def _assign(m: Interpreter, node: ast.Assign) -> None:
    value = evaluate(m, node.value)
    for target in node.targets:
        assign(m, target, value)


def _annotated(m: Interpreter, node: ast.AnnAssign) -> None:
    if node.value:
        value = evaluate(m, node.value)
        if value.flags & FREE and type(node.annotation) is ast.Name:
            declared = objects.load_name(m, node.annotation.id)
            value = hints.declared(m, value, declared.tag.held) if declared.op == "live" else value
        assign(m, node.target, value)


def _augmented(m: Interpreter, node: ast.AugAssign) -> None:
    old, operand = evaluate(m, node.target), evaluate(m, node.value)
    call = Call([operand], NO_KEYWORDS, node)
    if isinstance(node.op, ast.Add) and list in (content(m, old).kind, content(m, operand).kind):
        in_place = all(option.op in ("ref", "key") for option in leaves(old))
        new = old if in_place else binary(m, node.op, old, operand, node)
        if in_place:
            methods.call_method(m, old, "extend", call)
    elif isinstance(node.op, ast.BitOr) and old.op == "ref" and record_of(m, old):
        new = old
        methods.call_method(m, old, "update", call)
    else:
        new = binary(m, node.op, old, operand, node)
    assign(m, node.target, new)


def _delete(m: Interpreter, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            evaluate(m, target)
        assign(m, target, lost() if isinstance(target, ast.Name) else ABSENT)


def _if(m: Interpreter, node: ast.If) -> None:
    truth = test(m, evaluate(m, node.test))
    m.branch(truth, lambda: run(m, node.body), lambda: run(m, node.orelse))


def _match(m: Interpreter, node: ast.Match) -> None:
    subject = evaluate(m, node.subject)

    def attempt(index: int) -> Term:
        if index == len(node.cases):
            return NONE
        case = node.cases[index]
        truth = matches(m, case.pattern, subject)
        if (conditions := case.guard) is not None:
            truth = m.branch(truth, lambda: test(m, evaluate(m, conditions)), lambda: negate(TRUE))
        return m.branch(truth, lambda: run(m, case.body), lambda: attempt(index + 1))

    attempt(0)


def _loop(m: Interpreter, node: Any, passes: Callable[[Callable[[], Term]], object]) -> None:
    """Runs a loop. `passes` decides when its body runs."""
    frame, conditions, mark = m.frame, m.conditions, len(m.exits)
    outer, breaks = frame.loop, list[Snapshot]()

    def body() -> Term:
        start, first_exit, continues = m.conditions, len(m.exits), list[Snapshot]()
        frame.loop = breaks, continues
        with contextlib.suppress(PathEnds):
            run(m, node.body)
            if not continues:
                return NONE
            continues.append(m.snapshot())
        m.resume(m.join(continues))
        m.settle(start, first_exit, continues)
        return NONE

    try:
        passes(body)
        frame.loop = outer
        run(m, node.orelse)
        breaks.append(m.snapshot())
    except PathEnds:
        frame.loop = outer
    m.resume(m.join(breaks))
    m.settle(conditions, mark, breaks)


def _for(m: Interpreter, node: ast.For | ast.AsyncFor) -> None:
    items = evaluate(m, node.iter)

    def passes(body: Callable[[], Term]) -> None:
        def with_item(item: Term) -> None:
            assign(m, node.target, item)
            body()

        gives_up = items.op == "pure" and any(type(each) is ast.Raise for each in ast.walk(node))
        iteration.for_each(m, items, with_item, node.iter, gives_up)

    _loop(m, node, passes)


def _while(m: Interpreter, node: ast.While) -> None:
    def holds() -> Term:
        return test(m, evaluate(m, node.test))

    def passes(body: Callable[[], Term]) -> None:
        endless = isinstance(node.test, ast.Constant)
        for _ in range(0 if endless else _MOST_CERTAIN_PASSES):
            if holds() is not TRUE:
                break
            body()
        m.branch(holds(), lambda: iteration.repeat(m, body, holds, body), nothing)
        if endless and holds() is TRUE:
            raise PathEnds

    _loop(m, node, passes)


def _define(m: Interpreter, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    m.frame.variables[node.name] = closure(m, node)


def _import(m: Interpreter, node: ast.Import | ast.ImportFrom) -> None:
    """Binds what is already imported. Nothing is imported for the sake of a check."""
    for alias in node.names:
        name = alias.asname or alias.name.partition(".")[0]
        if isinstance(node, ast.Import):
            module = sys.modules.get(alias.name if alias.asname else name)
            m.frame.variables[name] = live(module) if module else symbol()
            continue
        package = m.frame.function.__globals__.get("__package__") if m.frame.function else None
        try:
            module = sys.modules.get(resolve_name("." * node.level + (node.module or ""), package))
        except ImportError:
            module = None
        found = objects.live_attribute(m, live(module), alias.name) if module else symbol()
        m.frame.variables[name] = found


def _outer(m: Interpreter, node: ast.Nonlocal) -> None:
    m.frame.outer |= frozenset(node.names)


def _class(m: Interpreter, node: ast.ClassDef) -> None:
    m.frame.variables[node.name] = symbol()


_HANDLERS: dict[type, Callable[[Interpreter, Any], object]] = {
    ast.AnnAssign: _annotated,
    ast.Assert: exceptions.run_assert,
    ast.Assign: _assign,
    ast.AsyncFor: _for,
    ast.AsyncFunctionDef: _define,
    ast.AsyncWith: exceptions.run_with,
    ast.AugAssign: _augmented,
    ast.Break: lambda m, node: m.leave(m.frame.loop[0]),
    ast.ClassDef: _class,
    ast.Continue: lambda m, node: m.leave(m.frame.loop[1]),
    ast.Delete: _delete,
    ast.Expr: lambda m, node: evaluate(m, node.value),
    ast.For: _for,
    ast.FunctionDef: _define,
    ast.Global: lambda m, node: None,
    ast.If: _if,
    ast.Import: _import,
    ast.ImportFrom: _import,
    ast.Match: _match,
    ast.Nonlocal: _outer,
    ast.Pass: lambda m, node: None,
    ast.Raise: exceptions.run_raise,
    ast.Return: _return,
    ast.Try: exceptions.run_try,
    ast.TryStar: exceptions.run_try,
    ast.While: _while,
    ast.With: exceptions.run_with,
}
