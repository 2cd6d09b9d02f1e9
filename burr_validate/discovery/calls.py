"""The calls in a project's source that lead to an app: of a factory, and those that finish one."""

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from burr_validate.discovery.builds import CONSTRUCTORS, BuildFinder
from burr_validate.frameworks.vocabulary import ANY
from burr_validate.project.imports import ImportGraph
from burr_validate.project.index import Scope, inner_lists, last_name, order, own_nodes
from burr_validate.project.outlines import Outlines
from burr_validate.project.resolver import Resolver
from burr_validate.project.values import (
    Builder,
    CallEnd,
    Code,
    Context,
    Definition,
    ProjectObject,
    call_end,
)


class SourceCall(NamedTuple):
    node: ast.Call
    scope: Scope

    @property
    def end(self) -> CallEnd:
        return call_end(self.node, Context(self.scope))

    @property
    def has_arguments(self) -> bool:
        return bool(self.node.args or self.node.keywords)

    @property
    def is_build(self) -> bool:
        call = self.node.func if isinstance(self.node.func, ast.Call) else self.node
        return BuildFinder.of(self.scope.project).is_build(call, self.scope)

    @property
    def origins(self) -> set[tuple[str, int]]:
        """The lines that may have made the builder which it finishes."""
        receiver = getattr(self.node.func, "value", self.node.func)
        found = BuildFinder.of(self.scope.project).values(receiver, Context(self.scope))
        return {(each.file, each.line) for each in found if isinstance(each, Builder)}

    @property
    def is_returned(self) -> bool:
        return any(self.node in ast.walk(value) for value in self.scope.index.returns)

    @property
    def variable(self) -> str | None:
        """The global that it is assigned to."""
        bindings = {} if self.scope.parent else self.scope.index.bindings
        named = (
            name for name, each in bindings.items() if _starts_with(each[-1].source, self.node)
        )
        return next(named, None)

    def excludes(self, other: "SourceCall") -> bool:
        """Whether a pass through their scope makes only one of the two calls."""
        first, second = sorted([self, other], key=lambda each: each.end[1:])
        one, another = (self.scope.index.places[each.node] for each in (first, second))
        if one == another:  # As in `a.compile() if flag else b.compile()`.
            statement = inner_lists(one[-1].owner)[one[-1].field][one[-1].number]
            return any(isinstance(node, ast.IfExp) for node in own_nodes(statement))
        return first.is_returned or not order(one, another).may_precede


def _starts_with(value: object, call: ast.Call) -> bool:
    """Whether it is the call, or the result of methods that are called on that."""
    while isinstance(value, (ast.Call, ast.Attribute)) and value is not call:
        value = value.func if isinstance(value, ast.Call) else value.value
    return value is call


def is_constructor(code: Scope) -> bool:
    return code.owner is not None and getattr(code.node, "name") in CONSTRUCTORS


def calls_of(code: Scope, files: Sequence[Path]) -> list[SourceCall]:
    """The calls of a function, or of a constructor's class. Those in its own file come first."""
    named = code.owner if code.owner and is_constructor(code) else code
    name, project = getattr(named.node, "name"), code.project
    finder, outlines, found = BuildFinder.of(project), project.query(Outlines), []
    is_local = named.parent is not code.module and named.owner is None
    for file in dict.fromkeys([code.path, *(() if is_local else files)]):
        if not any(outlines.mentions(file, name + after) for after in ("(", " as ")):
            continue
        text = project.text(file)
        for word in dict.fromkeys([name, *re.findall(rf"\b{name}\s+as\s+(\w+)", text)]):
            module = project.parsed(file) if f"{word}(" in text else None
            for scope in module.mentioning(f"{word}(") if module else ():
                for call in (each for each in scope.index.calls if last_name(each.func) == word):
                    values = finder.values(call.func, Context(scope))
                    if any(isinstance(each, Code) and each.scope is named for each in values):
                        found.append(SourceCall(call, scope))
    return [call for call in found if call.scope is not code]


def finishing_calls(scope: Scope) -> Iterator[SourceCall]:
    """Those that make an app of a builder, or have a library make one."""
    finder = BuildFinder.of(scope.project)
    for call in scope.index.calls:
        if finder.is_build(call, scope):
            makers = finder.makers(call.func, Context(scope))
            if not any(name.rpartition(".")[2] in ANY.builders for name in makers):
                applied = (each for each in scope.index.calls if each.func is call)
                yield SourceCall(next(applied, call), scope)  # As in `entrypoint()(function)`.


def app_calls(scope: Scope) -> list[SourceCall]:
    """Its finishing calls, and where it returns in several places, the factories that it calls."""
    finder, found = BuildFinder.of(scope.project), set(finishing_calls(scope))
    for value in scope.index.returns if len(scope.index.returns) > 1 else ():
        call = value.value if isinstance(value, ast.Await) else value
        if isinstance(call, ast.Call) and finder.builders_reached([call], scope):
            found.add(SourceCall(call, scope))
    lambdas = (n for n in (ast.walk(scope.node) if found else ()) if isinstance(n, ast.Lambda))
    needy = {node for each in lambdas if each.args.args for node in ast.walk(each)}
    return sorted((call for call in found if call.node not in needy), key=lambda each: each.end)


def maker_of(value: ast.expr, scope: Scope, files: Sequence[Path]) -> SourceCall | None:
    """The call that gives an expression its value, though other code stores that value for it."""
    resolver = Resolver(ImportGraph(scope.project, files, [scope.path]), (), (), ())
    for found in resolver.values(value, Context(scope)):
        if isinstance(found, ProjectObject) and found.call and found.caller:
            return SourceCall(found.call, found.caller.scope)
        if isinstance(found, Definition) and isinstance(found.node, ast.Call):
            is_whole = not found.is_opaque or _is_stored(found.node, found.context.scope)
            if is_whole and found.node is not value:
                return SourceCall(found.node, found.context.scope)
    return None


def _is_stored(call: ast.Call, scope: Scope) -> bool:
    """Whether all of its result goes into an attribute, an item or a global."""
    index = scope.index
    sources = [store.binding.source for store in index.stores]
    names = {*index.shared, *(each.id for each in sources if isinstance(each, ast.Name))}
    sources += [it.source for name in names for it in index.bindings.get(name, ()) if not it.path]
    return call in sources
