"""Shapes: what is known about an unknown value, and about the values inside it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import GetSetDescriptorType, MappingProxyType, MemberDescriptorType
from typing import Any

# Classes of which a declaration names the very class, for all that we ask of a value.
PLAIN_CLASSES = (str, bytes, bool, int, list, dict, tuple)


@dataclass(frozen=True, slots=True)
class Shape:
    """The mappings may work out their values on demand, since a class can contain itself."""

    cls: type | None = None  # Every value but None is an instance of it.
    exact: bool = False  # And of no subclass.
    nullable: bool = False
    choices: tuple[Any, ...] = ()  # All its values but None, where they are few.
    filled: bool = False  # It is never empty.
    bounds: tuple[float | None, float | None] = (None, None)  # Of a number, both included.
    item: "Shape | None" = None  # Of a sequence.
    attributes: Mapping[str, "Shape"] = field(default_factory=dict, compare=False)
    keys: Mapping[str, "Shape"] = field(default_factory=dict, compare=False)
    results: Mapping[str, "Shape"] = field(default_factory=dict, compare=False)  # Of its methods.
    closed: bool = False  # It has no keys but these, and no attributes but these and its class's.
    independent: bool = False  # No part of it says anything of another.
    # It is a model's reply, parsed into this shape: whoever answers chooses every part of it.
    parsed: bool = False
    # These three only say which values may be given for it.
    options: tuple["Shape", ...] = field(default=(), compare=False)  # The members of a union.
    abstract: type | None = field(default=None, compare=False)  # As `Sequence`, where it names one.
    converted: bool = field(default=False, compare=False)  # A validator sees each value first.

    @property
    def kind(self) -> type | None:
        """The type of every value, where that is certain."""
        is_certain = self.exact or any(self.cls is each for each in PLAIN_CLASSES)
        return self.cls if is_certain and not self.nullable else None


ANY = Shape()
FILLED_TEXT = Shape(str, filled=True)


def defines(cls: type, name: str) -> bool:
    """Whether the class or a base has this attribute. Unlike `hasattr`, it runs no metaclass."""
    return any(name in vars(base) for base in cls.__mro__)


def own_attributes(value: object) -> Mapping[str, Any]:
    """An object's own dictionary, had without any code of its class."""
    for base in type(value).__mro__:
        slot = vars(base).get("__dict__")
        if type(slot) is GetSetDescriptorType or type(slot) is MemberDescriptorType:
            found = slot.__get__(value)
            return found if type(found) in (dict, MappingProxyType) else {}
    return {}


def is_always_true(cls: type) -> bool:
    """Whether no instance is false, as holds for an error, a time or a message."""
    return cls is not object and not defines(cls, "__bool__") and not defines(cls, "__len__")
