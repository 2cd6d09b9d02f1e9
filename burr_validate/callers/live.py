"""The live objects that names in the calling code stand for, where those are imported already."""

import inspect
import sys
from types import ModuleType
from typing import Any

from burr_validate.project.values import Module
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.term import Term, lift, symbol


def is_imported(module: Module) -> bool:
    return module.dotted.partition(".")[0] in sys.modules


def library_value(dotted: str) -> Term:
    """Nothing is imported for the sake of reading."""
    first, *names = dotted.split(".")
    while names and f"{first}.{names[0]}" in sys.modules:
        first += f".{names.pop(0)}"
    found: Any = sys.modules.get(first)
    for name in names:
        if not isinstance(found, (ModuleType, type)) or issubclass(type(found), StandIn):
            return symbol()
        found = inspect.getattr_static(found, name, None)
    is_fixed = callable(found) or isinstance(found, (ModuleType, str))
    is_fixed |= type(found) in (list, tuple) and {type(each) for each in found} == {str}
    return lift(found) if is_fixed and not issubclass(type(found), StandIn) else symbol()
