"""The versions of source files. Each is parsed once, however many checks read it."""

import ast
import os
import re
import threading
from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Iterator
from functools import cached_property
from types import CodeType
from typing import Any

from burr_validate.project.bytecode import cached_code
from burr_validate.project.mutations import Volatility, scan

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_KEPT = 3_000_000  # Characters. Their syntax trees take some 40 bytes for each.
_FLAGS = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT  # As in a notebook cell.
_REBOUND = re.compile(r"(?:global|nonlocal)[ \t]+((?:[\w \t,]|\\\n)+)")
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_ESCAPE = re.compile(r"""(\\[\n\\'"abfnrtv0-7xNuU])|\\""")
_MASK = "\x01"

# What `compile` raises for text that is no Python.
NO_PYTHON = (SyntaxError, ValueError, RecursionError, MemoryError)


class Version:
    """One text of one file, and all that follows from it alone. Nothing may change its tree."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.tree = parse(text, path)

    @cached_property
    def code(self) -> CodeType:
        if found := cached_code(self.path, self.text):
            return found
        try:
            found = compile(self.tree, self.path, "exec", _FLAGS, dont_inherit=True)
        except RecursionError:  # Python takes deeper nesting from text than from a tree.
            found = compile(self.text, self.path, "exec", _FLAGS, dont_inherit=True)
        assert isinstance(found, CodeType)
        return found

    @cached_property
    def codes(self) -> dict[tuple[int, str], list[CodeType]]:
        return codes_in(self.code)

    @cached_property
    def definitions(self) -> dict[tuple[int, str], FunctionNode]:
        return dict(_definitions(self.tree))

    @cached_property
    def lambdas(self) -> dict[int, list[ast.Lambda]]:
        found: dict[int, list[ast.Lambda]] = {}
        for node in nodes_on(self.tree, _lines_with("lambda", self.lines)):
            if isinstance(node, ast.Lambda):
                found.setdefault(node.lineno, []).append(node)
        return found

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def rebound(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", " ".join(_REBOUND.findall(self.text))))

    @cached_property
    def volatility(self) -> Volatility:
        return scan(self.tree)


class Versions:
    """The versions that were used last. Each is found by its text, so none can be out of date."""

    def __init__(self, characters: int) -> None:
        self._room = characters
        self._kept: OrderedDict[tuple[str, str], Version] = OrderedDict()
        self._lock = threading.RLock()

    def of(self, path: str, text: str) -> Version:
        """Raises one of NO_PYTHON if it does not parse."""
        with self._lock:
            if (path, text) not in self._kept:
                self._kept[path, text] = Version(path, text)
                self._room -= len(text)
            self._kept.move_to_end((path, text))
            while self._room < 0 and len(self._kept) > 1:
                self._room += len(self._kept.popitem(last=False)[1].text)
            return self._kept[path, text]

    def after_fork(self) -> None:
        self._lock = threading.RLock()  # Another thread may have held it.


RECENT = Versions(_KEPT)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=RECENT.after_fork)


def parse(text: str, path: str) -> ast.Module:
    """A new tree. The import has warned of any unknown escape, so the parser is shown none.

    Silencing the parser would take the warning filters, which all threads share.
    """
    is_plain = _MASK in text or "\\" not in text
    masked = text if is_plain else _ESCAPE.sub(lambda found: found[1] or _MASK, text)
    tree = compile(masked, path, "exec", _FLAGS | ast.PyCF_ONLY_AST, dont_inherit=True)
    assert isinstance(tree, ast.Module)
    if masked != text:
        for node in nodes_on(tree, _lines_with(_MASK, masked.split("\n"))):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                node.value = node.value.replace(_MASK, "\\")
            elif isinstance(node, ast.Constant) and isinstance(node.value, bytes):
                node.value = node.value.replace(_MASK.encode(), b"\\")
    return tree


def codes_in(module: CodeType) -> dict[tuple[int, str], list[CodeType]]:
    """Its compiled functions, by first line and name."""
    found: dict[tuple[int, str], list[CodeType]] = {}
    pending = [module]
    while pending:
        for inner in pending.pop().co_consts:
            if type(inner) is CodeType:
                found.setdefault((inner.co_firstlineno, inner.co_name), []).append(inner)
                pending.append(inner)
    return found


def _lines_with(text: str, lines: list[str]) -> list[int]:
    return [number for number, line in enumerate(lines, 1) if text in line]


def nodes_on(tree: ast.AST, lines: list[int]) -> Iterator[ast.AST]:
    """The nodes that touch one of these lines, which are in order. Each precedes its parts."""
    pending = [tree]
    while pending:
        node: Any = pending.pop()
        yield node
        for child in ast.iter_child_nodes(node):
            if (end := getattr(child, "end_lineno", None)) is not None:
                at = bisect_left(lines, first_line(child))
                if at == len(lines) or lines[at] > end:
                    continue
            pending.append(child)


def first_line(node: Any) -> int:
    decorators = getattr(node, "decorator_list", None)
    line: int = decorators[0].lineno if decorators else node.lineno
    return line


def _definitions(tree: ast.Module) -> Iterator[tuple[tuple[int, str], FunctionNode]]:
    pending: list[Any] = list(tree.body)
    while pending:
        node = pending.pop()
        cls = type(node)
        if cls is ast.FunctionDef or cls is ast.AsyncFunctionDef:
            yield (first_line(node), node.name), node
            pending += node.body
        elif cls is not ast.Return and cls is not ast.Assign and cls is not ast.Expr:
            for block in _BLOCKS:
                pending += getattr(node, block, ())
