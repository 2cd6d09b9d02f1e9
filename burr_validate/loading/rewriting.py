"""Compiles the user's code so that chosen expressions and statements give a stand-in if they fail.

All other code, and every position, stays as it was written.
"""

import ast
import contextlib
import copy
import gc
import sys
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from types import CodeType, FunctionType
from typing import Any

from burr_validate.loading.missing import CodeSpan, MissingResource, StandInLog
from burr_validate.loading.remedies import FallbackSite
from burr_validate.loading.stand_ins import MOST_CALLS, Stub, left_in_place
from burr_validate.project.files import STAND_IN_HOOK
from burr_validate.project.versions import Version, codes_in, parse


def fallback_site(
    file: str, node: Any, error: BaseException, resource: MissingResource
) -> FallbackSite:
    return FallbackSite(_place(file, node), type(node).__name__, type(error).__qualname__, resource)


def _place(file: str, node: Any) -> CodeSpan:
    return CodeSpan(file, node.lineno, node.end_lineno, node.col_offset, node.end_col_offset)


class Rewriting:
    """The rewritten code finds this under the name STAND_IN_HOOK, and calls its public methods."""

    def __init__(self, log: StandInLog, resume: Callable[[], None]) -> None:
        """`resume` is called when the user's code goes on after an error, or a stop."""
        self._log, self._resume = log, resume
        self._points: list[FallbackSite] = []
        self._calls: dict[FallbackSite, int] = {}  # Of those in use.

    def use(self, points: Iterable[FallbackSite]) -> None:
        """Each keeps its number for good, since code of an earlier try may still be running."""
        self._calls = dict.fromkeys(points, 0)
        self._points += [point for point in self._calls if point not in self._points]

    def changes(self, file: str) -> bool:
        return any(point.place.file == file for point in self._points)

    def tree(self, version: Version) -> ast.Module:
        if not self.changes(version.path):
            return version.tree
        tree = parse(version.text, version.path)  # The version's own is shared.
        _Rewriter(version.path, self._points).visit(tree)
        return ast.fix_missing_locations(tree)

    def code(self, version: Version) -> CodeType:
        return compile(self.tree(version), version.path, "exec", dont_inherit=True)

    def compiled(self, statements: list[ast.stmt], file: str) -> CodeType:
        """Some statements of a file, with the stand-ins that they need."""
        tree = ast.Module(statements, [])
        if self.changes(file):
            _Rewriter(file, self._points).visit(tree := copy.deepcopy(tree))
        return compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)

    def renew(self, version: Version) -> None:
        """Gives the live functions of a file their new code, with no new import."""
        codes = codes_in(self.code(version))
        for function in gc.get_objects():
            if type(function) is FunctionType and function.__code__.co_filename == version.path:
                old = function.__code__
                found = codes.get((old.co_firstlineno, old.co_name), [])
                if len(found) == 1 and found[0].co_freevars == old.co_freevars:
                    function.__code__ = found[0] if old.co_name != "<lambda>" else old

    def stand_in(self, number: int) -> Stub:
        """Called while an exception is handled. Raises it again unless it is the known one."""
        point = self._points[number]
        is_known = type(sys.exception()).__qualname__ == point.error
        if not is_known or self._calls.get(point, MOST_CALLS) >= MOST_CALLS:
            raise
        self._calls[point] += 1
        self._log.cut_short = point.resource
        self._resume()
        return Stub(f"line_{point.place.line}", self._log.source(point.resource))

    def value(self, number: int, work: Callable[[], Any]) -> Any:
        try:
            return work()
        except BaseException:
            return self.stand_in(number)

    async def awaited(self, number: int, work: Callable[[], Any]) -> Any:
        try:
            return await work()
        except BaseException:
            return self.stand_in(number)

    def iterated(self, number: int, work: Callable[[], Any]) -> Any:
        return self.value(number, lambda: list(work()))

    @contextlib.contextmanager
    def entered(self, number: int, work: Callable[[], Any]) -> Iterator[Any]:
        with contextlib.ExitStack() as stack:
            yield self.value(number, lambda: stack.enter_context(work()))

    @contextlib.asynccontextmanager
    async def entered_async(self, number: int, work: Callable[[], Any]) -> AsyncIterator[Any]:
        async with contextlib.AsyncExitStack() as stack:
            yield await self.awaited(number, lambda: stack.enter_async_context(work()))

    def decorator(self, number: int, work: Callable[[], Any]) -> Callable[[Any], Any]:
        def decorate(decorated: Any) -> Any:
            try:
                return work()(decorated)
            except BaseException:
                return left_in_place(decorated, self.stand_in(number)._stand_in_source)

        return decorate


class _Rewriter(ast.NodeTransformer):
    def __init__(self, file: str, points: list[FallbackSite]) -> None:
        self._file, self._points = file, points
        self._lines = {point.place.line for point in points if point.place.file == file}
        self._roles: dict[ast.AST, str] = {}  # The method for an expression whose use may fail too.

    def visit(self, node: Any) -> Any:
        for item in getattr(node, "items", ()):
            is_async = isinstance(node, ast.AsyncWith)
            self._roles[item.context_expr] = "entered_async" if is_async else "entered"
        self._roles |= dict.fromkeys(getattr(node, "decorator_list", ()), "decorator")
        if isinstance(node, ast.For):
            self._roles[node.iter] = "iterated"
        made: Any = self.generic_visit(node)
        if getattr(node, "lineno", None) in self._lines:
            for number, point in enumerate(self._points):
                if point[:2] == (_place(self._file, node), type(node).__name__):
                    made = ast.copy_location(self._guarded(made, node, number), node)
        return made

    def _guarded(self, made: Any, node: Any, number: int) -> ast.AST:
        if isinstance(node, ast.stmt):
            unset = [ast.Name(name, ast.Store()) for name in self._points[number].unset]
            targets = [*_targets(node), *unset]
            value = _hook("stand_in", number)
            instead = ast.Assign(targets, value) if targets else ast.Expr(value)
            return ast.Try([made], [ast.ExceptHandler(None, None, [instead])], [], [])
        role = self._roles.get(node, "value")
        if isinstance(made, ast.Await):
            return ast.Await(_hook("awaited", number, made.value))
        return _hook(role, number, made)


def _hook(method: str, number: int, work: ast.expr | None = None) -> ast.Call:
    arguments: list[ast.expr] = [ast.Constant(number)]
    if work:
        arguments.append(ast.Lambda(ast.arguments([], [], None, [], [], None, []), work))
    return ast.Call(
        ast.Attribute(ast.Name(STAND_IN_HOOK, ast.Load()), method, ast.Load()), arguments, []
    )


def _targets(statement: ast.stmt) -> list[ast.expr]:
    """What the statement would have bound."""
    if isinstance(statement, (ast.Import, ast.ImportFrom)):
        names = [each.asname or each.name.partition(".")[0] for each in statement.names]
        return [ast.Name(name, ast.Store()) for name in names if name != "*"]
    if isinstance(statement, (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)):
        return [ast.Name(statement.name, ast.Store())]
    if hasattr(statement, "body"):
        return []
    written = [*getattr(statement, "targets", ()), getattr(statement, "target", None)]
    is_deletion = isinstance(statement, ast.Delete)
    return [t for t in written if t and not is_deletion and not isinstance(t, ast.Subscript)]
