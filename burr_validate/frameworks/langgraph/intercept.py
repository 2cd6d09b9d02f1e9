"""Patches LangGraph, for the rest of the process, so that compiling records and nothing runs."""

from collections.abc import Iterable
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph, StateGraph
from langgraph.pregel import Pregel

from burr_validate.frameworks.interception import ORIGIN, Listener, Origin, Outline, code_place
from burr_validate.frameworks.langgraph.runs import RUN_METHODS
from burr_validate.terms.stand_in import StandIn


class UnknownSaver(BaseCheckpointSaver[int], StandIn):
    """Stands for a checkpointer that was stubbed or made up: `compile` accepts no other kind."""


def arm(listener: Listener) -> None:
    stock_init: Any = StateGraph.__init__
    stock_compile: Any = StateGraph.compile

    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        stock_init(self, *arguments, **keywords)
        setattr(self, ORIGIN, listener.origin())

    def compile(self: Any, checkpointer: Any = None, **keywords: Any) -> Any:
        if isinstance(checkpointer, StandIn):
            checkpointer = UnknownSaver()
        compiled = stock_compile(self, checkpointer, **keywords)
        listener.built(compiled, compiled)
        return compiled

    def stop(self: Any, *_: Any, **__: Any) -> None:
        listener.ran(self, {})

    setattr(StateGraph, "__init__", __init__)
    setattr(StateGraph, "compile", compile)
    for name in RUN_METHODS:
        setattr(Pregel, name, stop)


def recognises(value: object) -> bool:
    """Whether it is an app. A builder that has no nodes yet is not."""
    if issubclass(type(value), StateGraph):
        return bool(getattr(value, "nodes"))
    return issubclass(type(value), CompiledStateGraph)


def is_step(value: object) -> bool:
    """Whether it is a tool or another runnable, which only a run may call."""
    return any(base.__name__ == "Runnable" for base in type(value).__mro__)


def _settings(app: Any) -> tuple[tuple[str, str], ...]:
    if isinstance(app, StateGraph):
        return ()
    return (
        ("<checkpointer>", type(app.checkpointer).__qualname__),
        ("<before>", repr(app.interrupt_before_nodes)),
        ("<after>", repr(app.interrupt_after_nodes)),
    )


def key(app: Any) -> object:
    """Equal for two objects that stand for one build, as `with_config` makes them."""
    return id(getattr(app, "builder", app)), _settings(app)


def outline(app: Any) -> Outline:
    builder = getattr(app, "builder", app)
    actions = [(name, _node_place(node.runnable)) for name, node in builder.nodes.items()]
    wiring = [*builder.edges, *((str(s), target) for s, target in builder.waiting_edges)]
    wiring += [(source, name) for source, named in builder.branches.items() for name in named]
    return Outline(
        getattr(builder, ORIGIN, Origin()),
        frozenset(actions),
        frozenset([*wiring, *_settings(app)]),
        builder is not app,
    )


def _node_place(runnable: Any) -> str:
    runnable = getattr(runnable, "_unguarded", runnable)  # A guarded graph is the same graph.
    code = getattr(runnable, "func", None) or getattr(runnable, "afunc", None) or runnable
    return "" if isinstance(code, StandIn) else code_place(code)


def parts(app: Any) -> list[object]:
    """LangGraph merges no graphs: each one inside another is a sub-graph."""
    return []


def stored_options(app: Any) -> dict[str, Any]:
    return {}


def has_state(app: Any) -> bool:
    """Never: a graph is given its state when it runs, not when it is built."""
    return False


def unseeded_reads(app: Any) -> Iterable[str]:
    return ()
