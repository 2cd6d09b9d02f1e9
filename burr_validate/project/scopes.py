"""What the names in a project's source stand for, found without importing it."""

import ast
import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from burr_validate.diagnostics.span import file_and_cell
from burr_validate.project.layout import (
    find_module,
    import_roots,
    is_notebook,
    member_packages,
    project_root,
)
from burr_validate.project.notebooks import BrokenNotebook, read_cells
from burr_validate.project.versions import NO_PYTHON, RECENT, Unreadable, Version, read_text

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


class FlatScope:
    """A module, cell, class or function. A class stands for its instances too."""

    def __init__(
        self,
        node: ast.Module | ast.ClassDef | Function,
        file: Path,
        around: "Scope | Workspace",
        earlier: "Scope | None" = None,
    ):
        """The cells of a notebook share their names: `earlier` is the one before this."""
        self.node, self.file = node, file
        self.parent = parent = around if isinstance(around, Scope) else None
        self.workspace: Workspace = around.workspace if isinstance(around, Scope) else around
        self.module: Scope = parent.module if parent else self
        self.name = getattr(node, "name", "<module>")
        if parent and parent.parent:
            link = "." if isinstance(parent.node, ast.ClassDef) else ".<locals>."
            self.name = parent.name + link + self.name
        self.bound: dict[str, list[Scope | Value | _Import | None]] = {}
        self.stars: list[_Import] = []
        if earlier:
            self.bound, self.stars = earlier.bound, earlier.stars
        self.children: list[Scope] = []
        self.calls: list[ast.Call] = []
        self.returns: list[ast.expr] = []
        self._globals: set[str] = set()
        self._imports: list[ast.Import | ast.ImportFrom] = []
        if isinstance(node, Function):
            self._bind_parameters(node)
        self._read(node.body)

    @property
    def imports(self) -> list[ast.Import | ast.ImportFrom]:
        """Its own imports, and those of the scopes inside it."""
        return [node for scope in self.everything() for node in scope._imports]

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
        self._imports.append(node)
        for alias in node.names:
            if isinstance(node, ast.Import):
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                self._bind(alias.asname or module, _Import(module, 0, None))
            elif alias.name == "*":
                self.stars.append(_Import(node.module or "", node.level, None))
            else:
                source = _Import(node.module or "", node.level, alias.name)
                self._bind(alias.asname or alias.name, source)


Scope = FlatScope

# A definition in the project, a folder of modules, an expression, the dotted name of something
# outside the project, or None for what cannot be told.
Meaning = Scope | Path | Value | str | None


class Workspace:
    """The source of a project as one run sees it. A new workspace sees the edits made since."""

    def __init__(self) -> None:
        self._modules: dict[Path, list[Scope]] = {}
        self._versions: dict[Path, Version] = {}
        self._imports: dict[tuple[_Import, Path], Meaning] = {}
        self._members: dict[Path, dict[str, Path]] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Workspace, ()  # A process that is not forked reads for itself.

    def modules(self, file: Path) -> list[Scope]:
        """The file's one scope, or one for each cell of a notebook.

        What cannot be read has none. Loading it will then say why.
        """
        if file not in self._modules:
            scopes = self._modules[file] = []
            for version in self._read(file):
                self._versions[path := Path(version.path)] = version
                scopes.append(Scope(version.tree, path, self, scopes[-1] if scopes else None))
        return self._modules[file]

    def parsed(self, file: Path) -> Scope | None:
        """The scope of a Python file, or of one cell."""
        scopes = self.modules(Path(file_and_cell(str(file))[0]))
        return next((scope for scope in scopes if scope.file == file), None)

    def version(self, file: Path) -> Version | None:
        """The file or cell, if it has been read."""
        return self._versions.get(file)

    def member_root(self, package: str, file: Path) -> Path | None:
        """Where an install would find this package, if it is one of the repository's own."""
        if (root := project_root(file.parent)) is None:
            return None
        if root not in self._members:
            self._members[root] = member_packages(root)
        return self._members[root].get(package)

    def _read(self, file: Path) -> Iterator[Version]:
        with contextlib.suppress(BrokenNotebook, Unreadable, *NO_PYTHON):
            cells = read_cells(file) if is_notebook(file) else [(str(file), read_text(str(file)))]
            for name, text in cells:
                with contextlib.suppress(*NO_PYTHON):
                    yield RECENT.of(name, text)

    def imported(self, source: _Import, importer: Path) -> Meaning:
        if (source, importer) not in self._imports:
            self._imports[source, importer] = self._find(source, importer)
        return self._imports[source, importer]

    def _find(self, source: _Import, importer: Path) -> Meaning:
        if source.level:
            folder = importer.parents[min(source.level, len(importer.parents)) - 1]
            if not source.module:
                return self.parsed(folder / "__init__.py") or folder
            return self.opened(find_module(source.module, [folder]))
        if source.module.partition(".")[0] in FRAMEWORKS:
            return source.module
        member = self.member_root(source.module.partition(".")[0], importer)
        roots = [*import_roots(importer), *filter(None, [member])]
        return self.opened(find_module(source.module, roots)) or source.module

    def opened(self, path: Path | None) -> Meaning:
        return self.parsed(path) if path and path.suffix == ".py" else path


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
        return _member(home, node.id, depth, scope.workspace)
    if isinstance(node, ast.Attribute):
        owners = meanings(node.value, scope, depth + 1)
        return _distinct(
            [m for owner in owners for m in _member(owner, node.attr, depth, scope.workspace)]
        )
    return [Value(node, scope)]


def _distinct(found: list[Meaning]) -> list[Meaning]:
    return list(dict.fromkeys(found))


def _member(owner: Meaning, name: str, depth: int, workspace: Workspace) -> list[Meaning]:
    if depth > 12:
        return []
    if isinstance(owner, str):
        return [f"{owner}.{name}"]
    if isinstance(owner, Path):
        return [workspace.opened(find_module(name, [owner]))]
    if isinstance(owner, Value) and isinstance(owner.node, ast.Call):
        called = meanings(owner.node.func, owner.scope, depth + 2)
        classes = [c for c in called if isinstance(c, Scope) and isinstance(c.node, ast.ClassDef)]
        return [m for made in classes for m in _member(made, name, depth + 1, workspace)] or [None]
    if not isinstance(owner, Scope):
        return [None]
    found: list[Meaning] = []
    for bound in owner.bound.get(name, ()):
        if isinstance(bound, Value):
            found += meanings(bound.node, bound.scope, depth + 2)
        elif isinstance(bound, _Import):
            module = workspace.imported(bound, owner.file)
            if bound.name and module is owner:  # `from . import x` in `__init__.py`.
                module = owner.file.parent
            found += _member(module, bound.name, depth + 1, workspace) if bound.name else [module]
        else:
            found.append(bound)
    if name not in owner.bound:
        for star in owner.stars:
            module = workspace.imported(star, owner.file)
            found += filter(None, _member(module, name, depth + 3, workspace))
        if owner.file.name == "__init__.py" and not owner.parent:
            found += filter(None, _member(owner.file.parent, name, depth + 1, workspace))
    return _distinct(found) or [None]


def bases(scope: Scope) -> list[Scope]:
    """The project's classes that a class inherits from, the nearest first."""
    found = [scope]
    for heir in found:
        for base in getattr(heir.node, "bases", ()):
            named = base.value if isinstance(base, ast.Subscript) else base
            for meaning in meanings(named, heir.parent or heir):
                if isinstance(meaning, Scope) and meaning.parent and meaning not in found:
                    found.append(meaning)
    return found[1:]
