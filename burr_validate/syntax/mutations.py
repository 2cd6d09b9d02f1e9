"""Which objects outside the state a file changes as it runs. Their present value proves nothing."""

import ast
from typing import NamedTuple

MUTATORS = frozenset(
    "add append appendleft clear difference_update discard extend insert pop popitem popleft "
    "remove reverse setdefault sort update".split()
)
_CONSTRUCTORS = ("__init__", "__post_init__", "model_post_init")


class Volatility(NamedTuple):
    assigned: frozenset[str]  # Attributes that a function assigns, constructors aside.
    mutated: frozenset[str]  # Names and attributes whose container a function changes in place.


def scan(tree: ast.Module) -> Volatility:
    assigned: set[str] = set()
    mutated: set[str | None] = set()
    pending: list[tuple[ast.AST, bool]] = [(tree, False)]
    while pending:
        node, running = pending.pop()
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            running = node.name not in _CONSTRUCTORS
        elif isinstance(node, ast.Lambda):
            running = True
        elif running and isinstance(node, ast.Attribute):
            if not isinstance(node.ctx, ast.Load):
                if getattr(node.value, "id", "") != "state":
                    assigned.add(node.attr)
            elif node.attr in MUTATORS:
                mutated.add(_holder(node.value))
        elif running and isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
            mutated.add(_holder(node.value))
        pending += [(child, running) for child in ast.iter_child_nodes(node)]
    return Volatility(frozenset(assigned), frozenset(filter(None, mutated)))


def _holder(node: ast.expr) -> str | None:
    while isinstance(node, ast.Subscript):
        node = node.value
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else None
