"""Saved values as terms. No text of a value ever goes into a message."""

from typing import Any

from burr_validate.interpreter.api import model_expectations
from burr_validate.model.saved import Either, Instance, Unknown
from burr_validate.saved import objects
from burr_validate.saved.objects import DEEPEST, MOST_ITEMS, opened
from burr_validate.terms.logic import one_of
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, Term, const, is_scalar, mapping, sequence, symbol

# A snapshot's value of one of these types stands for every such value, most of which are no other.
_TYPICAL: dict[type | None, Any] = {str: "some text", float: 0.5}
_NAMES: dict[Any, str] = {str: "text", int: "whole number", float: "number", bool: "flag"}


def term_of(value: Any, depth: int = 0, typical: bool = False) -> Term:
    value = opened(value)
    cls = type(value)
    if cls is Instance:
        return objects.restored(value)
    if cls is Term:  # What a snapshot has for a key that may be absent.
        return ABSENT
    if is_scalar(value):
        return const(value)
    if cls is Unknown:
        is_typical = typical and value.kind in _TYPICAL
        return const(_TYPICAL[value.kind]) if is_typical else symbol(value.kind, Origin.GIVEN)
    if cls is Either:
        options = [term_of(each, depth, typical) for each in value.options]
        return one_of(options, lambda: symbol(bool))
    if cls not in (list, tuple, dict):
        return symbol()
    if depth >= DEEPEST or len(value) > MOST_ITEMS:
        return symbol(cls)
    if cls is not dict:
        return sequence(
            "list" if cls is list else "tuple",
            tuple(term_of(item, depth + 1, typical) for item in value),
        )
    if not all(map(is_scalar, value)):
        return symbol(dict)
    return mapping({name: term_of(item, depth + 1, typical) for name, item in value.items()})


def options_of(value: Any) -> list[Any]:
    return list(value.options) if type(value) is Either else [value]


def described(value: Any) -> str:
    value = opened(value)
    kind = value.kind if type(value) is Unknown else type(value)
    if type(value) is Instance:
        return f"a `{value.name}`"
    return "None" if value is None else f"a {_NAMES.get(kind, getattr(kind, '__name__', 'value'))}"


def refused_fields(stored: Instance) -> list[str]:
    fields = stored.fields or {}
    return [
        name
        for name, expected in model_expectations(objects.class_of(stored)).items()
        if name in fields and expected.rejects(term_of(fields[name], typical=True))
    ]
