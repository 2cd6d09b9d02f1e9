"""Live objects as a body meets them: globals, closures, bound arguments and attributes.

Nothing here runs the user's code. Attributes are found in the objects' own dictionaries.
"""

import ast
import builtins
import enum
import functools
import os
import sys
import typing
from types import (
    ClassMethodDescriptorType,
    FunctionType,
    MemberDescriptorType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, NamedTuple

from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Frame, Interpreter
from burr_validate.syntax.files import SourceFile, Unreadable, library_of
from burr_validate.terms.logic import one_of
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import Term, const, is_scalar, leaves, lift, live, lost, symbol

MISSING: Any = object()
LAST_GENERATOR = "last generator"  # In the memo: its frame and its syntax.
_PLAIN_TYPES = {"str": str, "int": int, "bool": bool, "list": list, "dict": dict}


class Closure(NamedTuple):
    """A function defined inside the one being read."""

    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    frame: Frame
    defaults: dict[str, Term]


class Partial(NamedTuple):
    """A function with its first arguments given, such as a method with its `self`."""

    function: Term
    call: Call


class Method(NamedTuple):
    """A method of a value that is no live object, taken but not yet called."""

    receiver: Term
    name: str


class Super(NamedTuple):
    """What `super()` gives."""

    receiver: Term
    classes: tuple[type, ...]


def bound(function: Any, receiver: Term) -> Term:
    return live(Partial(live(function), Call([receiver], NO_KEYWORDS)))


def is_users(m: Interpreter, cls: type) -> bool:
    """Whether a class belongs to the code being read, rather than to a library."""
    path = _file_of(cls)
    if path is None:
        return cls.__module__ not in sys.stdlib_module_names
    library = library_of(path)
    return library is None or (m.frame.file is not None and library == m.frame.file.library)


def _file_of(cls: type) -> str | None:
    module = sys.modules.get(cls.__module__)
    path = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return path if isinstance(path, str) else None


def _file(m: Interpreter, path: str | None) -> list[SourceFile]:
    try:
        return [m.sources.file(path)] if path and path.endswith(".py") else []
    except Unreadable:
        return []


def found(value: Any, name: str, files: list[SourceFile], given: bool = False) -> Term:
    """A live value that goes by this name in these files, unless they change it as they run.

    An empty container waits to be filled, unless it was `given` as an argument. A table of
    functions is filled on import.
    """
    if type(value) in (list, dict, set):
        if type(value) is dict and value and all(type(v) is FunctionType for v in value.values()):
            return lift(value)
        if not (value or given) or any(name in file.volatility.mutated for file in files):
            return symbol(type(value) if type(value) is not set else None)
    return lift(value)


def _changing(m: Interpreter, value: Any) -> Term:
    """A value that the code replaces as it runs. A service's own counter is its own affair."""
    if m.in_service and type(value) in (int, float):
        return symbol(type(value))
    return lost() if is_scalar(value) else symbol()


def load_name(m: Interpreter, name: str) -> Term:
    """A name that is not a local of the current frame."""
    frame = m.frame
    while frame.parent is not None:
        frame = frame.parent
        if name in frame.variables:
            return frame.variables[name]
    function, value = frame.function, MISSING
    if function is not None:
        free = function.__code__.co_freevars
        if name in free and function.__closure__:
            try:
                value = function.__closure__[free.index(name)].cell_contents
            except ValueError:
                return lost()
        else:
            value = function.__globals__.get(name, MISSING)
    if value is MISSING:
        return live(vars(builtins)[name]) if name in vars(builtins) else lost()
    files = [frame.file] if frame.file else []
    if not callable(value) and files and name in files[0].rebound:
        return _changing(m, value)
    return found(value, name, files)


def class_attribute(cls: type, name: str) -> Any:
    for base in cls.__mro__:
        if name in vars(base):
            return vars(base)[name]
    return MISSING


def member(m: Interpreter, value: Any, cls: type, receiver: Term, name: str) -> Term:
    """What a class attribute gives when it is taken from an instance."""
    if isinstance(value, FunctionType):
        return bound(value, receiver)
    if isinstance(value, staticmethod):
        return live(value.__func__)
    if isinstance(value, classmethod):
        return bound(value.__func__, live(cls))
    if isinstance(value, (property, functools.cached_property)):
        getter = value.fget if isinstance(value, property) else value.func
        return m.invoke(live(getter), Call([receiver], NO_KEYWORDS))
    if hasattr(type(value), "__get__"):
        wrapped = getattr(value, "__wrapped__", None)
        return bound(wrapped, receiver) if isinstance(wrapped, FunctionType) else symbol()
    return _field(m, value, cls, name)


def enum_behaviour(value: Term, name: str) -> FunctionType | property | None:
    """The user's method or property of this name, if the value may be a member of their enum."""
    for option in leaves(value):
        if option.op == "const" and isinstance(option.tag, enum.Enum):
            found = vars(type(option.tag)).get(name)
            if isinstance(found, (FunctionType, property)):
                return found
    return None


def _field(m: Interpreter, value: Any, cls: type, name: str) -> Term:
    if not is_scalar(value) and type(value) not in (list, dict, set, tuple):
        return lift(value)
    files = _file(m, _file_of(cls)) if cls is not SimpleNamespace else []
    files += [m.frame.file] if m.frame.file else []
    if any(name in file.volatility.assigned for file in files):
        return _changing(m, value)
    return found(value, name, files, given=class_attribute(cls, "reads") is not MISSING)


def live_attribute(m: Interpreter, receiver: Term, name: str) -> Term:
    held = receiver.tag.held
    cls = type(held)
    if issubclass(cls, StandIn):
        return symbol()
    if cls is Super:
        owners = [each for each in held.classes if name in vars(each)]
        return (
            member(m, vars(owners[0])[name], owners[0], held.receiver, name) if owners else lost()
        )
    if issubclass(cls, ModuleType):
        return _module_attribute(m, held, name)
    if name == "__class__":
        return live(cls)
    if name in ("__name__", "__qualname__") and issubclass(cls, (type, FunctionType)):
        return const(getattr(held, name))
    if issubclass(cls, type):
        return _class_member(m, held, name)
    inherited = class_attribute(cls, name)
    if not (is_users(m, cls) or cls in (SimpleNamespace, FunctionType)):
        # A library object's data may change at any time. Its methods are opaque, but named.
        if isinstance(inherited, FunctionType):
            return bound(inherited, receiver)
        return symbol()
    fields = object.__getattribute__(held, "__dict__") if cls.__dictoffset__ else {}
    if name in fields and not isinstance(inherited, property):
        return _field(m, fields[name], cls, name)
    if isinstance(inherited, MemberDescriptorType) or name in getattr(cls, "_fields", ()):
        try:
            return _field(m, inherited.__get__(held), cls, name)
        except AttributeError:
            return lost()
    return symbol() if inherited is MISSING else member(m, inherited, cls, receiver, name)


def _module_attribute(m: Interpreter, module: ModuleType, name: str) -> Term:
    value = vars(module).get(name, MISSING)
    if value is MISSING:
        return symbol()
    path = vars(module).get("__file__")
    if callable(value) or isinstance(value, ModuleType) or value is os.environ:
        return lift(value)
    if not isinstance(path, str) or library_of(path):
        return lift(value) if is_scalar(value) else symbol()
    files = _file(m, path) + ([m.frame.file] if m.frame.file else [])
    if any(name in file.rebound or name in file.volatility.assigned for file in files):
        return _changing(m, value)
    return found(value, name, files)


def _class_member(m: Interpreter, cls: type, name: str) -> Term:
    if issubclass(cls, enum.Enum) and name in cls.__members__:
        return const(cls.__members__[name])
    value = class_attribute(cls, name)
    if isinstance(value, (staticmethod, classmethod)):
        return member(m, value, cls, live(cls), name)
    if isinstance(value, ClassMethodDescriptorType):
        return live(value.__get__(None, cls))
    if value is MISSING or (hasattr(type(value), "__get__") and not callable(value)):
        return symbol()
    return _field(m, value, cls, name) if is_users(m, cls) else lift(value)


def annotation_of(function: Any, name: str) -> Any:
    """A parameter's or the result's annotation, or None."""
    if not isinstance(function, FunctionType):
        return None
    annotation = function.__annotations__.get(name)
    if isinstance(annotation, str):
        if annotation in _PLAIN_TYPES:
            return _PLAIN_TYPES[annotation]
        if annotation.isidentifier():
            return function.__globals__.get(annotation)
        if annotation.startswith(("Literal[", "typing.Literal[")):
            try:
                return typing.Literal[ast.literal_eval(annotation.partition("[")[2][:-1])]
            except (ValueError, SyntaxError):
                return None
    return annotation


def choices_of(annotation: Any) -> list[Any] | None:
    """All the values of a `Literal` or an enum."""
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    if isinstance(annotation, enum.EnumType) and not issubclass(annotation, enum.Flag):
        return list(typing.cast(Any, annotation)) or None
    return None


def unknown_of(annotation: Any, origin: Origin = Origin.OPAQUE) -> Term:
    """A symbol of this type."""
    if annotation is None or annotation is str or annotation is bool or annotation is int:
        return symbol(annotation, origin)
    if options := choices_of(annotation):
        return one_of(map(const, options), lambda: symbol(bool, origin))
    kind = typing.get_origin(annotation) or annotation
    return symbol(kind if kind is list or kind is dict else None, origin)
