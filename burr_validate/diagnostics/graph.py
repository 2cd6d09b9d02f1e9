"""The shape of a checked graph, for its picture."""

from typing import NamedTuple


class Arrow(NamedTuple):
    source: str
    target: str
    condition: str = ""


class GraphView(NamedTuple):
    """Its sub-graphs are part of it."""

    actions: tuple[str, ...] = ()
    arrows: tuple[Arrow, ...] = ()
    entries: tuple[str, ...] = ()
    halts: tuple[str, ...] = ()
    unreachable: tuple[str, ...] = ()
    inner: tuple[str, ...] = ()  # Actions of sub-graphs, and those that the framework adds.
