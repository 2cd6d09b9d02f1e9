"""Expressions in their surroundings: what holds them, what binds their names, who calls them."""

import ast
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from burr_validate.diagnostics.span import Span
from burr_validate.discovery.builds import BuildFinder
from burr_validate.frameworks.signatures import PACKAGES
from burr_validate.project.bindings import bindings_of
from burr_validate.project.index import Binding, Function, Scope, constant_text, last_name
from burr_validate.project.values import Code, Context, Definition, Module, ProjectObject, Value

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)
DISPLAYS = (ast.List, ast.Tuple, ast.Set)
_DEEPEST_CALL = 6


class At(NamedTuple):
    """A node of the syntax, as it runs for one chain of calls on behalf of one step."""

    node: Any
    context: Context
    action: str | None = None
    sink: Span | None = None  # Where the name that it holds is put to use.
    shown: Span | None = None  # The constant's name, if the way here led through one.

    def to(self, node: Any, context: Context | None = None) -> "At":
        return At(node, context or self.context, *self[2:])

    def anew(self, node: Any, context: Context | None = None) -> "At":
        """Another value, which is no part of this one."""
        return At(node, context or self.context, self.action)

    @property
    def scope(self) -> Scope:
        return self.context.scope

    @property
    def span(self) -> Span:
        return self.scope.file.locate(self.node)


class Sites:
    def __init__(self, resolver: BuildFinder, files: Sequence[Path]) -> None:
        self.resolver, self.files = resolver, files
        self._parents: dict[ast.AST, Any] = {}
        self._nodes: dict[Scope, dict[Any, Scope]] = {}
        self._calls: dict[Scope, list[At]] = {}

    def nodes(self, module: Scope) -> dict[Any, Scope]:
        """Each node of a module, with the scope in which it runs."""
        if module not in self._nodes:
            found = self._nodes[module] = {}
            scopes = {scope.node: scope for scope in module.everything()}
            waiting: list[tuple[ast.AST, Scope]] = [(module.node, module)]
            while waiting:
                node, scope = waiting.pop()
                found[node], inner = scope, scopes.get(node)  # type: ignore[call-overload]
                for child in ast.iter_child_nodes(node):
                    self._parents[child] = node
                    waiting.append(
                        (child, inner if inner and isinstance(child, ast.stmt) else scope)
                    )
        return self._nodes[module]

    def parent(self, at: At) -> At:
        self.nodes(at.scope.module)
        return at.to(self._parents.get(at.node))

    def ancestors(self, at: At) -> Iterator[Any]:
        """Those inside its statement."""
        return takewhile(lambda node: not isinstance(node, ast.stmt), self.around(at))

    def around(self, at: At) -> Iterator[Any]:
        while (at := self.parent(at)).node is not None:
            yield at.node

    def modules(self, *words: str) -> Iterator[Scope]:
        """Of the files around the app, those that have one of these words."""
        imports = self.resolver.imports
        for file in self.files:
            if any(map(imports.text(file).__contains__, words)) and (found := imports.scope(file)):
                yield found

    def named(self, *names: str) -> Iterator[At]:
        """Each variable and attribute with one of these names, in the files around the app."""
        for module in self.modules(*names):
            for node, scope in self.nodes(module).items():
                if type(node) in (ast.Name, ast.Attribute) and last_name(node) in names:
                    yield At(node, Context(scope))

    def spanning(self, span: Span) -> At | None:
        """The outermost node that has just this span."""
        module = self.resolver.imports.scope(Path(span.file))
        for node, scope in self.nodes(module).items() if module else ():
            if getattr(node, "lineno", 0) == span.line and not isinstance(node, ast.Expr):
                if scope.file.locate(node) == span:
                    return At(node, Context(scope))
        return None

    def values(self, at: At) -> list[Value]:
        return self.resolver.values(at.node, at.context)

    def library(self, at: At) -> str:
        """The name of a framework's own function or class, if it is one."""
        for each in self.values(at.to(at.node.value) if type(at.node) is ast.Subscript else at):
            if isinstance(each, Module) and not each.file:
                if each.dotted.partition(".")[0] in PACKAGES:
                    return each.dotted.rpartition(".")[2]
        return ""

    def texts(self, at: At) -> list[str]:
        """The strings that it plainly is, or lists."""
        if isinstance(at.node, ast.Attribute) and at.node.attr == "value":
            at = at.to(at.node.value)
        found = []
        for each in (each for each in self.values(at) if isinstance(each, Definition)):
            for node in each.node.elts if isinstance(each.node, DISPLAYS) else [each.node]:
                inner = self.values(at.to(node, each.context))
                found += [constant_text(v.node) for v in inner if isinstance(v, Definition)]
        return list(dict.fromkeys(filter(None, found)))

    def entered(self, call: At) -> list[Context]:
        """The project's functions that a call runs. That of a class runs its `__init__`."""
        stack = [each.scope for each in call.context.stack()]
        found = []
        for code in (v for v in self.values(call.to(call.node.func)) if isinstance(v, Code)):
            scope: Scope | None = code.scope
            this = code.this
            if not isinstance(code.scope.node, Function):
                scope = self.resolver.initialiser(code.scope)
                this = ProjectObject(code.scope, call.node, call.context)
            if scope and scope not in stack:
                caller = call.context if len(stack) < _DEEPEST_CALL else None
                found.append(
                    Context(scope, call.node if caller else None, caller, this, code.outer)
                )
        return found

    def calls_of(self, function: Scope) -> list[At]:
        if function not in self._calls:
            is_init = function.name.endswith(".__init__")
            named = function.owner if is_init and function.owner else function
            calls = (self.parent(each) for each in self.named(getattr(named.node, "name", "")))
            self._calls[function] = [
                call
                for call in calls
                if isinstance(call.node, ast.Call)
                and any(each.scope is function for each in self.entered(call))
            ]
        return self._calls[function]

    def callers(self, context: Context) -> list[Context]:
        """The function as it runs for its own call, or else for each call in the project."""
        if context.call:
            return [context]
        found = (each for call in self.calls_of(context.scope) for each in self.entered(call))
        return [each for each in found if each.scope is context.scope]

    def local_binder(self, at: At) -> ast.Lambda | ast.comprehension | None:
        """The lambda or the `for` of a comprehension that binds a variable, if one does."""
        for node in self.ancestors(at):
            if isinstance(node, ast.Lambda):
                if any(
                    getattr(a, "arg", "") == at.node.id for a in ast.iter_child_nodes(node.args)
                ):
                    return node
            for loop in node.generators if isinstance(node, COMPREHENSIONS) else ():
                if any(getattr(each, "id", "") == at.node.id for each in ast.walk(loop.target)):
                    if at.node not in ast.walk(loop.iter):
                        return loop
        return None

    def bindings(self, at: At) -> tuple[list[Binding], Context]:
        """Those that can give a variable its value, and the scope that has them."""
        name, home = at.node.id, at.context
        while True:
            scope, is_own = home.scope, home is at.context
            if is_own or not isinstance(scope.node, ast.ClassDef):
                is_ordered = is_own and name not in scope.index.changed
                place = scope.index.places.get(at.node) if is_ordered else None
                found = [] if name in scope.index.shared else bindings_of(scope, name, place)
                if found and all(each.source is None for each in found):  # A lambda's, perhaps.
                    found = scope.bindings(name)
                if found := [each for each in found if each.source is not None]:
                    return found, home
            if scope.parent is None:
                return [], home
            home = home.outer or Context(scope.parent)

    def references(self, name: str, home: At) -> Iterator[At]:
        """Where a scope, and those inside it, mention one of its variables."""
        for scope in home.scope.mentioning(name):
            is_home = scope is home.scope
            if is_home or name not in scope.bound or name in scope.index.shared:
                outer = home.context if scope.parent is home.scope else None
                context = home.context if is_home else Context(scope, outer=outer)
                for node in scope.index.places:
                    if isinstance(node, ast.Name) and node.id == name:
                        if self.local_binder(found := home.anew(node, context)) is None:
                            yield found
