"""The semantic index: what one module, class or function binds, stores and calls, in order."""

import ast
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from burr_validate.project.files import SourceFile
from burr_validate.project.mutations import MUTATORS

if TYPE_CHECKING:
    from burr_validate.project.project import Project

Function = ast.FunctionDef | ast.AsyncFunctionDef
ItemPath = tuple[int | None, ...]  # The items to take, one inside the other. None takes any.
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
LOOPS = (ast.For, ast.AsyncFor, ast.While)
_NOT_OWN = {
    *ast.stmt.__subclasses__(),
    *ast.expr_context.__subclasses__(),
    *(ast.Constant, str, int, bool, type(None)),
}
_ALWAYS_ENTERED = (ast.With, ast.AsyncWith, ast.Try)


class Slot(NamedTuple):
    """A statement's place in one list of statements."""

    owner: ast.AST
    field: int  # Which of the owner's lists.
    number: int


Place = tuple[Slot, ...]


class Import(NamedTuple):
    module: str
    level: int
    name: str | None


Source: TypeAlias = "ast.expr | ast.arg | Import | Scope | None"  # None cannot be told.


class Binding(NamedTuple):
    source: Source
    path: ItemPath
    scope: "Scope"
    place: Place


class Store(NamedTuple):
    """An assignment to an attribute or an item. With no `key` it may be any item."""

    base: ast.expr
    key: str | None
    binding: Binding


class Index:
    def __init__(self) -> None:
        self.bindings: dict[str, list[Binding]] = {}
        self.imports: list[ast.Import | ast.ImportFrom] = []
        self.stars: list[Import] = []
        self.stores: list[Store] = []
        self.changed: set[str] = set()  # The last names of what it changes in place.
        self.shared: set[str] = set()  # Those that it declares `global` or `nonlocal`.
        self.returns: list[ast.expr] = []
        self.calls: list[ast.Call] = []
        self.places: dict[ast.AST, Place] = {}  # Of each name and call.


class Scope:
    """A module, a cell, a class or a function. Its body is read when it is first asked about."""

    def __init__(
        self,
        node: ast.Module | ast.ClassDef | Function,
        file: SourceFile,
        around: "Scope | Project",
    ) -> None:
        self.node, self.file = node, file
        self.parent = around if isinstance(around, Scope) else None
        self.project: Project = around.project if isinstance(around, Scope) else around
        self.module: Scope = self.parent.module if self.parent else self
        self.cells: list[Scope] = [self]  # Of a notebook, all that share their names.
        self._mentions: dict[str, list[Scope]] = {}
        self._changes: dict[str, bool] = {}

    @cached_property
    def index(self) -> Index:
        return _Reader(self).read()

    @cached_property
    def children(self) -> list["Scope"]:
        """The classes and functions that it defines. To find them, no expression is looked at."""
        found, waiting = [], list(reversed(self.node.body))
        while waiting:
            statement = waiting.pop()
            if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                found.append(Scope(statement, self.file, self))
            else:
                waiting += reversed([each for body in inner_lists(statement) for each in body])
        return found

    def everything(self) -> Iterator["Scope"]:
        """It, and the scopes inside it."""
        yield self
        for child in self.children:
            yield from child.everything()

    @cached_property
    def path(self) -> Path:
        return Path(self.file.path)

    @cached_property
    def name(self) -> str:
        """As in `__qualname__`."""
        own = getattr(self.node, "name", "<module>")
        if self.parent is None or self.parent.parent is None:
            return own
        return self.parent.name + ("." if self.owner else ".<locals>.") + own

    @property
    def bound(self) -> Collection[str]:
        """The names that it binds."""
        return self.index.bindings.keys()

    def bindings(self, name: str) -> list[Binding]:
        return self.index.bindings.get(name, [])

    @property
    def imports(self) -> list[ast.Import | ast.ImportFrom]:
        """Its own imports, and those of the scopes inside it."""
        return [node for scope in self.mentioning("import") for node in scope.index.imports]

    @cached_property
    def text(self) -> str:
        first, last = getattr(self.node, "lineno", 1), getattr(self.node, "end_lineno", None)
        return "\n".join(self.file.lines[first - 1 : last]) if self.parent else self.file.text

    @property
    def owner(self) -> "Scope | None":
        """The class of a method."""
        return self.parent if self.parent and isinstance(self.parent.node, ast.ClassDef) else None

    @property
    def decorators(self) -> list[str]:
        found = getattr(self.node, "decorator_list", ())
        return [last_name(each.func if isinstance(each, ast.Call) else each) for each in found]

    @property
    def parameters(self) -> list[ast.arg]:
        """Without a method's `self`."""
        if not isinstance(self.node, Function):
            return []
        found = [each for each in ast.iter_child_nodes(self.node.args) if type(each) is ast.arg]
        return [each for each in found if each is not self.this]

    @property
    def this(self) -> ast.arg | None:
        if self.owner is None or not isinstance(self.node, Function):
            return None
        first = [*self.node.args.posonlyargs, *self.node.args.args][:1]
        return first[0] if first and "staticmethod" not in self.decorators else None

    def mentioning(self, word: str) -> list["Scope"]:
        """It and the scopes inside it, less those whose text lacks the word."""
        if word not in self._mentions:
            found, waiting = [], [self]
            while waiting:
                if word in (scope := waiting.pop()).text:
                    found.append(scope)
                    waiting += reversed(scope.children)
            self._mentions[word] = found
        return self._mentions[word]

    def changes(self, name: str) -> bool:
        """Whether any code in it changes in place what goes by this name."""
        if name not in self._changes:
            scopes = (scope for cell in self.cells for scope in cell.mentioning(name))
            self._changes[name] = any(name in scope.index.changed for scope in scopes)
        return self._changes[name]


def last_name(node: ast.expr) -> str:
    if isinstance(node, ast.Subscript):
        return constant_text(node.slice) or last_name(node.value)
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def constant_text(node: ast.AST) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


class Order(NamedTuple):
    """How one statement stands to another in their scope."""

    may_precede: bool
    dominates: bool  # It has always run when the other does.


def order(first: Place, second: Place) -> Order:
    in_loop = False
    for depth, (one, other) in enumerate(zip(first, second)):
        if one.owner is not other.owner:
            break
        in_loop |= isinstance(one.owner, LOOPS)
        if one.field != other.field:
            excludes = isinstance(one.owner, (ast.If, ast.Match))
            return Order(in_loop or (not excludes and one.field < other.field), False)
        if one.number != other.number:
            is_earlier, inner = one.number < other.number, first[depth + 1 :]
            is_sure = all(isinstance(s.owner, _ALWAYS_ENTERED) and not s.field for s in inner)
            return Order(is_earlier or in_loop, is_earlier and is_sure)
    is_around = len(first) < len(second)
    return Order(is_around or in_loop, is_around)


def inner_lists(statement: ast.AST) -> list[list[ast.stmt]]:
    """The lists of statements in a compound statement, in the order in which they may run."""
    parts = [*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    lists = [getattr(statement, "body", None), *(part.body for part in parts)]
    lists += [getattr(statement, "orelse", None), getattr(statement, "finalbody", None)]
    return [each for each in lists if each is not None]


def own_nodes(statement: ast.stmt) -> Iterator[ast.AST]:
    """The nodes of a statement, without the statements inside it."""
    waiting: list[Any] = [getattr(statement, name, None) for name in statement._fields]
    while waiting:
        if (kind := type(node := waiting.pop())) is list:
            waiting += node
        elif kind not in _NOT_OWN:
            yield node
            if kind is not ast.Name:
                waiting += [getattr(node, name, None) for name in node._fields]


class _Reader:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._index = scope, Index()
        self._children = {child.node: child for child in scope.children}
        self._place: Place = ()
        self._bound: set[ast.AST] = set()

    def read(self) -> Index:
        node = self._scope.node
        for each in ast.iter_child_nodes(node.args) if isinstance(node, Function) else ():
            if isinstance(each, ast.arg):
                self._bind(each.arg, each)
        self._statements(node, 0, node.body, ())
        return self._index

    def _statements(self, owner: ast.AST, field: int, body: list[ast.stmt], around: Place) -> None:
        for number, statement in enumerate(body):
            place = self._place = (*around, Slot(owner, field, number))
            if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                self._bind(statement.name, self._children[statement])
                continue
            self._statement(statement)
            for node in own_nodes(statement):
                self._expression(node)
            for inner, statements in enumerate(inner_lists(statement)):
                self._statements(statement, inner, statements, place)

    def _statement(self, node: ast.stmt) -> None:
        if isinstance(node, ast.Assign):
            for target in node.targets:
                self._assign(target, node.value)
        elif isinstance(node, ast.AnnAssign):
            self._bound.add(node.target)
            if node.value:
                self._assign(node.target, node.value)
        elif isinstance(node, ast.AugAssign):
            self._index.changed.add(last_name(node.target))
        elif isinstance(node, (ast.For, ast.AsyncFor)):
            self._assign(node.target, node.iter, (None,))
        elif isinstance(node, ast.Return) and node.value:
            self._index.returns.append(node.value)
        elif isinstance(node, (ast.Global, ast.Nonlocal)):
            self._index.shared.update(node.names)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            self._import(node)

    def _expression(self, node: ast.AST) -> None:
        index = self._index
        if isinstance(node, ast.Name):
            index.places[node] = self._place
            if type(node.ctx) is not ast.Load and node not in self._bound:
                self._bind(node.id, None)
        elif isinstance(node, ast.Call):
            index.calls.append(node)
            index.places[node] = self._place
            if isinstance(node.func, ast.Attribute) and node.func.attr in MUTATORS:
                index.changed.add(last_name(node.func.value))
                if node.args:
                    index.stores.append(Store(node.func.value, None, self._binding(node.args[-1])))
        elif isinstance(node, (ast.Subscript, ast.Attribute)) and type(node.ctx) is not ast.Load:
            base = node.value
            while isinstance(base, ast.Subscript):  # To change an item is to change what holds it.
                index.changed.add(last_name(base))
                base = base.value
            index.changed.add(last_name(base))
        elif isinstance(node, ast.NamedExpr):
            self._assign(node.target, node.value)
        elif isinstance(node, ast.withitem) and node.optional_vars:
            self._assign(node.optional_vars, node.context_expr)
        elif isinstance(node, ast.Yield) and node.value:
            index.returns.append(node.value)
        elif isinstance(node, ast.arg):  # A lambda's.
            self._bind(node.arg, None)

    def _assign(self, target: ast.expr, value: ast.expr, path: ItemPath = ()) -> None:
        if isinstance(target, ast.Name):
            self._bound.add(target)
            self._bind(target.id, value, path)
        elif isinstance(target, (ast.Tuple, ast.List)):
            from_end = 0
            for number, item in enumerate(target.elts):
                from_end = len(target.elts) if isinstance(item, ast.Starred) else from_end
                self._assign(item, value, (*path, number - from_end))
        elif isinstance(target, (ast.Attribute, ast.Subscript)):
            key = target.attr if isinstance(target, ast.Attribute) else constant_text(target.slice)
            self._index.stores.append(Store(target.value, key, self._binding(value, path)))

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        self._index.imports.append(node)
        for alias in node.names:
            if isinstance(node, ast.Import):
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                self._bind(alias.asname or module, Import(module, 0, None))
            elif alias.name == "*":
                self._index.stars.append(Import(node.module or "", node.level, None))
            else:
                source = Import(node.module or "", node.level, alias.name)
                self._bind(alias.asname or alias.name, source)

    def _binding(self, source: Source, path: ItemPath = ()) -> Binding:
        return Binding(source, path, self._scope, self._place)

    def _bind(self, name: str, source: Source, path: ItemPath = ()) -> None:
        self._index.bindings.setdefault(name, []).append(self._binding(source, path))
