"""Finds the syntax that a frame of the user's was running."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from burr_validate.discovery.builds import leads_to_build
from burr_validate.loading.missing import CodeSpan
from burr_validate.project.chains import header, names_in, within
from burr_validate.project.index import Function, Scope, last_name
from burr_validate.project.layout import shown
from burr_validate.project.project import Project
from burr_validate.project.versions import first_line

_EXITS = ("exit", "_exit", "quit", "abort")
_NOT_IN_LAMBDAS = (ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr)
_NEED_THEIR_FRAME = ("super", "locals", "vars")


class NodePath(NamedTuple):
    place: CodeSpan
    module: Scope
    path: list[Any]  # From the module down to the smallest node that holds the place.

    @property
    def node(self) -> Any:
        return self.path[-1]

    @property
    def statement(self) -> ast.stmt:
        return next(node for node in reversed(self.path) if isinstance(node, ast.stmt))

    @property
    def scope(self) -> Scope:
        """The function, class or module whose body holds the statement."""
        around = self.path[: self.path.index(self.statement)]
        return [scope for scope in self.module.everything() if scope.node in around][-1]

    @property
    def where(self) -> str:
        return f"{shown(self.place.file)}:{self.place.line}"

    @property
    def is_guard(self) -> bool:
        """Whether the code gives up here on purpose."""
        exits = isinstance(self.node, ast.Call) and last_name(self.node.func) in _EXITS
        return exits or isinstance(self.node, (ast.Raise, ast.Assert))

    @property
    def branches(self) -> list[ast.stmt]:
        """Those in its scope that lead to it."""
        inside = self.path[self.path.index(self.scope.node) :]
        return [node for node in inside if isinstance(node, ast.stmt) and header(node)]

    @property
    def is_needed_whole(self) -> bool:
        """Whether a stand-in for a call of its function would lose an app or an action."""
        scope = self.scope
        if not isinstance(scope.node, Function) or scope.children:
            return True
        is_constructor = scope.name.endswith("_init__") and scope.parent
        kin = scope.parent.children if is_constructor and scope.parent else [scope]
        return any(map(leads_to_build, kin))

    def expressions(self) -> list[ast.expr]:
        """Those here that can be put in a lambda, to be tried."""
        node = self.node
        found = [item.context_expr for item in getattr(node, "items", ())]
        if isinstance(node, ast.For):
            found = [node.iter]
        elif isinstance(node, ast.expr):
            kinds = (ast.FormattedValue, ast.Starred, ast.Slice)
            values = (each for each in reversed(self.path) if isinstance(each, ast.expr))
            found = [each for each in values if not isinstance(each, kinds)][:1]
        return list(filter(self._can_wait, found))

    def _can_wait(self, node: ast.expr) -> bool:
        inner = node.value if isinstance(node, ast.Await) else node
        hidden = self.scope.bound if isinstance(self.scope.node, ast.ClassDef) else ()
        return (
            isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
            and names_in([inner]).isdisjoint([*_NEED_THEIR_FRAME, *hidden])
            and not any(
                isinstance(part, _NOT_IN_LAMBDAS) or getattr(part, "is_async", False)
                for part in within(inner)
            )
        )


def node_path_at(place: CodeSpan, project: Project) -> NodePath | None:
    module = project.parsed(Path(place.file))
    path: list[Any] = [module.node] if module else []
    while path and (inner := next((n for n in _parts(path[-1]) if _holds(n, place)), None)):
        path.append(inner)
    return NodePath(place, module, path) if module and len(path) > 1 else None


def _parts(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield from [child] if hasattr(child, "end_lineno") else _parts(child)


def _holds(node: Any, place: CodeSpan) -> bool:
    start = first_line(node), node.col_offset
    end = node.end_lineno, node.end_col_offset
    return start <= (place.line, place.column) and (place.end_line, place.end_column) <= end
