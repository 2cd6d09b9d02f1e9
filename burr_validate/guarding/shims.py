"""Stand-ins for classes that pydantic refuses to read.

It refuses a `typing.TypedDict` before Python 3.12, at any depth, a field whose type is a plain
protocol, and a class that is only annotated. It skips the items of a `Collection`. A stand-in has
the same fields, in a form that it reads in full.
"""

import copy
import dataclasses
import sys
import types
from collections.abc import (
    Callable,
    Collection,
    Iterable,
    KeysView,
    Mapping,
    Reversible,
    ValuesView,
)
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import typing_extensions
from pydantic_core import core_schema
from typing_extensions import NotRequired, ReadOnly, Required, is_typeddict

_ORIGINAL = "__stands_for__"
_COLLECTIONS = (Collection, KeysView, Reversible, ValuesView)


@dataclasses.dataclass(frozen=True)
class _InstanceOf:
    """Adds to an annotation that the value is of a class."""

    cls: type

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return core_schema.chain_schema([core_schema.is_instance_schema(self.cls), handler(source)])


def hides_items(node: Any) -> bool:
    """Whether pydantic's description takes a collection without a look at its items."""
    if isinstance(node, dict):
        is_such = node.get("type") == "is-instance" and node["cls"] in _COLLECTIONS
        return is_such or hides_items([v for key, v in node.items() if key != "default"])
    return isinstance(node, (list, tuple)) and any(map(hides_items, node))


def original_of(cls: type) -> type:
    original: type = vars(cls).get(_ORIGINAL, cls)
    return original


def hints_of(cls: type) -> dict[str, Any]:
    """A class's annotations, resolved. Raises NameError for a name that is not in reach."""
    return typing_extensions.get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)


def _lenient_hints(cls: type) -> dict[str, Any]:
    """As `hints_of`, with Any for each annotation that only a type checker can resolve."""
    try:
        return hints_of(cls)
    except NameError:
        hints: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        names = {**getattr(sys.modules.get(base.__module__), "__dict__", {}), cls.__name__: cls}
        for name, hint in getattr(base, "__annotations__", {}).items():
            alone = types.SimpleNamespace(__annotations__={name: hint})
            try:
                hints |= typing_extensions.get_type_hints(alone, names, include_extras=True)
            except (NameError, TypeError):
                hints[name] = Any
    return hints


def _qualifiers(hint: Any) -> set[Any]:
    origin = get_origin(hint)
    if origin in (Annotated, NotRequired, ReadOnly, Required):
        return {origin} | _qualifiers(get_args(hint)[0])
    return set()


class StandIns:
    """Makes one stand-in for each class, so that a class may refer to itself."""

    def __init__(self) -> None:
        self._made: list[tuple[Any, type]] = []  # No dict: an annotation need not be hashable.

    def record(self, annotation: Any) -> type:
        """The stand-in for a class with fields, which may have type arguments."""
        for known, made in self._made:
            if known == annotation:
                return made
        cls = get_origin(annotation) or annotation
        is_dataclass = hasattr(cls, "__dataclass_fields__")
        typed_dict: Any = typing_extensions.TypedDict
        twin: Any = type(cls.__name__, (), {}) if is_dataclass else typed_dict(cls.__name__, {})
        self._made.append((annotation, twin))

        arguments = [self._hint(argument, {}) for argument in get_args(annotation)]
        variables = dict(zip(getattr(cls, "__parameters__", ()), arguments))
        hints = _lenient_hints(cls)
        twin.__annotations__ = {name: self._hint(hint, variables) for name, hint in hints.items()}
        if is_dataclass:
            fields = {field.name: copy.copy(field) for field in dataclasses.fields(cls)}
            for name, field in fields.items():
                # Pydantic leaves out a field that `__init__` does not take.
                field.type, field.init = twin.__annotations__[name], True
            twin.__dataclass_fields__, twin.__dataclass_params__ = fields, cls.__dataclass_params__
        else:
            # `__required_keys__` misses the qualifiers of annotations that were strings.
            by_default: Any = getattr(cls, "__required_keys__", ())
            twin.__required_keys__ = frozenset(
                name
                for name, hint in hints.items()
                if Required in (said := _qualifiers(hint))
                or (name in by_default and NotRequired not in said)
            )
            twin.__optional_keys__ = frozenset(hints) - twin.__required_keys__
        for name, value in vars(cls).items():
            is_validator = type(value).__module__.startswith("pydantic") and name not in hints
            if is_validator or name == "__pydantic_config__":
                setattr(twin, name, value)
        setattr(twin, _ORIGINAL, cls)
        stand_in: type = twin
        return stand_in

    def _hint(self, hint: Any, variables: Mapping[Any, Any]) -> Any:
        if isinstance(hint, TypeVar):
            return variables.get(hint, hint)
        origin, arguments = get_origin(hint), get_args(hint)
        if _needs_stand_in(origin or hint):
            if variables and origin and hint.__parameters__:
                hint = hint[tuple(variables.get(name, name) for name in hint.__parameters__)]
            return self.record(hint)
        if not _takes_isinstance(origin or hint):
            return Any
        if origin in (NotRequired, ReadOnly, Required):
            return self._hint(arguments[0], variables)
        if origin is Annotated:
            return Annotated[(self._hint(arguments[0], variables), *arguments[1:])]
        if origin in (None, Literal, type, Callable):
            return hint
        inner = tuple(self._hint(argument, variables) for argument in arguments)
        if origin in _COLLECTIONS and inner:
            return Annotated[types.GenericAlias(Iterable, inner), _InstanceOf(origin)]
        if inner == arguments:
            return hint
        generic: Any = Union if origin is types.UnionType else origin
        return generic[inner]


def _takes_isinstance(cls: Any) -> bool:
    """False for a protocol that is not `runtime_checkable`."""
    try:
        if typing_extensions.is_protocol(cls):
            isinstance(None, cls)
    except TypeError:
        return False
    return True


def _needs_stand_in(cls: Any) -> bool:
    if not isinstance(cls, type) or hasattr(cls, "__pydantic_core_schema__"):
        return False
    return is_typeddict(cls) or dataclasses.is_dataclass(cls)
