"""The guard's way into LangGraph. It imports nothing that an old release lacks."""

import copy
from collections import defaultdict
from collections.abc import Collection, Container
from typing import Any

from langgraph.graph.state import CompiledStateGraph, StateGraph

from burr_validate.frameworks.guard_protocol import Rules
from burr_validate.frameworks.langgraph.versions import require_supported

NO_SCHEMA = "the graph's state declares no keys"
PARSES = True


def is_builder(target: object) -> bool:
    return isinstance(target, StateGraph)


def is_built(target: object) -> bool:
    return isinstance(target, CompiledStateGraph)


def copy_of(builder: Any) -> Any:
    require_supported()
    from burr_validate.frameworks.langgraph.guarded import has_no_keys

    if has_no_keys(builder):
        raise ValueError("guard checks state by its keys, but this graph's state is one value")
    twin = copy.copy(builder)
    vars(twin).update({k: v.copy() for k, v in vars(twin).items() if type(v) in (set, dict)})
    twin.branches = defaultdict(dict, {name: dict(b) for name, b in builder.branches.items()})
    if hasattr(builder, "_node_defaults"):  # From 1.2.
        twin._node_defaults = copy.copy(builder._node_defaults)
    return twin


def schemas(builder: Any) -> Collection[Any]:
    from burr_validate.frameworks.langgraph.guarded import GraphSchemas

    return GraphSchemas(builder)


def action_names(builder: Any) -> Collection[str]:
    from burr_validate.frameworks.langgraph.guarded import node_names

    return node_names(builder)


def install(builder: Any, rules: Rules, only: Container[str] | None) -> None:
    from burr_validate.frameworks.langgraph.guarded import guard_nodes

    guard_nodes(builder, rules, only)
