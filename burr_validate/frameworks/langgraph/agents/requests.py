"""What a wrapper of the model or of a tool is given, and what it may give back."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

from burr_validate.frameworks.langgraph.agents.middleware import TYPES
from burr_validate.interpreter.api import Call, Interpreter, Record, Rows, imported, inherits
from burr_validate.terms.term import NONE, Term, symbol

MODEL_REQUEST = f"{TYPES}:ModelRequest"
TOOL_REQUEST = "langgraph.prebuilt.tool_node:ToolCallRequest"
RESPONSE_CLASS, EXTENDED_CLASS = f"{TYPES}:ModelResponse", f"{TYPES}:ExtendedModelResponse"
_PROMPT = "system_prompt"


@functools.cache
def _plain(path: str) -> Any:
    """The library's class, with a field in the place of its one property."""
    cls = imported(path)
    members = {"__module__": cls.__module__, _PROMPT: None}
    return type(cls.__name__, (cls,), members) if hasattr(cls, _PROMPT) else cls


def request(m: Interpreter, path: str, known: Mapping[str, Term]) -> Term:
    cls = _plain(path)
    names = [field.name for field in dataclasses.fields(cls)] + [_PROMPT] * hasattr(cls, _PROMPT)
    return m.allocate(Record("model", {**{name: symbol() for name in names}, **known}, cls=cls))


def response(m: Interpreter, fields: Mapping[str, Term]) -> Term:
    return m.allocate(Record("model", fields, cls=imported(RESPONSE_CLASS)))


def method(m: Interpreter, record: Record, name: str, call: Call) -> Term | None:
    if name == "override" and any(inherits(record.cls, p) for p in (MODEL_REQUEST, TOOL_REQUEST)):
        return m.allocate(record.updated(call.keywords, m.place(call.node)))
    return None


def _made(m: Interpreter, call: Call) -> Term | None:
    """One of the library's dataclasses, with the fields that it is given."""
    if not (call.complete and call.keywords.closed):
        return None
    names = [field.name for field in dataclasses.fields(call.callee)]
    fields = {name: call.get(at, name) or NONE for at, name in enumerate(names)}
    return m.allocate(Record("model", fields, cls=call.callee))


def _model_request(m: Interpreter, call: Call) -> Term | None:
    return request(m, MODEL_REQUEST, call.keywords.entries) if call.keywords.closed else None


ROWS: Rows = {
    RESPONSE_CLASS: _made,
    EXTENDED_CLASS: _made,
    TOOL_REQUEST: _made,
    MODEL_REQUEST: _model_request,
}
