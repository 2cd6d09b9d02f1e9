"""Keeps, while an app loads, what the libraries forget of the tools that they are given.

Importing this does not import LangGraph.
"""

import functools
from collections.abc import Sequence
from types import FunctionType, ModuleType
from typing import Any

from burr_validate.frameworks.interception import when_imported

# By the identity of an object, which is kept alive: each list of tools that it was given.
_GIVEN: dict[int, tuple[object, list[list[Any]]]] = {}


def install() -> None:
    when_imported("langgraph.prebuilt.tool_node", _watch_tool_nodes)
    when_imported("langchain_core.language_models.chat_models", _watch_models)


def given_tools(owner: object) -> Sequence[Any]:
    """Those of a `ToolNode`, or of a bound model. Empty if it was given several different lists."""
    first, *others = _GIVEN[id(owner)][1] if id(owner) in _GIVEN else [[]]
    is_alike = all([*map(id, each)] == [*map(id, first)] for each in others)
    return first if is_alike else ()


def _keep(owner: object, tools: Any) -> None:
    if type(tools) in (list, tuple):
        _GIVEN.setdefault(id(owner), (owner, []))[1].append([*tools])


def _watch_tool_nodes(module: ModuleType) -> None:
    stock = module.ToolNode.__init__

    @functools.wraps(stock)
    def __init__(node: Any, tools: Any, *arguments: Any, **keywords: Any) -> None:
        stock(node, tools, *arguments, **keywords)
        _keep(node, tools)

    module.ToolNode.__init__ = __init__


def _watch_models(module: ModuleType) -> None:
    """Each provider's class has a `bind_tools` of its own, and keeps the tools in its own form."""

    def watch(cls: type, /, **keywords: Any) -> None:
        if type(stock := vars(cls).get("bind_tools")) is FunctionType:

            @functools.wraps(stock)
            def bind_tools(model: Any, *arguments: Any, **keywords: Any) -> Any:
                bound = stock(model, *arguments, **keywords)
                _keep(bound, arguments[0] if arguments else keywords.get("tools"))
                return bound

            setattr(cls, "bind_tools", bind_tools)

    module.BaseChatModel.__pydantic_init_subclass__ = classmethod(watch)
