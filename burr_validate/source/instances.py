"""Calls of classes: enums, models, dataclasses and the user's own."""

import dataclasses
import enum
from types import FunctionType
from typing import Any

from burr_validate.model import algebra
from burr_validate.model.logic import choose
from burr_validate.model.terms import ABSENT, TRUE, Term, const, lift, live, murky, outside
from burr_validate.source import access, methods, objects, values
from burr_validate.source.machine import NO_KEYWORDS, Call, Machine
from burr_validate.source.records import Record, overlay

_EMPTY = (list, dict, set, tuple, str, int)


def field_defaults(cls: Any) -> dict[str, Term] | None:
    """The fields of a model, dataclass or named tuple, each with its default or ABSENT."""
    if isinstance(fields := getattr(cls, "__pydantic_fields__", None), dict):
        return {
            name: ABSENT if field.is_required() else _default(field.default, field.default_factory)
            for name, field in fields.items()
        }
    if dataclasses.is_dataclass(cls):
        return {field.name: _dataclass_default(field) for field in dataclasses.fields(cls)}
    if isinstance(cls, type) and issubclass(cls, tuple) and hasattr(cls, "_field_defaults"):
        defaults = getattr(cls, "_field_defaults")
        return {n: lift(defaults[n]) if n in defaults else ABSENT for n in getattr(cls, "_fields")}
    return None


def _dataclass_default(field: "dataclasses.Field[Any]") -> Term:
    if field.default_factory is not dataclasses.MISSING:
        return _default(None, field.default_factory)
    return ABSENT if field.default is dataclasses.MISSING else lift(field.default)


def _default(value: Any, factory: Any) -> Term:
    if factory is None:
        return lift(value)
    return lift(factory()) if factory in _EMPTY else murky()


def instantiate(m: Machine, cls: type, call: Call) -> Term | None:
    """The new object, or None for a class that is not read."""
    if issubclass(cls, enum.Enum) and len(call.args) == 1:
        return _member(m, cls, values.freeze(m, call.args[0]))
    if issubclass(cls, dict) and hasattr(cls, "__total__"):
        return m.allocate(methods.merged_arguments(m, NO_KEYWORDS, call))
    if issubclass(cls, BaseException):
        return outside()
    if not objects.is_users(m, cls):
        return None
    defaults = field_defaults(cls)
    if defaults is not None:
        given = call.keywords.written(dict(zip(defaults, call.args)), None)
        if given.loose is TRUE:  # Made from data that we do not know, which it validates.
            fields = {name: given.entries.get(name) or outside() for name in defaults}
        else:
            fields = {name: overlay(given.value(name), defaults[name]) for name in defaults}
        place = m.place(call.node)
        places = {name: place for name in fields if given.value(name) is not ABSENT}
        return m.allocate(Record("model", fields, places=places, cls=cls))
    constructor = objects.class_attribute(cls, "__init__")
    if any(not objects.is_users(m, base) for base in cls.__mro__[:-1] if base.__module__ != "abc"):
        return None
    instance = m.allocate(Record("model", cls=cls))
    if isinstance(constructor, FunctionType):
        m.invoke(live(constructor), call._replace(args=[instance, *call.args]))
    return instance


def _member(m: Machine, cls: type[enum.Enum], value: Term) -> Term:
    members = list(cls)
    if not members:
        return murky()
    if m.attempts:
        access.may_raise(m, murky(bool) if value.keys else outside(bool))
    result = const(members[-1])
    for member in reversed(members[:-1]):
        result = choose(algebra.equal(value, lift(member.value)), const(member), result)
    return result
