"""The classes that only hold data, which calling code often makes its input of."""

import ast
import dataclasses
import enum
import sys
import typing
from functools import cached_property
from types import ModuleType
from typing import Any

from burr_validate.project.index import Scope, last_name
from burr_validate.project.resolver import Resolver
from burr_validate.project.values import Code, Context, Module
from burr_validate.terms.stand_in import StandIn

_MODEL = "pydantic.BaseModel"
_PLAIN_OPTIONS = frozenset(
    "default default_factory description examples ge gt le lt max_length min_length title".split()
)


class DataClasses:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._made: dict[Scope, Any] = {}

    @cached_property
    def _modules(self) -> dict[object, ModuleType]:
        found = (each for each in list(sys.modules.values()) if type(each) is ModuleType)
        return {vars(module).get("__file__"): module for module in found}

    def live(self, scope: Scope) -> Any:
        """The class itself if its module has been imported, and else one with the same fields."""
        module = self._modules.get(scope.file.path) if scope.parent is scope.module else None
        cls = vars(module).get(getattr(scope.node, "name")) if module else None
        if not isinstance(cls, type):
            if scope not in self._made:
                self._made[scope] = self._from_source(scope)
            return self._made[scope]
        is_data = typing.is_typeddict(cls) or issubclass(cls, (enum.Enum, tuple))
        is_data = is_data or dataclasses.is_dataclass(cls) or "model_fields" in dir(cls)
        return cls if is_data and not issubclass(cls, StandIn) else None

    def _from_source(self, scope: Scope) -> Any:
        """None unless its source shows that nothing but its fields decides what it holds."""
        lineage = list(self._resolver.classes(scope))
        bases = {name for each in lineage for name in self._library_bases(each)}
        if "TypedDict" in (each.rpartition(".")[2] for each in bases):
            return dict
        statements = [each for cls in reversed(lineage) for each in cls.node.body]
        if not all(map(_is_plain, statements)) or any(getattr(e.node, "keywords") for e in lineage):
            return None
        name = getattr(scope.node, "name")
        fields = {
            ast.unparse(each.target): each.value
            for each in statements
            if isinstance(each, ast.AnnAssign)
        }
        if bases == {_MODEL} and not scope.decorators and (pydantic := sys.modules.get("pydantic")):
            defaults = {
                field: (Any, _default(value, pydantic.Field, ...))
                for field, value in fields.items()
            }
            return pydantic.create_model(name, __module__="<local>", **defaults)
        if not bases and all(each.decorators == ["dataclass"] for each in lineage):
            listed = [
                (field, Any, _default(value, dataclasses.field, dataclasses.field()))
                for field, value in fields.items()
            ]
            try:
                return dataclasses.make_dataclass(name, listed)
            except TypeError:  # Only keywords allow its order of fields.
                return dataclasses.make_dataclass(name, listed, kw_only=True)
        return None

    def _library_bases(self, cls: Scope) -> list[str]:
        around = Context(cls.parent or cls)
        found = (
            it for base in getattr(cls.node, "bases") for it in self._resolver.values(base, around)
        )
        return [it.dotted if isinstance(it, Module) else "" for it in found if type(it) is not Code]


def _is_plain(statement: ast.stmt) -> bool:
    """Whether it is a field with no alias, a docstring, or a method that only its name calls."""
    if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return not statement.decorator_list and not statement.name.startswith(("_", "model_"))
    if not isinstance(statement, ast.AnnAssign):
        return isinstance(statement, (ast.Expr, ast.Pass))
    name, hint = ast.unparse(statement.target), ast.unparse(statement.annotation)
    options = {word.arg for word in ast.walk(statement) if isinstance(word, ast.keyword)}
    is_field = name.isidentifier() and not name.startswith(("_", "model_")) and "Var[" not in hint
    return is_field and options <= _PLAIN_OPTIONS and name not in ("copy", "dict", "json", "schema")


def _unknown() -> None:
    """Stands for a default that is not a constant."""


def _default(value: ast.expr | None, field: Any, required: object) -> object:
    if isinstance(value, ast.Call) and last_name(value.func) in ("Field", "field"):
        given = [*value.args, *(word.value for word in value.keywords if word.arg == "default")]
        if given or not any(word.arg == "default_factory" for word in value.keywords):
            return _default(next(iter(given), None), field, required)
    if value is None or isinstance(value, ast.Constant):
        return required if value is None or value.value is ... else field(default=value.value)
    return field(default_factory=_unknown)
