"""LangChain's messages, chat models and structured output."""

from typing import Any

from burr_validate.interpreter import opaque, values
from burr_validate.interpreter.libraries import constructors, hints, replies
from burr_validate.interpreter.libraries.introspection import (
    imported,
    inherits,
    is_class,
    is_installed,
)
from burr_validate.interpreter.libraries.table import source
from burr_validate.interpreter.machine import Call, Interpreter
from burr_validate.interpreter.models import Rows, SubclassOf, methods
from burr_validate.interpreter.records import Record
from burr_validate.terms.shapes import ANY, Shape, own_attributes
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, Term
from burr_validate.terms.unknowns import unknown

_RUNNABLES = "langchain_core.runnables.base"
_CHAT = "langchain_core.language_models.chat_models:BaseChatModel"
_PARSERS = "langchain_core.output_parsers"
# The classes whose first argument is a field, and whose fields stay as they are given.
_DATA = {
    "langchain_core.messages.base:BaseMessage": "content",
    "langchain_core.documents.base:Document": "page_content",
}
_DEEPEST = 8


def _construct(m: Interpreter, call: Call) -> Term | None:
    """A message or a document, with the fields that it is given."""
    cls = call.callee
    first = next(field for path, field in _DATA.items() if inherits(cls, path))
    if not (call.complete and call.keywords.closed):
        return None
    given = call.keywords.written(dict(zip((first,), call.args)), None).entries
    defaults = constructors.field_defaults(cls) or {}
    if any(name not in defaults for name in given):
        return None
    fields = {name: values.thaw(m, each) for name, each in defaults.items() if each is not ABSENT}
    values.needs_value(
        m, given.get(first, ABSENT), call.node, f"makes a `{cls.__name__}` of it", ValueError
    )
    if "additional_kwargs" in given:  # It may hold the tool calls.
        fields.pop("tool_calls", None)
    fields.pop("id", None)  # Whoever stores it gives it one.
    return m.allocate(Record("model", {**fields, **given}, cls=cls, escaped=True))


def _schema(runnable: Any, depth: int = 0) -> Any:
    """The class that a live runnable parses a model's reply into, or the model's own class."""
    cls, fields = type(runnable), own_attributes(runnable)
    if depth > _DEEPEST:
        return None
    if inherits(cls, f"{_RUNNABLES}:RunnableSequence"):
        return _schema(fields.get("last"), depth + 1)
    if inherits(cls, f"{_RUNNABLES}:RunnableBindingBase"):
        stated = fields.get("custom_output_type")
        return stated if is_class(stated) else _schema(fields.get("bound"), depth + 1)
    if cls is imported(f"{_PARSERS}.pydantic:PydanticOutputParser"):
        return fields.get("pydantic_object")
    if cls is imported(f"{_PARSERS}.openai_tools:PydanticToolsParser"):
        tools = fields.get("tools") or []
        return tools[0] if fields.get("first_tool_only") and len(tools) == 1 else None
    if cls is imported(f"{_PARSERS}.string:StrOutputParser"):
        return str
    if inherits(cls, _CHAT):
        return cls
    # One that checks what a parser gives, or that has others to fall back on.
    inner = fields.get("parser", fields.get("runnable")) if is_installed(cls) else None
    return _schema(inner, depth + 1) if inherits(cls, f"{_RUNNABLES}:Runnable") else None


def output_shape(runnable: Any) -> Shape:
    """The shape of what a live runnable gives."""
    schema = _schema(runnable)
    if inherits(schema, _CHAT):
        return hints.shape_for(imported("langchain_core.messages.ai:AIMessage"))
    return hints.shape_for(str) if schema is str else replies.parsed_shape(schema)


def _invoke(m: Interpreter, call: Call) -> Term | None:
    shape = output_shape(call.args[0].held)
    if shape is ANY:
        return None
    opaque.escape(m, call)
    return values.thaw(m, unknown(shape, Origin.REPLY, source(m, call)))


MODELS: Rows = {
    **{SubclassOf(path): _construct for path in _DATA},
    **methods(f"{_RUNNABLES}:Runnable", "invoke ainvoke", _invoke),
}
