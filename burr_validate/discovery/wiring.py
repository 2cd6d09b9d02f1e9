"""Which statements decide the shape of a graph, judged from their source."""

import ast
from collections.abc import Iterable

from burr_validate.frameworks.vocabulary import ANY
from burr_validate.project.chains import changed_by, closure, header, names_in, root_name, within
from burr_validate.project.index import last_name

_BRANCHES = (ast.If, ast.While, ast.For, ast.AsyncFor, ast.Match)


def _calls(nodes: Iterable[ast.AST], names: Iterable[str]) -> list[ast.Call]:
    found = (each for node in nodes for each in within(node) if isinstance(each, ast.Call))
    return [call for call in found if last_name(call.func) in names]


def wires(node: ast.AST) -> bool:
    """Whether it adds to a graph."""
    return bool(_calls([node], ANY.wiring))


def _shape_arguments(call: ast.Call) -> list[ast.AST]:
    """Those that name actions and edges, and not those that are what an action does."""
    name = last_name(call.func)
    spread = [a for a in call.args if isinstance(a, ast.Starred)]
    named = [word.value for word in call.keywords if word.arg in (None, "path_map")]
    if name == "with_transitions":  # A condition is no part of the shape.
        ends = (a.elts[:2] if isinstance(a, ast.Tuple) else [a] for a in call.args)
        return [end for pair in ends for end in pair]
    if name in ANY.edges:
        return [*call.args, *(word.value for word in call.keywords)]
    if name in ANY.routers:
        router = ANY.routers[::-1].index(name)
        return [*call.args[:router], *call.args[router + 1 :], *named]
    return [*spread, *named, *call.args[: name == "add_node" and len(call.args) > 1]]


def _simple_statements(scope: ast.AST) -> list[ast.stmt]:
    found = (node for node in within(scope) if isinstance(node, ast.stmt))
    return [node for node in found if not hasattr(node, "body") and not hasattr(node, "cases")]


def shape_names(scope: ast.AST) -> set[str]:
    """The variables of a function or module whose values go into the shape of a graph."""
    names = names_in(a for call in _calls([scope], ANY.wiring) for a in _shape_arguments(call))
    statements = [s for s in _simple_statements(scope) if names and not wires(s)]
    loops = [node for node in within(scope) if names and isinstance(node, ast.For)]
    flows = [(changed_by(each), names_in([each])) for each in statements]
    flows += [(changed_by(loop.target), names_in([loop.iter])) for loop in loops]
    return closure(names, flows)


def decides_shape(scope: ast.AST, statement: ast.stmt, at: tuple[int, int] | None = None) -> bool:
    """Whether a choice that is made in this statement, at this line and column, changes a graph."""
    if not wires(scope):
        return False
    if not isinstance(statement, _BRANCHES):
        arguments = (a for call in _calls([statement], ANY.wiring) for a in _shape_arguments(call))
        if wires(statement):
            return at is None or any(_holds(argument, at) for argument in arguments)
        return is_shaped_by(scope, changed_by(statement))
    arms = [getattr(statement, name, []) for name in ("body", "orelse")]
    arms += [case.body for case in getattr(statement, "cases", ())]
    wired = [a for a in arms if _calls(a, ANY.wiring) or _returns_graph(a) or _lends(a, scope)]
    if len(wired) == 1 and isinstance(statement, ast.If) and _is_whole(wired[0], scope):
        return False  # It decides whether there is a graph, not which.
    if wired or any(changed_by(each) & shape_names(scope) for arm in arms for each in arm):
        return True
    skips = any(isinstance(node, (ast.Continue, ast.Break)) for node in within(statement))
    loops = (node for node in within(scope) if isinstance(node, (ast.For, ast.While)))
    return skips and any(wires(loop) and statement in within(loop) for loop in loops)


def _lends(arm: list[ast.stmt], scope: ast.AST) -> bool:
    """Whether it hands a builder to a helper, and then goes on to add to that builder."""
    if not arm:
        return False
    uses = _calls([scope], ANY.wiring + ANY.finishers)
    builders = {root_name(call.func) for call in uses if call.lineno > arm[-1].lineno} - {""}
    calls = (node for each in arm for node in within(each) if isinstance(node, ast.Call))
    given = (a for call in calls for a in (*call.args, *(word.value for word in call.keywords)))
    return any(ast.unparse(each) in builders for each in given)


def _returns_graph(arm: list[ast.stmt]) -> bool:
    return any(isinstance(each, ast.Return) and _calls([each], ANY.finishers) for each in arm)


def _is_whole(arm: list[ast.stmt], scope: ast.AST) -> bool:
    makes = bool(_calls(arm, ANY.maker_names))
    return makes and len(_calls(arm, ANY.wiring)) == len(_calls([scope], ANY.wiring))


def _holds(node: ast.AST, at: tuple[int, int]) -> bool:
    first = getattr(node, "lineno"), getattr(node, "col_offset")
    return first <= at <= (getattr(node, "end_lineno"), getattr(node, "end_col_offset"))


def is_shaped_by(function: ast.AST, parameters: Iterable[str]) -> bool:
    """Whether these parameters decide the shape of the graph that the function builds."""
    flows = [(names_in([s]), changed_by(s)) for s in _simple_statements(function) if not wires(s)]
    names = closure(parameters, flows)
    branches = (node for node in within(function) if isinstance(node, _BRANCHES))
    return bool(set(parameters) & shape_names(function)) or any(
        names_in(header(branch)) & names and decides_shape(function, branch) for branch in branches
    )
