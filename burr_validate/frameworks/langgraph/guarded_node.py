"""The runnable that takes a guarded node's place. It adds no event to a stream or a trace."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig, RunnableSequence
from langgraph._internal._constants import CONF
from langgraph._internal._runnable import RunnableCallable, RunnableSeq
from langgraph.pregel import _utils

from burr_validate.frameworks.langgraph.guarded_run import NodeRun

Begin = Callable[[Any, Any], NodeRun]

# Only a release with timeouts, from 1.2, asks this.
_is_async = getattr(_utils, "_runnable_has_native_async", lambda runnable: False)


def guarded_node(bound: Any, original: Any, begin: Begin) -> Any:
    if not isinstance(bound, (RunnableSequence, RunnableSeq)):
        return GuardedNode(bound, original, begin)
    # LangGraph makes the steps of a chain the node's own, so the guard must be such a chain too.
    steps = [GuardedNode(step, step, begin) for step in bound.steps]
    for number, step in enumerate(steps, 1):
        step.is_first, step.is_last = number == 1, number == len(steps)
    chain = RunnableSeq(*steps, name=original.get_name())
    vars(chain)["_unguarded"] = original
    return chain


class GuardedNode(RunnableCallable):
    """Runs a node, or one step of it, and checks its output before LangGraph writes it.

    LangGraph never calls `func` and `afunc` here, but it looks at them: to find a sub-graph, to
    name the node's cache, and to allow a timeout.
    """

    is_first = is_last = True

    def __init__(self, bound: Any, original: Any, begin: Begin) -> None:
        def call(given: Any) -> Any:
            return bound.invoke(given)

        super().__init__(call, name=original.get_name(), trace=False)
        if isinstance(bound, RunnableCallable):
            self.func, self.afunc = bound.func, bound.afunc
        elif _is_async(bound):
            self.afunc = bound.ainvoke
        self.bound: Runnable[Any, Any] = bound
        self._unguarded = original
        self._begin = begin
        self._run_key = f"__burr_validate_run_{id(begin)}"
        if hasattr(original, "tools_by_name"):
            self.tools_by_name = original.tools_by_name  # For `get_graph()`.

    def _run(self, given: Any, config: Any) -> NodeRun:
        """The steps of a chain share the settings of their task, and so its run."""
        if self.is_first and self.is_last:
            return self._begin(given, config)
        settings = (config or {}).get(CONF, {})
        if self.is_first or self._run_key not in settings:
            settings[self._run_key] = self._begin(given, config)
        run: NodeRun = settings[self._run_key]
        return run

    @contextmanager
    def _running(self, given: Any, config: Any) -> Iterator[tuple[Any, Callable[[Any], Any]]]:
        with self._run(given, config) as run:
            finish = run.finish if self.is_last else lambda output: output
            yield run.config if self.is_first else config, finish

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        with self._running(input, config) as (config, finish):
            return finish(self.bound.invoke(input, config, **kwargs))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        with self._running(input, config) as (config, finish):
            return finish(await self.bound.ainvoke(input, config, **kwargs))

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        with self._running(input, config) as (config, finish):
            output = None
            async for chunk in self.bound.astream(input, config, **kwargs):
                output = _joined(output, chunk)
                yield chunk
            finish(output)

    async def atransform(
        self, input: AsyncIterator[Any], config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        """A later step of a streamed chain. It starts before the first, which begins the run."""
        output = None
        try:
            async for chunk in self.bound.atransform(input, config, **kwargs):
                output = _joined(output, chunk) if self.is_last else None
                yield chunk
        except BaseException:
            with self._running(None, config):
                raise
        with self._running(None, config) as (_, finish):
            finish(output)


def _joined(output: Any, chunk: Any) -> Any:
    """LangGraph joins a node's chunks in this way, and writes nothing until they end."""
    try:
        return chunk if output is None else output + chunk
    except TypeError:
        return chunk
