"""Whether a checkpointer serves only sync runs, or only async ones."""

import dis
from types import FunctionType
from typing import Any

from burr_validate.interpreter.api import class_function
from burr_validate.terms.stand_in import StandIn


def lacks(checkpointer: Any, method: str) -> str:
    """The name of its class if the method can only raise `NotImplementedError`, and else ""."""
    cls = type(checkpointer)
    function = None if issubclass(cls, StandIn) else class_function(cls, method)
    return cls.__name__ if function is not None and only_raises(function) else ""


def only_raises(function: FunctionType) -> bool:
    """Whether it can only raise `NotImplementedError`."""
    if "NotImplementedError" not in function.__code__.co_names:
        return False
    operations = {each.opname for each in dis.get_instructions(function)}
    return not operations & {"RETURN_VALUE", "RETURN_CONST"}
