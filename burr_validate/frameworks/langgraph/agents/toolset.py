"""Describes a tool: the code that runs for it, and who fills each of its parameters."""

import contextlib
import inspect
import typing
from collections.abc import Iterator, Mapping
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId
from langchain_core.tools.base import get_all_basemodel_annotations
from langgraph.store.base import BaseStore
from langgraph.types import Command, interrupt

from burr_validate.frameworks.langgraph.agents.closures import is_installed
from burr_validate.frameworks.langgraph.checkpointers import only_raises
from burr_validate.interpreter.api import class_function, inherits, innermost, is_class
from burr_validate.terms.shapes import own_attributes
from burr_validate.terms.stand_in import is_stand_in

_NODE = "langgraph.prebuilt.tool_node"


class ToolParameter(NamedTuple):
    source: typing.Literal["model", "state", "store", "runtime", "config", "call", "nobody"]
    annotation: Any = None
    key: str | None = None  # Of the state. None for the whole of it.
    is_required: bool = True

    @property
    def is_a_store(self) -> bool:
        return any(is_class(each) and BaseStore in each.__mro__ for each in _parts(self.annotation))


class ToolSpec(NamedTuple):
    name: str
    live: Any
    sync: Any  # What a sync run calls. None if that raises.
    awaited: Any  # What an async run calls.

    @property
    def title(self) -> str:
        return f"the tool `{self.name}`"

    def function(self, is_async: bool) -> Any:
        first, second = (self.awaited, self.sync) if is_async else (self.sync, self.awaited)
        return second if first is None else first

    @property
    def is_users(self) -> bool:
        function = innermost(self.function(False))
        return type(function) is FunctionType and not is_installed(function)

    @property
    def is_made_up(self) -> bool:
        return is_stand_in(self.name) or is_stand_in(self.function(False))

    @property
    def may_steer(self) -> bool:
        """Whether its module has the means to update the state, to jump or to pause."""
        names = getattr(innermost(self.function(False)), "__globals__", {})
        return names.get("Command") is Command or names.get("interrupt") is interrupt

    @property
    def takes_state(self) -> bool:
        return any(each.source in ("state", "runtime") for each in self.parameters(False).values())

    def parameters(self, is_async: bool) -> dict[str, ToolParameter]:
        function = innermost(self.function(is_async))
        schema, hints = own_attributes(self.live).get("args_schema"), {}
        with contextlib.suppress(NameError, TypeError, AttributeError):
            hints = typing.get_type_hints(function, include_extras=True)
        fields = get_all_basemodel_annotations(schema) if is_class(schema) else {}
        found = {}
        declared = inspect.signature(function).parameters
        for name in (*fields, *(n for n in declared if n not in fields and n in hints)):
            parameter = _parameter(name, (fields.get(name), hints.get(name)))
            if name in declared and declared[name].default is not inspect.Parameter.empty:
                parameter = parameter._replace(is_required=False)
            if name not in declared or declared[name].kind not in _STARRED:
                found[name] = parameter
        return found


_STARRED = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def is_tool_node(runnable: Any) -> bool:
    return inherits(type(runnable), f"{_NODE}:ToolNode")


def is_tool(value: Any) -> bool:
    return issubclass(type(value), BaseTool)


def tools_of(node: Any) -> list[ToolSpec]:
    tools: Mapping[str, Any] = node.tools_by_name
    return [tool_spec(tool) for tool in tools.values()]


def tool_spec(tool: Any) -> ToolSpec:
    fields = own_attributes(tool)
    run, arun = (class_function(type(tool), name) for name in ("_run", "_arun"))
    sync, awaited = fields.get("func"), fields.get("coroutine")
    if run and (not is_installed(run) or (sync is None and awaited is None)):
        sync = None if only_raises(run) else MethodType(run, tool)
    if arun and arun is not class_function(BaseTool, "_arun"):
        if not is_installed(arun) or "coroutine" not in fields:
            refuses = only_raises(arun)
            return ToolSpec(tool.name, tool, sync, None if refuses else MethodType(arun, tool))
    return ToolSpec(tool.name, tool, sync, sync if awaited is None else awaited)


def _parts(annotation: Any) -> Iterator[Any]:
    """An annotation, the members of a union, and what `Annotated` adds to either."""
    origin = typing.get_origin(annotation)
    if origin in (typing.Annotated, typing.Union, type(int | str)):
        for each in typing.get_args(annotation):
            yield from _parts(each)
    else:
        yield origin or annotation


def _parameter(name: str, annotations: tuple[Any, ...]) -> ToolParameter:
    annotation = next((each for each in annotations if each is not None), None)
    marks = [each for written in annotations for each in _parts(written)]
    classes = [each if is_class(each) else type(each) for each in marks]
    for mark, cls in zip(marks, classes):
        if inherits(cls, f"{_NODE}:InjectedState"):
            return ToolParameter("state", annotation, None if mark is cls else mark.field)
        if inherits(cls, f"{_NODE}:InjectedStore"):
            return ToolParameter("store", annotation)
        if inherits(cls, f"{_NODE}:ToolRuntime"):
            return ToolParameter("runtime", annotation)
        if cls is RunnableConfig:
            return ToolParameter("config", annotation)
        if InjectedToolCallId in cls.__mro__:
            return ToolParameter("call", annotation)
    if name == "runtime":
        return ToolParameter("runtime", annotation)
    if name in ("tool_call_id", "run_manager", "callbacks"):  # LangChain fills these by name.
        return ToolParameter("call", annotation)
    is_hidden = any(InjectedToolArg in cls.__mro__ for cls in classes)
    return ToolParameter("nobody" if is_hidden else "model", annotation)
