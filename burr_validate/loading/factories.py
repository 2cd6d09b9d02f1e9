"""Calls a factory: with its defaults, the configured arguments, and stand-ins for the rest."""

import contextlib
import enum
import inspect
import sys
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any

from burr_validate.loading.lacks import Lack, Missing, Provenance, StandInLog
from burr_validate.loading.scalars import marked, scalar
from burr_validate.loading.scratch import scratch_folder
from burr_validate.loading.stand_ins import Stub
from burr_validate.project.layout import is_installed
from burr_validate.terms.stand_in import StandIn

_SCALARS: dict[Any, int | float] = {int: 1, bool: 1, float: 1.0}
_PLACES = ("dir", "path", "file", "folder")


class BadArguments(Exception):
    """The configured arguments do not fit the factory."""


def plain(factory: Any) -> Any:
    """The function under a command-line decorator, which would parse arguments and exit."""
    is_command = any(base.__name__ == "Command" for base in type(factory).__mro__)
    return getattr(factory, "callback", factory) if is_command else factory


def _parameters(factory: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(factory).parameters.values())
    except (TypeError, ValueError):
        return []


def lacking(factory: Callable[..., Any], given: Mapping[str, Any]) -> list[inspect.Parameter]:
    """The parameters that have no default and no given value."""
    return [
        parameter
        for parameter in _parameters(factory)
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        and parameter.name not in given
    ]


def call(
    factory: Callable[..., Any], given: Mapping[str, Any], made_up: list[str], log: StandInLog
) -> Any:
    """What the factory gives, awaited or entered if need be. Adds to `made_up` as it goes."""
    parameters = _parameters(factory)
    names = [parameter.name for parameter in parameters]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        if unknown := [name for name in given if name not in names]:
            takes = ", ".join(f"`{name}`" for name in names) or "no arguments"
            raise BadArguments(f"`arguments` has `{unknown[0]}`, but the factory takes {takes}")
    values = dict(given)
    for parameter in lacking(factory, given):
        made_up.append(parameter.name)
        source = log.source(Lack(Missing.ARGUMENT, parameter.name))
        values[parameter.name] = _made_up(source, _annotation(parameter, factory))
    in_order = [values.pop(p.name, p.default) for p in parameters if p.kind is p.POSITIONAL_ONLY]
    return _finished(factory(*in_order, **values))


def _finished(result: Any) -> Any:
    kind = type(result)
    if issubclass(kind, StandIn):
        return result
    if inspect.isawaitable(result) or inspect.isasyncgen(result) or hasattr(kind, "__aenter__"):
        import asyncio

        return asyncio.run(_awaited(result))
    if inspect.isgenerator(result):
        return next(result, None)
    return result.__enter__() if kind.__module__ == "contextlib" else result


async def _awaited(result: Any) -> Any:
    if inspect.isawaitable(result):
        return await result
    return await (anext(result, None) if inspect.isasyncgen(result) else result.__aenter__())


def _annotation(parameter: inspect.Parameter, factory: Callable[..., Any]) -> Any:
    """Resolved on its own, since another parameter's may name something for type checkers only."""
    module = sys.modules.get(getattr(factory, "__module__", ""))
    holder = types.SimpleNamespace(__annotations__={"it": parameter.annotation})
    try:
        return typing.get_type_hints(holder, vars(module) if module else {})["it"]
    except Exception:
        return None


def _made_up(source: Provenance, kind: Any) -> Any:
    name = source.lack.name
    origin, options = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return _made_up(source, next(option for option in options if option is not type(None)))
    if origin is typing.Literal:
        return scalar(source, options[0])
    if isinstance(kind, enum.EnumMeta):
        return next(iter(kind), Stub(name, source))
    if kind is str:
        is_place = any(word in name.lower() for word in _PLACES)
        return scalar(source, str(scratch_folder() / marked(name)) if is_place else marked(name))
    if isinstance(kind, type) and kind in _SCALARS:
        return scalar(source, _SCALARS[kind])
    if _is_ready_made(kind):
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
