"""Fills the required fields of a settings class whose variables are not set.

Only those fields are stand-ins. The others keep their defaults, which often decide the wiring.
"""

import contextlib
import sys
from collections.abc import Callable
from typing import Any

from burr_validate.loading.environment import Environment, made_up_text
from burr_validate.loading.missing import Missing, MissingResource, StandInLog
from burr_validate.loading.scalars import marked, scalar
from burr_validate.loading.stand_ins import Stub


def filling(stock: Any, environment: Environment, log: StandInLog) -> Callable[..., None]:
    """For `BaseModel.__init__`, where a library that has read the variables hands them over."""
    from pydantic import ValidationError

    def __init__(model: Any, /, **given: Any) -> None:
        try:
            stock(model, **given)
            return
        except ValidationError as error:
            caller = str(sys._getframe(1).f_globals.get("__name__")).partition(".")[0]
            faults = error.errors()
            if caller not in environment.listers or any(e["type"] != "missing" for e in faults):
                raise
        lacking = {str(fault["loc"][0]) for fault in faults}
        if not _validated(stock, model, given, lacking):
            built = type(model).model_construct(**given)
            for slot in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__"):
                object.__setattr__(model, slot, getattr(built, slot))
            object.__setattr__(model, "__pydantic_private__", built.__pydantic_private__)
        for name, field in type(model).model_fields.items():
            if name not in vars(model) or lacking & {name, str(field.validation_alias)}:
                source = log.source(
                    MissingResource(Missing.SETTING, f"{type(model).__name__}.{name}")
                )
                is_text = field.annotation is str
                vars(model)[name] = (
                    scalar(source, made_up_text(name)) if is_text else Stub(name, source)
                )

    setattr(__init__, "__pydantic_base_init__", True)  # Or pydantic calls it to validate.
    return __init__


def _validated(stock: Any, model: Any, given: dict[str, Any], lacking: set[str]) -> bool:
    """Whether the class took made-up values. Its validators may then have set other fields."""
    from pydantic import ValidationError

    refused, values = lacking, dict(given)
    for value in (marked("setting"), made_up_text("url"), 1, list[str](), dict[str, str]()):
        values |= dict.fromkeys(refused, value)
        with contextlib.suppress(ArithmeticError, AttributeError, LookupError, TypeError):
            try:
                stock(model, **values)
                return True
            except ValidationError as error:
                refused = lacking & {str(e["loc"][0]) for e in error.errors() if e["loc"]}
    return False
