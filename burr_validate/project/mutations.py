"""Which objects outside the state a file changes as it runs. Their present value proves nothing."""

import ast
from typing import Any, NamedTuple

MUTATORS = frozenset(
    "add append appendleft clear difference_update discard extend extendleft insert "
    "intersection_update move_to_end pop popitem popleft remove reverse rotate setdefault sort "
    "symmetric_difference_update update".split()
)
_CONSTRUCTORS = ("__init__", "__post_init__", "model_post_init")
_LEAVES = frozenset({ast.Name, ast.Constant, ast.Load, ast.Store, str, type(None)})


class Volatility(NamedTuple):
    assigned: frozenset[str]  # Attributes that a function assigns, constructors aside.
    mutated: frozenset[str]  # Names and attributes whose container a function changes in place.


def scan(tree: ast.Module) -> Volatility:
    assigned: set[str] = set()
    mutated: set[str | None] = set()
    # Each statement, with the function around it unless that runs only as an object is made.
    pending: list[tuple[ast.AST, ast.AST | None]] = [(tree, None)]
    while pending:
        node, function = pending.pop()
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            function = None if node.name in _CONSTRUCTORS else node
        elif type(node) is ast.Lambda:
            function = node
        elif function and type(node) is ast.Attribute:
            if type(node.ctx) is not ast.Load:
                if not _is_passed_through(node.value, function):
                    assigned.add(node.attr)
            elif node.attr in MUTATORS:
                mutated.add(_holder(node.value))
        elif function and type(node) is ast.Subscript and type(node.ctx) is not ast.Load:
            mutated.add(_holder(node.value))
        for name in node._fields:
            child = getattr(node, name, None)
            for each in child if type(child) is list else (child,):
                if type(each) not in _LEAVES and isinstance(each, ast.AST):
                    pending.append((each, function))
    return Volatility(frozenset(assigned), frozenset(filter(None, mutated)))


def _is_passed_through(holder: ast.expr, function: Any) -> bool:
    """Whether it is a typed first parameter that is given back, as a typed action's state is."""
    parameters = [*function.args.posonlyargs, *function.args.args][:1]
    if type(holder) is not ast.Name or [each.arg for each in parameters] != [holder.id]:
        return False
    if parameters[0].annotation is None:
        return False
    given_back = (n.value for n in ast.walk(function) if isinstance(n, (ast.Return, ast.Yield)))
    values = (v.elts[-1] if isinstance(v, ast.Tuple) and v.elts else v for v in given_back)
    return any(isinstance(each, ast.Name) and each.id == holder.id for each in values)


def _holder(node: ast.expr) -> str | None:
    while isinstance(node, ast.Subscript):
        node = node.value
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else None
