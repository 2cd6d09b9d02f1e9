"""Calls a factory: with its defaults, the arguments that are known, and stand-ins for the rest."""

import contextlib
import enum
import inspect
import sys
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any

from burr_validate.interpreter.api import options, shape_for
from burr_validate.loading.missing import Missing, MissingResource, Provenance, StandInLog
from burr_validate.loading.scalars import marked, scalar
from burr_validate.loading.scratch import scratch_folder
from burr_validate.loading.stand_ins import Stub, made_by
from burr_validate.project.layout import is_installed
from burr_validate.terms.stand_in import StandIn

_SCALARS: dict[Any, int | float] = {int: 1, bool: 1, float: 1.0}
_PLACES = ("dir", "path", "file", "folder")
_SPREADS = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_HELD_OPEN: list[object] = []  # Collecting one would close what it has opened, such as a database.


class BadArguments(Exception):
    """The configured arguments do not fit the factory."""


def plain(factory: Any) -> Any:
    """The function under a command-line decorator, which would parse arguments and exit."""
    is_command = any(base.__name__ == "Command" for base in type(factory).__mro__)
    return getattr(factory, "callback", factory) if is_command else factory


def function_of(factory: Any) -> Any:
    """Where its parameters are written. A wrapper that passes all on holds that in its closure."""
    code = inspect.getattr_static(factory, "__init__") if isinstance(factory, type) else factory
    seen = []
    while inspect.isfunction(code := inspect.unwrap(getattr(code, "__func__", code))):
        seen.append(code)
        if not code.__code__.co_flags & inspect.CO_VARKEYWORDS or code.__code__.co_argcount > 1:
            break
        held = inspect.getclosurevars(code).nonlocals.values()
        inner = [each for each in held if inspect.isfunction(each) and each not in seen]
        if len(inner) != 1:
            break
        code = inner[0]
    return code


def _parameters(factory: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        found = list(inspect.signature(factory).parameters.values())
        if [each.kind for each in found] == [*_SPREADS]:
            has_self = isinstance(factory, type) or inspect.ismethod(factory)
            return list(inspect.signature(function_of(factory)).parameters.values())[has_self:]
    except (TypeError, ValueError):
        return []
    return found


def named_parameters(factory: Callable[..., Any]) -> list[inspect.Parameter]:
    return [parameter for parameter in _parameters(factory) if parameter.kind not in _SPREADS]


def takes_any_keyword(factory: Callable[..., Any]) -> bool:
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in _parameters(factory))


def taken_by(factory: Callable[..., Any], values: Mapping[str, Any]) -> dict[str, Any]:
    return {it.name: values[it.name] for it in named_parameters(factory) if it.name in values}


def lacking(factory: Callable[..., Any], given: Mapping[str, Any]) -> list[inspect.Parameter]:
    """The parameters that have no given value, and no default that would serve."""
    return [
        parameter
        for parameter in named_parameters(factory)
        if parameter.name not in given
        and (parameter.default is parameter.empty or _provider(parameter.default))
    ]


def call(
    factory: Callable[..., Any], given: Mapping[str, Any], made_up: list[str], log: StandInLog
) -> Any:
    """What the factory gives, awaited or entered if need be. Adds to `made_up` as it goes."""
    return finished(start(factory, given, made_up, log))


def start(
    factory: Callable[..., Any], given: Mapping[str, Any], made_up: list[str], log: StandInLog
) -> Any:
    """As `call`, for a caller that will await or enter the result itself."""
    parameters = _parameters(factory)
    names = [parameter.name for parameter in parameters]
    if not takes_any_keyword(factory):
        if unknown := [name for name in given if name not in names]:
            takes = ", ".join(f"`{name}`" for name in names) or "no arguments"
            raise BadArguments(f"`arguments` has `{unknown[0]}`, but the factory takes {takes}")
    values = dict(given)
    for parameter in lacking(factory, given):
        kind = annotation(parameter, factory)
        marks = (parameter.default, *getattr(kind, "__metadata__", ()))
        if provider := next(filter(None, map(_provider, marks)), None):
            values[parameter.name] = call(provider, {}, made_up, log)
        else:
            made_up.append(parameter.name)
            source = log.source(MissingResource(Missing.ARGUMENT, parameter.name))
            values[parameter.name] = _made_up(source, kind)
    in_order = [values.pop(p.name, p.default) for p in parameters if p.kind is p.POSITIONAL_ONLY]
    return factory(*in_order, **values)


def _provider(mark: Any) -> Callable[..., Any] | None:
    """The function in FastAPI's `Depends(function)`, which gives the argument its value."""
    if isinstance(mark, Stub):
        name, arguments = made_by(mark)
        found = arguments[0] if name == "Depends" and arguments else None
    else:
        found = getattr(mark, "dependency", None) if type(mark).__name__ == "Depends" else None
    return found if inspect.isfunction(found) or inspect.isclass(found) else None


def finished(result: Any) -> Any:
    kind = type(result)
    if issubclass(kind, StandIn):
        return result
    if inspect.isawaitable(result) or inspect.isasyncgen(result) or hasattr(kind, "__aenter__"):
        import asyncio

        return asyncio.run(awaited(result))
    if inspect.isgenerator(result):
        _HELD_OPEN.append(result)
        return next(result, None)
    if kind.__module__ == "contextlib":
        _HELD_OPEN.append(result)
        return result.__enter__()
    return result


async def awaited(result: Any) -> Any:
    if issubclass(type(result), StandIn):
        return result
    if inspect.isawaitable(result):
        return await result
    if inspect.isasyncgen(result):
        return await anext(result, None)
    return await result.__aenter__() if hasattr(type(result), "__aenter__") else finished(result)


def annotation(parameter: inspect.Parameter, factory: Callable[..., Any]) -> Any:
    """Resolved on its own, since another parameter's may name something for type checkers only."""
    module = sys.modules.get(getattr(factory, "__module__", ""))
    holder = types.SimpleNamespace(__annotations__={"it": parameter.annotation})
    try:
        names = getattr(function_of(factory), "__globals__", {}) | (vars(module) if module else {})
        return typing.get_type_hints(holder, names, include_extras=True)["it"]
    except Exception:
        return None


class _OpenConfig(dict[str, Any]):
    """The `configurable` of a run. A key that is asked for with no default gets a stand-in."""

    source: Provenance

    def __missing__(self, key: str) -> Any:
        return Stub(str(key), self.source)

    def get(self, key: str, *default: Any) -> Any:
        return super().get(key, *default) if default else self[key]


def _config_of_a_run(source: Provenance) -> dict[str, Any]:
    """As LangGraph's server gives a factory when it is about to run the graph."""
    values = _OpenConfig(thread_id=scalar(source, marked("thread_id")), __is_for_execution__=True)
    values.source = source
    return {"configurable": values, "metadata": {}}


def _made_up(source: Provenance, kind: Any) -> Any:
    name, shape = source.resource.name, shape_for(kind)
    shape = shape.options[0] if shape.options else shape
    if shape.choices:
        first = shape.choices[0]
        return first if isinstance(first, enum.Enum) else scalar(source, first)
    if any(getattr(each, "__name__", "") == "RunnableConfig" for each in options(kind)):
        return _config_of_a_run(source)
    kind = shape.cls
    if kind is str:
        is_place = any(word in name.lower() for word in _PLACES)
        return scalar(source, str(scratch_folder() / marked(name)) if is_place else marked(name))
    if kind in _SCALARS:
        return scalar(source, _SCALARS[kind])
    if kind is not None and _is_ready_made(kind):
        with contextlib.suppress(Exception, SystemExit):
            return kind()
    return Stub(name, source)


def _is_ready_made(kind: Any) -> bool:
    """Whether it is a class of the project's that needs nothing. It may hold actions or routers."""
    if not isinstance(kind, type) or issubclass(kind, (dict, list, tuple)):
        return False
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return bool(file and not is_installed(file) and not is_abstract(kind) and not lacking(kind, {}))


def is_abstract(kind: object) -> bool:
    """Python refuses to make one only if its class has `ABCMeta`."""
    if not isinstance(kind, type):
        return False
    members = {name: it for base in reversed(kind.__mro__) for name, it in vars(base).items()}
    kinds = (types.FunctionType, property, classmethod, staticmethod)
    return vars(kind).get("_is_protocol") is True or any(
        isinstance(member, kinds) and getattr(member, "__isabstractmethod__", False)
        for member in members.values()
    )
