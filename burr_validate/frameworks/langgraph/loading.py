"""What the loader changes in LangGraph, so that nothing is drawn and stand-ins are taken.

Importing this does not import LangGraph.
"""

import functools
from importlib import import_module
from types import ModuleType
from typing import Any

from burr_validate.frameworks.interception import when_imported
from burr_validate.frameworks.langgraph.agents import recording
from burr_validate.terms.stand_in import StandIn

# The first posts the graph to a web site. The others need libraries that few install.
_DRAWINGS = {"draw_mermaid_png": b"", "draw_png": b"", "draw_ascii": "", "print_ascii": None}


def neutralise() -> None:
    when_imported("langchain_core.runnables.graph", lambda module: _draw_nothing(module.Graph))
    when_imported("langchain_core.runnables.graph_mermaid", _draw_nothing)
    when_imported("langgraph.graph.state", _take_stand_ins)
    when_imported("langgraph.prebuilt", _take_any_model)
    when_imported("langgraph.func", _import_graphs)
    recording.install()


def _import_graphs(_: ModuleType) -> None:
    """The hooks wait for this module, which the functional API does not need."""
    import_module("langgraph.graph.state")


def _draw_nothing(owner: Any) -> None:
    for name, picture in _DRAWINGS.items():
        if hasattr(owner, name):
            setattr(owner, name, lambda *_, _picture=picture, **__: _picture)


def _take_stand_ins(state: ModuleType) -> None:
    from langgraph.checkpoint.base import BaseCheckpointSaver

    class UnknownSaver(BaseCheckpointSaver[int], StandIn):
        """Stands for a checkpointer that is a stand-in: `compile` accepts no other kind."""

    stock = state.StateGraph.compile

    @functools.wraps(stock)
    def compile(builder: Any, checkpointer: Any = None, **keywords: Any) -> Any:
        if isinstance(checkpointer, StandIn) and not isinstance(checkpointer, BaseCheckpointSaver):
            checkpointer = UnknownSaver()
        return stock(builder, checkpointer, **keywords)

    state.StateGraph.compile = compile


def _take_any_model(prebuilt: ModuleType) -> None:
    """The agent would take a stand-in for a function that picks a model from the state."""
    stock = prebuilt.create_react_agent

    @functools.wraps(stock)
    def create_react_agent(model: Any, *arguments: Any, **keywords: Any) -> Any:
        # Only `langchain` can make a model of its name.
        is_unknown = isinstance(model, StandIn) or isinstance(model, str) and not _has_langchain()
        known = _unknown_model() if is_unknown else model
        return stock(known, *arguments, **keywords)

    for module in (prebuilt, prebuilt.chat_agent_executor):
        setattr(module, "create_react_agent", create_react_agent)


def _has_langchain() -> bool:
    try:
        return bool(import_module("langchain"))
    except ImportError:
        return False


def _unknown_model() -> Any:
    from langchain_core.language_models import GenericFakeChatModel

    model = GenericFakeChatModel(messages=iter(()))
    for name in ("bind_tools", "with_structured_output"):
        vars(model)[name] = lambda *_, **__: model
    return model
