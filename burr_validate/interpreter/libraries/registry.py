"""Finds the model of a library's callable, by the identity of the live object."""

import operator
from types import FunctionType
from typing import Any

from burr_validate.interpreter.libraries import (
    builtins,
    clock,
    constructors,
    langchain,
    loggers,
    patterns,
    pure,
    reflection,
    serialising,
    stdlib,
)
from burr_validate.interpreter.libraries.introspection import imported, is_class, name_of
from burr_validate.interpreter.libraries.pydantic import calls as pydantic
from burr_validate.interpreter.libraries.table import Model
from burr_validate.interpreter.machine import Call, Interpreter
from burr_validate.terms.term import Term, lift

_LIBRARIES = (
    builtins,
    clock,
    langchain,
    loggers,
    patterns,
    pydantic,
    reflection,
    serialising,
    stdlib,
)


def _index() -> dict[str, list[tuple[Any, Model]]]:
    """A name only narrows the search: the identity decides."""
    found: dict[str, list[tuple[Any, Model]]] = {}
    for library in _LIBRARIES:
        for key, model in library.MODELS.items():
            name = key.replace(":", ".").rpartition(".")[2] if type(key) is str else name_of(key)
            found.setdefault(name, []).append((key, model))
    return found


_BY_NAME = _index()


def _is_same(known: Any, callee: Any) -> bool:
    """Each named tuple has methods of its own, and C makes a bound method anew each time."""
    if known is callee or type(known) is not type(callee) or is_class(callee):
        return known is callee
    return bool(
        known.__code__ is callee.__code__ if type(known) is FunctionType else known == callee
    )


def call(m: Interpreter, callee: Any, call: Call) -> Term | None:
    """The result of a call that needs no source. None for any other."""
    cls, name = type(callee), name_of(callee)
    for key, model in _BY_NAME.get(name, ()):
        if _is_same(imported(key) if type(key) is str else key, callee):
            if (result := model(m, call)) is not None:
                return result
    if cls is imported("_sitebuiltins:Quitter"):
        stdlib.leave(m, call)
    if cls is operator.itemgetter and len(call.args) == 1:
        return stdlib.items_of(m, [lift(each) for each in callee.__reduce__()[1]], call)
    result = pure.call(m, callee, call) if name else None
    if result is None and is_class(callee):
        return langchain.construct(m, callee, call) or constructors.instantiate(m, callee, call)
    return result
