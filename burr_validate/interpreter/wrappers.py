"""The one way to look under a callable. It runs none of the callable's own code."""

import functools
from collections.abc import Iterator
from types import FunctionType, MethodType
from typing import Any

_MOST_LAYERS = 30
_own_attributes = object.__getattribute__
_PARTIAL_FUNCTION = vars(functools.partial)["func"]


def class_function(cls: type, name: str) -> FunctionType | None:
    """The plain function that a class or one of its bases defines under this name."""
    for base in type.__getattribute__(cls, "__mro__"):
        found = type.__getattribute__(base, "__dict__").get(name)
        if found is not None:
            return found if type(found) is FunctionType else None
    return None


def wrapped_by(wrapper: Any) -> Any:
    """What `functools.wraps`, or a class that does the same, says that this stands for."""
    cls = type(wrapper)
    if issubclass(cls, type):
        return None
    for base in cls.__mro__:
        slot = vars(base).get("__wrapped__")
        if type(slot).__name__ in ("getset_descriptor", "member_descriptor"):  # As in wrapt.
            try:
                return slot.__get__(wrapper)  # type: ignore[union-attr]
            except (AttributeError, ValueError):
                return None
    if not cls.__dictoffset__ or type(_class_entry(cls, "__dict__")) is property:
        return None
    return _own_attributes(wrapper, "__dict__").get("__wrapped__")


def _class_entry(cls: type, name: str) -> Any:
    return next((vars(base)[name] for base in cls.__mro__ if name in vars(base)), None)


def inner(wrapper: Any) -> Any:
    """What a partial, a method, a wrapper or a callable object hands its call to. Else None."""
    cls = type(wrapper)
    if cls is FunctionType:
        return wrapper.__dict__.get("__wrapped__")
    if cls is MethodType:
        return wrapper.__func__
    if issubclass(cls, functools.partial):
        return _PARTIAL_FUNCTION.__get__(wrapper)
    if issubclass(cls, type):
        return None
    wrapped = wrapped_by(wrapper)
    return class_function(cls, "__call__") if wrapped is None else wrapped


def layers(function: Any) -> Iterator[Any]:
    """A callable, and then each one under it."""
    for _ in range(_MOST_LAYERS):
        yield function
        function = inner(function)
        if function is None:
            return


def innermost(function: Any) -> Any:
    """The callable under all that wraps it. For a callable object, that is its `__call__`."""
    *_, last = layers(function)
    return last


def closed_over(function: FunctionType, name: str) -> Any:
    """The value of a variable in the function's closure. None if it has no such."""
    names = function.__code__.co_freevars
    try:
        return (
            function.__closure__[names.index(name)].cell_contents if function.__closure__ else None
        )
    except ValueError:
        return None
