"""Whether LangGraph's call of a node or a router fits the function's parameters."""

import functools
import inspect
from types import FunctionType, MethodType
from typing import Any

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.langgraph.runnables import function_of, injected_names
from burr_validate.interpreter.api import layers, wrapped_by
from burr_validate.model.workflow import Fault, Hazard

# What LangGraph fills only for a parameter with this annotation, or with none.
_ANNOTATIONS = {"config": "RunnableConfig", "store": "BaseStore", "writer": "StreamWriter"}


def unfilled(runnable: Any, place: Span | None) -> list[Hazard]:
    count, named = 1, {*injected_names(runnable)}
    for layer in layers(function_of(runnable)):
        cls = type(layer)
        if cls is FunctionType:
            return _misfits(layer, count, named, place)
        if cls is functools.partial:
            count, named = count + len(layer.args), named | layer.keywords.keys()
        elif cls is MethodType or wrapped_by(layer) is None:
            count += 1  # Its `self`.
        else:  # What a wrapping object passes on is not known.
            break
    return []


def _misfits(
    function: FunctionType, count: int, named: set[str], place: Span | None
) -> list[Hazard]:
    code = function.__code__
    if count > code.co_argcount and not code.co_flags & inspect.CO_VARARGS:
        detail = "has no parameter for the state, which LangGraph passes first"
        return [_hazard(place, detail, "give it `state` as its first parameter")]
    names, last = code.co_varnames, code.co_argcount
    required = names[count : max(count, last - len(function.__defaults__ or ()))]
    required += names[last : last + code.co_kwonlyargcount]
    for name in required:
        if name not in named and name not in (function.__kwdefaults__ or ()):
            fix = f"give `{name}` a default, or bind it with `functools.partial`"
            owner, _, method = function.__qualname__.rpartition("<locals>.")[2].rpartition(".")
            if owner and count == 1 and name == names[1]:  # The state is taken for its `self`.
                fix = f"if it is a method, take it from an instance, as in `{owner}().{method}`"
            if name in _ANNOTATIONS:
                fix = f"annotate `{name}` as `{_ANNOTATIONS[name]}`"
            detail = f"has the parameter `{name}`, which LangGraph does not fill"
            return [_hazard(place, detail, fix)]
    return []


def _hazard(place: Span | None, detail: str, fix: str) -> Hazard:
    return Hazard(Fault.UNFILLED_PARAMETER, "", (), place, detail, fix=fix)
