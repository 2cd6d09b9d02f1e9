"""Cuts a body down to the statements that bear on one call, so that the rest costs nothing."""

import ast
import copy
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from burr_validate.project.chains import root_variable
from burr_validate.project.index import DEFINITIONS, JUMPS, Scope, inner_lists, last_name, own_nodes
from burr_validate.project.mutations import MUTATORS

# A slice that follows a result has this call before each `break` and `return`.
EXIT = ast.Call(ast.Name("<exit>"), [], [])
_LEFT_OUT = (*DEFINITIONS, ast.Import, ast.ImportFrom)


class _Use(NamedTuple):
    """What a statement does with the scope's variables."""

    names: set[str]
    sets: set[str]  # Those that it assigns, or changes in place.
    shares: set[str]  # Those whose value it may put in the ones that it sets.


@lru_cache(maxsize=256)
def sliced(
    scope: Scope, focus: ast.Call | None, with_result: bool = False, state: str | None = None
) -> list[ast.stmt]:
    """The statements that use what the call is given. With no call, those for what is returned.

    A name whose assignments are left out is free, and so is looked up when it is met.
    `with_result` keeps instead all that is done with what the call gives, or with the parameters,
    and with the attribute `state` of anything, as an app may show its result there.
    """
    own = {name for name in scope.index.bindings if not _is_out_of_hand(scope, name)}
    own -= {scope.this.arg} if scope.this else set()
    uses: dict[ast.stmt, _Use] = {}
    kept: set[ast.stmt] = set()
    needed = set() if focus else {each.arg for each in scope.parameters} & own
    derived = set(needed)
    for statement in _statements(scope.node.body):
        nodes = set(own_nodes(statement))
        if focus and focus in nodes and isinstance(focus.func, ast.Attribute):
            nodes -= set(ast.walk(focus.func))
        use = uses[statement] = _use(nodes, own)
        if focus in nodes if focus else isinstance(statement, ast.Return) or _yields(nodes):
            kept.add(statement)
            given = _use(set(ast.walk(focus)) & nodes, own).names if focus else use.names
            needed |= set() if focus and with_result else given
            derived |= use.sets
        elif any(isinstance(node, ast.Attribute) and node.attr == state for node in nodes):
            kept.add(statement)
            derived |= use.sets
    if with_result:
        needed |= _following(uses, derived, getattr(focus, "lineno", 0))
    while True:
        kept |= {statement for statement, use in uses.items() if use.names & needed}
        more = [uses[each].names for each in kept if uses[each].sets & needed]
        more += [uses[each].sets for each in kept if uses[each].shares & needed]
        if needed.issuperset(name for names in more for name in names):
            free = scope.index.bindings.keys() - needed
            return _rebuilt(scope.node.body, kept, free, marks_exits=with_result and bool(focus))
        needed.update(*more)


def _statements(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in body:
        if not isinstance(statement, _LEFT_OUT):
            yield statement
            for inner in inner_lists(statement):
                yield from _statements(inner)


def _following(uses: dict[ast.stmt, _Use], derived: set[str], line: int) -> set[str]:
    """The variables that are made of these, or that are set under a test of one."""
    while True:
        users = [each for each, use in uses.items() if use.names & derived]
        inner = (
            it
            for each in users
            if each.lineno >= line or _holds_line(each, line)
            for it in _statements([each])
        )
        more = {name for each in inner for name in uses[each].sets}
        if more <= derived:
            return derived
        derived = derived | more


def _holds_line(statement: ast.stmt, line: int) -> bool:
    return statement.lineno <= line <= (statement.end_lineno or 0)


def is_discarded(scope: Scope, call: ast.Call, is_awaited: bool = True) -> bool:
    """Whether the call is a statement of its own. A notebook shows the value of a last one."""
    owner, field, number = scope.index.places[call][-1]
    statement = inner_lists(owner)[field][number]
    value = statement.value if isinstance(statement, ast.Expr) else None
    return value is call or is_awaited and isinstance(value, ast.Await) and value.value is call


def hands_on(scope: Scope, call: ast.Call) -> bool:
    """Whether the function returns or yields what the call gives, or the items of that."""
    names: set[str] = set()

    def is_result(node: ast.AST | None) -> bool:
        if isinstance(node, (ast.Tuple, ast.List, ast.Dict, ast.IfExp, ast.Await, ast.Starred)):
            return any(map(is_result, ast.iter_child_nodes(node)))
        if isinstance(node, ast.Call) and node is not call:
            return last_name(node.func) in ("run", "list", "dict") and any(
                map(is_result, node.args)
            )
        if isinstance(node, ast.Attribute) and node.attr == "values":
            return is_result(node.value)
        return node is call or isinstance(node, ast.Name) and node.id in names

    for statement in _statements(scope.node.body):
        nodes = list(own_nodes(statement))
        handed = [
            each
            for each in (statement, *nodes)
            if type(each) in (ast.Return, ast.Yield, ast.YieldFrom)
        ]
        if any(is_result(getattr(each, "value")) for each in handed):
            return True
        if is_result(getattr(statement, "value", None) or getattr(statement, "iter", None)):
            names.update(
                n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store
            )
    return False


def _use(nodes: Collection[ast.AST], own: set[str]) -> _Use:
    names, sets, consumed = set[ast.Name](), set[str](), set[ast.AST]()
    for node in nodes:
        if isinstance(node, ast.Name):
            names.add(node)
        if isinstance(node, (ast.Name, ast.Attribute, ast.Subscript)):
            if type(node.ctx) is not ast.Load:
                sets.add(root_variable(node))
        elif isinstance(node, ast.Call):
            if isinstance(node.func, ast.Attribute) and node.func.attr in MUTATORS:
                sets.add(root_variable(node.func))
            elif last_name(node.func) != "dict":
                consumed.update(node.args, (word.value for word in node.keywords))
        elif isinstance(node, (ast.FormattedValue, ast.Compare)):
            consumed.update(ast.walk(node))
    shared = {name.id for name in names if name not in consumed and type(name.ctx) is ast.Load}
    return _Use({name.id for name in names} & own, sets & own, shared & own)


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


def _rebuilt(
    body: list[ast.stmt], kept: set[ast.stmt], free: Collection[str], marks_exits: bool
) -> list[ast.stmt]:
    found: list[ast.stmt] = []
    for statement in body:
        if isinstance(statement, _LEFT_OUT):
            continue
        if marks_exits and isinstance(statement, (ast.Break, ast.Return)):
            found.append(ast.copy_location(ast.Expr(EXIT), statement))
        if not inner_lists(statement):
            if statement in kept:
                found.append(_without_targets(statement, free))
            elif isinstance(statement, JUMPS):
                jump = ast.Return(None) if isinstance(statement, ast.Return) else statement
                found.append(ast.copy_location(jump, statement))
            continue
        twin = _shallow(statement)
        for inner in inner_lists(twin):
            inner[:] = _rebuilt(inner, kept, free, marks_exits)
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
