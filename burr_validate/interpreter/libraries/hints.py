"""What declared types tell about values from outside, such as a model's structured output."""

import dataclasses
from typing import Any, get_origin

from burr_validate.interpreter.machine import Interpreter
from burr_validate.interpreter.objects import choices_of, unknown_of
from burr_validate.terms.algebra import identical
from burr_validate.terms.logic import all_of, cases, spread
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import NONE, Term, origin_of, parts

_NEVER_NONE = (str, int, float, list, dict)
_EXPECTED = "expected fields"


def field_types(cls: Any) -> dict[str, Any]:
    """The annotations of a model's or a dataclass's fields."""
    if not isinstance(cls, type):
        return {}
    if isinstance(fields := getattr(cls, "__pydantic_fields__", None), dict):
        return {name: field.annotation for name, field in fields.items()}
    return (
        {f.name: f.type for f in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else {}
    )


def expect(m: Interpreter, cls: Any) -> None:
    """Notes that values from outside may be of this class, whose fields have few values."""
    for name, annotation in field_types(cls).items():
        if choices_of(annotation):
            m.memo[_EXPECTED, name] = annotation


def is_unknown(value: Term) -> bool:
    """Whether the value is, or is a part of, one that unread code gave."""
    while value.op in ("attr", "item", "method"):
        value = value.args[0]
    return value.op in ("symbol", "call")


def source_of(value: Term) -> Origin:
    """Who supplies the value, where that matters."""
    origins = map(origin_of, parts(value))
    return next((each for each in origins if each is not Origin.OPAQUE), Origin.OPAQUE)


def _typed(m: Interpreter, value: Term, annotation: Any) -> Term:
    if not is_unknown(value) or not choices_of(annotation):
        return value
    typed: Term = m.same_answer((value, NONE), unknown_of(annotation, source_of(value)))
    return typed


def declared(m: Interpreter, value: Term, annotation: Any) -> Term:
    """The value, where the code says of what type it is."""
    expect(m, annotation)
    if any((get_origin(annotation) or annotation) is each for each in _NEVER_NONE):
        for when, option in cases(value):
            if option.op in ("symbol", "call") and option.kind is None:
                m.rule_out(all_of((*when, identical(option, NONE))))
    return spread(value, lambda each: _typed(m, each, annotation))


def field(m: Interpreter, value: Term, name: str) -> Term:
    """The value of an attribute, as the expected classes declare it."""
    annotation = m.memo.get((_EXPECTED, name))
    return value if annotation is None else spread(value, lambda each: _typed(m, each, annotation))
