"""Calls of classes: enums, models, dataclasses and the user's own."""

import dataclasses
import enum
from types import FunctionType, SimpleNamespace
from typing import Any

from burr_validate.interpreter import access, methods, objects, values
from burr_validate.interpreter.libraries import hints
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.records import Record, shadow
from burr_validate.terms import algebra
from burr_validate.terms.logic import choose
from burr_validate.terms.term import ABSENT, FREE, NONE, TRUE, Term, const, lift, live, lost, symbol

_PARSERS = ("BaseModel.model_validate", "BaseModel.parse_obj", "BaseModel.parse_raw")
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
    return lift(factory()) if factory in _EMPTY else lost()


def instantiate(m: Interpreter, cls: type, call: Call) -> Term | None:
    """The new object, or None for a class that is not read."""
    if issubclass(cls, enum.Enum) and len(call.args) == 1:
        return _member(m, cls, values.freeze(m, call.args[0]))
    if issubclass(cls, dict) and hasattr(cls, "__total__"):
        return m.allocate(methods.merged_arguments(m, NO_KEYWORDS, call))
    if issubclass(cls, BaseException):
        return symbol(cls)
    if cls is SimpleNamespace:
        return m.allocate(call.keywords._replace(style="model", cls=cls))
    if not objects.is_users(m, cls):
        return None
    defaults = field_defaults(cls)
    if defaults is not None:
        given = call.keywords.written(dict(zip(defaults, call.args)), None)
        return _from_fields(m, cls, defaults, given, call)
    constructor = objects.class_attribute(cls, "__init__")
    if any(not objects.is_users(m, base) for base in cls.__mro__[:-1] if base.__module__ != "abc"):
        return None
    instance = m.allocate(Record("model", cls=cls))
    if isinstance(constructor, FunctionType):
        m.invoke(live(constructor), call._replace(args=[instance, *call.args]))
    return instance


def _from_fields(
    m: Interpreter, cls: Any, defaults: dict[str, Term], given: Record, call: Call
) -> Term:
    types, validated = hints.field_types(cls), validated_fields(cls)
    is_checked = hasattr(cls, "__pydantic_fields__")
    fields = {}
    for name, default in defaults.items():
        if given.loose is TRUE and name not in given.entries or validated & {name, "*"}:
            fields[name] = objects.unknown_of(types.get(name))
        else:
            value = shadow(given.value(name), default)
            fields[name] = hints.declared(m, value, types[name]) if is_checked else value
        if fields[name] is ABSENT:  # It is given under an alias, or set after construction.
            fields[name] = symbol()
    place = m.place(call.node)
    places = {name: place for name in fields if given.value(name) is not ABSENT}
    instance = m.allocate(Record("model", fields, places=places, cls=cls))
    for name, extra in (("__post_init__", []), ("model_post_init", [NONE])):
        hook = objects.class_attribute(cls, name)
        if isinstance(hook, FunctionType) and not hook.__module__.startswith("pydantic"):
            m.invoke(live(hook), Call([instance, *extra], NO_KEYWORDS, call.node))
    if is_checked and m.attempts and any(each.flags & FREE for each in fields.values()):
        access.may_raise(m)
    return instance


def validated_fields(cls: Any) -> set[str]:
    """The fields whose values the user's validators may replace. "*" stands for all."""
    decorators = getattr(cls, "__pydantic_decorators__", None)
    if decorators is None:
        return set()
    names = {"*"} if decorators.model_validators or decorators.root_validators else set()
    for each in [*decorators.field_validators.values(), *decorators.validators.values()]:
        names.update(each.info.fields)
    fields = cls.__pydantic_fields__.items()
    return names | {name for name, f in fields if any(hasattr(e, "func") for e in f.metadata)}


def parse(m: Interpreter, function: Any, call: Call) -> Term | None:
    """`Model.model_validate` and its kin. None for any other function."""
    if not getattr(function, "__qualname__", "").startswith(_PARSERS) or len(call.args) != 2:
        return None
    cls = call.args[0].tag.held if call.args[0].op == "live" else None
    defaults = field_defaults(cls)
    if defaults is None or "root" in defaults:
        return None
    given = values.record_of(m, call.args[1])
    if given is None:
        values.needs_value(m, call.args[1], call.node, "validates it", ValueError)
        access.may_raise(m)
    return _from_fields(m, cls, defaults, given or Record("dict", loose=TRUE), call)


def _member(m: Interpreter, cls: type[enum.Enum], value: Term) -> Term:
    members = list(cls)
    if not members:
        return lost()
    if m.attempts:
        access.may_raise(m, lost(bool) if value.keys else symbol(bool))
    result = const(members[-1])
    for member in reversed(members[:-1]):
        result = choose(algebra.equal(value, lift(member.value)), const(member), result)
    return result
