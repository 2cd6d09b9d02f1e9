"""Copies a LangGraph graph, with a guard around each node, in its sub-graphs too."""

import copy
import dataclasses
from collections.abc import Collection, Container, Iterator
from typing import Any

from langchain_core.runnables.base import RunnableBindingBase
from langgraph.constants import START
from langgraph.graph.state import CompiledStateGraph

from burr_validate.frameworks.guard_protocol import Rules
from burr_validate.frameworks.langgraph.guarded_channels import reduces
from burr_validate.frameworks.langgraph.guarded_node import GuardedNode, guarded_node
from burr_validate.frameworks.langgraph.guarded_run import ROOT, GuardScope, NodeRun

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

    return guarded_node(inner, runnable, begin)


def _subgraph(runnable: Any) -> Any:
    """The compiled graph that a node is, behind `with_retry` or an earlier guard."""
    while isinstance(runnable, (RunnableBindingBase, GuardedNode)):
        runnable = runnable.bound
    return runnable if isinstance(runnable, CompiledStateGraph) else None


def _with_subgraph(runnable: Any, subgraph: Any) -> Any:
    if isinstance(runnable, RunnableBindingBase):
        return runnable.model_copy(update={"bound": _with_subgraph(runnable.bound, subgraph)})
    if isinstance(runnable, GuardedNode):
        inner = _with_subgraph(runnable.bound, subgraph)
        return GuardedNode(inner, runnable._unguarded, runnable._begin)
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
