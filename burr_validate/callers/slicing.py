"""Cuts a body down to the statements that bear on one call, so that the rest costs nothing."""

import ast
import copy
from collections.abc import Collection

from burr_validate.callers.blocks import Block, inner_lists, own_nodes

_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


def sliced(block: Block, focus: ast.Call | None) -> list[ast.stmt]:
    """The statements that share a variable with the call, or with no call, with what is returned.

    A name whose assignments are left out is free, and so is looked up when it is met.
    """
    names: dict[ast.stmt, set[str]] = {}
    kept: set[ast.stmt] = set()
    own = {name for name in block.index.bindings if not _is_out_of_hand(block, name)}
    own -= {block.this.arg} if block.this else set()
    waiting = list(block.node.body)
    while waiting:
        statement = waiting.pop()
        if isinstance(statement, _DEFINITIONS):
            continue
        waiting += [inner for body in inner_lists(statement) for inner in body]
        nodes = set(own_nodes(statement))
        if focus in nodes:
            kept.add(statement)
            receiver = getattr(focus.func, "value", None) if focus else None
            nodes -= set(ast.walk(receiver)) if receiver else set()
        elif focus is None and (isinstance(statement, ast.Return) or _yields(nodes)):
            kept.add(statement)
        elif isinstance(statement, (ast.If, ast.While)) and not _acts(nodes):
            continue
        names[statement] = {node.id for node in nodes if isinstance(node, ast.Name)} & own
    needed = set() if focus else {each.arg for each in block.parameters}
    while True:
        needed.update(*(names[each] for each in kept))
        more = {each for each in names if each not in kept and names[each] & needed}
        if not more:
            return _rebuilt(block.node.body, kept, block.index.bindings.keys() - own)
        kept |= more


def _is_out_of_hand(block: Block, name: str) -> bool:
    """Whether other code may change the variable between two statements, or it is a definition."""
    if not all(isinstance(b.source, ast.AST | None) for b in block.index.bindings[name]):
        return True
    inner = (each.index for each in block.mentioning(name) if each is not block)
    return name in block.index.shared or any(
        name in index.shared or name in index.changed and name not in index.bindings
        for index in inner
    )


def _yields(nodes: Collection[ast.AST]) -> bool:
    return any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in nodes)


def _acts(nodes: Collection[ast.AST]) -> bool:
    return any(isinstance(node, (ast.NamedExpr, ast.Call, ast.Subscript)) for node in nodes)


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
    """An assignment to a variable that is out of hand must not make it seem known."""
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
