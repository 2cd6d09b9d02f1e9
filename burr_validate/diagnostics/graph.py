"""The shape of a checked graph, for its picture."""

from collections.abc import Iterator
from typing import Literal, NamedTuple


class Arrow(NamedTuple):
    """With no source, it starts the run. With no target, it ends it."""

    source: str
    target: str
    condition: str = ""
    kind: Literal["edge", "choice", "send", "exit"] = "edge"  # An exit leads to the outer graph.


class ActionView(NamedTuple):
    name: str
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    routes_on: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    pauses: tuple[Literal["before", "inside", "after"], ...] = ()
    is_unreachable: bool = False
    graphs: tuple["GraphView", ...] = ()  # Those that it runs.
    is_graph: bool = False  # It is its one sub-graph, and has no body of its own.


class GraphView(NamedTuple):
    actions: tuple[ActionView, ...] = ()
    arrows: tuple[Arrow, ...] = ()
    name: str = ""  # That of a sub-agent.

    def names(self) -> Iterator[str]:
        """Those of its own actions, then those in its sub-graphs."""
        yield from (action.name for action in self.actions)
        for graph in (graph for action in self.actions for graph in action.graphs):
            yield from graph.names()
