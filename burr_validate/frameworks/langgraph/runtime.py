"""What a run gives its nodes and tools beside the state: a config, a context and a store."""

import dataclasses
from typing import Any

from langgraph.config import get_config, get_store, get_stream_writer
from langgraph.runtime import Runtime, get_runtime

from burr_validate.interpreter.api import Interpreter, Record, Rows, imported
from burr_validate.terms.names import RunOption
from burr_validate.terms.term import Term, key, live, run_constant, symbol

CONFIG, CONTEXT, STORE = OPTIONS = RunOption("config"), RunOption("context"), RunOption("store")


def write_to_stream(chunk: object) -> None:
    """Stands for the stream writer, which takes a value and leaves the state alone."""


def argument(m: Interpreter, name: str) -> Term:
    """What LangGraph passes to a parameter of this name, or keeps in this field of a runtime."""
    if name == "runtime":
        return _runtime(m, Runtime, {})
    if name in ("writer", "stream_writer"):
        return live(write_to_stream)
    if name in ("config", "context", "store"):
        return key(RunOption(name))
    return run_constant(name) if name == "server_info" else symbol()


def tool_runtime(m: Interpreter, state: Term) -> Term:
    cls = imported("langgraph.prebuilt.tool_node:ToolRuntime")
    return _runtime(m, cls, {"state": state}) if isinstance(cls, type) else symbol()


def _runtime(m: Interpreter, cls: Any, known: dict[str, Term]) -> Term:
    fields = {field.name: argument(m, field.name) for field in dataclasses.fields(cls)}
    return m.allocate(Record("model", {**fields, **known}, cls=cls))


ROWS: Rows = {
    get_config: lambda m, call: argument(m, "config"),
    get_runtime: lambda m, call: argument(m, "runtime"),
    get_store: lambda m, call: argument(m, "store"),
    get_stream_writer: lambda m, call: argument(m, "writer"),
    write_to_stream: lambda m, call: symbol(),
}
