"""The effect of each kind of statement."""

import ast
import contextlib
import sys
from collections.abc import Callable
from typing import Any

from burr_validate.interpreter import (
    classes,
    configured,
    exceptions,
    imports,
    loops,
    managers,
    methods,
    variables,
)
from burr_validate.interpreter.assignment import assign
from burr_validate.interpreter.expressions import evaluate, tested
from burr_validate.interpreter.functions import closure
from burr_validate.interpreter.libraries import hints, typing_forms
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter, PathEnds
from burr_validate.interpreter.operators import binary, in_place
from burr_validate.interpreter.patterns import matches
from burr_validate.interpreter.values import content, record_of, test
from burr_validate.terms.logic import negate
from burr_validate.terms.operations import Operation
from burr_validate.terms.term import ABSENT, FREE, NONE, TRUE, Term, leaves, lost


def run(m: Interpreter, body: list[ast.stmt]) -> Term:
    m.spend(len(body))
    for statement in body:
        _HANDLERS.get(type(statement), Interpreter.refuse_syntax)(m, statement)
    return NONE


def run_function(m: Interpreter, node: Any) -> None:
    """Runs a function's body. Every way out of it ends in the frame's returns, or raises."""
    with contextlib.suppress(PathEnds):
        if type(node) is ast.Lambda:
            m.leave(m.frame.returns, evaluate(m, node.body), m.place(node.body))
        run(m, node.body)
        m.leave(m.frame.returns, NONE, m.frame.yielded or m.place(node))


def _return(m: Interpreter, node: ast.Return) -> None:
    value = evaluate(m, node.value) if node.value else NONE
    if node.value and type(node.value) is not ast.Constant and m.settings.values.get(value):
        configured.decides(m)
    m.leave(m.frame.returns, value, m.place(node))


def _assign(m: Interpreter, node: ast.Assign) -> None:
    value = evaluate(m, node.value)
    for target in node.targets:
        assign(m, target, value)


def _annotated(m: Interpreter, node: ast.AnnAssign) -> None:
    if node.value:
        value = evaluate(m, node.value)
        if value.flags & FREE and m.frame.function is not None:
            declared = typing_forms.resolve(node.annotation, m.frame.function.__globals__)
            # Nothing enforces it, and code that subscripts the variable knows better.
            plain, value = value, hints.declared(m, value, declared, loosely=True)
            m.watch(Operation.DECLARE, plain, node, value)
        assign(m, node.target, value)


def _augmented(m: Interpreter, node: ast.AugAssign) -> None:
    old, operand = evaluate(m, node.target), evaluate(m, node.value)
    call = Call([operand], NO_KEYWORDS, node)
    kinds = (content(m, old).kind, content(m, operand).kind)
    if isinstance(node.op, ast.Add) and list in kinds and record_of(m, old) is None:
        is_shared = all(option.op in ("ref", "key") for option in leaves(old))
        new = old if is_shared else binary(m, node.op, old, operand, node)
        if is_shared:
            methods.call_method(m, old, "extend", call)
    elif isinstance(node.op, ast.BitOr) and old.op == "ref" and record_of(m, old):
        new = old
        methods.call_method(m, old, "update", call)
    else:
        new = in_place(m, node.op, old, operand, node)
    assign(m, node.target, new)


def _delete(m: Interpreter, node: ast.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ast.Subscript):
            evaluate(m, target)
        assign(m, target, lost() if isinstance(target, ast.Name) else ABSENT)


def _if(m: Interpreter, node: ast.If) -> None:
    _, truth = tested(m, node.test)
    m.branch(truth, lambda: run(m, node.body), lambda: run(m, node.orelse))


def _match(m: Interpreter, node: ast.Match) -> None:
    subject = evaluate(m, node.subject)
    if subject in m.settings.values:
        configured.decides(m)

    def attempt(index: int) -> Term:
        if index == len(node.cases):
            return NONE
        case = node.cases[index]
        truth = matches(m, case.pattern, subject)
        if (conditions := case.guard) is not None:
            truth = m.branch(truth, lambda: test(m, evaluate(m, conditions)), lambda: negate(TRUE))
        return m.branch(truth, lambda: run(m, case.body), lambda: attempt(index + 1))

    attempt(0)


def _with(m: Interpreter, node: ast.With | ast.AsyncWith, at: int = 0) -> None:
    item = node.items[at]

    def block(given: Term) -> None:
        if item.optional_vars:
            assign(m, item.optional_vars, given)
        if at + 1 < len(node.items):
            _with(m, node, at + 1)
        else:
            run(m, node.body)

    manager = evaluate(m, item.context_expr)
    managers.within(m, manager, block, item.context_expr, type(node) is ast.AsyncWith)


def _define(m: Interpreter, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    variables.bind(m, node.name, classes.decorated(m, node, lambda: closure(m, node)))


def _class(m: Interpreter, node: ast.ClassDef) -> None:
    variables.bind(m, node.name, classes.decorated(m, node, lambda: classes.define_class(m, node)))


_HANDLERS: dict[type, Callable[[Interpreter, Any], object]] = {
    ast.AnnAssign: _annotated,
    ast.Assert: exceptions.run_assert,
    ast.Assign: _assign,
    ast.AsyncFor: loops.run_for,
    ast.AsyncFunctionDef: _define,
    ast.AsyncWith: _with,
    ast.AugAssign: _augmented,
    ast.Break: lambda m, node: m.leave(m.frame.loop[0]),
    ast.ClassDef: _class,
    ast.Continue: lambda m, node: m.leave(m.frame.loop[1]),
    ast.Delete: _delete,
    ast.Expr: lambda m, node: evaluate(m, node.value),
    ast.For: loops.run_for,
    ast.FunctionDef: _define,
    ast.Global: variables.declare,
    ast.If: _if,
    ast.Import: imports.run_import,
    ast.ImportFrom: imports.run_import_from,
    ast.Match: _match,
    ast.Nonlocal: variables.declare,
    ast.Pass: lambda m, node: None,
    ast.Raise: exceptions.run_raise,
    ast.Return: _return,
    ast.Try: exceptions.run_try,
    ast.TryStar: exceptions.run_try,
    ast.While: loops.run_while,
    ast.With: _with,
}
if sys.version_info >= (3, 12):
    _HANDLERS[ast.TypeAlias] = lambda m, node: variables.bind(m, node.name.id, lost())
