"""What has become of the class of a stored object. No class is imported or called."""

import dataclasses
import enum
import sys
from typing import Any, NamedTuple

from burr_validate.interpreter.libraries.annotations import model_expectations
from burr_validate.model.saved import Instance, Unknown
from burr_validate.rules.support.reporting import listing
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import Term, const, is_scalar, made, mapping, symbol


class Change(NamedTuple):
    """Why the class cannot be rebuilt from what was stored."""

    cause: str
    fix: str
    left: Term  # What a store that does not refuse the run gives in its place.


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
    member = class_of(stored)._value2member_map_.get(stored.argument) if is_member(stored) else None
    return symbol() if member is None else const(member)


def change_of(stored: Instance) -> Change | None:
    cls, name = class_of(stored), stored.name
    fields = {each: symbol(None, Origin.GIVEN) for each in stored.fields or ()}
    if cls is None:
        path, left = f"{stored.module}.{name}", mapping(fields) if fields else symbol()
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
        return _lacking(name, lacking, made(cls, fields, closed=True))
    if isinstance(cls, type) and "__dataclass_fields__" in vars(cls):
        taken = {each.name: each for each in dataclasses.fields(cls)}
        if stray := [each for each in fields if each not in taken]:
            cause = f"`{name}` no longer has {listing(stray)}"
            return Change(cause, f"keep {listing(stray)}, with a default", mapping(fields))
        lacking = [n for n, it in taken.items() if n not in fields and _is_required(it)]
        return _lacking(name, lacking, mapping(fields))
    return None


def _is_required(field: dataclasses.Field[Any]) -> bool:
    return field.init and field.default is field.default_factory is dataclasses.MISSING


def _lacking(name: str, fields: list[str], left: Term) -> Change | None:
    cause, fix = f"`{name}` now requires {listing(fields)}", f"give {listing(fields)} a default"
    return Change(cause, fix, left) if fields else None
