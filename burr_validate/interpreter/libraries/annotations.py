"""What a declared type demands of the values that a state key is given."""

import typing
from typing import Any

from burr_validate.interpreter.libraries.pydantic.validation import (
    coerced,
    expectation,
    model_expectations,
    type_text,
)
from burr_validate.interpreter.libraries.typing_forms import choices_of, options

__all__ = ["coerced", "expectation", "kind_of", "labels_of", "model_expectations", "type_text"]


def labels_of(annotation: Any) -> list[Any] | None:
    """The values of a `Literal` or an enum, whether or not it is optional."""
    some = [each for each in options(annotation) if each is not type(None)]
    return choices_of(some[0]) if len(some) == 1 else None


def kind_of(annotation: Any) -> type | None:
    """The built-in type that every value of this annotation has."""
    origin = typing.get_origin(annotation) or annotation
    return origin if any(origin is each for each in (str, int, list, dict)) else None
