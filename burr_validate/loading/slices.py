"""Backward slices: the statements that one call depends on, as code that goes straight to it.

A test on the way to the call is left out, and so is a branch that would leave before it. Each node
keeps its position, so errors and builds are placed as they would be in the whole code.
"""

import ast
import copy
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple, TypeVar

from burr_validate.discovery.survey import is_main
from burr_validate.frameworks.vocabulary import ANY
from burr_validate.project.chains import root_variable
from burr_validate.project.index import (
    DEFINITIONS,
    JUMPS,
    LOOPS,
    Function,
    inner_lists,
    last_name,
    own_nodes,
)

HOOK = "__burr_validate_replay__"  # The name under which a slice finds its `Replay`.
SLICE = "__burr_validate_slice__"  # The name of its function.

_Node = TypeVar("_Node", bound=ast.AST)


class Slice(NamedTuple):
    body: list[ast.stmt]
    reads: frozenset[str]
    untested: frozenset[str]  # What the tests that were left out had read.


def slice_to(call: ast.Call, statement: ast.stmt, module: ast.Module) -> Slice:
    """Of a statement that holds the call. Functions and classes around the call are flattened."""
    slicer = _Slicer(module, _reads([call]))
    if isinstance(call.func, ast.Attribute) and call.func.attr in ANY.finishers:
        slicer.builder = root_variable(call.func)
    return slicer.settled(lambda: slicer.entered(call, statement, is_async=False))


def slice_for(
    code: Function, others: Iterable[str], body: list[ast.stmt], module: ast.Module
) -> list[ast.stmt]:
    """The statements of a module's top level that give the code its globals, and `others`."""
    parameters = {each.arg for each in code.args.kwonlyargs}
    hints = (each.annotation for each in code.args.kwonlyargs)
    texts = (each.value for each in hints if isinstance(each, ast.Constant))
    wanted = _reads([code]) | {word for text in texts for word in re.findall(r"\w+", str(text))}
    slicer = _Slicer(module, (wanted - parameters).union(others))
    return slicer.settled(lambda: slicer.pruned([s for s in body if not is_main(s)])).body


def as_function(found: Slice, around: Sequence[Function], call: ast.Call) -> Function:
    """It takes by keyword what the slice reads of the parameters `around` it, innermost first."""
    is_async = any(isinstance(each, ast.AsyncFunctionDef) for each in around)
    made: Any = ast.parse(f"{'async ' * is_async}def {SLICE}(): pass").body[0]
    taken = {each.arg: (each, value) for it in reversed(around) for each, value in _defaults(it)}
    for name in sorted(taken.keys() & found.reads):
        parameter, default = taken[name]
        # The test that was left out may be what kept a None from getting this far.
        is_doubtful = name in found.untested and getattr(default, "value", ...) is None
        hint = parameter.annotation and ast.Constant(ast.unparse(parameter.annotation))
        made.args.kwonlyargs.append(ast.arg(name, hint))
        made.args.kw_defaults.append(None if is_doubtful else default)
    stored = sorted({name for each in found.body for name in _stores(each) if name})
    made.body = [ast.Global(stored)] * bool(stored and not around) + found.body
    definition: Function = ast.copy_location(made, call)
    return definition


def _defaults(function: Function) -> Iterator[tuple[ast.arg, ast.expr | None]]:
    given = function.args
    in_order = [*given.posonlyargs, *given.args]
    yield from zip_longest(reversed(in_order), reversed(given.defaults))
    yield from zip(given.kwonlyargs, given.kw_defaults)
    if given.vararg:
        yield given.vararg, ast.Tuple([], ast.Load())
    if given.kwarg:
        yield given.kwarg, ast.Dict([], [])


def holds(outer: Any, node: Any) -> bool:
    start, end = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
    is_after = (outer.lineno, outer.col_offset) <= start
    return bool(is_after and end <= (outer.end_lineno, outer.end_col_offset))


class _Slicer:
    def __init__(self, module: ast.Module, wanted: set[str]) -> None:
        self.builder = ""  # Whatever mentions this variable may add to the graph.
        self._wanted = wanted
        self._untested: set[str] = set()
        imports = (node for node in module.body if isinstance(node, ast.Import))
        self._modules = {name for node in imports for name in _imported(node)}

    def settled(self, cut: Callable[[], list[ast.stmt]]) -> Slice:
        """A statement that is kept may need an earlier one, or in a loop a later one."""
        while True:
            known, body = len(self._wanted), cut()
            if len(self._wanted) == known:
                return Slice(body, frozenset(self._wanted), frozenset(self._untested))

    def _leading_to(self, call: ast.Call, body: list[ast.stmt], is_async: bool) -> list[ast.stmt]:
        index = next(number for number, each in enumerate(body) if holds(each, call))
        inner = self.entered(call, body[index], is_async)
        return [*self.pruned(body[:index]), *inner]

    def entered(self, call: ast.Call, statement: Any, is_async: bool) -> list[ast.stmt]:
        bodies = (each for each in inner_lists(statement) if any(holds(s, call) for s in each))
        if (body := next(bodies, None)) is None:
            return [_focus(call, is_async)]
        is_async = is_async or isinstance(statement, ast.AsyncFunctionDef)
        if isinstance(statement, ast.ClassDef):  # A method does not see the names of its class.
            body = [each for each in body if holds(each, call)]
        inner = self._leading_to(call, body, is_async)
        if isinstance(statement, (ast.With, ast.AsyncWith)):
            items = [each for each in statement.items if self._binds_wanted(each.optional_vars)]
            self._wanted |= _reads(items)
            return [_with(statement, items=items, body=inner)] if items else inner
        if isinstance(statement, ast.For) and self._binds_wanted(statement.target):
            self._wanted |= _reads([statement.iter])
            some = _hook("some", statement.iter)
            return [_with(statement, iter=some, body=inner, orelse=[])]
        if isinstance(statement, (ast.If, ast.While)):
            self._untested |= _reads([statement.test])
            if self._binds_wanted(statement.test):
                self._wanted |= _reads([statement.test])
                return [ast.copy_location(ast.Expr(statement.test), statement), *inner]
        return inner

    def pruned(self, body: Sequence[ast.stmt], in_kept_loop: bool = False) -> list[ast.stmt]:
        kept = [self._kept(statement, in_kept_loop) for statement in reversed(body)]
        return [statement for statement in reversed(kept) if statement]

    def _kept(self, statement: ast.stmt, in_kept_loop: bool) -> ast.stmt | None:
        if isinstance(statement, JUMPS):
            is_local = isinstance(statement, (ast.Break, ast.Continue))
            return statement if is_local and in_kept_loop else None
        if isinstance(statement, ast.Global) or _sets_up_imports(statement):
            self._wanted |= _reads([statement])
            return statement
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            names = [
                alias
                for alias, name in zip(statement.names, _imported(statement))
                if name in self._wanted or name == "*"
            ]
            return _with(statement, names=names) if names else None
        if isinstance(statement, DEFINITIONS) or not inner_lists(statement):
            if self._wanted.isdisjoint(self._changes(statement)):
                return None
            self._wanted |= _reads([statement])
            return _unannotated(statement)
        return self._compound(statement, in_kept_loop)

    def _compound(self, statement: Any, in_kept_loop: bool) -> ast.stmt | None:
        header = list(own_nodes(statement))
        is_loop = isinstance(statement, LOOPS)
        twin: ast.stmt = self._thinned(statement, in_kept_loop and not is_loop)
        if not any(inner_lists(twin)) and not any(map(self._binds_wanted, header)):
            return None
        if is_loop:  # It must skip and end where it did.
            twin = self._thinned(statement, in_kept_loop=True)
        self._wanted |= _reads(header)
        for part in (twin, *getattr(twin, "handlers", ()), *getattr(twin, "cases", ())):
            if getattr(part, "body", None) == []:
                setattr(part, "body", [ast.copy_location(ast.Pass(), statement)])
        if isinstance(twin, ast.Try) and not (twin.handlers or twin.finalbody):
            twin.finalbody = [ast.copy_location(ast.Pass(), statement)]
        return twin

    def _thinned(self, statement: Any, in_kept_loop: bool) -> Any:
        twin = copy.copy(statement)
        for field in ("handlers", "cases"):
            if hasattr(twin, field):
                setattr(twin, field, [self._thinned(p, in_kept_loop) for p in getattr(twin, field)])
        for field in ("body", "orelse", "finalbody"):
            if body := getattr(twin, field, None):
                leaves = isinstance(body[-1], (ast.Return, ast.Raise))
                if leaves and isinstance(statement, ast.If):
                    self._untested |= _reads([statement.test])
                setattr(twin, field, [] if leaves else self.pruned(body, in_kept_loop))
        if isinstance(twin, ast.ExceptHandler) and isinstance(statement.body[-1], ast.Raise):
            twin.body = [ast.copy_location(ast.Raise(), statement.body[-1])]
        return twin

    def _binds_wanted(self, node: ast.AST | None) -> bool:
        return node is not None and not self._wanted.isdisjoint(_stores(node))

    def _changes(self, statement: Any) -> Iterator[str]:
        """The variables that it binds, or may change in place."""
        if isinstance(statement, DEFINITIONS):
            yield statement.name
            # As in `@registry.add`, which changes the registry.
            named = (getattr(each, "func", each) for each in statement.decorator_list)
            owners = {root_variable(each) for each in named if isinstance(each, ast.Attribute)}
            yield from owners - self._modules
            return
        yield from _stores(statement)
        calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
        goes_on = any(last_name(each.func) in (*ANY.runs, *ANY.finishers) for each in calls)
        if goes_on or isinstance(getattr(statement, "value", None), (ast.Yield, ast.YieldFrom)):
            return
        yield from _reads([statement]) & {self.builder}
        if isinstance(statement, ast.Expr) and calls:
            given = [*calls[0].args, *(word.value for word in calls[0].keywords)]
            changed = {each.id for each in given if isinstance(each, ast.Name)}
            if isinstance(calls[0].func, ast.Attribute):
                changed.add(root_variable(calls[0].func))
            yield from changed - self._modules


def _focus(call: ast.Call, is_async: bool) -> ast.stmt:
    """The call, made through the hook, which keeps what it gives."""
    hooked = _with(call, func=_hook("callee", call.func))
    made = ast.Await(_hook("finish_async", hooked)) if is_async else _hook("finish", hooked)
    return ast.copy_location(ast.Expr(ast.copy_location(made, call)), call)


def _hook(method: str, argument: ast.expr) -> ast.Call:
    hook = ast.Attribute(ast.Name(HOOK, ast.Load()), method, ast.Load())
    return ast.copy_location(ast.Call(hook, [argument], []), argument)


def _unannotated(statement: ast.stmt) -> ast.stmt | None:
    """Python refuses an annotation on a name that a function declares `global`."""
    if not isinstance(statement, ast.AnnAssign):
        return statement
    value = statement.value
    return ast.copy_location(ast.Assign([statement.target], value), statement) if value else None


def _with(node: _Node, **fields: Any) -> _Node:
    twin = copy.copy(node)
    vars(twin).update(fields)
    return twin


def _reads(nodes: Iterable[ast.AST]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def _stores(node: ast.AST) -> Iterator[str]:
    stored = (each for each in ast.walk(node) if type(getattr(each, "ctx", None)) is ast.Store)
    return map(root_variable, stored)


def _imported(statement: ast.Import | ast.ImportFrom) -> list[str]:
    return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]


def _sets_up_imports(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return ast.unparse(statement).startswith("sys.path.")
    return isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
