"""Copies a LangGraph graph, with a guard around each node, in its sub-graphs too."""

import copy
import dataclasses
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Collection, Container, Iterator
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.base import RunnableBindingBase
from langgraph._internal._runnable import RunnableCallable
from langgraph.constants import START
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel._utils import _runnable_has_native_async

from burr_validate.frameworks.guard_protocol import Rules
from burr_validate.frameworks.langgraph.guarded_run import ROOT, GuardScope, NodeRun, reduces

Only = Container[str] | None


class GraphSchemas(Collection[Any]):
    """The schemas of a graph that declare keys, the state's first. It follows later additions."""

    def __init__(self, graph: Any) -> None:
        self._all = graph.schemas

    def __iter__(self) -> Iterator[Any]:
        return (schema for schema, keys in self._all.items() if ROOT not in keys)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, schema: object) -> bool:
        return schema in list(self)


def has_no_keys(graph: Any) -> bool:
    """Whether the whole state is one value, such as a list of messages, and no plain dict."""
    if list(graph.channels) != [ROOT]:
        return False
    if reduces(graph.channels[ROOT]):
        return True
    kind = graph.channels[ROOT].typ
    while hasattr(kind, "__origin__"):
        kind = kind.__origin__
    return isinstance(kind, type) and kind is not Any and not issubclass(dict, kind)


def node_names(graph: Any) -> set[str]:
    names = set(graph.nodes)
    for spec in graph.nodes.values():
        if (inner := _subgraph(spec.runnable)) is not None:
            names |= node_names(inner.builder)
    return names


def copy_of(graph: Any) -> Any:
    """A graph that can be extended and compiled without touching the original."""
    twin = copy.copy(graph)
    vars(twin).update({k: v.copy() for k, v in vars(twin).items() if type(v) in (set, dict)})
    twin.branches = defaultdict(dict, {name: dict(b) for name, b in graph.branches.items()})
    twin._node_defaults = copy.copy(graph._node_defaults)
    return twin


def guard_nodes(graph: Any, rules: Rules, only: Only) -> None:
    nodes, graph.nodes = graph.nodes, _GuardedSpecs(GuardScope(graph, rules), only)
    for name, spec in nodes.items():
        graph.nodes[name] = spec


class _GuardedSpecs(dict[str, Any]):
    """A graph's nodes, which guards those that are added later as well."""

    def __init__(self, scope: GuardScope, only: Only) -> None:
        self._scope, self._only = scope, only

    def __setitem__(self, name: str, spec: Any) -> None:
        runnable = _guarded(name, spec.runnable, spec.input_schema, self._scope, self._only)
        super().__setitem__(name, dataclasses.replace(spec, runnable=runnable))


def _guarded(name: str, runnable: Any, input_schema: Any, scope: GuardScope, only: Only) -> Any:
    wanted = only is None or name in only
    inner = runnable
    if (subgraph := _subgraph(runnable)) is not None:
        if not wanted and not any(node in (only or ()) for node in node_names(subgraph.builder)):
            return runnable
        inner = _with_subgraph(
            runnable, _guarded_subgraph(subgraph, scope, None if wanted else only)
        )
    elif not wanted:
        return runnable

    def begin(given: Any, config: Any) -> NodeRun:
        return NodeRun(name, scope, input_schema, given, config, wanted, subgraph is not None)

    return _GuardedNode(inner, runnable, begin)


def _subgraph(runnable: Any) -> Any:
    """The compiled graph that a node is, behind `with_retry` or an earlier guard."""
    while isinstance(runnable, (RunnableBindingBase, _GuardedNode)):
        runnable = runnable.bound
    return runnable if isinstance(runnable, CompiledStateGraph) else None


def _with_subgraph(runnable: Any, subgraph: Any) -> Any:
    if isinstance(runnable, RunnableBindingBase):
        return runnable.model_copy(update={"bound": _with_subgraph(runnable.bound, subgraph)})
    if isinstance(runnable, _GuardedNode):
        inner = _with_subgraph(runnable.bound, subgraph)
        return _GuardedNode(inner, runnable._unguarded, runnable._begin)
    return subgraph


def _guarded_subgraph(compiled: Any, parent: GuardScope, only: Only) -> Any:
    graph, above = compiled.builder, parent.graph.channels
    handed_up = above if ROOT in graph.channels else graph.schemas[graph.output_schema]
    reduced = {
        key for key in handed_up if reduces(above.get(key)) and not reduces(graph.channels.get(key))
    }
    shared = {key for key in handed_up if key in above or ROOT in above} - reduced
    scope = GuardScope(graph, parent.rules.inside(GraphSchemas(graph), shared, reduced), parent)
    # Not compiled anew, so that it keeps its checkpointer, interrupts and configuration.
    twin = copy.copy(compiled)
    twin.nodes = dict(compiled.nodes)
    for name, node in compiled.nodes.items():
        if name != START:
            bound = _guarded(name, node.bound, graph.nodes[name].input_schema, scope, only)
            twin.nodes[name] = node.copy({"bound": bound, "subgraphs": None})
    return twin


class _GuardedNode(RunnableCallable):
    """Runs a node, and checks its output before LangGraph writes it.

    LangGraph never calls `func` and `afunc` here, but it looks at them: to find a sub-graph, to
    name the node's cache, and to allow a timeout.
    """

    def __init__(self, bound: Any, original: Any, begin: Callable[[Any, Any], NodeRun]) -> None:
        def call(given: Any) -> Any:
            return bound.invoke(given)

        super().__init__(call, name=original.get_name(), trace=False)
        if isinstance(bound, RunnableCallable):
            self.func, self.afunc = bound.func, bound.afunc
        elif _runnable_has_native_async(bound):
            self.afunc = bound.ainvoke
        self.bound: Runnable[Any, Any] = bound
        self._unguarded = original
        self._begin = begin
        if hasattr(original, "tools_by_name"):
            self.tools_by_name = original.tools_by_name  # For `get_graph()`.

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        with self._begin(input, config) as run:
            return run.finish(self.bound.invoke(input, run.config, **kwargs))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        with self._begin(input, config) as run:
            return run.finish(await self.bound.ainvoke(input, run.config, **kwargs))

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        # LangGraph joins the chunks in this way, and writes nothing until they end.
        output = None
        with self._begin(input, config) as run:
            async for chunk in self.bound.astream(input, run.config, **kwargs):
                try:
                    output = chunk if output is None else output + chunk
                except TypeError:
                    output = chunk
                yield chunk
            run.finish(output)
