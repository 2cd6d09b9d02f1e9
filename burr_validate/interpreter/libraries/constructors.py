"""Calls of classes: enums, models, dataclasses and the user's own."""

import dataclasses
import enum
import typing
from collections.abc import Iterable
from types import FunctionType, SimpleNamespace
from typing import Any

from burr_validate.interpreter import access, objects, values
from burr_validate.interpreter.libraries import containers, hints, typing_forms
from burr_validate.interpreter.libraries.introspection import (
    class_attribute,
    is_class,
    users_function,
)
from burr_validate.interpreter.libraries.pydantic import classes as pydantic
from burr_validate.interpreter.libraries.pydantic.classes import validated_fields
from burr_validate.interpreter.libraries.table import source
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter
from burr_validate.interpreter.records import Record, shadow
from burr_validate.terms import algebra
from burr_validate.terms.functions import class_of, is_subclass
from burr_validate.terms.logic import any_of, choose, negate, spread
from burr_validate.terms.shapes import ANY, Shape
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    FREE,
    TRUE,
    Term,
    const,
    lift,
    live,
    lost,
    parts,
    sequence,
    symbol,
)
from burr_validate.terms.unknowns import is_unknown, unknown

__all__ = ["field_defaults", "from_fields", "instantiate", "is_reply"]

_EMPTY = (list, dict, set, tuple, str, int)
_CONVERTED = (str, int, float, bool, list, tuple, dict)  # What pydantic may make something else of.


def field_defaults(cls: Any) -> dict[str, Term] | None:
    """The fields of a model, dataclass or named tuple, each with its default or ABSENT."""
    if (fields := pydantic.model_fields(cls)) is not None:
        return {
            name: ABSENT if field.is_required() else _default(field.default, field.default_factory)
            for name, field in fields.items()
        }
    if not is_class(cls) or not hints.has_fields(cls):
        return None
    if not issubclass(cls, tuple):
        return {field.name: _dataclass_default(field) for field in hints.dataclass_fields(cls)}
    defaults, names = class_attribute(cls, "_field_defaults"), class_attribute(cls, "_fields")
    return {name: lift(defaults[name]) if name in defaults else ABSENT for name in names}


def _dataclass_default(field: "dataclasses.Field[Any]") -> Term:
    if field.default_factory is not dataclasses.MISSING:
        return _default(None, field.default_factory)
    return ABSENT if field.default is dataclasses.MISSING else lift(field.default)


def _default(value: Any, factory: Any) -> Term:
    if factory is None:
        return lift(value)
    if any(factory is each for each in _EMPTY):
        return lift(factory())
    return unknown(Shape(factory), Origin.LOST) if is_class(factory) else lost()


def instantiate(m: Interpreter, cls: type, call: Call) -> Term | None:
    """The new object, or None for a class that is not read."""
    if issubclass(cls, enum.Enum) and len(call.args) == 1:
        return _member(m, cls, values.freeze(m, call.args[0]))
    if hints.is_typed_dict(cls) or _is_plain_dict(m, cls):
        return m.allocate(containers.merged_arguments(m, NO_KEYWORDS, call))
    if issubclass(cls, BaseException):
        return symbol(cls, shape=Shape(cls, exact=True))
    if cls is SimpleNamespace:
        return m.allocate(containers.merged_arguments(m, Record("model", cls=cls), call))
    maker = getattr(class_attribute(cls, "__new__"), "__func__", None)
    if not objects.is_users(m, cls) or users_function(maker):
        return None
    constructor = class_attribute(cls, "__init__")
    defaults = field_defaults(cls)
    if defaults is not None and not users_function(constructor):
        if pydantic.is_model(cls) and constructor is not pydantic.stock("__init__"):
            return None  # As with settings, which fill themselves from the environment.
        given = call.keywords.written(dict(zip(_positional(cls, defaults), call.args)), None)
        given = given if call.complete else given.opened()
        return from_fields(m, cls, given, call, pydantic.is_model(cls) and is_reply(given.base))
    bases = [base for base in cls.__mro__[:-1] if base.__module__ not in ("abc", "typing")]
    if any(not objects.is_users(m, base) for base in bases):
        return None
    instance = m.allocate(Record("model", cls=cls))
    if type(constructor) is FunctionType:
        m.invoke(live(constructor), call._replace(args=[instance, *call.args]))
    return instance


def _positional(cls: type, fields: Iterable[str]) -> Iterable[str]:
    """The names of the arguments that a class with fields takes by position."""
    names = class_attribute(cls, "__match_args__")
    return names if type(names) is tuple and names else fields


def _is_plain_dict(m: Interpreter, cls: type) -> bool:
    """Whether it is a dict under another name, to which the user's classes add no behaviour."""
    own = cls.__mro__[:-2]
    if cls.__mro__[-2:] != (dict, object) or not all(objects.is_users(m, each) for each in own):
        return False
    # From Python 3.14, a class keeps its annotations in a function, which is no method.
    members = (member for each in own for member in vars(each).items())
    return not any(users_function(value) for name, value in members if name != "__annotate_func__")


def is_reply(data: Term | None) -> bool:
    """Whether data comes from outside. What the state alone gives may have every field filled."""
    return data is not None and any(part.op in ("symbol", "call") for part in parts(data))


def from_fields(m: Interpreter, cls: Any, given: Record, call: Call, parsed: bool = False) -> Term:
    """An instance with these fields. If `parsed`, those that are not known come from a reply."""
    is_checked = pydantic.model_fields(cls) is not None
    types = hints.field_types(cls) if is_checked else {}
    validated = validated_fields(cls)
    given = given.written(_by_field(cls, given), None) if is_checked else given
    whole, fields = None, {}
    for name, default in (field_defaults(cls) or {}).items():
        value = shadow(given.value(name), default)
        is_unnamed = given.open is TRUE and name not in given.entries
        if is_unnamed or value is ABSENT or validated & {name, "*"}:
            origin = Origin.OPAQUE if is_unnamed or value.flags & FREE else Origin.LOST
            if origin is Origin.LOST:
                value = unknown(hints.shape_for(types.get(name)), origin, source(m, call))
            else:
                whole = whole or unknown(hints.shape_for(cls, parsed), origin, source(m, call))
                value = algebra.attribute(whole, name)
        elif is_checked and value is not default:
            value = spread(value, lambda each: _converted(m, each, types[name], cls, call))
        elif value.op in ("list", "dict", "set"):
            value = values.thaw(m, value)
        fields[name] = value
    if is_checked and pydantic.takes_other_fields(cls):
        fields.update({n: v for n, v in given.entries.items() if n not in fields})
    place = m.place(call.node)
    places = {name: place for name in fields if given.value(name) is not ABSENT}
    record = Record("model", fields, places=places, cls=cls, escaped="*" in validated)
    instance = m.allocate(record)
    for name in ("__post_init__", "model_post_init"):
        if hook := users_function(class_attribute(cls, name)):
            # A dataclass hands on the arguments that are no fields; pydantic, a context.
            wanted = hook.__code__.co_varnames[1 : hook.__code__.co_argcount]
            extra = [shadow(given.value(each), lost()) for each in wanted]
            m.invoke(live(hook), Call([instance, *extra], NO_KEYWORDS, call.node))
    if is_checked and m.attempts:
        if validated or not all(_is_sure_to_fit(cls, name, given) for name in types):
            if any(each.flags & FREE for each in fields.values()):
                access.may_raise(m)
    return instance


def _is_sure_to_fit(cls: type, name: str, given: Record) -> bool:
    field, value = (pydantic.model_fields(cls) or {})[name], given.value(name)
    is_plain = value.kind is field.annotation and not field.metadata
    return is_plain or (value is ABSENT and not field.is_required())


def _by_field(cls: type, given: Record) -> dict[str, Term]:
    """The values that are given under an alias."""
    aliases = pydantic.aliases(cls).items()
    return {name: given.entries[alias] for alias, name in aliases if alias in given.entries}


def _converted(m: Interpreter, value: Term, annotation: Any, owner: type, call: Call) -> Term:
    """What pydantic makes of the value that a field is given."""
    shape = hints.shape_for(annotation)
    if is_unknown(value) or value.op == "lost":
        return hints.declared(m, value, annotation)
    record, now = values.record_of(m, value), values.content(m, value)
    cls = dict if record is not None and record.style == "dict" else class_of(now)
    if shape is ANY or cls not in _CONVERTED:
        return value
    if shape.choices:
        same = [each for each in shape.choices if getattr(each, "_value_", each) == now.tag]
        keeps_value = pydantic.setting(owner, "use_enum_values")
        return const(same[0]) if now.op == "const" and same and not keeps_value else value
    if record is not None and shape.attributes and shape.cls is not None:
        return from_fields(m, shape.cls, record, call)
    if shape.cls is list and (shape.item is None or shape.item.cls in (None, *_CONVERTED)):
        return value if cls is list else lost(list)
    inner = typing.get_args(typing_forms.options(annotation)[0])
    if shape.cls is list and now.op == "list" and inner:
        items = (_converted(m, each, inner[0], owner, call) for each in now.args)
        return m.allocate(sequence("list", tuple(items)))
    if shape.cls is object:  # A union, or an abstract class.
        return value if cls not in (list, dict) else lost()
    if is_subclass(cls, (shape.cls or object,)) and shape.cls is not list:
        return value
    return value if (cls, shape.cls) == (int, float) else unknown(shape, Origin.LOST)


def _member(m: Interpreter, cls: type[enum.Enum], value: Term) -> Term:
    members = typing_forms.choices_of(cls)
    if not members or users_function(getattr(class_attribute(cls, "_missing_"), "__func__", None)):
        return lost()
    tests = [
        any_of((algebra.equal(value, lift(each._value_)), _is_member(value, each)))
        for each in members
    ]
    if m.attempts:
        access.may_raise(m, negate(any_of(tests)))
    result = const(members[-1])
    for member, test in zip(members[-2::-1], tests[-2::-1]):
        result = choose(test, const(member), result)
    return result


def _is_member(value: Term, member: enum.Enum) -> Term:
    return spread(value, lambda each: TRUE if each.tag is member else FALSE)
