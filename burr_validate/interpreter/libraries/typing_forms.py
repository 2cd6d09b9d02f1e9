"""Annotations, read without evaluating them: a lazy or quoted one may name what is not there."""

import ast
import builtins
import enum
import functools
import sys
import types
import typing
from collections.abc import Mapping
from types import FunctionType, ModuleType
from typing import Any

from burr_validate.interpreter.libraries.introspection import (
    MISSING,
    class_attribute,
    is_class,
    is_installed,
    module_names,
)
from burr_validate.terms.shapes import defines, own_attributes

_FORM_MODULES = ("typing", "typing_extensions", "types")


@functools.lru_cache(maxsize=1024)
def _parsed(text: str) -> ast.expr | None:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        return None


def is_form(value: Any) -> bool:
    """Whether it is a class, or something that `typing` makes."""
    return is_class(value) or type(value).__module__ in _FORM_MODULES


def resolve(annotation: Any, names: Mapping[str, Any]) -> Any:
    """The type that an annotation, its text or its syntax stands for. `Any` if it is not known."""
    if type(annotation) is typing.ForwardRef:
        annotation = annotation.__forward_arg__
    if type(annotation) is str:
        annotation = _parsed(annotation) or Any
    if issubclass(type(annotation), ast.expr):
        try:
            annotation = _evaluate(annotation, names)
        except (TypeError, ValueError):  # `typing` refuses the arguments.
            return Any
    return type(None) if annotation is None else annotation if is_form(annotation) else Any


def _evaluate(node: ast.expr, names: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(value):
            return resolve(value, names) if value is not Ellipsis else value
        case ast.Name(name):
            return names.get(name, vars(builtins).get(name, Any))
        case ast.Attribute(value, name):
            owner = _evaluate(value, names)
            if is_class(owner) and issubclass(owner, enum.Enum):
                return owner._member_map_.get(name, Any)
            if is_class(owner):
                return Any if (found := class_attribute(owner, name)) is MISSING else found
            is_module = issubclass(type(owner), ModuleType)
            return own_attributes(owner).get(name, Any) if is_module else Any
        case ast.BinOp(left, ast.BitOr(), right):
            return typing.Union[resolve(left, names), resolve(right, names)]
        case ast.Subscript(value, inner):
            return _subscripted(resolve(value, names), getattr(inner, "elts", [inner]), names)
    return Any


def _subscripted(form: Any, nodes: list[ast.expr], names: Mapping[str, Any]) -> Any:
    if form is typing.Literal:
        found = [
            each.value if type(each) is ast.Constant else _evaluate(each, names) for each in nodes
        ]
        is_known = all(
            each is None or issubclass(type(each), (str, int, enum.Enum)) for each in found
        )
        return typing.Literal[tuple(found)] if is_known else Any
    if form is typing.Annotated:
        return resolve(nodes[0], names)
    args = tuple(... if getattr(n, "value", None) is ... else resolve(n, names) for n in nodes)
    if is_class(form):
        return types.GenericAlias(form, args) if is_installed(form) and form is not Any else form
    return form[args if len(args) > 1 else args[0]]


def written_annotations(owner: Any) -> Mapping[str, Any]:
    """The annotations of a function, or those of a class's own body, perhaps as text."""
    if sys.version_info >= (3, 14):
        import annotationlib

        stored = {} if type(owner) is FunctionType else own_attributes(owner)
        if "__annotations__" not in stored and getattr(owner, "__annotate__", None) is not None:
            try:
                return annotationlib.get_annotations(owner, format=annotationlib.Format.STRING)
            except Exception:  # An annotation may be any expression.
                return {}
    found = owner.__annotations__ if type(owner) is FunctionType else None
    found = own_attributes(owner).get("__annotations__") if found is None else found
    return found if type(found) is dict else {}


def annotation_of(function: Any, name: str) -> Any:
    """A parameter's or the result's annotation, or None if it has none."""
    if type(function) is not FunctionType:
        return None
    annotation = written_annotations(function).get(name, MISSING)
    if annotation is MISSING:
        return None
    found = resolve(annotation, function.__globals__)
    return None if found is Any else found


def class_annotations(cls: type) -> dict[str, Any]:
    """The types that a class and its bases declare for their attributes."""
    found = {}
    for base in reversed(cls.__mro__[:-1]):
        if written := written_annotations(base):
            names = module_names(base)
            found.update({name: resolve(each, names) for name, each in written.items()})
    return found


def options(annotation: Any) -> tuple[Any, ...]:
    """The members of a union, without what only decorates them."""
    if annotation is None:
        return (type(None),)
    if is_class(annotation) or not is_form(annotation):
        return (annotation,)
    origin, args = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Union or origin is types.UnionType:
        return tuple(inner for each in args for inner in options(each))
    if origin in (typing.Annotated, typing.Required, typing.NotRequired, typing.Final):
        return options(args[0])
    return (annotation,)


def converts(metadata: Any) -> bool:
    """Whether this part of an `Annotated` has pydantic change a value before it checks that."""
    name = type(metadata).__name__
    return name != "AfterValidator" and defines(type(metadata), "__get_pydantic_core_schema__")


def is_converted(annotation: Any) -> bool:
    if is_class(annotation) or not is_form(annotation):
        return False
    origin, args = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated and any(map(converts, args[1:])):
        return True
    return options(annotation) != (annotation,) and any(map(is_converted, args))


def choices_of(annotation: Any) -> list[Any] | None:
    """All the values of a `Literal` or an enum."""
    if is_class(annotation):
        if not issubclass(annotation, enum.Enum) or issubclass(annotation, enum.Flag):
            return None
        return [annotation._member_map_[name] for name in annotation._member_names_] or None
    is_literal = is_form(annotation) and typing.get_origin(annotation) is typing.Literal
    return list(typing.get_args(annotation)) if is_literal else None
