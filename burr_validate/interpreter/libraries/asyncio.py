"""`asyncio`, with what `anyio` and `inspect` have of the same kind."""

from collections.abc import Callable

from burr_validate.interpreter import exceptions, lazy
from burr_validate.interpreter.libraries import futures
from burr_validate.interpreter.libraries.table import gives_none, taking
from burr_validate.interpreter.machine import Call, Interpreter, Modelled
from burr_validate.interpreter.managers import Manager
from burr_validate.interpreter.models import Model, lazily
from burr_validate.interpreter.tasks import started, task_in, wait_for
from burr_validate.terms import algebra
from burr_validate.terms.term import NONE, TRUE, Term, live, sequence, symbol


class Loop(Modelled):
    """An event loop."""

    def method(self, m: Interpreter, name: str, call: Call) -> Term | None:
        if name == "run_in_executor":
            return futures.submit(m, call._replace(args=call.args[1:]))
        if name == "create_task" and call.args:
            return started(m, call.args[0])
        if name in ("run_until_complete", "run") and call.args:
            return wait_for(m, call.args[0])
        return None


class Group(Manager):
    """A task group, which raises the errors of its tasks when its block ends."""

    def __init__(self) -> None:
        self._tasks: list[Term] = []

    def method(self, m: Interpreter, name: str, call: Call) -> Term | None:
        if name != "create_task" or not call.args:
            return None
        self._tasks.append(started(m, call.args[0]))
        return self._tasks[-1]

    def around(self, m: Interpreter, block: Callable[[Term], object]) -> None:
        def finish() -> None:
            for task in filter(None, map(task_in, self._tasks)):
                task.result(m, in_group=True)

        exceptions.with_finally(m, lambda: block(live(self)), finish)


def _gather(m: Interpreter, call: Call) -> Term:
    keeps_errors = call.get(None, "return_exceptions")

    def finish(value: Term) -> Term:
        def outcome() -> Term:
            begun = started(m, value)
            return m.each_case(begun, lambda v: task.outcome(m) if (task := task_in(v)) else v)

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


def _is_awaitable(m: Interpreter, call: Call) -> Term | None:
    def answer(value: Term) -> Term:
        if lazy.is_coroutine(value):
            return TRUE
        return algebra.truthy(NONE) if value.op == "ref" or value.kind else symbol(bool)

    return m.each_case(call.args[0], answer) if call.args else None


def _of_first(use: Callable[[Interpreter, Term], Term]) -> Model:
    return taking(1, lambda m, call: use(m, call.args[0]))


def _in_thread(m: Interpreter, call: Call) -> Term:
    return m.invoke(call.args[0], call._replace(args=call.args[1:]))


MODELS = lazily(
    {
        f"asyncio:{name}": model
        for names, model in (
            ("as_completed", futures.as_completed),
            ("create_task ensure_future run_coroutine_threadsafe", _of_first(started)),
            ("gather", _gather),
            ("get_event_loop get_running_loop new_event_loop", lambda m, call: live(Loop())),
            ("iscoroutine", _is_awaitable),
            ("run", _of_first(wait_for)),
            ("shield wait_for wrap_future", _of_first(lambda m, value: value)),
            ("sleep", gives_none),
            ("TaskGroup", lambda m, call: live(Group())),
            ("to_thread", taking(1, _in_thread)),
            ("wait", futures.wait),
        )
        for name in names.split()
    }
    | {
        "anyio.to_thread:run_sync": taking(1, _in_thread),
        "inspect:isawaitable": _is_awaitable,
        "inspect:iscoroutine": _is_awaitable,
    }
)
