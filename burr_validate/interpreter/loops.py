"""The `for` and `while` statements, with their `break`, `continue` and `else`."""

import ast
import contextlib
from collections.abc import Callable
from typing import Any

from burr_validate.interpreter import lazy
from burr_validate.interpreter.assignment import assign
from burr_validate.interpreter.frames import PathEnds, Snapshot
from burr_validate.interpreter.iteration import nothing
from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.passes import Unrolling, for_each, repeat
from burr_validate.interpreter.values import test
from burr_validate.terms.logic import conjuncts, negate
from burr_validate.terms.operations import Operation
from burr_validate.terms.rewriting import assume
from burr_validate.terms.term import NONE, TRUE, Term, leaves

_MOST_CERTAIN_PASSES = 16


def _loop(m: Interpreter, node: Any, passes: Callable[[Callable[[], Term]], object]) -> None:
    """Runs a loop. `passes` decides when its body runs."""
    frame, conditions, mark = m.frame, m.conditions, len(m.exits)
    outer, was_in_loop, breaks = frame.loop, frame.in_loop, list[Snapshot]()
    frame.in_loop = True

    def body() -> Term:
        start, first_exit, continues = m.conditions, len(m.exits), list[Snapshot]()
        frame.loop = breaks, continues
        with contextlib.suppress(PathEnds):
            m.run_block(node.body)
            if not continues:
                return NONE
            continues.append(m.snapshot())
        m.resume(m.join(continues))
        m.settle(start, first_exit, continues)
        return NONE

    try:
        passes(body)
        frame.loop = outer
        m.run_block(node.orelse)
        breaks.append(m.snapshot())
    except PathEnds:
        pass
    finally:
        frame.loop, frame.in_loop = outer, was_in_loop
    m.resume(m.join(breaks))
    m.settle(conditions, mark, breaks)


def run_for(m: Interpreter, node: ast.For | ast.AsyncFor) -> None:
    operation = Operation.ITERATE if type(node) is ast.For else Operation.ITERATE_ASYNC
    items = m.watch(operation, m.value_of(node.iter), node.iter)
    if m.has_lazy_values and any(map(lazy.is_generator, leaves(items))):
        stops_early = any(type(each) in (ast.Break, ast.Return) for each in ast.walk(node))
        items = lazy.consume(m, items, stops_early)

    def passes(body: Callable[[], Term]) -> None:
        def with_item(item: Term) -> None:
            assign(m, node.target, item)
            body()

        gives_up = items.op == "pure" and any(type(each) is ast.Raise for each in ast.walk(node))
        for_each(m, items, with_item, node.iter, gives_up)

    with m.watcher.looping(m, node, items) if m.watcher else contextlib.nullcontext():
        _loop(m, node, passes)


def _take_as_given(m: Interpreter, truth: Term, before: Snapshot) -> None:
    """Narrows what has changed since a snapshot to the values that it has when a test holds."""
    m.spend(len(m.conditions) * truth.size // 100)
    tests = conjuncts([_given(truth, conjuncts(m.conditions))])

    def narrowed(value: Term) -> Term:
        m.spend(len(tests) * value.size // 20)
        return _given(value, tests) if value.op == "ite" or value.kind is bool else value

    for name, value in m.frame.variables.items():
        if value is not before.variables.get(name):
            m.frame.variables[name] = narrowed(value)
    for number, cell in m.heap.items():
        if cell is not before.heap.get(number):
            if isinstance(cell, Term):
                m.heap[number] = narrowed(cell)
            else:
                entries = {name: narrowed(value) for name, value in cell.entries.items()}
                m.heap[number] = cell._replace(entries=entries)


def _given(value: Term, tests: list[Term]) -> Term:
    for each in tests:
        is_negated = each.op == "not"
        if each.op != "const":
            value = assume(value, each.args[0] if is_negated else each, not is_negated)
    return value


def run_while(m: Interpreter, node: ast.While) -> None:
    def holds() -> Term:
        return test(m, m.value_of(node.test))

    def passes(body: Callable[[], Term]) -> None:
        def last_pass() -> Term:
            before = m.copy()
            body()
            if not endless:
                _take_as_given(m, negate(holds()), before)
            return NONE

        endless = isinstance(node.test, ast.Constant)
        budget = Unrolling(m, [])
        for _ in range(0 if endless else _MOST_CERTAIN_PASSES):
            if budget.is_spent() or holds() is not TRUE:
                break
            body()
        m.branch(holds(), lambda: repeat(m, body, holds, last_pass), nothing)
        if endless and holds() is TRUE:
            raise PathEnds

    _loop(m, node, passes)
