"""A pydantic state converts what it is built from: a text to an enum, a dict to a model."""

import dataclasses
from typing import Any, get_args

from burr_validate.interpreter.api import coerced, has_fields, shape_for
from burr_validate.terms.logic import spread
from burr_validate.terms.shapes import Shape
from burr_validate.terms.term import NONE, Term, lost, parts, sequence
from burr_validate.terms.unknowns import unknown


def converted(value: Term, schema: Any, name: str, is_reduced: bool) -> Term:
    """With a reducer, the value is only a part of what the field will hold."""
    field = getattr(schema, "__pydantic_fields__", {}).get(name)
    if field is None or value is NONE:
        return value
    if value.op == "const":
        is_plain = not is_reduced and hasattr(schema, "model_fields")
        result = coerced(value, schema, name) if is_plain else value
        return result if result.op == "const" else value  # Validators are read elsewhere.
    if not _holds_models(field.annotation) or not any(p.kind is dict for p in parts(value)):
        return value
    return _as_models(value, shape_for(field.annotation))


def _holds_models(annotation: Any) -> bool:
    is_model = isinstance(annotation, type) and has_fields(annotation)
    return is_model or any(map(_holds_models, get_args(annotation)))


def _as_models(value: Term, shape: Shape) -> Term:
    if value.op == "ite":
        return spread(value, lambda each: _as_models(each, shape))
    if value.op == "list" and (item := shape.item):
        return sequence("list", tuple(_as_models(each, item) for each in value.args))
    if value.kind is dict and shape.cls is not None and has_fields(shape.cls):
        return unknown(dataclasses.replace(shape, nullable=False))
    return lost(value.kind if value.kind is list else None) if value.kind in (dict, list) else value
