"""Whether LangGraph's call of a node or a router fits the function's parameters."""

import inspect
from types import FunctionType
from typing import Any

from burr_validate.frameworks.langgraph.runnables import function_of, injected_names
from burr_validate.interpreter.wrappers import innermost
from burr_validate.model.span import Span
from burr_validate.model.workflow import Fault, Hazard

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
# What LangGraph fills only for a parameter with this annotation, or with none.
_ANNOTATIONS = {"config": "RunnableConfig", "store": "BaseStore", "writer": "StreamWriter"}


def unfilled(runnable: Any, place: Span | None) -> list[Hazard]:
    function = function_of(runnable)
    if type(innermost(function)) is not FunctionType:
        return []
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):
        return []
    try:
        given = signature.bind_partial(None).arguments
    except TypeError:
        detail = "has no parameter for the state, which LangGraph passes first"
        return [_hazard(place, detail, "give it `state` as its first parameter")]
    filled = {*given, *injected_names(runnable)}
    for name, parameter in signature.parameters.items():
        is_required = parameter.default is parameter.empty and parameter.kind not in _VARIADIC
        if is_required and name not in filled:
            fix = f"give `{name}` a default, or bind it with `functools.partial`"
            if name in _ANNOTATIONS:
                fix = f"annotate `{name}` as `{_ANNOTATIONS[name]}`"
            return [
                _hazard(place, f"has the parameter `{name}`, which LangGraph does not fill", fix)
            ]
    return []


def _hazard(place: Span | None, detail: str, fix: str) -> Hazard:
    return Hazard(Fault.UNFILLED_PARAMETER, "", (), place, detail, fix=fix)
