"""A text that names the body's variables in braces, and reaches a model without being filled."""

import ast
import re
from collections.abc import Iterable

from burr_validate.interpreter.libraries.introspection import inherits
from burr_validate.interpreter.machine import Interpreter
from burr_validate.model.workflow import Fault, Hazard
from burr_validate.terms.term import Term, parts

_FIELD = re.compile(r"(?<![{$\\])\{([A-Za-z_]\w*)(?:\.\w+|\[[^\]{}]+\])*\}(?!\})")
_RUNS = ("invoke", "ainvoke", "stream", "astream")
_HOLDERS = ("+", "append", "dict", "format", "list", "object", "tuple")
_MESSAGE = "langchain_core.messages.base:BaseMessage"


def remember(m: Interpreter, text: str, at: ast.AST) -> None:
    """Notes a text all of whose fields are variables here, and were not written to be kept."""
    fields, file = list(_FIELD.finditer(text)), m.frame.file
    if not (fields and file) or any(each[1] not in m.frame.variables for each in fields):
        return
    if f"{{{fields[0][0]}}}" not in file.text:
        detail = f"sends a model `{fields[0][0]}` as it is written, and not its value"
        is_literal = type(at) is ast.Constant
        fix = "put an `f` before the string" if is_literal else "fill the text with `.format()`"
        hazard = Hazard(Fault.LITERAL_VARIABLE, fields[0][1], (), m.place(at), detail, fix=fix)
        m.unformatted[text.strip()] = hazard


def look_for(m: Interpreter, method: str, given: Iterable[Term]) -> None:
    """Unread code may fill a text, unless it is a runnable or is given the text in a message."""
    if method not in _RUNS:
        given = [part for value in given for part in parts(value) if _is_message(part)]
    texts = [text for value in given for text in _texts(value)]
    for text in [each for each in m.unformatted if any(each in whole for whole in texts)]:
        m.findings.hazards.append(m.unformatted.pop(text))


def _texts(value: Term) -> list[str]:
    """The known texts that the value holds as they are."""
    if value.op == "const":
        return [value.tag] if value.kind is str else []
    inner = value.args[1:] if value.op == "ite" else value.args if value.op in _HOLDERS else ()
    return [text for each in inner for text in _texts(each)]


def _is_message(value: Term) -> bool:
    is_plain = value.op == "dict" and {"role", "content"} <= set(value.tag)
    return is_plain or inherits(value.cls, _MESSAGE)
