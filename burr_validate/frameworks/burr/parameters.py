"""What Burr passes to an action's body, and the parameters that it can never fill."""

import inspect
from collections.abc import Collection, Mapping
from types import FunctionType, MethodType
from typing import Any

from burr_validate.diagnostics.span import Span
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Record,
    annotation_of,
    found,
    innermost,
    unknown_of,
)
from burr_validate.model.workflow import Fault, Hazard
from burr_validate.project.files import Sources, Unreadable
from burr_validate.support.spelling import Speller
from burr_validate.terms.logic import choose
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, Term, symbol

INJECTED = ("__context", "__tracer")


def arguments(
    sources: Sources,
    body: Any,
    bound: Mapping[str, Any],
    required: Collection[str],
    optional: Collection[str],
) -> Record:
    """`optional` holds the optional inputs that a caller may pass."""
    if not (bound or required or optional):
        return NO_KEYWORDS
    body = body.__func__ if type(body) is MethodType else body
    given: dict[Any, Term] = {}
    for name in sorted(required):
        origin = Origin.OPAQUE if name in INJECTED else Origin.DEMANDED
        given[name] = unknown_of(annotation_of(body, name), origin)
    for name in sorted(optional):
        if name in INJECTED:
            given[name] = unknown_of(annotation_of(body, name))
        elif not _is_limit(body, name):
            value = unknown_of(annotation_of(body, name), Origin.OPTIONAL_INPUT)
            given[name] = choose(symbol(bool, Origin.OPTIONAL_INPUT), value, ABSENT)
    if bound:
        try:
            files = [sources.file(body.__code__.co_filename)] if type(body) is FunctionType else []
        except Unreadable:
            files = []
        given.update({name: found(value, name, files, given=True) for name, value in bound.items()})
    return Record("dict", given)


def _defaults(function: FunctionType) -> dict[str, Any]:
    code = function.__code__
    positional = reversed(code.co_varnames[: code.co_argcount])
    defaults = dict(zip(positional, reversed(function.__defaults__ or ())))
    return defaults | (function.__kwdefaults__ or {})


def _is_limit(body: Any, name: str) -> bool:
    """Whether an input such as `retries=3` only says how often to try. Nobody passes zero."""
    body = innermost(body)
    if type(body) is not FunctionType:
        return False
    counts = "range" in body.__code__.co_names and "range" not in body.__globals__
    return counts and type(default := _defaults(body).get(name)) is int and default > 0


def misnamed_state(body: Any, passed: Collection[str]) -> str | None:
    """The parameter that gets the state by position, if Burr also wants to pass it by name."""
    if type(body) is not FunctionType or "__wrapped__" in vars(body):
        return None
    code = body.__code__
    return code.co_varnames[0] if code.co_argcount and code.co_varnames[0] in passed else None


def unfilled(body: Any, passed: Collection[str], place: Span | None) -> list[Hazard]:
    """`body` is called with the state by position, and with each of `passed` by name."""
    is_method = type(body) is MethodType
    function = body.__func__ if is_method else body
    if type(function) is not FunctionType or "__wrapped__" in vars(function):
        return []
    code, defaults = function.__code__, _defaults(function)
    names = code.co_varnames[is_method + 1 : code.co_argcount + code.co_kwonlyargcount]
    if code.co_argcount <= is_method and not code.co_flags & inspect.CO_VARARGS:
        detail, fix = "has no positional parameter for the state", "make `state` its first one"
    elif name := misnamed_state(body, passed):
        detail = f"takes the state as `{name}`, which Burr takes for an input that it lacks"
        fix = "call its first parameter `state`"
    elif name := next(
        (n for n in names if not (n in passed or n in defaults or n.endswith(INJECTED))), None
    ):
        detail = f"has the parameter `{name}`, which Burr never passes"
        fix = f"list `{name}` in its `inputs`, or give it a default"
    else:
        return []
    return [Hazard(Fault.UNFILLED_PARAMETER, "", (), place, detail, fix=fix)]


def stray_argument(
    body: Any, named: Collection[str], place: Span | None
) -> tuple[Hazard, str | None] | None:
    """For an argument that is no parameter: its hazard, and the parameter that it may mean.

    `named` holds what is bound to a function, or the inputs that a class demands.
    """
    is_method = type(body) is MethodType
    function = body.__func__ if is_method else body
    if type(function) is not FunctionType or "__wrapped__" in vars(function):
        return None
    code = function.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    stray = next((name for name in named if name not in names), None)
    if stray is None or code.co_flags & inspect.CO_VARKEYWORDS:
        return None
    meant = Speller(set(names).difference(named)).nearest(stray)
    how = "has the input" if is_method else "is bound with"
    detail = f"{how} `{stray}`, but `{code.co_name}` has no such parameter"
    fix = f"did you mean `{meant}`?" if meant else f"give `{code.co_name}` the parameter `{stray}`"
    return Hazard(Fault.UNFILLED_PARAMETER, "", (), place, detail, fix=fix), meant
