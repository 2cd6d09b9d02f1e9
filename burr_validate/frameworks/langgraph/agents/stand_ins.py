"""Lets the agent libraries take the loader's stand-ins, where they would refuse all but their own.

Importing this does not import LangGraph.
"""

import functools
import inspect
import itertools
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from burr_validate.frameworks.interception import when_imported
from burr_validate.terms.stand_in import is_stand_in

_MAKERS = {
    "langgraph.prebuilt": "create_react_agent",
    "langchain.agents": "create_agent",
    "deepagents": "create_deep_agent",
    "langgraph_supervisor": "create_supervisor",
}
_numbers = itertools.count(1)


def install() -> None:
    for module, name in _MAKERS.items():
        when_imported(module, functools.partial(_wrap, name))


def _wrap(name: str, package: ModuleType) -> None:
    stock = getattr(package, name, None)
    if stock is None:
        return

    @functools.wraps(stock)
    def make(*arguments: Any, **keywords: Any) -> Any:
        names = inspect.signature(stock).parameters
        in_order = [_accepted(*each) for each in zip(names, arguments)]
        return stock(*in_order, *arguments[len(in_order) :], **_all_accepted(keywords))

    for module in (package, sys.modules[stock.__module__]):
        setattr(module, name, make)


def _all_accepted(values: dict[str, Any]) -> dict[str, Any]:
    return {name: _accepted(name, value) for name, value in values.items()}


def _accepted(name: str, value: Any) -> Any:
    if name == "model" and (is_stand_in(value) or isinstance(value, str) and not _has_langchain()):
        return _unknown_model()
    if name in ("system_prompt", "name", "description") and is_stand_in(value):
        return str(value)
    if name == "backend" and is_stand_in(value):
        return None
    if name == "middleware" and type(value) in (list, tuple):
        return [_unknown_middleware(each) if is_stand_in(each) else each for each in value]
    if name == "subagents" and type(value) in (list, tuple):
        known = (each for each in value if not is_stand_in(each))
        return [_all_accepted(each) if type(each) is dict else each for each in known]
    return value


def _has_langchain() -> bool:
    """Only that package can make a model of its name."""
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


def _unknown_middleware(stand_in: Callable[..., Any]) -> Any:
    """It may write anything before the agent starts. No two in an agent may share a name."""
    from langchain.agents.middleware import before_agent

    return before_agent(name=f"UnknownMiddleware{next(_numbers)}")(stand_in)
