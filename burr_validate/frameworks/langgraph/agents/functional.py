"""LangGraph's functional API. An entrypoint is read as a graph of one node, on a plain dict."""

import functools
from typing import Any

from langgraph.constants import START
from langgraph.graph.state import StateGraph
from langgraph.pregel import Pregel

from burr_validate.terms.names import ScopedName

PREVIOUS = ScopedName("previous")  # The key of what the last call on the thread has saved.
_NOTE = "burr_validate entrypoint"  # In the metadata of the node that stands for one.


def is_entrypoint(value: object) -> bool:
    return type(value) is Pregel and value.input_channels == START and len(value.nodes) == 1


def builder_of(app: Any) -> Any:
    """The `StateGraph` that an app is, was compiled from, or is read as."""
    if is_entrypoint(app):
        ((name, node),) = app.nodes.items()
        return _as_graph(name, node.bound, app.context_schema)
    return getattr(app, "builder", app)


@functools.lru_cache(maxsize=1024)
def _as_graph(name: str, runnable: Any, context_schema: Any) -> Any:
    graph: Any = StateGraph(dict, context_schema)
    graph.add_node(name, runnable, input_schema=dict, metadata={_NOTE: True})
    return graph.add_edge(START, name)


def stands_for_entrypoint(node: Any) -> bool:
    return _NOTE in (node.metadata or ())
