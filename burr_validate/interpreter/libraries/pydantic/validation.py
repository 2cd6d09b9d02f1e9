"""Whether a value can be of a declared type, after pydantic's coercion.

Only pydantic's own validation is ever run: a type that holds any of the user's classes is judged
by its outline alone.
"""

import collections.abc
import contextlib
import enum
import functools
import types
import typing
from collections.abc import Callable
from typing import Any

from burr_validate.interpreter.libraries.hints import shape_for
from burr_validate.interpreter.libraries.pydantic.classes import is_model, validated_fields
from burr_validate.interpreter.libraries.typing_forms import converts, options
from burr_validate.model.workflow import Expectation
from burr_validate.terms.concrete import value_of
from burr_validate.terms.shapes import ANY, Shape
from burr_validate.terms.term import NONE, Term, is_ground, lift, lost

_SEQUENCES = (list, tuple, set, frozenset, collections.abc.Sequence, collections.abc.Set)
_MAPPINGS = (dict, collections.abc.Mapping, collections.abc.MutableMapping)
_NUMBERS = (bool, int, float)
_CONVERTING = ("before", "wrap", "plain")
# The types of value that each plain type can take.
_TAKES: dict[Any, tuple[type, ...]] = {
    str: (str, bytes),
    **dict.fromkeys(_NUMBERS, (*_NUMBERS, str, bytes)),
    **dict.fromkeys(_SEQUENCES, (list, tuple, frozenset)),
    **dict.fromkeys(_MAPPINGS, (dict,)),
}
_ANY = Expectation("", lambda value: None)
_KNOWN_KINDS = (type(None), str, list, tuple, frozenset, dict, *_NUMBERS)


def _converted_fields(model: Any) -> set[str]:
    """The fields whose values a validator sees before pydantic does. "*" stands for all."""
    decorators = model.__pydantic_decorators__
    whole = [*decorators.model_validators.values(), *decorators.root_validators.values()]
    names = {"*"} if any(each.info.mode in _CONVERTING for each in whole) else set()
    for each in [*decorators.field_validators.values(), *decorators.validators.values()]:
        if each.info.mode in _CONVERTING:
            names.update(each.info.fields)
    return names | {n for n, f in model.model_fields.items() if any(map(converts, f.metadata))}


def accepts(shape: Shape, value: Term) -> bool:
    """False only if pydantic makes nothing of this shape out of such a value."""
    is_model_value = value.op == "object" and is_model(value.cls)
    if shape is ANY or shape.converted or not (is_model_value or value.kind in _KNOWN_KINDS):
        return True
    if value is NONE and shape.nullable:
        return True
    if shape.options:
        return any(accepts(each, value) for each in shape.options)
    cls: Any = shape.abstract or shape.cls
    if is_model_value:
        return _takes_model(cls, value.cls)
    if shape.choices:
        is_enum = all(isinstance(each, enum.Enum) for each in shape.choices)
        return value.kind in (str, *_NUMBERS) if is_enum else value is not NONE
    if is_model(cls):
        return value.kind is dict or "*" in _converted_fields(cls) or "root" in cls.model_fields
    if cls not in _TAKES:
        return True
    items = value.args if value.op == "list" else value.args[1:] * (value.op == "append")
    return value.kind in _TAKES[cls] and all(accepts(shape.item or ANY, each) for each in items)


def _takes_model(cls: Any, model: type) -> bool:
    if is_model(cls) and not cls.__pydantic_generic_metadata__["origin"]:
        is_lenient = cls.model_config.get("from_attributes") or "root" in cls.model_fields
        return issubclass(model, cls) or is_lenient or "*" in _converted_fields(cls)
    return cls not in (str, *_NUMBERS, *_MAPPINGS) or issubclass(model, cls)


def _is_plain(annotation: Any) -> bool:
    """Whether validating against it runs none of the user's code."""
    origin = typing.get_origin(annotation)
    if origin is typing.Literal or annotation is Ellipsis:
        return True
    if isinstance(annotation, enum.EnumType):
        return not any("_missing_" in vars(base) for base in annotation.__mro__[:1])
    if origin in (typing.Union, types.UnionType) or (isinstance(origin, type) and origin in _TAKES):
        return all(map(_is_plain, typing.get_args(annotation)))
    return annotation is Any or (annotation in (*_TAKES, type(None)))


def _validator(annotation: Any, metadata: list[Any]) -> Callable[[Any], object]:
    from pydantic import TypeAdapter

    limits = [each for each in metadata if type(each).__module__ == "annotated_types"]
    limits = [each for each in limits if type(each).__name__ != "Predicate"]
    limited: Any = typing.Annotated[(annotation, *limits)] if limits else annotation
    return TypeAdapter(limited).validate_python


def _rejecter(annotation: Any, metadata: list[Any]) -> Callable[[Term], str | None]:
    validator = functools.cache(lambda: _validator(annotation, metadata))
    shape = functools.cache(lambda: shape_for(annotation))

    def rejects(value: Term) -> str | None:
        known = is_ground(value) and value.op != "object" and all(map(_is_data, value.args))
        text = (
            repr(value_of(value, {}))[:60] if known else f"a {getattr(value.kind, '__name__', '')}"
        )
        if value.op == "object":
            text = f"a {getattr(value.cls, '__name__', 'model')}"
        if not accepts(shape(), value):
            return text
        if known and (metadata or value.kind is not annotation) and _is_plain(annotation):
            try:
                validator()(value_of(value, {}))
            except (ValueError, TypeError):
                return text
        return None

    return rejects


def coerced(value: Term, model: Any, name: str) -> Term:
    """What the model's field makes of a constant. One that it refuses stays as it is."""
    annotation = model.model_fields[name].annotation
    if validated_fields(model) & {name, "*"}:
        return value if model_expectations(model).get(name, _ANY).rejects(value) else lost()
    if value.kind not in options(annotation) and _is_plain(annotation):
        with contextlib.suppress(ValueError, TypeError):
            value = lift(_validator(annotation, [])(value.tag))
    if isinstance(value.tag, enum.Enum) and model.model_config.get("use_enum_values"):
        return lift(value.tag.value)
    return value


def _is_data(value: Term) -> bool:
    return value.op in ("const", "list", "tuple", "set", "dict") and all(map(_is_data, value.args))


def type_text(annotation: Any) -> str:
    if isinstance(annotation, type):
        return annotation.__name__
    return str(annotation).replace("typing.", "")


def expectation(annotation: Any, owner: str, metadata: list[Any] | None = None) -> Expectation:
    text = f"`{owner}` declares `{type_text(annotation)}`"
    if metadata:
        text += f" with {', '.join(map(repr, metadata))}"
    return Expectation(text, _rejecter(annotation, metadata or []))


def model_expectations(model: Any, owner: str | None = None) -> dict[str, Expectation]:
    """What a pydantic model demands of each field that no validator converts first."""
    if not is_model(model) or "*" in (converted := _converted_fields(model)):
        return {}
    lenient = model.model_config.get("coerce_numbers_to_str")
    return {
        name: expectation(field.annotation, owner or model.__name__, field.metadata)
        for name, field in model.model_fields.items()
        if name not in converted and not (lenient and str in options(field.annotation))
    }
