"""The middleware of LangChain's agents: whose code a hook is, and what a library's hook writes."""

from collections.abc import Collection
from types import FunctionType, MethodType
from typing import Any

from langgraph.types import interrupt

from burr_validate.interpreter.api import Interpreter, Record, definition
from burr_validate.interpreter.wrappers import innermost, layers
from burr_validate.project.files import library_of
from burr_validate.terms.logic import choose
from burr_validate.terms.term import ABSENT, sequence, symbol

MESSAGES, JUMP = "messages", "jump_to"
_MIDDLEWARE = "langchain.agents.middleware.types"
BASE = f"{_MIDDLEWARE}:AgentMiddleware"
HOOKS = " ".join(
    f"{name} a{name}"
    for name in "before_agent before_model after_model after_agent wrap_model_call "
    "wrap_tool_call".split()
)


def module_of(function: Any) -> str | None:
    function = innermost(function)
    return function.__globals__.get("__name__") if type(function) is FunctionType else None


def is_installed(function: Any) -> bool:
    function = innermost(function)
    return type(function) is FunctionType and bool(library_of(function.__code__.co_filename))


def cells(function: Any) -> dict[str, Any]:
    found = {}
    if type(function) is FunctionType:
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            try:
                found[name] = cell.cell_contents
            except ValueError:  # The factory did not set it for this agent.
                continue
    return found


def is_middleware(value: object) -> bool:
    return any(cls.__module__ == _MIDDLEWARE for cls in type(value).__mro__)


def hook_of(function: Any) -> MethodType | None:
    """The method of a middleware that is under a wrapper."""
    for each in layers(function):
        if type(each) is MethodType and is_middleware(each.__self__):
            return each
    return None


def undecorated(function: Any) -> Any:
    """The user's function, if a decorator such as `before_model` made a middleware of it."""
    if module_of(function) == _MIDDLEWARE:
        return cells(innermost(function)).get("func", function)
    return function


def named_keys(m: Interpreter, function: Any, keys: Collection[str]) -> Record:
    """A library's function is taken to write each key of the graph that its file names."""
    function = innermost(function)
    text = m.sources.file(function.__code__.co_filename).text
    if any(function.__globals__.get(name) is interrupt for name in function.__code__.co_names):
        m.findings.interrupt = definition(m.sources, function)
    entries = {name: symbol() for name in keys if f'"{name}"' in text or f"'{name}'" in text}
    for name in {MESSAGES, JUMP} & entries.keys():
        value = sequence("list", (symbol(),)) if name == MESSAGES else symbol()
        entries[name] = choose(symbol(bool), value, ABSENT)
    return Record("dict", entries)
