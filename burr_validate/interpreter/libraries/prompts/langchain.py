"""LangChain's prompt templates. One that a body makes is made for real, and asked what it needs."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from burr_validate.interpreter import iteration, objects, opaque, values
from burr_validate.interpreter.libraries.introspection import (
    imported,
    inherits,
    is_class,
    is_installed,
)
from burr_validate.interpreter.libraries.prompts import jinja, variables
from burr_validate.interpreter.libraries.prompts.texts import GAP, file_text, path_in, text_of
from burr_validate.interpreter.libraries.table import source
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.models import Rows, SubclassOf, methods
from burr_validate.interpreter.records import Record
from burr_validate.terms.shapes import ANY, Shape, own_attributes
from burr_validate.terms.stand_in import MARK
from burr_validate.terms.term import ABSENT, TRUE, Term, const, leaves, live, symbol
from burr_validate.terms.unknowns import unknown

PROMPT = "langchain_core.prompts.base:BasePromptTemplate"
_PART = "langchain_core.prompts.message:BaseMessagePromptTemplate"
_TEXT = "langchain_core.prompts.prompt:PromptTemplate"
_CHAT = "langchain_core.prompts.chat:ChatPromptTemplate"
_MESSAGE = "langchain_core.messages.base:BaseMessage"
_MAKERS = "from_messages from_template partial __add__"
_FORMATS = "format aformat format_messages aformat_messages format_prompt aformat_prompt"
_PLACEHOLDER = re.compile(r"\{\w+\}")
_MUSTACHE_SECTION = re.compile(r"\{\{\s*[#^]\s*([\w.]+)\s*\}\}.*?\{\{\s*/\s*\1\s*\}\}", re.DOTALL)
_MUSTACHE_VARIABLE = re.compile(r"\{\{[{&]?\s*(\w+)")
_MEND = "mend the text, or name its format; in the default format, `{{` and `}}` stand for braces"


def _is_stock(value: Any) -> bool:
    """Whether it is a class or an object of LangChain's own prompts or messages."""
    cls = value if is_class(value) else type(value)
    is_one = any(inherits(cls, base) for base in (PROMPT, _PART, _MESSAGE))
    return is_one and cls.__module__.startswith("langchain_core.") and is_installed(cls)


def _plain(m: Interpreter, value: Term, text: Callable[[str], str]) -> Any:
    """An argument as Python's own value, with `GAP` for whatever is not known of it."""
    value = values.freeze(m, value)
    if value.op == "const" and not isinstance(value.tag, str):
        return value.tag
    if _is_stock(value.held):
        return value.held
    if inherits(value.cls, _MESSAGE):
        content = text_of(m, value.fields.get("content", symbol()))
        return imported("langchain_core.messages.system:SystemMessage")(content)
    if value.op == "dict" and all(ABSENT not in leaves(each) for each in value.args):
        return {name: _plain(m, each, text) for name, each in value.fields.items()}
    if value.op == "tuple":
        return tuple(_plain(m, each, text) for each in value.args)
    if value.kind is not list:
        return text(text_of(m, value))
    items = iteration.known_items(m, value) or [
        (const(not when), item) for when, item in iteration.samples(m, value)
    ]
    return [_plain(m, item, text) if there is TRUE else GAP for there, item in items]


def _carried_out(m: Interpreter, call: Call, text: Callable[[str], str]) -> Any:
    args = [_plain(m, each, text) for each in call.args]
    named = {name: _plain(m, each, text) for name, each in call.keywords.entries.items()}
    with warnings.catch_warnings(action="ignore"):
        return call.callee(*args, **named)


def _without_braces(text: str) -> str:
    return text if _PLACEHOLDER.fullmatch(text) else re.sub("[{}]", "", text)


def _make(m: Interpreter, call: Call) -> Term | None:
    if not _is_stock(call.callee if is_class(call.callee) else call.args[0].held):
        return None
    if not (call.complete and call.keywords.closed) or values.carries_state(m, call.values()):
        return None
    for at, value in enumerate(call.args):
        if value.op == "ite" and value.kind is str:
            before, after = call.args[:at], call.args[at + 1 :]
            return m.each_case(
                value, lambda v: _either(m, call._replace(args=[*before, v, *after]))
            )
    texts: list[str] = []

    def kept(text: str) -> str:
        texts.append(text)
        return text

    try:
        return live(_carried_out(m, call, kept))
    except Exception as error:  # Its texts are the cause if it takes them without their braces.
        try:
            _carried_out(m, call, _without_braces)
        except Exception:
            return None
        with_braces = "".join(each for each in texts if each != _without_braces(each))
        details = error.errors() if hasattr(error, "errors") else [{"msg": error}]
        variables.unparsable(m, with_braces, details[0]["msg"], call.node, type(error), _MEND)
        return symbol()


def _either(m: Interpreter, call: Call) -> Term:
    return _make(m, call) or opaque.call_unread(m, None, call)


def _from_file(m: Interpreter, call: Call) -> Term | None:
    path = path_in(call.get(1, "template_file"))
    if path is None or not call.keywords.closed:
        return None
    opaque.escape(m, call._replace(args=[]))
    dropped = ("encoding", "input_variables", "template_file")
    named = {name: v for name, v in call.keywords.entries.items() if name not in dropped}
    given = Call([const(file_text(path))], Record("dict", named), call.node)
    return m.invoke(objects.live_attribute(m, call.args[0], "from_template"), given)


def _parts(prompt: Any) -> list[Any]:
    fields = own_attributes(prompt)
    inner = fields.get("messages", fields.get("prompt", []))
    return inner if type(inner) is list else [inner]


def _texts(prompt: Any) -> Iterator[str]:
    fields = own_attributes(prompt)
    yield from (fields[n] for n in ("template", "content") if type(fields.get(n)) is str)
    for part in _parts(prompt):
        yield from _texts(part)


def _variables(prompt: Any) -> set[str]:
    """Every name that some part of it takes, whether or not it has a value for that already."""
    fields = own_attributes(prompt)
    names = {*fields.get("input_variables", ()), *fields.get("partial_variables", ())}
    return names.union([fields.get("variable_name", "")], *map(_variables, _parts(prompt)))


def _after_filling(m: Interpreter, prompt: Any, given: Record, call: Call, shape: Shape) -> Term:
    text = "\n".join(_texts(prompt))
    if MARK in text or not text or values.carries_state(m, given.entries.values()):
        opaque.escape(m, Call([], given, call.node))  # What it reads of the state is not known.
    for name in own_attributes(prompt).get("optional_variables", ()):
        values.peek(m, given, name)
    for value in given.entries.values() if not values.is_state(given) else ():
        values.freeze(m, value)
    variables.left_as_text(m, given, _variables(prompt), text, call.node)
    return unknown(shape, source=source(m, call))


def invoke(m: Interpreter, prompt: Any, given: Term, at: ast.AST | None) -> Term | None:
    """As a runnable, it demands all of its variables, in whichever format."""
    names, record = own_attributes(prompt)["input_variables"], values.record_of(m, given)
    if record is not None and record.style == "dict":
        for name in names:
            variables.required(m, record, name, at)
        return _after_filling(m, prompt, record, Call([], NO_KEYWORDS, at), ANY)
    kind = values.content(m, given).kind
    is_no_dict = kind in (str, list, tuple) or (record is not None and values.is_state(record))
    if is_no_dict and len(names) > 1 and _is_stock(prompt):
        listed = ", ".join(f"`{name}`" for name in sorted(names) if MARK not in name)
        why = f"gives {variables.template_name(at)} no dict, and its template needs {listed}"
        variables.refuse(m, why, at, TypeError, "pass a dict that has a value for each variable")
        return symbol()
    return None


def _format(m: Interpreter, call: Call) -> Term | None:
    prompt = call.args[0].held
    if is_class(prompt) or not _is_stock(prompt) or len(call.args) > 1:
        return None
    if not _fill(m, prompt, call.keywords, call.node):
        return None
    name = call.callee.__name__
    is_text = name.endswith("format") and inherits(type(prompt), PROMPT)
    shape = Shape(str) if is_text else Shape(list) if name.endswith("messages") else ANY
    return _after_filling(m, prompt, call.keywords, call, shape)


def _fill(m: Interpreter, part: Any, given: Record, at: ast.AST | None) -> bool:
    """`format` leaves a variable to the text's own format. False for a part that is not known."""
    cls, fields = type(part), own_attributes(part)
    partials = [name for name in fields.get("partial_variables", ()) if name not in given.entries]
    given = given.written({name: symbol() for name in partials}, None)
    if cls is imported(_TEXT):
        _fill_text(m, part, given, at)
    elif "variable_name" in fields:
        if not fields["optional"]:
            variables.required(m, given, fields["variable_name"], at)
    elif cls is imported(_CHAT) or (inherits(cls, _PART) and _is_stock(part)):
        return all([_fill(m, each, given, at) for each in _parts(part)])
    else:
        return inherits(cls, _MESSAGE)
    return True


def _fill_text(m: Interpreter, prompt: Any, given: Record, at: ast.AST | None) -> None:
    if prompt.template_format == "jinja2":
        environment = imported("jinja2.environment:Environment")()
        if template := jinja.parsed(m, environment, prompt.template, at):
            template.fill(m, given, at)
    elif prompt.template_format == "mustache":
        outside = _MUSTACHE_VARIABLE.findall(_MUSTACHE_SECTION.sub("", prompt.template))
        for name in (each for each in prompt.input_variables if each in outside):
            variables.shown(m, given, name, at)
    else:
        for name in prompt.input_variables:
            variables.required(m, given, name, at)


MODELS: Rows = {
    key: model
    for base in (PROMPT, _PART)
    for key, model in {
        SubclassOf(base): _make,
        **methods(base, _MAKERS, _make),
        **methods(base, "from_file from_template_file", _from_file),
        **methods(base, _FORMATS, _format),
    }.items()
}
