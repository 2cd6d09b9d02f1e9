"""Live objects as a body meets them: globals, closures, bound arguments and attributes.

Nothing here runs the user's code. Attributes are found in the objects' own dictionaries.
"""

import argparse
import ast
import builtins
import enum
import functools
import os
import sys
from types import (
    ClassMethodDescriptorType,
    FunctionType,
    MemberDescriptorType,
    MethodDescriptorType,
    ModuleType,
    SimpleNamespace,
    WrapperDescriptorType,
)
from typing import Any, NamedTuple

from burr_validate.interpreter import configured
from burr_validate.interpreter.libraries import hints, replies, typing_forms
from burr_validate.interpreter.libraries.descriptors import is_data_descriptor
from burr_validate.interpreter.libraries.hints import unknown_of
from burr_validate.interpreter.libraries.introspection import (
    MISSING,
    class_attribute,
    file_of,
    users_function,
)
from burr_validate.interpreter.libraries.standard import is_self_contained
from burr_validate.interpreter.libraries.typing_forms import annotation_of, choices_of
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Frame, Interpreter, Modelled
from burr_validate.interpreter.wrappers import wrapped_by
from burr_validate.project.files import SourceFile, Unreadable, library_of
from burr_validate.terms.shapes import ANY, Shape, defines, own_attributes
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.symbols import Origin, Source
from burr_validate.terms.term import Term, const, is_scalar, lift, live, lost, parts, symbol
from burr_validate.terms.unknowns import unknown

__all__ = ["MISSING", "annotation_of", "choices_of", "class_attribute", "unknown_of"]

_NAMESPACES = (SimpleNamespace, argparse.Namespace)
_METHODS = (FunctionType, MethodDescriptorType, WrapperDescriptorType)


class Closure(NamedTuple):
    """A function defined inside the one being read."""

    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
    frame: Frame
    defaults: dict[str, Term]


class Partial(NamedTuple):
    """A function with its first arguments given, such as a method with its `self`."""

    function: Term
    call: Call


class BoundMethod(NamedTuple):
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
    path = file_of(cls)
    if path is None:
        return cls.__module__ not in sys.stdlib_module_names
    library = library_of(path)
    return library is None or (m.frame.file is not None and library == m.frame.file.library)


def _file(m: Interpreter, path: str | None) -> list[SourceFile]:
    try:
        return [m.sources.file(path)] if path and path.endswith(".py") else []
    except Unreadable:
        return []


def found(value: Any, name: str, files: list[SourceFile], given: bool = False) -> Term:
    """A live value that goes by this name in these files, unless they change it as they run.

    An empty container may be filled from elsewhere, unless it was `given` to this code alone. A
    table of functions is filled on import.
    """
    cls = type(value)
    if cls is list or cls is dict or cls is set:
        if cls is dict and value and all(type(v) is FunctionType for v in value.values()):
            return lift(value)
        kind = None if cls is set else cls
        if any(name in file.volatility.mutated for file in files):
            return symbol(kind, Origin.OPAQUE, Shape(cls), Source(name))
        if not (value or given):
            return lost(kind, Source(name))
    elif issubclass(cls, StandIn) and (shape := replies.stand_in_shape(value)) is not ANY:
        return unknown(shape, Origin.REPLY, Source(name))
    return lift(value)


def as_now(m: Interpreter, value: Term, is_own: bool = False) -> Term:
    """What was `found`, unless the body has changed it since. If `is_own`, no module holds it."""
    if m.changed_outside:
        mark = value.tag.source if value.op == "symbol" and not m.in_service else None
        if mark in m.changed_outside or not m.changed_outside.isdisjoint(_containers(value)):
            return lost(value.kind, mark)
    configured.note(m, value, is_own)
    return value


def _containers(value: Term) -> list[Term]:
    return [each for each in parts(value) if each.op in ("dict", "list", "set")]


def _changing(m: Interpreter, value: Any, name: str, annotation: Any = None) -> Term:
    """A value that the code replaces as it runs. A service's own counter is its own affair."""
    if m.in_service and type(value) in (int, float):
        return symbol(type(value))
    shape = hints.shape_for(annotation)
    if shape.cls is None or not is_users(m, shape.cls):
        is_own = not is_scalar(value) and is_users(m, type(value))
        shape = Shape(type(value), nullable=True) if is_own else ANY
    if shape is ANY and is_scalar(value):
        return lost(None, Source(name))
    return unknown(shape, Origin.LOST if is_scalar(value) else Origin.OPAQUE, Source(name))


def load_name(m: Interpreter, name: str) -> Term:
    """A name that is not a local of the current frame."""
    frame = m.frame
    while frame.parent is not None:
        frame = frame.parent
        if name in frame.variables:
            return frame.variables[name]
    function, value, free = frame.function, MISSING, tuple[str, ...]()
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
        names = function.__globals__ if function else {}
        written = names.get("__annotations__", {}).get(name)
        return _changing(m, value, name, written and typing_forms.resolve(written, names))
    return as_now(m, found(value, name, files, given=name in free), is_own=name in free)


def member(m: Interpreter, value: Any, cls: type, receiver: Term, name: str) -> Term:
    """What a class attribute gives when it is taken from an instance."""
    kind = type(value)
    if kind is FunctionType and vars(value).get("__isabstractmethod__"):
        return symbol()  # What really runs is a subclass's.
    if kind in _METHODS:
        return bound(value, receiver)
    if kind is staticmethod:
        return live(value.__func__)
    if kind is classmethod:
        return bound(value.__func__, live(cls))
    if issubclass(kind, (property, functools.cached_property)):
        getter = value.fget if issubclass(kind, property) else value.func
        if receiver.op == "ref" and is_users(m, cls) and not users_function(getter):
            return lost(None, Source(name))  # A library works it out from the object's fields.
        return m.invoke(live(getter), Call([receiver], NO_KEYWORDS))
    if getter := users_function(class_attribute(kind, "__get__")):
        return m.invoke(live(getter), Call([live(value), receiver, live(cls)], NO_KEYWORDS))
    if defines(kind, "__get__"):
        wrapped = wrapped_by(value)
        return bound(wrapped, receiver) if type(wrapped) is FunctionType else symbol()
    return _field(m, value, cls, name)


def has_behaviour(value: Term) -> bool:
    """Whether the value is a member of an enum to which the user gave methods or properties."""
    if value.op != "const" or value.kind is None or not issubclass(value.kind, enum.Enum):
        return False
    return any(type(each) is property or users_function(each) for each in vars(value.kind).values())


def surely_lacks(m: Interpreter, held: Any, name: str) -> bool:
    """Whether one of the user's live objects has no such attribute, and is never given one."""
    cls = type(held)
    if not (is_users(m, cls) or cls in _NAMESPACES) or not hints.is_closed(cls):
        return False
    is_there = defines(cls, name) or name in own_attributes(held)
    return not is_there and not any(name in each.volatility.assigned for each in _files(m, cls))


def _files(m: Interpreter, cls: type) -> list[SourceFile]:
    """The files that may change an instance of the class."""
    files = _file(m, file_of(cls)) if cls not in _NAMESPACES else []
    return files + [m.frame.file] if m.frame.file else files


def _field(m: Interpreter, value: Any, cls: type, name: str) -> Term:
    if not is_scalar(value) and type(value) not in (list, dict, set, tuple):
        return found(value, name, [])
    files = _files(m, cls)
    if any(name in file.volatility.assigned for file in files):
        return _changing(m, value, name)
    term = found(value, name, files, given=not m.in_service and _is_self(m, cls))
    return as_now(m, term, is_own=True)


def _is_self(m: Interpreter, cls: type) -> bool:
    """Whether the running function is a method of this class."""
    first = next(iter(m.frame.variables.values()), None)
    return first is not None and type(first.held) is cls


def live_attribute(m: Interpreter, receiver: Term, name: str) -> Term:
    held = receiver.held
    cls = type(held)
    if issubclass(cls, StandIn):
        return symbol()
    if issubclass(cls, Modelled):
        found: Term = held.attribute(m, name)
        return found
    if cls is Super:
        owners = [each for each in held.classes if name in vars(each)]
        return (
            member(m, vars(owners[0])[name], owners[0], held.receiver, name) if owners else lost()
        )
    if (receiver, name) in m.changed_outside:
        return lost(None, Source(name))
    if issubclass(cls, ModuleType):
        return _module_attribute(m, held, name)
    if name == "__class__":
        return live(cls)
    if name in ("__name__", "__qualname__") and issubclass(cls, (type, FunctionType)):
        return const(getattr(held, name))
    if issubclass(cls, type):
        return _class_member(m, held, name)
    inherited = class_attribute(cls, name)
    if not (is_users(m, cls) or cls in (*_NAMESPACES, FunctionType)):
        # A library object's data may change at any time. Its methods are opaque, but named.
        if type(inherited) is FunctionType and name not in own_attributes(held):
            return bound(inherited, receiver)
        origin = Origin.LOST if is_self_contained(cls) else Origin.OPAQUE
        return symbol(None, origin, ANY, Source(name))
    fields = own_attributes(held)
    if name in fields and not is_data_descriptor(inherited):
        return _field(m, fields[name], cls, name)
    is_tuple_field = issubclass(cls, tuple) and name in vars(cls).get("_fields", ())
    if type(inherited) is MemberDescriptorType or is_tuple_field:
        try:
            return _field(m, inherited.__get__(held), cls, name)
        except AttributeError:
            return lost()
    if inherited is not MISSING:
        return member(m, inherited, cls, receiver, name)
    return symbol(None, Origin.OPAQUE, ANY, Source(name))


def _module_attribute(m: Interpreter, module: ModuleType, name: str) -> Term:
    value = own_attributes(module).get(name, MISSING)
    is_standard = module.__name__.partition(".")[0] in sys.stdlib_module_names
    if value is MISSING:
        return lost(None, Source(name)) if is_standard else symbol()
    path = own_attributes(module).get("__file__")
    if callable(value) or issubclass(type(value), ModuleType) or value is os.environ:
        return found(value, name, [])
    if not isinstance(path, str) or library_of(path):
        if is_scalar(value):
            return lift(value)
        return lost(None, Source(name)) if is_standard else symbol()
    files = _file(m, path) + ([m.frame.file] if m.frame.file else [])
    if any(name in file.rebound or name in file.volatility.assigned for file in files):
        return _changing(m, value, name)
    return as_now(m, found(value, name, files))


def _class_member(m: Interpreter, cls: type, name: str) -> Term:
    if issubclass(cls, enum.Enum) and name in cls._member_map_:
        return const(cls._member_map_[name])
    value = class_attribute(cls, name)
    if type(value) in (staticmethod, classmethod):
        return member(m, value, cls, live(cls), name)
    if type(value) is ClassMethodDescriptorType:
        return live(value.__get__(None, cls))
    if value is MISSING or (defines(type(value), "__get__") and not callable(value)):
        return lost(None, Source(name)) if issubclass(cls, enum.Enum) else symbol()
    return _field(m, value, cls, name) if is_users(m, cls) else lift(value)
