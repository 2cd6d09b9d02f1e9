"""State that is a pydantic model or a dataclass, which is built anew before each step."""

from typing import Any

from burr_validate.diagnostics.span import Span
from burr_validate.interpreter.libraries.annotations import model_expectations
from burr_validate.interpreter.libraries.constructors import field_defaults
from burr_validate.interpreter.records import View
from burr_validate.model.workflow import Cause, Fault, Hazard
from burr_validate.terms.algebra import holds, is_absent
from burr_validate.terms.logic import choose
from burr_validate.terms.term import ABSENT, NONE, key


def model_view(model: Any) -> View:
    """The model's fields. One that the state lacks shows its default."""
    defaults = field_defaults(model) or {}
    special = {
        name: choose(is_absent(key(name)), default, key(name))
        for name, default in defaults.items()
        if default is not ABSENT
    }
    return View(frozenset(defaults), special)


def entry_hazards(model: Any, place: Span | None) -> list[Hazard]:
    """Building the model fails without a required field, or on a None that a field refuses."""
    hazards = [
        Hazard(
            Fault.ABSENT_READ,
            name,
            (is_absent(key(name)),),
            place,
            "its model requires it",
            Cause.ENTRY,
        )
        for name, default in (field_defaults(model) or {}).items()
        if default is ABSENT
    ]
    return hazards + [
        Hazard(
            Fault.NONE_USE,
            name,
            (holds(key(name), NONE),),
            place,
            "validates it on entry",
            Cause.ENTRY,
        )
        for name, expected in model_expectations(model).items()
        if expected.rejects(NONE)
    ]
