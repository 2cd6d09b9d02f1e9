"""Cuts a body down to the statements that bear on one call, so that the rest costs nothing."""

import ast
import copy
from collections.abc import Collection
from typing import NamedTuple

from burr_validate.project.index import Scope, inner_lists, last_name, own_nodes
from burr_validate.project.mutations import MUTATORS

_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


class _Use(NamedTuple):
    """What a statement does with the scope's variables."""

    names: set[str]
    sets: set[str]  # Those that it assigns, or changes in place.
    shares: set[str]  # Those whose value it may put in the ones that it sets.


def sliced(
    scope: Scope, focus: ast.Call | None, with_result: bool = True, state: str | None = None
) -> list[ast.stmt]:
    """The statements that use what the call is given or gives. With no call, what is returned.

    A name whose assignments are left out is free, and so is looked up when it is met. Statements
    that use the attribute `state` of anything are kept too, as an app may show its result there.
    """
    own = {name for name in scope.index.bindings if not _is_out_of_hand(scope, name)}
    own -= {scope.this.arg} if scope.this else set()
    uses: dict[ast.stmt, _Use] = {}
    kept: set[ast.stmt] = set()
    needed = set() if focus else {each.arg for each in scope.parameters} & own
    waiting = list(scope.node.body)
    while waiting:
        statement = waiting.pop()
        if isinstance(statement, _DEFINITIONS):
            continue
        waiting += [inner for body in inner_lists(statement) for inner in body]
        nodes = set(own_nodes(statement))
        if focus and focus in nodes and isinstance(focus.func, ast.Attribute):
            nodes -= set(ast.walk(focus.func))
        use = uses[statement] = _use(nodes, own)
        if focus in nodes if focus else isinstance(statement, ast.Return) or _yields(nodes):
            kept.add(statement)
            given = _use(set(ast.walk(focus)) & nodes, own).names if focus else use.names
            needed |= use.names if with_result else given
        elif any(isinstance(node, ast.Attribute) and node.attr == state for node in nodes):
            kept.add(statement)
            needed |= use.sets
    while True:
        kept |= {statement for statement, use in uses.items() if use.names & needed}
        more = [uses[each].names for each in kept if uses[each].sets & needed]
        more += [uses[each].sets for each in kept if uses[each].shares & needed]
        if needed.issuperset(name for names in more for name in names):
            return _rebuilt(scope.node.body, kept, scope.index.bindings.keys() - needed)
        needed.update(*more)


def _use(nodes: Collection[ast.AST], own: set[str]) -> _Use:
    names, sets, consumed = set[ast.Name](), set[str](), set[ast.AST]()
    for node in nodes:
        if isinstance(node, ast.Name):
            names.add(node)
        if isinstance(node, (ast.Name, ast.Attribute, ast.Subscript)):
            if type(node.ctx) is not ast.Load:
                sets.add(_root(node))
        elif isinstance(node, ast.Call):
            if isinstance(node.func, ast.Attribute) and node.func.attr in MUTATORS:
                sets.add(_root(node.func))
            elif last_name(node.func) != "dict":
                consumed.update(node.args, (word.value for word in node.keywords))
        elif isinstance(node, (ast.FormattedValue, ast.Compare)):
            consumed.update(ast.walk(node))
    shared = {name.id for name in names if name not in consumed and type(name.ctx) is ast.Load}
    return _Use({name.id for name in names} & own, sets & own, shared & own)


def _root(node: ast.expr) -> str:
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", "")


def _is_out_of_hand(scope: Scope, name: str) -> bool:
    """Whether other code may change the variable between two statements, or it is a definition."""
    if not all(isinstance(b.source, ast.AST | None) for b in scope.index.bindings[name]):
        return True
    inner = (each.index for each in scope.mentioning(name) if each is not scope)
    return name in scope.index.shared or any(
        name in index.shared or name in index.changed and name not in index.bindings
        for index in inner
    )


def _yields(nodes: Collection[ast.AST]) -> bool:
    return any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in nodes)


def _rebuilt(body: list[ast.stmt], kept: set[ast.stmt], free: Collection[str]) -> list[ast.stmt]:
    found: list[ast.stmt] = []
    for statement in body:
        if isinstance(statement, _DEFINITIONS):
            continue
        if not inner_lists(statement):
            if statement in kept:
                found.append(_without_targets(statement, free))
            elif isinstance(statement, _JUMPS):
                jump = ast.Return(None) if isinstance(statement, ast.Return) else statement
                found.append(ast.copy_location(jump, statement))
            continue
        twin = _shallow(statement)
        for inner in inner_lists(twin):
            inner[:] = _rebuilt(inner, kept, free)
        if statement in kept or any(inner_lists(twin)):
            found.append(twin)
    return found


def _without_targets(statement: ast.stmt, free: Collection[str]) -> ast.stmt:
    """An assignment to a variable whose others are left out must not make it seem known."""
    if not isinstance(statement, (ast.Assign, ast.AnnAssign)) or statement.value is None:
        return statement
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    if any(isinstance(target, ast.Name) and target.id in free for target in targets):
        return ast.copy_location(ast.Expr(statement.value), statement)
    return statement


def _shallow(statement: ast.stmt) -> ast.stmt:
    """A copy with lists of statements of its own."""
    twin = copy.copy(statement)
    for field in ("handlers", "cases"):
        if hasattr(twin, field):
            setattr(twin, field, [_shallow(part) for part in getattr(twin, field)])
    for field in ("body", "orelse", "finalbody"):
        if hasattr(twin, field):
            setattr(twin, field, list(getattr(twin, field)))
    return twin
