"""The classes of the standard library whose values never change, and so count as constants."""

import enum
import sys
from types import FunctionType
from typing import Any

# By module, so that none has to be imported: a value of a class shows that its module is.
_CLASSES = {
    "re": ("Pattern",),
    "datetime": ("date", "datetime", "time", "timedelta", "timezone"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
    "uuid": ("UUID",),
    "pathlib": ("PosixPath", "PurePosixPath", "PureWindowsPath", "WindowsPath"),
}
_HOMES = {name: module for module, names in _CLASSES.items() for name in names}
_OPERATORS = frozenset(
    f"__{name}__"
    for name in "add bool contains eq format ge getitem gt iter le len lt ne repr str".split()
)


def has_own_operators(cls: type[enum.Enum]) -> bool:
    """Whether comparing or formatting a member would run the user's code."""
    own = (vars(base)[name] for base in cls.__mro__ for name in _OPERATORS.intersection(vars(base)))
    return any(type(each) is FunctionType and each.__globals__ is not vars(enum) for each in own)


def is_immutable_class(cls: type) -> bool:
    name = type.__getattribute__(cls, "__name__")
    module = sys.modules.get(_HOMES.get(name, ""))
    return module is not None and vars(module).get(name) is cls


def is_immutable(value: Any) -> bool:
    """A time in a zone of the user's own is none, since comparing it runs their code."""
    if not is_immutable_class(type(value)):
        return False
    zone = getattr(value, "tzinfo", None)
    return (zone is None or is_immutable_class(type(zone))) and value == value
