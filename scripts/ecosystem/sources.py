"""Finds the code of a project's apps from its syntax alone, so the checker has no say in it."""

import ast
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

Function = ast.FunctionDef | ast.AsyncFunctionDef
ADDS_ACTIONS = ("with_actions", "add_node", "add_conditional_edges", "set_conditional_entry_point")


@dataclass(frozen=True, eq=False)
class Source:
    name: str  # Its path in the checkout.
    content: bytes
    tree: ast.Module

    @property
    def module(self) -> tuple[str, ...]:
        parts = Path(self.name).with_suffix("").parts
        return parts[:-1] if parts[-1] == "__init__" else parts


def last_name(node: ast.AST) -> str | None:
    """`c`, for `a.b.c` or `c`."""
    return getattr(node, "attr", None) or getattr(node, "id", None)


def calls(tree: ast.AST, *names: str) -> Iterator[ast.Call]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and last_name(node.func) in names:
            yield node


class Sources:
    """A checkout's Python files, but for its tests."""

    def __init__(self, checkout: Path) -> None:
        self.files = {source.name: source for source in _parsed(checkout)}
        self._by_ending: dict[tuple[str, ...], list[Source]] = {}
        for source in self.files.values():
            for start in range(len(source.module)):
                self._by_ending.setdefault(source.module[start:], []).append(source)
        self._imports = {source: [*self._imported(source)] for source in self.files.values()}

    def reached_from(self, roots: Iterable[Source]) -> list[Source]:
        """These files and all that they import, nearest first."""
        found = list(dict.fromkeys(roots))
        for source in found:
            found += [other for other in dict.fromkeys(self._imports[source]) if other not in found]
        return found

    def importers_of(self, wanted: Iterable[Source]) -> list[Source]:
        targets = set(wanted)
        return [source for source, imported in self._imports.items() if targets & {*imported}]

    def actions_of(self, wiring: Source) -> Iterator[tuple[Source, Function]]:
        """The functions that a file adds to a graph, and the methods of such classes."""
        names = {
            last_name(node) for call in calls(wiring.tree, *ADDS_ACTIONS) for node in _added(call)
        }
        for source in self.reached_from([wiring]):
            for node in ast.walk(source.tree):
                if isinstance(node, Function | ast.ClassDef) and node.name in names:
                    names.remove(node.name)
                    inside = (each for each in ast.walk(node) if isinstance(each, Function))
                    yield from ((source, function) for function in inside)

    def _imported(self, source: Source) -> Iterator[Source]:
        for node in ast.walk(source.tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                package = (getattr(node, "module", None) or "").split(".")
                for dotted in [package, *(package + alias.name.split(".") for alias in node.names)]:
                    if found := self._by_ending.get(tuple(filter(None, dotted))):
                        yield max(found, key=lambda other: _nearness(source, other))


def _added(call: ast.Call) -> Iterator[ast.expr]:
    for node in [*call.args, *(keyword.value for keyword in call.keywords)]:
        while isinstance(node, ast.Call):  # `fetch.bind(...)`, `Fetch()` or `make_fetch(...)`
            node = node.func.value if last_name(node.func) == "bind" else node.func
        yield node


def _nearness(source: Source, other: Source) -> tuple[int, int]:
    shared = set(Path(source.name).parents) & set(Path(other.name).parents)
    return len(shared), -len(other.module)


def _parsed(checkout: Path) -> Iterator[Source]:
    for path in sorted(checkout.rglob("*.py")):
        name = path.relative_to(checkout)
        if path.is_symlink() or any(part.startswith((".", "test")) for part in name.parts):
            continue
        content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(content)
        except SyntaxError:
            continue
        yield Source(name.as_posix(), content, tree)
