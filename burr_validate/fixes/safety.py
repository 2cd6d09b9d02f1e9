"""Whether declaring a key could change a run that works."""

import ast
from collections.abc import Callable, Sequence

from burr_validate.model.workflow import Step
from burr_validate.project.index import Function
from burr_validate.terms.algebra import is_absent
from burr_validate.terms.term import TRUE, key, leaves


def always_writes(step: Step, name: str) -> bool:
    """Burr demands a declared write after every return."""
    change = step.changes.get(name)
    if change is None or step.gaps:
        return False
    kept = is_absent(key(name))  # A copy of another key is there, or reading it would have raised.
    return all(is_absent(value) not in (TRUE, kept) for value in leaves(change))


def passes_a_write(function: Function, is_write: Callable[[ast.stmt], bool]) -> bool:
    """Whether each way through the text passes a write.

    The interpreter leaves out a branch that a constant or a bound argument closes. Another
    deployment, or another binding, may open it.
    """
    return _passes(function.body, is_write) is True


def _passes(block: Sequence[ast.stmt], is_write: Callable[[ast.stmt], bool]) -> bool | None:
    """True if each way writes or raises, False if one returns first, and None if one goes on."""
    for statement in block:
        if isinstance(statement, (ast.If, ast.Try, ast.With, ast.AsyncWith)):
            sides = [_passes(side, is_write) for side in _sides(statement)]
            if False in sides or all(sides):
                return all(sides)
        elif hasattr(statement, "body") or isinstance(statement, ast.Match):
            returns = any(isinstance(node, ast.Return) for node in ast.walk(statement))
            if returns and not isinstance(statement, Function):
                return False
        elif is_write(statement) or isinstance(statement, ast.Raise):
            return True
        elif isinstance(statement, ast.Return):
            return False
    return None


def _sides(statement: ast.If | ast.Try | ast.With | ast.AsyncWith) -> list[list[ast.stmt]]:
    if isinstance(statement, ast.Try):
        return [statement.body + statement.orelse, *(each.body for each in statement.handlers)]
    return [statement.body, statement.orelse] if isinstance(statement, ast.If) else [statement.body]


def state_parameter(function: Function, is_method: bool) -> ast.arg | None:
    return next(iter([*function.args.posonlyargs, *function.args.args][is_method:]), None)


def subscripted_keys(function: Function, state: ast.arg) -> set[str]:
    return {
        node.slice.value
        for node in ast.walk(function)
        if isinstance(node, ast.Subscript) and getattr(node.value, "id", None) == state.arg
        if isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str)
    }


def only_demands(function: Function, state: ast.arg) -> bool:
    """Whether the body can tell that a key is hidden from it only by failing."""
    nodes = list(ast.walk(function))
    subscripted = {node.value for node in nodes if isinstance(node, ast.Subscript)}
    uses = (node for node in nodes if isinstance(node, ast.Name) and node.id == state.arg)
    handles = any(isinstance(node, (ast.Try, ast.With, ast.AsyncWith)) for node in nodes)
    return not handles and subscripted.issuperset(uses)
