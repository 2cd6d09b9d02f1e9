"""Questions about live classes and modules, answered without running any of their code."""

import sys
from collections.abc import Iterator, Mapping
from types import (
    BuiltinFunctionType,
    FunctionType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
    WrapperDescriptorType,
)
from typing import Any, TypeGuard

from burr_validate.project.files import library_of
from burr_validate.terms.shapes import own_attributes

MISSING: Any = object()
_NAMED = (FunctionType, BuiltinFunctionType, MethodDescriptorType, WrapperDescriptorType)


def is_class(value: Any) -> TypeGuard[type]:
    """`isinstance` would ask a lazy proxy for its `__class__`."""
    return issubclass(type(value), type)


def name_of(value: Any) -> str:
    """The name of a function or a class. Any other value has none."""
    is_named = is_class(value) or any(type(value) is each for each in _NAMED)
    return value.__name__ if is_named else ""


def class_attribute(cls: type, name: str) -> Any:
    for base in cls.__mro__:
        if name in vars(base):
            return vars(base)[name]
    return MISSING


def module_names(cls: type) -> Mapping[str, Any]:
    """The globals of the module that defines the class."""
    module = sys.modules.get(cls.__module__)
    return own_attributes(module) if issubclass(type(module), ModuleType) else {}


def file_of(cls: type) -> str | None:
    module = sys.modules.get(cls.__module__)
    path = own_attributes(module).get("__file__") if module is not None else None
    return path if type(path) is str else None


def is_standard(cls: type) -> bool:
    """Whether the class belongs to Python itself."""
    return cls.__module__.partition(".")[0] in sys.stdlib_module_names and is_installed(cls)


def is_installed(cls: type) -> bool:
    """Whether the class belongs to a library or to Python itself."""
    path = file_of(cls)
    if path is None:
        return cls.__module__.partition(".")[0] in sys.stdlib_module_names
    return library_of(path) is not None


def users_function(value: Any) -> FunctionType | None:
    """The value, if it is a function that no library defines or generates."""
    if type(value) is not FunctionType or value.__code__.co_filename.startswith("<"):
        return None
    is_imported = "__spec__" in value.__globals__  # The method of a body's own class is not.
    return None if is_imported and library_of(value.__code__.co_filename) else value


def subclasses(cls: type) -> Iterator[type]:
    pending: list[type] = type.__subclasses__(cls)
    while pending:
        yield (found := pending.pop())
        pending += type.__subclasses__(found)


def imported(path: str) -> Any:
    """What `module:Class.member` names, if that module has been imported. Else MISSING."""
    module, _, names = path.partition(":")
    found: Any = sys.modules.get(module, MISSING)
    for name in names.split("."):
        if found is not MISSING:
            is_type = is_class(found)
            found = (
                class_attribute(found, name)
                if is_type
                else own_attributes(found).get(name, MISSING)
            )
    return found.__func__ if type(found) in (classmethod, staticmethod, MethodType) else found


def inherits(cls: Any, path: str) -> bool:
    """Whether this is a class with that library's class among its bases."""
    base = imported(path)
    return is_class(cls) and any(each is base for each in cls.__mro__)
