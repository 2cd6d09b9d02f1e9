"""The live objects that names in the calling code stand for, where those are imported already."""

import dataclasses
import enum
import inspect
import sys
import typing
from functools import cached_property
from types import ModuleType
from typing import Any

from burr_validate.project.index import Scope, last_name
from burr_validate.project.values import Module
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.term import Term, lift, symbol


class DataClasses:
    @cached_property
    def _modules(self) -> dict[object, ModuleType]:
        found = (each for each in list(sys.modules.values()) if type(each) is ModuleType)
        return {vars(module).get("__file__"): module for module in found}

    def live(self, scope: Scope) -> Any:
        """A class that only holds data, if its module has been imported."""
        module = self._modules.get(scope.file.path) if scope.parent is scope.module else None
        cls = vars(module).get(getattr(scope.node, "name")) if module else None
        if not isinstance(cls, type):
            return dict if "TypedDict" in map(last_name, getattr(scope.node, "bases")) else None
        is_data = typing.is_typeddict(cls) or issubclass(cls, (enum.Enum, tuple))
        is_data = is_data or dataclasses.is_dataclass(cls) or "model_fields" in dir(cls)
        return cls if is_data and not issubclass(cls, StandIn) else None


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
