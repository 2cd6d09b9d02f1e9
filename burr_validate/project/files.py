"""Finds the syntax of a live function."""

import ast
import linecache
from bisect import bisect_left
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from burr_validate.diagnostics.span import Span
from burr_validate.project.disk import Disk, Unreadable
from burr_validate.project.layout import library_of
from burr_validate.project.mutations import Volatility
from burr_validate.project.versions import NO_PYTHON, RECENT, FunctionNode, Version, first_line

__all__ = [
    "STAND_IN_HOOK",
    "FunctionNode",
    "SourceFile",
    "Sources",
    "Unreadable",
    "first_line",
    "library_of",
]

# The global that code calls where the loader has rewritten it. No source can spell this name.
STAND_IN_HOOK = "@stand_in"

_new = tuple.__new__


class SourceFile:
    """A file as one check sees it."""

    def __init__(self, version: Version) -> None:
        self.version = version
        self.path, self.text = version.path, version.text
        self.tree = version.tree
        self.library = library_of(version.path)
        self._ascii = version.text.isascii()
        self._syntax: dict[int, tuple[CodeType, FunctionNode]] = {}

    def definitions(self) -> Iterable[FunctionNode]:
        return self.version.definitions.values()

    @property
    def read(self) -> list[FunctionNode]:
        """The functions that have been asked for."""
        return [node for _, node in self._syntax.values()]

    @property
    def lines(self) -> list[str]:
        return self.version.lines

    @property
    def rebound(self) -> frozenset[str]:
        """Names in a `global` or `nonlocal` statement."""
        return self.version.rebound

    @property
    def volatility(self) -> Volatility:
        return self.version.volatility

    def locate(self, node: Any) -> Span:
        start, end = node.col_offset, node.end_col_offset
        if not self._ascii:  # The parser counts bytes.
            start, end = self._column(node.lineno, start), self._column(node.end_lineno, end)
        return _new(Span, (self.path, node.lineno, start + 1, node.end_lineno, end + 1))

    def _column(self, line: int, offset: int) -> int:
        return len(self.lines[line - 1].encode()[:offset].decode(errors="ignore"))

    def syntax(self, function: FunctionType) -> FunctionNode:
        code = function.__code__
        if known := self._syntax.get(id(code)):
            return known[1]
        place = (code.co_firstlineno, code.co_name)
        is_lambda = code.co_name == "<lambda>"
        node = self._lambda(code) if is_lambda else self.version.definitions.get(place)
        try:
            twins = self.version.codes.get(place, [])
        except NO_PYTHON:  # It parses, but the compiler refuses it.
            twins = []
        rewritten = "@pytest_ar" in function.__globals__
        if node is None or not (code in twins or any(_alike(code, t, rewritten) for t in twins)):
            raise Unreadable("its source has changed since it was imported")
        self._syntax[id(code)] = code, node
        return node

    def _lambda(self, code: CodeType) -> ast.Lambda | None:
        """Of the lambdas on one line, the smallest whose body holds all of the code."""
        candidates = self.version.lambdas.get(code.co_firstlineno, [])
        if len(candidates) < 2:
            return candidates[0] if candidates else None
        spans: list[Any] = [span for span in code.co_positions() if span[2] or span[3]]
        if not spans:  # Python 3.12 gives a constant body no position.
            return next((node for node in candidates if _compiles_to(node, code)), None)
        first = min((span[0], span[2]) for span in spans)
        last = max((span[1], span[3]) for span in spans)
        exact = [node for node in candidates if _span(node.body) == (first, last)]
        around = [node for node in candidates if _span(node)[0] <= first and last <= _span(node)[1]]
        return next(iter(exact or sorted(around, key=_span, reverse=True)), None)


def _compiles_to(node: ast.Lambda, code: CodeType) -> bool:
    alone = compile(ast.Expression(node), code.co_filename, "eval", dont_inherit=True)
    return any(type(each) is CodeType and _alike(code, each, False) for each in alone.co_consts)


def _span(node: Any) -> tuple[tuple[int, int], tuple[int, int]]:
    return (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)


def _alike(running: CodeType, written: CodeType, rewritten: bool) -> bool:
    """Whether two compilations are of one function, though their bytes differ.

    A notebook compiles each statement alone and with the flags of earlier cells, which changes how
    methods of imported modules are loaded. pytest adds code of its own for each `assert`, and
    the loader for each stand-in.
    """
    names, constants = _vocabulary(running)
    written_names, written_constants = _vocabulary(written)
    if STAND_IN_HOOK in names:
        return True
    if rewritten and "@pytest_ar" in names:
        return written_names <= names and written_constants <= constants
    return (names, constants) == (written_names, written_constants) and (
        _shape(running) == _shape(written)
    )


def _vocabulary(code: CodeType) -> tuple[set[str], set[str]]:
    names = {*code.co_names, *code.co_varnames}
    constants = set()
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_names, inner_constants = _vocabulary(constant)
            names |= inner_names
            constants |= inner_constants
        else:
            ordered = sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant
            constants.add(repr(ordered))
    return names, constants


def _shape(code: CodeType) -> list[Any]:
    """The instructions and handlers. Jumps count instructions, as their bytes may differ."""
    import dis

    bytecode: Any = dis.Bytecode(code)
    kept = [each for each in bytecode if each.opname not in ("PUSH_NULL", "EXTENDED_ARG", "NOP")]
    index = partial(bisect_left, [each.offset for each in kept])
    shape: list[Any] = [tuple(map(index, entry[:3])) for entry in bytecode.exception_entries]
    for each in kept:
        argument = each.argval
        if isinstance(argument, CodeType):
            argument = _shape(argument)
        elif each.opcode in dis.hasjrel or each.opcode in dis.hasjabs:
            argument = index(argument)
        shape.append((each.opname.replace("METHOD", "ATTR"), argument))
    return shape


class Sources:
    """The files whose live functions one check has read."""

    def __init__(self, disk: Disk | None = None) -> None:
        self.disk = disk or Disk()
        self.reads: dict[tuple[str, Span], None] = {}  # Each key that is read, with the place.
        self._files: dict[str, SourceFile | str] = {}

    def file(self, path: str, module_globals: dict[str, Any] | None = None) -> SourceFile:
        found = self._files.get(path)
        if found is None:
            found = self._files[path] = _load(self.disk, path, module_globals)
        if isinstance(found, str):
            raise Unreadable(found)
        return found

    def find(self, function: FunctionType) -> tuple[SourceFile, FunctionNode]:
        file = self.file(function.__code__.co_filename, function.__globals__)
        return file, file.syntax(function)

    def close(self) -> None:
        self._files.clear()

    def loaded(self) -> list[SourceFile]:
        return [file for file in self._files.values() if isinstance(file, SourceFile)]


def _load(disk: Disk, path: str, module_globals: dict[str, Any] | None) -> SourceFile | str:
    try:
        if disk.is_file(Path(path)):
            return SourceFile(RECENT.of(path, disk.text(Path(path))))
        # A notebook cell, or a module in an archive.
        text = "".join(linecache.getlines(path, module_globals)).removeprefix("\ufeff")
        if path in ("<string>", "<stdin>") or not text:
            return "its source is not available"
        return SourceFile(RECENT.of(path, text))
    except Unreadable as why:
        return str(why)
    except NO_PYTHON:
        return "its source has changed since it was imported, and no longer parses"
