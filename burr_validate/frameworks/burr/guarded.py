"""Copies a Burr builder, with a guard around each action.

Burr's hooks run after the state is set, so the guard sits in the methods that make a new state.
"""

import copy
import functools
from collections.abc import AsyncIterator, Callable, Container, Iterable, Iterator
from itertools import filterfalse
from typing import Any, Self

from burr.core import Action, Application, ApplicationBuilder, State
from burr.core.action import FunctionBasedAction
from burr.core.graph import Graph, GraphBuilder

from burr_validate.frameworks.burr.guarded_step import GuardedStep, WatchedState
from burr_validate.frameworks.guard_protocol import Rules

Method = Callable[..., Any]

NO_SCHEMA = "the builder has no typed state (`with_typing`)"
PARSES = False


def is_builder(target: object) -> bool:
    return isinstance(target, (ApplicationBuilder, GraphBuilder))


def is_built(target: object) -> bool:
    return isinstance(target, (Application, Graph))


def schemas(builder: Any) -> list[Any]:
    typing_system = getattr(builder, "typing_system", None)
    return [] if typing_system is None else [typing_system.state_type()]


def action_names(builder: Any) -> set[str]:
    graph_builder = builder if isinstance(builder, GraphBuilder) else builder.graph_builder
    return {action.name for action in getattr(graph_builder, "actions", None) or ()}


def copy_of(builder: Any) -> Any:
    twin = copy.copy(builder)
    vars(twin).update({k: v.copy() for k, v in vars(twin).items() if type(v) in (list, dict)})
    if not isinstance(twin, GraphBuilder):
        twin._initialize_graph_builder()
        twin.graph_builder = copy_of(twin.graph_builder)
    return twin


def install(builder: Any, rules: Rules, only: Container[str] | None) -> None:
    graph_builder: Any = builder if isinstance(builder, GraphBuilder) else builder.graph_builder
    graph_builder.actions = _GuardedActions(graph_builder.actions or (), rules, only)


class _GuardedActions(list[Action]):
    """A builder's actions, which guards those that are added later as well."""

    def __init__(self, actions: Iterable[Action], rules: Rules, only: Container[str] | None):
        self._rules, self._only = rules, only
        self.extend(actions)

    def append(self, action: Action) -> None:
        wanted = self._only is None or action.name in self._only
        super().append(_guarded(action, self._rules) if wanted else action)

    def extend(self, actions: Iterable[Action]) -> None:
        for action in actions:
            self.append(action)


def _guarded(original: Action, rules: Rules) -> Action:
    action: Any = copy.copy(original)
    is_async = original.is_async()
    wrappers: dict[str, Callable[[Method, Callable[[State[Any]], GuardedStep]], Method]]
    if original.single_step:
        wrappers = {
            "run_and_update": _async_single_step if is_async else _single_step,
            "stream_run_and_update": _async_single_stream if is_async else _single_stream,
        }
    else:
        wrappers = {
            "run": _async_run if is_async else _run,
            "stream_run": _async_stream_run if is_async else _stream_run,
            "update": _update,
        }

    begin = functools.partial(GuardedStep, action, functools.partial(rules.watch, action.name))
    for name, wrap in wrappers.items():
        if method := getattr(action, name, None):
            wrapper = wrap(method, begin)
            if type(action) is not FunctionBasedAction:  # The commonest kind has one method only.
                wrapper = _entered_once(action, method, wrapper)
            setattr(action, name, wrapper)
    action.is_async = original.is_async  # Burr would ask our wrappers, which are plain functions.
    action._unguarded = original
    return action  # type: ignore[no-any-return]


def _entered_once(action: Action, method: Method, wrapper: Method) -> Method:
    """The wrapper, unless another guarded method of the action is the caller."""
    at = 1 if wrapper.__name__ == "update" else 0

    @functools.wraps(method)  # Burr reads the signature, to find `__context` and `__tracer`.
    def enter(*args: Any, **kwargs: Any) -> Any:
        state = args[at] if len(args) > at else None
        if type(state) is WatchedState:
            fresh = state.step.action is not action
        else:
            fresh = isinstance(state, State)
        return (wrapper if fresh else method)(*args, **kwargs)

    return enter


def _settled(step: GuardedStep, output: Any) -> Any:
    """An action's output with its state checked. Burr itself refuses any other shape."""
    if isinstance(output, tuple):
        return (output[0], step.finish(output[1])) if _has_state(output) else output
    return step.finish(output) if _is_state(output) else output


def _is_state(value: Any) -> bool:
    return type(value) is WatchedState or isinstance(value, State)  # The second test is slow.


def _has_state(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and _is_state(item[1])


def _single_step(method: Method, begin: Method) -> Method:
    def run_and_update(state: State[Any], **inputs: Any) -> Any:
        with begin(state) as step:
            return _settled(step, method(WatchedState(state, step), **inputs))

    return run_and_update


def _async_single_step(method: Method, begin: Method) -> Method:
    async def run_and_update(state: State[Any], **inputs: Any) -> Any:
        with begin(state) as step:
            return _settled(step, await method(WatchedState(state, step), **inputs))

    return run_and_update


class _LastState:
    """Holds a stream's state back until it is known to be the last.

    Burr commits the last state of a stream, and swallows any error that follows one. So only that
    state is passed on, once it is checked, and an error of the stream waits until then.
    """

    def __init__(self) -> None:
        self._item: Any = None
        self._error: Exception | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        self._error = error if isinstance(error, Exception) else None
        return self._error is not None

    def takes(self, item: Any) -> bool:
        self._item = item if _has_state(item) else None
        return self._item is not None

    def release(self, step: GuardedStep) -> Iterator[Any]:
        if self._item is not None:
            yield _settled(step, self._item)
        if self._error is not None:
            raise self._error


def _single_stream(method: Method, begin: Method) -> Method:
    def stream_run_and_update(state: State[Any], **inputs: Any) -> Iterator[Any]:
        with begin(state) as step:
            with _LastState() as last:
                yield from filterfalse(last.takes, method(WatchedState(state, step), **inputs))
            yield from last.release(step)

    return stream_run_and_update


def _async_single_stream(method: Method, begin: Method) -> Method:
    async def stream_run_and_update(state: State[Any], **inputs: Any) -> AsyncIterator[Any]:
        with begin(state) as step:
            with _LastState() as last:
                async for item in method(WatchedState(state, step), **inputs):
                    if not last.takes(item):
                        yield item
            for item in last.release(step):
                yield item

    return stream_run_and_update


def _run(method: Method, begin: Method) -> Method:
    def run(state: State[Any], **inputs: Any) -> Any:
        with begin(state) as step:
            result = method(WatchedState(state, step), **inputs)
        step.pause()
        return result

    return run


def _async_run(method: Method, begin: Method) -> Method:
    async def run(state: State[Any], **inputs: Any) -> Any:
        with begin(state) as step:
            result = await method(WatchedState(state, step), **inputs)
        step.pause()
        return result

    return run


def _stream_run(method: Method, begin: Method) -> Method:
    def stream_run(state: State[Any], **inputs: Any) -> Iterator[Any]:
        with begin(state) as step:
            try:
                yield from method(WatchedState(state, step), **inputs)
            finally:
                step.pause()  # Burr goes on to `update` after a stream that broke, too.

    return stream_run


def _async_stream_run(method: Method, begin: Method) -> Method:
    async def stream_run(state: State[Any], **inputs: Any) -> AsyncIterator[Any]:
        with begin(state) as step:
            try:
                async for item in method(WatchedState(state, step), **inputs):
                    yield item
            finally:
                step.pause()

    return stream_run


def _update(method: Method, begin: Method) -> Method:
    def update(result: Any, state: State[Any]) -> Any:
        with begin(state) as step:
            step.resume()
            return _settled(step, method(result, WatchedState(state, step)))

    return update
