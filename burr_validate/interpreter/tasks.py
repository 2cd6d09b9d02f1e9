"""Tasks and futures, of whichever library.

A task is run where it is made. The errors that it ends in wait until its result is asked for.
"""

import ast
import asyncio
from collections.abc import Callable
from concurrent.futures import Future

from burr_validate.diagnostics.span import Span
from burr_validate.interpreter import exceptions, lazy
from burr_validate.interpreter.frames import Call, Grouped, Handler, Heap
from burr_validate.interpreter.machine import Interpreter, Modelled, Pending
from burr_validate.model.workflow import Fault, Hazard
from burr_validate.terms.logic import all_of
from burr_validate.terms.term import LOST, Term, leaves, live, symbol

_STATE_ERRORS = (LookupError, AttributeError, TypeError)
_OF_A_FUTURE = frozenset(
    """add_done_callback cancel cancelled cancelling done exception get_context get_coro get_loop
    get_name get_stack print_stack remove_done_callback result running set_exception set_name
    set_result uncancel""".split()
)


def _is_of_result(read: ast.Attribute) -> bool:
    return type(read.ctx) is ast.Load and read.attr[0] != "_" and read.attr not in _OF_A_FUTURE


class StartedTask(Modelled):
    stands_for: type = Future

    def __init__(self, m: Interpreter, work: Callable[[], Term], name: str = "") -> None:
        self._name = name  # Of a function whose plain call gives it, so that it is easy to miss.
        self.on_result: Callable[[Interpreter], None] = lambda m: None
        self._handler = Handler(_STATE_ERRORS, lambda error: None)
        self._handler.raises_again = True
        before = m.heap.copy()
        self.value = exceptions.value_or(m, work, self._handler, lambda: symbol(Exception))
        # The objects that it has changed, as they were.
        changed = {n: cell for n, cell in before.items() if m.heap.get(n) is not cell}
        self._before = Heap.of(changed, m.heap.allocated)
        m.has_lazy_values = True
        if self._handler.raised:  # Should we lose track of it, its result may still be asked for.
            m.pending[self] = Pending(lambda: self.result(m), None)

    def result(self, m: Interpreter, in_group: bool = False) -> Term:
        m.pending.pop(self, None)
        self.on_result(m)
        for error, path, faults in self._handler.raised:
            when = all_of(each for each in path if each not in m.conditions)
            faults = [each._replace(when=each.when + m.conditions) for each in faults]
            if not m.throw(Grouped.of(error) if in_group else error, when, faults) and not faults:
                m.findings.raises = True
                m.rule_out(when)
        return self.value

    def outcome(self, m: Interpreter) -> Term:
        """Its result, or its error as a value."""
        m.pending.pop(self, None)
        return self.value

    def used(self, m: Interpreter, at: ast.AST | None, use: str) -> None:
        if isinstance(at, ast.Attribute):
            is_early = at.attr == "result" and type(at.value) is ast.Call
            if is_early and self._name and type(m.frame.node) is ast.AsyncFunctionDef:
                detail = f"asks for the result of `{self._name}` before it is done"
                fault = Hazard(Fault.FUTURE_AS_VALUE, "", m.conditions, m.place(at), detail)
                m.findings.hazards.append(fault._replace(fix="in async code, await the call"))
            elif _is_of_result(at):
                self.note_use(m, m.place(at), use)
        elif self._name or not (at is None or isinstance(at, ast.FormattedValue)):
            self.note_use(m, m.place(at), use)  # Any other task may well be logged, or tested.

    def note_use(self, m: Interpreter, place: Span | None, use: str) -> None:
        task = f"`{self._name}`" if self._name else "a task"
        detail = f"takes the future of {task} for its result, and {use}"
        fix = "call `.result()` on the future, or await it"
        m.findings.hazards.append(
            Hazard(Fault.FUTURE_AS_VALUE, "", m.conditions, place, detail, fix=fix)
        )

    def method(self, m: Interpreter, name: str, call: Call) -> Term | None:
        if name == "result":
            return self.result(m)
        if name == "cancel":
            lazy.may_stop_at(m, self._before, m.source(call.node))
        if name in ("cancel", "exception"):
            self.outcome(m)
            return symbol()
        return None


def task_in(value: Term) -> StartedTask | None:
    return value.tag.held if value.op == "live" and type(value.tag.held) is StartedTask else None


def wait_for(m: Interpreter, value: Term) -> Term:
    """What `await` gives."""
    if not (m.has_lazy_values and value.flags & LOST):
        return value
    if any(map(task_in, leaves(value))):
        value = m.each_case(value, lambda v: task.result(m) if (task := task_in(v)) else v)
    return lazy.awaited(m, value)


def started(m: Interpreter, value: Term) -> Term:
    """The task that runs a coroutine. Any other value stays as it is."""
    if any(map(lazy.is_coroutine, leaves(value))):
        task = StartedTask(m, lambda: lazy.awaited(m, value))
        task.stands_for = asyncio.Task
        return live(task)
    return value


def submitted(m: Interpreter, function: Term, call: Call, name: str = "") -> Term:
    """The future of a call. If that gives a coroutine, it is run too."""
    return live(StartedTask(m, lambda: lazy.awaited(m, m.invoke(function, call)), name))
