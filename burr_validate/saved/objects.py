"""What has become of the class of a stored object. No class is imported or called."""

import dataclasses
import enum
import sys
import typing
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from burr_validate.interpreter.api import model_expectations, options
from burr_validate.model.saved import Either, Instance, Packed, Unknown
from burr_validate.rules.support.reporting import listing
from burr_validate.terms.logic import one_of
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import NONE, Term, const, is_scalar, made, mapping, sequence, symbol

DEEPEST = 4
MOST_ITEMS = 64


class Change(NamedTuple):
    """Why the class cannot be rebuilt from what was stored."""

    cause: str
    fix: str
    left: Term = NONE  # What a store that does not refuse the run gives in its place.


def opened(value: Any) -> Any:
    return value.opened() if isinstance(value, Packed) else value


def class_of(stored: Instance) -> Any:
    """The class, None if its module no longer has it, or `Unknown` if that is not imported."""
    module = sys.modules.get(stored.module) if stored.module != "__main__" else None
    if module is None or "__getattr__" in vars(module):
        return Unknown
    return vars(module).get(stored.name)


def is_member(stored: Instance) -> bool:
    return type(class_of(stored)) is enum.EnumType and is_scalar(stored.argument)


def restored(stored: Instance) -> Term:
    if change := change_of(stored):
        return change.left
    if stored.fields and any(map(change_of, instances(stored))):
        return made(class_of(stored), _field_terms(stored))
    member = class_of(stored)._value2member_map_.get(stored.argument) if is_member(stored) else None
    return symbol() if member is None else const(member)


def change_of(stored: Instance) -> Change | None:
    cls, name, fields = class_of(stored), stored.name, stored.fields or {}
    if cls is None:
        path, left = f"{stored.module}.{name}", _skeleton(fields) if fields else symbol()
        return Change(f"`{path}` is gone", f"keep `{path}` as another name for the class", left)
    if is_member(stored):
        is_strict = all(
            "_missing_" not in vars(base) for base in cls.__mro__ if base is not enum.Enum
        )
        if is_strict and stored.argument not in cls._value2member_map_:
            cause = f"`{name}` has no member with the saved value"
            return Change(cause, "keep a member with the old value", const(stored.argument))
    if stored.fields is None:
        return None
    if checked := model_expectations(cls):  # A validator may supply any other field.
        needed = {n: it.alias for n, it in cls.model_fields.items() if it.is_required()}
        lacking = [n for n in checked if n in needed and fields.keys().isdisjoint((n, needed[n]))]
        inner = filter(None, map(change_of, _dumped_in(stored)))
        if change := _lacking(name, lacking) or next(inner, None):
            # Built without validation, so each model inside it stays a dict.
            return change._replace(left=made(cls, _field_terms(stored), closed=True))
    if isinstance(cls, type) and "__dataclass_fields__" in vars(cls):
        taken = {each.name: each for each in dataclasses.fields(cls)}
        if stray := [each for each in fields if each not in taken]:
            cause = f"`{name}` no longer has {listing(stray)}"
            return Change(cause, f"keep {listing(stray)}, with a default", _skeleton(fields))
        lacking = [n for n, it in taken.items() if n not in fields and _is_required(it)]
        if change := _lacking(name, lacking):
            return change._replace(left=_skeleton(fields))
    return None


def dropped_field(stored: Instance) -> Change | None:
    """A saved field that its model ignores now, where another takes its default: a rename."""
    cls, fields = class_of(stored), stored.fields or {}
    if not model_expectations(cls) or cls.model_config.get("extra") not in (None, "ignore"):
        return None
    taken = {name: {name, it.alias} for name, it in cls.model_fields.items()}
    if any(it.validation_alias not in taken[n] | {None} for n, it in cls.model_fields.items()):
        return None
    known = set(cls.model_computed_fields).union(*taken.values())
    old = [name for name in fields if name not in known]
    new = [n for n in taken if taken[n].isdisjoint(fields) and not cls.model_fields[n].exclude]
    if not (old and new):
        return next(filter(None, map(dropped_field, _dumped_in(stored))), None)
    cause = f"`{stored.name}` drops the saved {listing(old)}, and {listing(new)} gets its default"
    fix = f"if that is a rename, give the field `validation_alias=AliasChoices({new[0]!r}, ...)`"
    return Change(cause, fix.replace("...", repr(old[0])))


def instances(value: Any, depth: int = 0) -> Iterator[Instance]:
    """The stored objects in a value, outermost first. The first item of a list stands for all."""
    value = opened(value)
    if type(value) is Instance:
        yield value
        value = value.fields
    cls = type(value)
    if depth < DEEPEST and cls in (dict, list, Either):
        items = value.values() if cls is dict else value[:1] if cls is list else value.options
        for item in items:
            yield from instances(item, depth + 1)


def dumped_models(annotation: Any, value: Any) -> Iterator[Instance]:
    """The dicts in a value that this type makes into models, each as an object of its model."""
    value, (declared, *others) = opened(value), _besides_none(annotation)
    origin, arguments = typing.get_origin(declared), typing.get_args(declared)
    if type(value) is Either:
        for option in value.options:
            yield from dumped_models(annotation, option)
    elif others:  # Another member of the union may take it.
        return
    elif type(value) is dict and model_expectations(declared):
        if class_of(stored := Instance(declared.__module__, declared.__name__, value)) is declared:
            yield stored
    elif arguments and type(value) is origin and origin in (list, dict):
        for item in islice(value.values() if origin is dict else value, 1):
            yield from dumped_models(arguments[-1], item)


def _besides_none(annotation: Any) -> list[Any]:
    return [each for each in options(annotation) if each is not type(None)] or [None]


def _dumped_in(stored: Instance) -> Iterator[Instance]:
    """A model is saved with the models inside it as plain dicts."""
    cls, fields = class_of(stored), stored.fields or {}
    for name in model_expectations(cls):
        yield from dumped_models(cls.model_fields[name].annotation, fields.get(name))


def _field_terms(stored: Instance) -> dict[str, Term]:
    return {name: _skeleton(value, 1) for name, value in (stored.fields or {}).items()}


def _skeleton(value: Any, depth: int = 0) -> Term:
    """Its keys and objects alone, since runs that differ in nothing else are searched once."""
    value = opened(value)
    cls = type(value) if depth < DEEPEST else None
    if cls is Instance:
        return restored(value)
    if cls is Either:
        return one_of([_skeleton(each, depth) for each in value.options], lambda: symbol(bool))
    if cls is dict and all(map(is_scalar, value)):
        return mapping({name: _skeleton(item, depth + 1) for name, item in value.items()})
    if cls is list and 0 < len(value) <= MOST_ITEMS:
        return sequence("list", tuple(_skeleton(item, depth + 1) for item in value))
    return symbol(None, Origin.GIVEN)


def _is_required(field: dataclasses.Field[Any]) -> bool:
    return field.init and field.default is field.default_factory is dataclasses.MISSING


def _lacking(name: str, fields: list[str]) -> Change | None:
    cause, fix = f"`{name}` now requires {listing(fields)}", f"give {listing(fields)} a default"
    return Change(cause, fix) if fields else None
