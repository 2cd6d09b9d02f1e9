"""What the loader changes in LangGraph, so that nothing is drawn and stand-ins are taken.

Importing this does not import LangGraph.
"""

import functools
from importlib import import_module
from types import ModuleType
from typing import Any

from burr_validate.frameworks.interception import when_imported
from burr_validate.frameworks.langgraph.agents import recording, stand_ins
from burr_validate.terms.stand_in import StandIn

# The first posts the graph to a web site. The others need libraries that few install.
_DRAWINGS = {"draw_mermaid_png": b"", "draw_png": b"", "draw_ascii": "", "print_ascii": None}


def neutralise() -> None:
    when_imported("langchain_core.runnables.graph", lambda module: _draw_nothing(module.Graph))
    when_imported("langchain_core.runnables.graph_mermaid", _draw_nothing)
    when_imported("langgraph.graph.state", _take_stand_ins)
    when_imported("langgraph.func", _import_graphs)
    when_imported("langgraph.func", _take_any_saver)
    recording.install()
    stand_ins.install()


def _import_graphs(_: ModuleType) -> None:
    """The hooks wait for this module, which the functional API does not need."""
    import_module("langgraph.graph.state")


def _draw_nothing(owner: Any) -> None:
    for name, picture in _DRAWINGS.items():
        if hasattr(owner, name):
            setattr(owner, name, lambda *_, _picture=picture, **__: _picture)


def _take_stand_ins(state: ModuleType) -> None:
    stock = state.StateGraph.compile

    @functools.wraps(stock)
    def compile(builder: Any, checkpointer: Any = None, **keywords: Any) -> Any:
        return stock(builder, _as_saver(checkpointer), **keywords)

    state.StateGraph.compile = compile


def _take_any_saver(functional: ModuleType) -> None:
    stock = functional.entrypoint.__init__

    @functools.wraps(stock)
    def __init__(decorator: Any, checkpointer: Any = None, *others: Any, **keywords: Any) -> None:
        stock(decorator, _as_saver(checkpointer), *others, **keywords)

    functional.entrypoint.__init__ = __init__


def _as_saver(checkpointer: Any) -> Any:
    from langgraph.checkpoint.base import BaseCheckpointSaver

    class UnknownSaver(BaseCheckpointSaver[int], StandIn):
        """Stands for a checkpointer that is a stand-in: LangGraph accepts no other kind."""

    is_refused = not isinstance(checkpointer, BaseCheckpointSaver)
    return UnknownSaver() if isinstance(checkpointer, StandIn) and is_refused else checkpointer
