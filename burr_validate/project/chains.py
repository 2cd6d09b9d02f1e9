"""Def-use chains: which variables a statement reads and changes, and what follows from that."""

import ast
from collections.abc import Iterable, Iterator

from burr_validate.project.index import DEFINITIONS


def within(node: ast.AST) -> Iterator[ast.AST]:
    """The node and its parts, without the bodies of what it defines."""
    waiting = [node]
    while waiting:
        yield (found := waiting.pop())
        if found is node or not isinstance(found, DEFINITIONS):
            waiting += ast.iter_child_nodes(found)


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    """The variables that they read. One on `self` is written `self.name`."""
    parts = [part for node in nodes for part in ast.walk(node)]
    names = {part.id for part in parts if isinstance(part, ast.Name)} - {"self"}
    return names | {
        root_name(p) for p in parts if isinstance(p, ast.Attribute) and "." in root_name(p)
    }


def root_variable(node: ast.AST) -> str:
    """The variable from which a chain of attributes, items and calls starts."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return getattr(node, "id", "")


def root_name(node: ast.AST) -> str:
    """As `root_variable`, but an attribute of `self` counts as a variable of its own."""
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        inner = node.func if isinstance(node, ast.Call) else node.value
        if isinstance(node, ast.Attribute) and getattr(inner, "id", "") == "self":
            return f"self.{node.attr}"
        node = inner
    return getattr(node, "id", "")


def changed_by(statement: ast.AST) -> set[str]:
    """The variables that it binds, or may change in place."""
    found = set()
    for node in within(statement):
        if isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del)):
            found.add(root_name(node))
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            if isinstance(node.value.func, ast.Attribute):
                found.add(root_name(node.value.func.value))
    return found - {""}


def header(statement: ast.AST) -> list[ast.AST]:
    """What a branch or loop tests."""
    parts = (getattr(statement, name, None) for name in ("test", "iter", "subject"))
    return list(filter(None, parts))


def closure(names: Iterable[str], links: Iterable[tuple[set[str], set[str]]]) -> set[str]:
    """The names, and all that they lead to. Any name on a link's left leads to all on its right."""
    leads: dict[str, list[set[str]]] = {}
    for left, right in links:
        for name in left:
            leads.setdefault(name, []).append(right)
    found = fresh = set(names)
    while fresh := {n for name in fresh for right in leads.get(name, ()) for n in right} - found:
        found |= fresh
    return found
