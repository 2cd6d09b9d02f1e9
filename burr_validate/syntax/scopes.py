"""What the names in a project's source stand for, found without importing it."""

import ast
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from burr_validate.syntax.layout import find_module, import_roots

FRAMEWORKS = ("burr", "burr_validate", "langgraph", "langchain", "pydantic")

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Value(NamedTuple):
    """An expression that is no mere name, and the scope that it stands in."""

    node: ast.expr
    scope: "Scope"


class _Import(NamedTuple):
    module: str
    level: int
    name: str | None


class Scope:
    """A module, class or function. A class stands for its instances too."""

    def __init__(
        self, node: ast.Module | ast.ClassDef | Function, file: Path, parent: "Scope | None"
    ):
        self.node, self.file, self.parent = node, file, parent
        self.module: Scope = parent.module if parent else self
        self.name = getattr(node, "name", "<module>")
        if parent and parent.parent:
            link = "." if isinstance(parent.node, ast.ClassDef) else ".<locals>."
            self.name = parent.name + link + self.name
        self.bound: dict[str, list[Scope | Value | _Import | None]] = {}
        self.stars: list[_Import] = []
        self.children: list[Scope] = []
        self.calls: list[ast.Call] = []
        self.returns: list[ast.expr] = []
        self._globals: set[str] = set()
        if isinstance(node, Function):
            self._bind_parameters(node)
        self._read(node.body)

    def everything(self) -> Iterator["Scope"]:
        yield self
        for child in self.children:
            yield from child.everything()

    def _bind_parameters(self, function: Function) -> None:
        for node in ast.iter_child_nodes(function.args):
            if isinstance(node, ast.arg):
                is_self = node.arg in ("self", "cls") and self._owner()
                self._bind(node.arg, self._owner() if is_self else None)

    def _owner(self) -> "Scope | None":
        return self.parent if self.parent and isinstance(self.parent.node, ast.ClassDef) else None

    def _bind(self, name: str, meaning: "Scope | Value | _Import | None") -> None:
        home = self.module if name in self._globals else self
        home.bound.setdefault(name, []).append(meaning)

    def _assign(self, target: ast.expr, value: ast.expr) -> bool:
        if isinstance(target, ast.Name):
            self._bind(target.id, Value(value, self))
            return True
        if isinstance(target, ast.Attribute) and (owner := self._owner()):
            if isinstance(target.value, ast.Name) and target.value.id in ("self", "cls"):
                owner._bind(target.attr, Value(value, self))
                return True
        return False

    def _read(self, body: list[ast.stmt]) -> None:
        waiting: list[ast.AST] = list(reversed(body))
        assigned: set[ast.AST] = set()
        while waiting:
            node = waiting.pop()
            kind = type(node)
            if kind is ast.Constant:
                continue
            if isinstance(node, ast.Name):
                if type(node.ctx) is not ast.Load and node not in assigned:
                    self._bind(node.id, None)
                continue
            if isinstance(node, ast.Call):
                self.calls.append(node)
            elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                self.children.append(child := Scope(node, self.file, self))
                self._bind(node.name, child)
                continue
            elif isinstance(node, ast.Assign):
                assigned.update(t for t in node.targets if self._assign(t, node.value))
            elif isinstance(node, (ast.AnnAssign, ast.NamedExpr)):
                if node.value is None or self._assign(node.target, node.value):
                    assigned.add(node.target)
            elif isinstance(node, (ast.Return, ast.Yield)) and node.value:
                self.returns.append(node.value)
            elif isinstance(node, ast.Global):
                self._globals.update(node.names)
            elif isinstance(node, (ast.Import, ast.ImportFrom)):
                self._import(node)
            waiting += reversed(list(ast.iter_child_nodes(node)))

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                self._bind(alias.asname or module, _Import(module, 0, None))
            elif alias.name == "*":
                self.stars.append(_Import(node.module or "", node.level, None))
            else:
                source = _Import(node.module or "", node.level, alias.name)
                self._bind(alias.asname or alias.name, source)


# A definition in the project, a folder of modules, an expression, the dotted name of something
# outside the project, or None for what cannot be told.
Meaning = Scope | Path | Value | str | None


@cache
def parsed(file: Path) -> Scope | None:
    """The file's scope, or None if it cannot be read. Importing it will then say why."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return Scope(ast.parse(file.read_bytes(), str(file)), file, None)
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def meanings(node: ast.expr, scope: Scope, depth: int = 0) -> list[Meaning]:
    """Everything that the expression may stand for, through assignments and imports."""
    if depth > 12:  # Names that stand for one another.
        return []
    if isinstance(node, (ast.Await, ast.NamedExpr)):
        return meanings(node.value, scope, depth + 1)
    if isinstance(node, ast.IfExp):
        return meanings(node.body, scope, depth + 1) + meanings(node.orelse, scope, depth + 1)
    if isinstance(node, ast.Name):
        home = scope
        while home.parent and (
            node.id not in home.bound or home is not scope and isinstance(home.node, ast.ClassDef)
        ):
            home = home.parent
        return _member(home, node.id, depth)
    if isinstance(node, ast.Attribute):
        owners = meanings(node.value, scope, depth + 1)
        return _distinct([m for owner in owners for m in _member(owner, node.attr, depth)])
    return [Value(node, scope)]


def _distinct(found: list[Meaning]) -> list[Meaning]:
    return list(dict.fromkeys(found))


def _member(owner: Meaning, name: str, depth: int) -> list[Meaning]:
    if depth > 12:
        return []
    if isinstance(owner, str):
        return [f"{owner}.{name}"]
    if isinstance(owner, Path):
        return [_opened(find_module(name, [owner]))]
    if isinstance(owner, Value) and isinstance(owner.node, ast.Call):
        called = meanings(owner.node.func, owner.scope, depth + 2)
        classes = [c for c in called if isinstance(c, Scope) and isinstance(c.node, ast.ClassDef)]
        return [m for made in classes for m in _member(made, name, depth + 1)] or [None]
    if not isinstance(owner, Scope):
        return [None]
    found: list[Meaning] = []
    for bound in owner.bound.get(name, ()):
        if isinstance(bound, Value):
            found += meanings(bound.node, bound.scope, depth + 2)
        elif isinstance(bound, _Import):
            module = _module(bound, owner.file)
            if bound.name and module is owner:  # `from . import x` in `__init__.py`.
                module = owner.file.parent
            found += _member(module, bound.name, depth + 1) if bound.name else [module]
        else:
            found.append(bound)
    if name not in owner.bound:
        for star in owner.stars:
            found += filter(None, _member(_module(star, owner.file), name, depth + 3))
        if owner.file.name == "__init__.py" and not owner.parent:
            found += filter(None, _member(owner.file.parent, name, depth + 1))
    return _distinct(found) or [None]


@cache
def _module(source: _Import, importer: Path) -> Meaning:
    if source.level:
        folder = importer.parents[min(source.level, len(importer.parents)) - 1]
        if not source.module:
            return parsed(folder / "__init__.py") or folder
        return _opened(find_module(source.module, [folder]))
    if source.module.partition(".")[0] in FRAMEWORKS:
        return source.module
    return _opened(find_module(source.module, import_roots(importer))) or source.module


def _opened(path: Path | None) -> Meaning:
    return parsed(path) if path and path.suffix == ".py" else path
