"""Tasks and futures of `asyncio`, `concurrent.futures` and LangGraph's `@task`.

A task is run where it is made. The errors that it ends in wait until its result is asked for.
"""

import sys
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType
from typing import Any

from burr_validate.interpreter import exceptions, lazy
from burr_validate.interpreter.frames import NO_KEYWORDS, Call, Grouped, Handler, Heap
from burr_validate.interpreter.machine import Control, Interpreter, Modelled, Pending
from burr_validate.interpreter.managers import Manager
from burr_validate.interpreter.values import content
from burr_validate.interpreter.wrappers import class_function, wrapped_by
from burr_validate.terms import algebra
from burr_validate.terms.logic import all_of
from burr_validate.terms.term import LOST, NONE, TRUE, Term, leaves, live, lost, sequence, symbol

_STATE_ERRORS = (LookupError, AttributeError, TypeError)


class StartedTask(Modelled):
    def __init__(self, m: Interpreter, work: Callable[[], Term]) -> None:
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

    def method(self, m: Interpreter, name: str, call: Call) -> Term | None:
        if name == "result":
            return self.result(m)
        if name == "cancel":
            lazy.may_stop_at(m, self._before, m.source(call.node))
        if name in ("cancel", "exception"):
            self.outcome(m)
            return symbol()
        return None


def _task(value: Term) -> StartedTask | None:
    return value.tag.held if value.op == "live" and type(value.tag.held) is StartedTask else None


def wait_for(m: Interpreter, value: Term) -> Term:
    """What `await` gives."""
    if not (m.has_lazy_values and value.flags & LOST):
        return value
    if any(map(_task, leaves(value))):
        value = m.each_case(value, lambda v: task.result(m) if (task := _task(v)) else v)
    return lazy.awaited(m, value)


def _started(m: Interpreter, value: Term) -> Term:
    if any(map(lazy.is_coroutine, leaves(value))):
        return live(StartedTask(m, lambda: lazy.awaited(m, value)))
    return value


def _submitted(m: Interpreter, call: Call, skip: int = 0) -> Term | None:
    if len(call.args) <= skip:
        return None
    rest = call._replace(args=call.args[skip + 1 :])
    return live(StartedTask(m, lambda: m.invoke(call.args[skip], rest)))


class Loop(Modelled):
    """An event loop."""

    def method(self, m: Interpreter, name: str, call: Call) -> Term | None:
        if name == "run_in_executor":
            return _submitted(m, call, 1)
        if name == "create_task" and call.args:
            return _started(m, call.args[0])
        if name in ("run_until_complete", "run") and call.args:
            return wait_for(m, call.args[0])
        return None


class Pool(Manager):
    """A pool of threads."""

    def method(self, m: Interpreter, name: str, call: Call) -> Term | None:
        if name == "map":
            return m.invoke(live(map), call._replace(keywords=NO_KEYWORDS))
        return _submitted(m, call) if name == "submit" else None


class Group(Manager):
    """A task group, which raises the errors of its tasks when its block ends."""

    def __init__(self) -> None:
        self._tasks: list[Term] = []

    def method(self, m: Interpreter, name: str, call: Call) -> Term | None:
        if name != "create_task" or not call.args:
            return None
        self._tasks.append(_started(m, call.args[0]))
        return self._tasks[-1]

    def around(self, m: Interpreter, block: Callable[[Term], object]) -> None:
        def finish() -> None:
            for task in filter(None, map(_task, self._tasks)):
                task.result(m, in_group=True)

        exceptions.with_finally(m, lambda: block(live(self)), finish)


def _gather(m: Interpreter, function: Any, call: Call) -> Term:
    keeps_errors = call.get(None, "return_exceptions")

    def finish(value: Term) -> Term:
        def outcome() -> Term:
            started = _started(m, value)
            return m.each_case(started, lambda v: task.outcome(m) if (task := _task(v)) else v)

        if keeps_errors is None:
            return wait_for(m, value)
        return m.branch(algebra.truthy(keeps_errors), outcome, lambda: wait_for(m, value))

    def run(on_yield: object) -> Term:
        items = sequence("list", tuple(call.args if call.complete else call.args[:-1]))
        results = lazy.map_items(m, items, finish)
        if not call.complete:
            results = algebra.add(results, lazy.map_items(m, call.args[-1], finish))
        if keeps_errors is TRUE and results.op != "list":
            results = algebra.each(results, symbol())
        return m.allocate(results)

    return live(lazy.Suspended(m, lazy.Kind.COROUTINE, run, call.node))


def _as_completed(m: Interpreter, function: Any, call: Call) -> Term | None:
    if not call.args or content(m, call.args[0]).op == "ref":
        return None
    return lazy.map_items(m, lazy.consume(m, call.args[0]), lambda each: _started(m, each))


def _wait(m: Interpreter, function: Any, call: Call) -> Term | None:
    done = _as_completed(m, function, call)
    return done and sequence("tuple", (done, lost(list)))


def _first(use: Callable[[Interpreter, Term], Term]) -> Control:
    return lambda m, function, call: use(m, call.args[0]) if call.args else None


def _on_pool(m: Interpreter, function: Any, call: Call) -> Term | None:
    """A method of a pool that the module made when it was imported."""
    return Pool().method(m, function.__name__, call._replace(args=call.args[1:]))


def _in_thread(m: Interpreter, function: Any, call: Call) -> Term | None:
    return m.invoke(call.args[0], call._replace(args=call.args[1:])) if call.args else None


def _as_task(m: Interpreter, wrapper: Any, call: Call) -> Term:
    """A decorated function whose call gives a future."""
    function = live(wrapped_by(wrapper))
    return live(StartedTask(m, lambda: lazy.awaited(m, m.invoke(function, call))))


def _is_awaitable(m: Interpreter, function: Any, call: Call) -> Term | None:
    def answer(value: Term) -> Term:
        if lazy.is_coroutine(value):
            return TRUE
        return algebra.truthy(NONE) if value.op == "ref" or value.kind else symbol(bool)

    return m.each_case(call.args[0], answer) if call.args else None


_LOOP: Control = lambda m, function, call: live(Loop())  # noqa: E731
# By module and name. Only a module that is imported can have made the function at hand.
_MODELS: dict[str, dict[str, Control]] = {
    "asyncio": {
        "as_completed": _as_completed,
        "create_task": _first(_started),
        "ensure_future": _first(_started),
        "gather": _gather,
        "get_event_loop": _LOOP,
        "get_running_loop": _LOOP,
        "iscoroutine": _is_awaitable,
        "new_event_loop": _LOOP,
        "run": _first(wait_for),
        "run_coroutine_threadsafe": _first(_started),
        "shield": _first(lambda m, value: value),
        "sleep": lambda m, function, call: NONE,
        "TaskGroup": lambda m, function, call: live(Group()),
        "to_thread": _in_thread,
        "wait": _wait,
        "wait_for": _first(lambda m, value: value),
        "wrap_future": _first(lambda m, value: value),
    },
    "anyio.to_thread": {"run_sync": _in_thread},
    "concurrent.futures": {"as_completed": _as_completed, "wait": _wait},
    "concurrent.futures._base": {"Executor.map": _on_pool},
    "concurrent.futures.thread": {
        "ThreadPoolExecutor": lambda m, function, call: live(Pool()),
        "ThreadPoolExecutor.submit": _on_pool,
    },
    "inspect": {"isawaitable": _is_awaitable, "iscoroutine": _is_awaitable},
    "langgraph.func": {"_TaskFunction.__call__": _as_task},
}
_NAMES = frozenset(name for table in _MODELS.values() for name in table)


def model_of(function: Any) -> Control | None:
    if type(function) not in (FunctionType, BuiltinFunctionType, type):
        function = class_function(type(function), "__call__")
    if function is None:
        return None
    if (name := function.__qualname__) not in _NAMES:
        return None
    for module, table in _MODELS.items():
        found = sys.modules.get(module) if name in table else None
        for part in name.split("."):
            found = vars(found).get(part) if found is not None else None
        if found is function:
            return table[name]
    return None
