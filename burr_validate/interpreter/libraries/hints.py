"""What declared types tell about unknown values, such as a model's structured output."""

import collections.abc
import dataclasses
import typing
from collections.abc import Iterator, Mapping
from types import WrapperDescriptorType
from typing import Any

from burr_validate.interpreter.libraries import typing_forms
from burr_validate.interpreter.libraries.introspection import (
    class_attribute,
    is_class,
    is_installed,
    module_names,
    subclasses,
    users_function,
)
from burr_validate.interpreter.libraries.pydantic import classes as pydantic
from burr_validate.interpreter.machine import Interpreter
from burr_validate.terms.algebra import identical
from burr_validate.terms.logic import all_of, cases, spread
from burr_validate.terms.shapes import ANY, Shape, defines
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.symbols import Origin, Source
from burr_validate.terms.term import FALSE, FREE, LOST, NONE, Term, parts
from burr_validate.terms.unknowns import is_unknown, shape_of, source_of, supplier, unknown

__all__ = [
    "declared",
    "field_type",
    "field_types",
    "has_fields",
    "is_closed",
    "is_typed_dict",
    "is_unknown",
    "shape_for",
    "unknown_of",
]

_SIMPLE = {id(cls): Shape(cls) for cls in (str, bytes, bool, int, float, list, dict, tuple)}
_SOMETHING = Shape(object)  # Anything but None.
_COLLECTIONS = (list, set, frozenset, collections.abc.Sequence, collections.abc.Set)
_MOST_NUMBERS = 12  # A whole number with up to so many values is a choice among them.
_DEEPEST = 6


class _Shapes(Mapping[str, Shape]):
    """The shapes of a class's fields, each worked out when it is first asked for."""

    def __init__(self, cls: type, parsed: bool) -> None:
        self._cls, self._parsed = cls, parsed
        self._types: dict[str, Any] | None = None
        self._shapes: dict[str, Shape] = {}

    @property
    def types(self) -> dict[str, Any]:
        if self._types is None:
            self._types = field_types(self._cls)
        return self._types

    def __getitem__(self, name: str) -> Shape:
        if name not in self._shapes:
            self._shapes[name] = _field_shape(self._cls, name, self.types[name], self._parsed)
        return self._shapes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.types)

    def __len__(self) -> int:
        return len(self.types)


def is_typed_dict(cls: Any) -> bool:
    return is_class(cls) and issubclass(cls, dict) and defines(cls, "__total__")


def has_fields(cls: type) -> bool:
    """Whether it is a model, a dataclass or a named tuple."""
    is_named = issubclass(cls, tuple) and defines(cls, "_field_defaults")
    return is_named or defines(cls, "__dataclass_fields__") or pydantic.is_model(cls)


def dataclass_fields(cls: Any) -> tuple["dataclasses.Field[Any]", ...]:
    return dataclasses.fields(cls)


def field_types(cls: Any) -> dict[str, Any]:
    """The annotations of the fields of a model, a dataclass, a named tuple or a TypedDict."""
    if (fields := pydantic.model_fields(cls)) is not None:
        return {name: field.annotation for name, field in fields.items()}
    if not is_class(cls) or not (has_fields(cls) or is_typed_dict(cls)):
        return {}
    types = typing_forms.class_annotations(cls)
    if issubclass(cls, tuple):
        return {name: types.get(name, Any) for name in class_attribute(cls, "_fields")}
    if issubclass(cls, dict):
        return types
    return {field.name: types.get(field.name, Any) for field in dataclass_fields(cls)}


def field_type(cls: type, name: str) -> Any:
    """The annotation of one field, or None."""
    if (fields := pydantic.model_fields(cls)) is not None:
        return fields[name].annotation if name in fields else None
    return field_types(cls).get(name)


def is_closed(cls: type) -> bool:
    """Whether an instance that we see being made has no attributes that we do not see."""
    if issubclass(cls, StandIn):
        return False
    if pydantic.is_model(cls):
        return not pydantic.takes_other_fields(cls)
    is_stock = type(class_attribute(cls, "__getattribute__")) is WrapperDescriptorType
    return is_stock and not defines(cls, "__getattr__")


def shape_for(annotation: Any, parsed: bool = False, depth: int = 0) -> Shape:
    """The shape of a value of this type. If `parsed`, it was parsed into just this type."""
    if annotation is None or depth > _DEEPEST:
        return ANY
    if not parsed and (simple := _SIMPLE.get(id(annotation))):
        return simple
    every = typing_forms.options(annotation)
    some = [each for each in every if each is not type(None)]
    shapes = [_one_shape(each, parsed, depth) for each in some]
    if not shapes or any(each is ANY for each in shapes):
        return ANY
    nullable = len(some) < len(every) or any(each.nullable for each in shapes)
    if len(shapes) == 1:
        shape = shapes[0]
    elif all(each.choices for each in shapes):
        shape = Shape(object, choices=tuple(c for each in shapes for c in each.choices))
    else:
        shape = Shape(object, options=tuple(shapes))
    converted = typing_forms.is_converted(annotation)
    if not (nullable or parsed or converted):
        return shape
    return dataclasses.replace(shape, nullable=nullable, parsed=parsed, converted=converted)


def _one_shape(annotation: Any, parsed: bool, depth: int) -> Shape:
    if choices := typing_forms.choices_of(annotation):
        values = tuple(each for each in choices if each is not None)
        return Shape(object, nullable=None in choices, choices=values) if values else ANY
    if not typing_forms.is_form(annotation):
        return ANY
    if annotation is typing.Self:
        return _SOMETHING
    cls, args = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if not is_class(cls) or cls in (Any, object) or issubclass(cls, collections.abc.Awaitable):
        return ANY
    if issubclass(cls, StandIn):
        return ANY
    item = None
    if len(args) == 1 and cls in _COLLECTIONS or args[1:] == (...,):
        item = shape_for(args[0], parsed, depth + 1)
    if is_typed_dict(cls):
        return Shape(dict, keys=_Shapes(cls, parsed), closed=parsed, independent=parsed)
    if class_attribute(cls, "_is_protocol") is True or cls.__module__ == "collections.abc":
        return Shape(object, item=item, abstract=cls)
    if not has_fields(cls) or pydantic.is_root_model(cls):
        return Shape(cls, item=item, independent=parsed and item is not None)
    is_own = parsed or not is_installed(cls)
    exact = parsed or (is_own and next(subclasses(cls), None) is None)
    is_plain = not _is_finished_by_user(cls)
    return Shape(
        cls,
        exact=exact,
        attributes=_Shapes(cls, parsed),
        closed=exact and (is_plain or pydantic.is_model(cls)) and is_closed(cls),
        independent=is_own and is_plain and "*" not in pydantic.validated_fields(cls),
    )


def _is_finished_by_user(cls: type) -> bool:
    hooks = ("__post_init__", "model_post_init")
    return any(users_function(class_attribute(cls, name)) for name in hooks)


def _field_shape(cls: type, name: str, annotation: Any, parsed: bool) -> Shape:
    if type(annotation) in (str, typing.ForwardRef):
        annotation = typing_forms.resolve(annotation, module_names(cls))
    field = (pydantic.model_fields(cls) or {}).get(name)
    parsed = parsed and not _is_finished_by_user(cls)
    if field is None:
        return shape_for(annotation, parsed)
    # What a validator of the user's makes of a value is no longer the model's choice.
    shape = shape_for(annotation, parsed and not pydantic.validated_fields(cls) & {name, "*"})
    changed: dict[str, Any] = {}
    if field.default is None and shape is not ANY:
        changed["nullable"] = True
    if shape.choices and pydantic.setting(cls, "use_enum_values"):
        changed["choices"] = tuple(getattr(each, "_value_", each) for each in shape.choices)
    if field.metadata and shape is not ANY:
        low, high, filled, _ = pydantic.limits(field, shape.cls is int)
        changed.update(bounds=(low, high), filled=filled)
        if shape.cls is int and low is not None and high is not None and high - low < _MOST_NUMBERS:
            changed["choices"] = tuple(range(int(low), int(high) + 1))
    return dataclasses.replace(shape, **changed) if changed else shape


def unknown_of(
    annotation: Any, origin: Origin = Origin.OPAQUE, source: Source | None = None
) -> Term:
    """An unknown value of this type."""
    return unknown(shape_for(annotation), origin, source)


def declared(m: Interpreter, value: Term, annotation: Any, loosely: bool = False) -> Term:
    """The value, where the code says of what type it is. If `loosely`, it may be subscripted."""
    if not value.flags & (FREE | LOST) and value.op != "call":
        return value
    shape = shape_for(annotation)
    if shape is ANY:
        return value
    shape = dataclasses.replace(shape, exact=False) if loosely else shape
    result = spread(value, lambda each: _typed(m, each, shape))
    for when, option in () if shape.nullable else cases(result):
        if option.op in ("symbol", "call") and (is_none := identical(option, NONE)) is not FALSE:
            m.rule_out(all_of((*when, is_none)))
    return result


def _typed(m: Interpreter, value: Term, shape: Shape) -> Term:
    """An unknown gives way to one of this shape, unless the path knows something of it already."""
    is_class_shape = shape.cls is not None and not is_installed(shape.cls)
    if value.op == "lost" and is_class_shape:
        return m.same_answer((value,), unknown(shape, Origin.LOST, value.tag.source))
    if not is_unknown(value) or value.kind is not None or shape_of(value).cls not in (None, object):
        return value
    if not shape.choices:
        if not (is_class_shape or shape.keys or shape.item) or _is_tested(m, value):
            return value
    return m.same_answer((value,), unknown(shape, supplier(value), source_of(value)))


def _is_tested(m: Interpreter, value: Term) -> bool:
    return any(each == value for test in m.conditions for each in parts(test))
