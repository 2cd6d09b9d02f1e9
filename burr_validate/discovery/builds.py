"""Which calls make or finish a builder, and which code leads to them: queries of the resolver."""

import ast
from collections.abc import Iterable
from pathlib import Path

from burr_validate.frameworks.vocabulary import ANY
from burr_validate.project.imports import ImportGraph
from burr_validate.project.index import Function, Scope, last_name
from burr_validate.project.project import Project
from burr_validate.project.resolver import Resolver
from burr_validate.project.values import App, Builder, Code, Context, Module, Value
from burr_validate.support.budget import Budget

CONSTRUCTORS = ("__init__", "__post_init__")

_WORK = 6_000_000  # For one file, with all that it leads to.
_CALLS_TOLD_APART = 3


class BuildFinder(Resolver):
    """Knows a builder by the name of its maker, where no loader has seen one being made."""

    def __init__(
        self, project: Project, files: Iterable[Path] = (), homes: Iterable[Path] = ()
    ) -> None:
        super().__init__(ImportGraph(project, files, homes), ANY.finishers, (), ())
        self._far = False
        self._builds: dict[Scope, bool] = {}
        self._callees: dict[Scope, set[Scope]] = {}

    @staticmethod
    def of(project: Project) -> "BuildFinder":
        """The project's own, with a new budget."""
        finder = project.query(BuildFinder)
        if finder.imports.budget.is_spent:  # Some of its answers were cut short.
            for answers in (finder._known, finder._builds, finder._callees):
                answers.clear()
        finder.imports.budget = Budget(_WORK)
        return finder

    def made(self, node: ast.Call, context: Context) -> list[Value]:
        callee = node.func
        if self.makers(callee, context):
            return [Builder(context.scope.file.path, callee.end_lineno or node.lineno, context)]
        if isinstance(callee, ast.Attribute):
            if callee.attr in ANY.finishers or callee.attr.startswith(ANY.chained):
                return super().made(node, context)
        return []

    def _values(self, node: ast.expr, context: Context) -> Iterable[Value]:
        if isinstance(node, ast.Subscript) and self.makers(node.value, context):
            return self.values(node.value, context)  # As in `StateGraph[State]`.
        return super()._values(node, context)

    def _entered(self, callee: Code, node: ast.Call, context: Context) -> list[Value]:
        """Far down, one answer serves all calls, whose number would multiply with each level."""
        if self._far or len(list(context.stack())) > _CALLS_TOLD_APART:
            was_far, self._far = self._far, True
            found = self.returned(Context(callee.scope))
            self._far = was_far
            return found
        return super()._entered(callee, node, context)

    def _unless_changed(self, found: list[Value], name: str, *scopes: Scope) -> list[Value]:
        return found  # Whatever is added to it, a builder stays one.

    def makers(self, callee: ast.expr, context: Context) -> list[str]:
        """The makers that it names, or that its class inherits from, each by its dotted name."""
        found = list(self.values(callee, context))
        for each in [each for each in found if isinstance(each, Code)]:
            for cls in self.classes(each.scope):
                for base in getattr(cls.node, "bases", ()):
                    found += self.values(base, Context(cls.parent or cls))
        names = (each.dotted for each in found if isinstance(each, Module) and not each.file)
        return [n for n in names if n.rpartition(".")[2] in ANY.makers.get(n.partition(".")[0], ())]

    def is_build(self, call: ast.Call, scope: Scope) -> bool:
        if isinstance(call.func, ast.Attribute) and call.func.attr in ANY.finishers:
            return bool(self.made(call, Context(scope)))
        return bool(self.makers(call.func, Context(scope)))

    def builds_itself(self, scope: Scope) -> bool:
        if scope not in self._builds:
            self._builds[scope] = any(self.is_build(call, scope) for call in scope.index.calls)
        return self._builds[scope]

    def returns_app(self, function: Scope) -> bool:
        """Or a builder."""
        return any(isinstance(each, (App, Builder)) for each in self.returned(Context(function)))

    def builders_reached(self, calls: Iterable[ast.Call], scope: Scope) -> set[Scope]:
        """The functions that build an app, among those that these calls may lead to."""
        seen = fresh = self._called(calls, scope)
        while fresh:
            for code in sorted(fresh - self._callees.keys(), key=_position):
                self._callees[code] = self._called(code.index.calls, code)
            fresh = {callee for code in fresh for callee in self._callees[code]} - seen
            seen = seen | fresh
        return set(filter(self.builds_itself, sorted(seen, key=_position)))

    def _called(self, calls: Iterable[ast.Call], scope: Scope) -> set[Scope]:
        found, context = set(), Context(scope)
        for call in calls:
            # A function may be handed to another that calls it, as in `typer.run(main)`.
            handed = call.args if last_name(call.func) not in ANY.takes_bodies else []
            for node in (call.func, *(each for each in handed if isinstance(each, ast.Name))):
                for code in (v.scope for v in self.values(node, context) if isinstance(v, Code)):
                    if isinstance(code.node, Function):
                        found.add(code)
                    else:
                        found.update(m for m in self._methods(code) if _name(m) in CONSTRUCTORS)
        return found

    def _methods(self, cls: Scope) -> list[Scope]:
        return [method for owner in self.classes(cls) for method in owner.children]

    def is_abstract(self, cls: Scope) -> bool:
        methods = {_name(each): each for each in reversed(self._methods(cls))}
        return any("abstractmethod" in each.decorators for each in methods.values())


def _name(code: Scope) -> str:
    return code.name.rpartition(".")[2]


def _position(code: Scope) -> tuple[str, int]:
    """Work is done in this order, so that a budget always ends at the same place."""
    return code.file.path, getattr(code.node, "lineno", 0)


def is_build(call: ast.Call, scope: Scope) -> bool:
    """Whether it makes a builder or an app, or finishes a builder."""
    return BuildFinder.of(scope.project).is_build(call, scope)


def leads_to_build(scope: Scope) -> bool:
    finder = BuildFinder.of(scope.project)
    return finder.builds_itself(scope) or bool(finder.builders_reached(scope.index.calls, scope))


def builds_in(statement: ast.stmt, scope: Scope) -> bool:
    finder = BuildFinder.of(scope.project)
    calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
    is_own = any(finder.is_build(call, scope) for call in calls)
    return is_own or bool(finder.builders_reached(calls, scope))
