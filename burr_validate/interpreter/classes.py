"""Definitions inside a body: decorators, and `class` statements.

A class becomes a real one, whose methods are empty functions that point to the closures. So the
rest of the interpreter treats it as any class of the user's. Making it runs none of their code.
"""

import abc
import ast
import dataclasses
import functools
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from burr_validate.interpreter import objects, values, variables, wrappers
from burr_validate.interpreter.frames import NO_KEYWORDS, UNKNOWN_ARGUMENTS, Call, Frame
from burr_validate.interpreter.libraries.typing_forms import resolve
from burr_validate.interpreter.machine import Interpreter, Modelled, ModelledFunction
from burr_validate.interpreter.models import lazily
from burr_validate.interpreter.objects import Closure, Partial
from burr_validate.project.files import FunctionNode, library_of
from burr_validate.terms.shapes import Shape
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, Term, leaves, live, lost, symbol
from burr_validate.terms.unknowns import unknown

_POINTER = "stands_for"  # The attribute of an empty method that holds its closure.
_MODULE = "<local>"
UNREAD_CLASS = Shape(type)  # Of one that is not modelled, and has no library behind it.
# The special methods that the interpreter calls where Python would.
_MODELLED = frozenset(
    f"__{name}__"
    for name in "aenter aexit aiter bool call contains doc enter exit getattr getitem init iter "
    "len post_init setattr setitem".split()
)
_DESCRIPTORS = (staticmethod, classmethod, property, functools.cached_property)


def local_function(function: FunctionType) -> Term | None:
    """What a method of a class that a body defines stands for."""
    return function.__dict__.get(_POINTER) if function.__code__ is _empty.__code__ else None


def _empty(*args: object, **keywords: object) -> None:
    """The code of every method of a class that a body defines."""


def _method(value: Term, name: str = "method") -> FunctionType:
    function = FunctionType(_empty.__code__, {"__name__": _MODULE}, name)
    function.__dict__[_POINTER] = value
    return function


class Descriptor(Modelled):
    """A `property`, `staticmethod` or the like, made in the body of a class."""

    def __init__(self, real: Any) -> None:
        self.real = real

    def method(self, m: Interpreter, name: str, call: Call) -> Term | None:
        if type(self.real) is property and name in ("setter", "deleter") and call.args:
            return live(Descriptor(getattr(self.real, name)(_method(call.args[0]))))
        return None


def _descriptor(m: Interpreter, call: Call) -> Term | None:
    if not m.frame.is_class_body or not call.complete or "doc" in call.keywords.entries:
        return None
    named = {name: _method(value) for name, value in call.keywords.entries.items()}
    return live(Descriptor(call.callee(*map(_method, call.args), **named)))


def _is_transparent(decorator: Term) -> bool:
    """Whether a decorator is unread code, which is taken to wrap a function and pass calls on."""
    if decorator.op != "live":
        return not any(each.op in ("ref", "live") for each in leaves(decorator))
    held = decorator.tag.held
    if type(held) is Partial:
        return _is_transparent(held.function)
    if type(held) is Closure or issubclass(type(held), Modelled):
        return False
    inner = wrappers.innermost(held)
    if type(inner) is FunctionType:
        return "-packages" in (library_of(inner.__code__.co_filename) or "")
    return not callable(held) or type(held).__module__ not in sys.stdlib_module_names


def decorated(m: Interpreter, node: Any, make: Callable[[], Term]) -> Term:
    decorators = [m.value_of(each) for each in node.decorator_list]
    value = make()
    for at, decorator in reversed(list(zip(node.decorator_list, decorators))):
        if not _is_transparent(decorator):
            value = m.invoke(decorator, Call([value], NO_KEYWORDS, at))
    return value


def define_class(m: Interpreter, node: ast.ClassDef) -> Term:
    bases = [m.value_of(each) for each in node.bases]
    outer = m.frame
    scope = Frame(outer.file, outer.function, outer.parent if outer.is_class_body else outer)
    body = Frame(outer.file, outer.function, scope)
    scope.shared, body.shared, body.is_class_body = outer.shared, outer.shared, True
    scope.site = body.site = outer.site
    outer.is_captured, m.frame = True, body
    try:
        m.run_block(node.body)
    finally:
        m.frame = outer
    if (model := _pydantic_model(m, node, bases, body.variables)) is not None:
        return live(model)
    members = {name: _member(name, value) for name, value in body.variables.items()}
    real = [each.tag.held for each in bases if each.op == "live" and _is_plain(each.tag.held)]
    if node.keywords or len(real) < len(bases) or any(each is ABSENT for each in members.values()):
        return _refuse(m, node, list(body.variables.values()))
    fields = [each.target for each in node.body if isinstance(each, ast.AnnAssign)]
    members["__annotations__"] = {each.id: Any for each in fields if isinstance(each, ast.Name)}
    try:
        cls = type(node.name, tuple(b for b in real if b is not abc.ABC), members)
    except TypeError:  # Its bases do not go together.
        return _refuse(m, node, list(body.variables.values()))
    cls.__module__ = _MODULE
    scope.variables["__class__"] = live(cls)
    return live(cls)


def _pydantic_model(
    m: Interpreter, node: ast.ClassDef, bases: list[Term], defaults: dict[str, Term]
) -> type | None:
    """A model that is nothing but fields, such as the schema of a reply. None for any other."""
    pydantic, function = sys.modules.get("pydantic.main"), m.frame.function
    if not (pydantic and function) or len(bases) != 1 or bases[0].held is not pydantic.BaseModel:
        return None
    fields: dict[str, Any] = {}
    for each in node.body:
        if isinstance(each, ast.AnnAssign) and isinstance(each.target, ast.Name):
            given = defaults.get(each.target.id)
            unknown = sys.modules["pydantic.fields"].Field(default_factory=_empty)
            default = ... if given is None else given.tag if given.op == "const" else unknown
            fields[each.target.id] = resolve(each.annotation, function.__globals__), default
    is_odd = any(name.startswith(("_", "model_")) or name in dir(bases[0].held) for name in fields)
    if node.keywords or is_odd or defaults.keys() - fields.keys():
        return None
    # Building its schema would run the hooks of the user's own types.
    config = {"defer_build": True}
    made: type = pydantic.create_model(node.name, __config__=config, __module__=_MODULE, **fields)
    return made


def _is_plain(base: Any) -> bool:
    """Whether a subclass of this can be made with no effect that outlasts the check."""
    if base is object or base is abc.ABC:
        return True
    return type(base) is type and (
        base.__module__ == _MODULE
        or (base.__module__ == "builtins" and issubclass(base, BaseException))
    )


def _member(name: str, value: Term) -> Any:
    """The real attribute for a value. ABSENT if the class cannot be run faithfully with it."""
    if name.startswith("__") and name.endswith("__") and name not in _MODELLED:
        return ABSENT
    if value.op == "const":
        return value.tag
    held = value.tag.held if value.op == "live" else None
    if type(held) is Descriptor:
        return held.real
    if type(held) in (Closure, ModelledFunction):
        return _method(value, name)
    return held if type(held) in (FunctionType, type) else ABSENT


def _refuse(m: Interpreter, node: ast.ClassDef, members: list[Term]) -> Term:
    """A class that is not modelled. Its methods may be run at any time, or never."""
    methods = []
    for value in members:
        held = value.tag.held if value.op == "live" else None
        if type(held) is Descriptor:
            parts = [getattr(held.real, n, None) for n in ("fget", "fset", "func", "__func__")]
            methods += [local_function(each) for each in parts if each is not None]
        elif type(held) in (Closure, ModelledFunction):
            methods.append(value)
        elif (record := values.record_of(m, value)) is not None and values.is_state(record):
            fix = "pass the state to the class's methods instead"
            m.gap("it keeps its state in an attribute of a class", node, fix)
    for method in filter(None, methods):
        m.perhaps(lambda: m.invoke(method, UNKNOWN_ARGUMENTS), m.source(node))
    if not node.bases and not node.keywords:
        return unknown(UNREAD_CLASS, Origin.LOST, m.source(node))
    return lost(None, m.source(node)) if methods else symbol()


def _dataclass(m: Interpreter, call: Call) -> Term:
    def apply(m: Interpreter, call: Call) -> Term:
        cls = call.args[0].tag.held if call.args and call.args[0].op == "live" else None
        if type(cls) is not type or cls.__module__ != _MODULE:
            return call.args[0] if call.args and cls is None else lost()
        cls.__module__ = __name__  # `dataclass` looks the module up.
        try:
            dataclasses.dataclass(cls, repr=False, eq=False, kw_only=True)
        finally:
            cls.__module__ = _MODULE
        return call.args[0]

    return apply(m, call) if call.args else live(ModelledFunction(apply))


def _super(m: Interpreter, call: Call) -> Term | None:
    """`super()` in a method of a class that a body defines."""
    frame = m.frame
    owner = frame.parent and frame.parent.variables.get("__class__")
    if call.args or not owner or not isinstance(frame.node, FunctionNode):
        return None
    parameters = frame.node.args.posonlyargs + frame.node.args.args
    receiver = variables.find(m, frame, parameters[0].arg) if parameters else None
    record = values.record_of(m, receiver) if receiver else None
    order = record.cls.__mro__ if record and record.cls else ()
    if receiver is None or owner.tag.held not in order:
        return lost()
    return live(objects.Super(receiver, order[order.index(owner.tag.held) + 1 :]))


def _unchanged(m: Interpreter, call: Call) -> Term:
    """A decorator, or what makes one, that leaves a function's behaviour as it is."""
    is_applied = call.callee is not functools.wraps and call.args and call.args[0].op == "live"
    return call.args[0] if is_applied else live(ModelledFunction(lambda m, call: call.get(0, "")))


MODELS = lazily(
    {
        super: _super,
        dataclasses.dataclass: _dataclass,
        **dict.fromkeys(_DESCRIPTORS, _descriptor),
        **dict.fromkeys(
            (functools.wraps, functools.update_wrapper, abc.abstractmethod), _unchanged
        ),
        **dict.fromkeys((functools.cache, functools.lru_cache), _unchanged),
    }
)
