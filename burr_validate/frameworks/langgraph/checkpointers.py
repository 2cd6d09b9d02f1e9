"""Whether a checkpointer serves only sync runs, or only async ones."""

import dis
from typing import Any

from burr_validate.interpreter.wrappers import class_function
from burr_validate.terms.stand_in import StandIn


def lacks(checkpointer: Any, method: str) -> str:
    """The name of its class if the method can only raise `NotImplementedError`, and else ""."""
    cls = type(checkpointer)
    function = None if issubclass(cls, StandIn) else class_function(cls, method)
    if function is None or "NotImplementedError" not in function.__code__.co_names:
        return ""
    operations = {each.opname for each in dis.get_instructions(function)}
    return "" if operations & {"RETURN_VALUE", "RETURN_CONST"} else cls.__name__
