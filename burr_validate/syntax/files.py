"""Finds the syntax of a live function. Each file is parsed once, and indexed by position."""

import ast
import linecache
import os
import re
import sysconfig
import tokenize
import warnings
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache, partial
from types import CodeType, FunctionType
from typing import Any

from burr_validate.model.span import Span
from burr_validate.syntax.bytecode import cached_code
from burr_validate.syntax.mutations import Volatility, scan

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

LARGEST_FILE = 20_000_000  # Bytes.
_STANDARD_LIBRARY = os.path.join(sysconfig.get_path("stdlib"), "")
_INSTALLED = re.compile(r".*[/\\](?:site|dist)-packages[/\\][^/\\]+")
_REBOUND = re.compile(r"(?:global|nonlocal)[ \t]+([\w \t,]+)")
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_new = tuple.__new__


class Unreadable(Exception):
    """Why a function cannot be read, as the end of a sentence about its action."""


def library_of(path: str) -> str | None:
    """The installed package, or the standard library, that a file belongs to."""
    if installed := _INSTALLED.match(path):
        return installed.group()
    return _STANDARD_LIBRARY if path.startswith((_STANDARD_LIBRARY, "<frozen")) else None


class SourceFile:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.library = library_of(path)
        self._ascii = text.isascii()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The import has already shown them.
            self._tree: ast.Module = self._compile(ast.PyCF_ONLY_AST)
            self._codes = _index_codes(cached_code(path) or self._compile(0))
        self._definitions = dict(_definitions(self._tree))
        self._syntax: dict[int, tuple[CodeType, FunctionNode]] = {}

    def definitions(self) -> Iterable[FunctionNode]:
        return self._definitions.values()

    @property
    def read(self) -> list[FunctionNode]:
        """The functions that have been asked for."""
        return [node for _, node in self._syntax.values()]

    def _compile(self, flags: int) -> Any:
        flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT  # As in a notebook cell.
        return compile(self.text, self.path, "exec", flags, dont_inherit=True)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def rebound(self) -> frozenset[str]:
        """Names in a `global` or `nonlocal` statement."""
        return frozenset(re.findall(r"\w+", " ".join(_REBOUND.findall(self.text))))

    @cached_property
    def volatility(self) -> Volatility:
        return scan(self._tree)

    @cached_property
    def _lambdas(self) -> dict[int, list[ast.Lambda]]:
        found: dict[int, list[ast.Lambda]] = {}
        marked = [number for number, line in enumerate(self.lines, 1) if "lambda" in line]
        for node in _nodes_on(self._tree, marked):
            if isinstance(node, ast.Lambda):
                found.setdefault(node.lineno, []).append(node)
        return found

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
        node = self._lambda(code) if code.co_name == "<lambda>" else self._definitions.get(place)
        twins = self._codes.get(place, ())
        rewritten = "@pytest_ar" in function.__globals__
        if node is None or not (code in twins or any(_alike(code, t, rewritten) for t in twins)):
            raise Unreadable("its source has changed since it was imported")
        self._syntax[id(code)] = code, node
        return node

    def _lambda(self, code: CodeType) -> ast.Lambda | None:
        """Of the lambdas on one line, the smallest whose body holds all of the code."""
        candidates = self._lambdas.get(code.co_firstlineno, [])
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


def _nodes_on(tree: ast.AST, lines: list[int]) -> Iterator[ast.AST]:
    """The nodes that touch one of these lines, which are in order."""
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


def _index_codes(module: CodeType) -> dict[tuple[int, str], list[CodeType]]:
    found: dict[tuple[int, str], list[CodeType]] = {}
    pending = [module]
    while pending:
        for constant in pending.pop().co_consts:
            if type(constant) is CodeType:
                found.setdefault((constant.co_firstlineno, constant.co_name), []).append(constant)
                pending.append(constant)
    return found


def _alike(running: CodeType, written: CodeType, rewritten: bool) -> bool:
    """Whether two compilations are of one function, though their bytes differ.

    A notebook compiles each statement alone and with the flags of earlier cells, which changes how
    methods of imported modules are loaded. pytest adds code of its own for each `assert`.
    """
    names, constants = _vocabulary(running)
    written_names, written_constants = _vocabulary(written)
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
    """The files of one check."""

    def __init__(self) -> None:
        self._files: dict[str, SourceFile | str] = {}

    def file(self, path: str, module_globals: dict[str, Any] | None = None) -> SourceFile:
        found = self._files.get(path)
        if found is None:
            is_installed = library_of(path) and os.path.isfile(path)
            found = self._files[path] = (
                _load_installed(path, os.stat(path).st_ctime_ns, os.path.getsize(path))
                if is_installed
                else _load(path, module_globals)
            )
        if isinstance(found, str):
            raise Unreadable(found)
        return found

    def find(self, function: FunctionType) -> tuple[SourceFile, FunctionNode]:
        file = self.file(function.__code__.co_filename, function.__globals__)
        return file, file.syntax(function)

    def close(self) -> None:
        """Frees the syntax trees now, which spares the garbage collector a walk over them."""
        self._files.clear()

    def loaded(self) -> list[SourceFile]:
        return [file for file in self._files.values() if isinstance(file, SourceFile)]


@lru_cache(maxsize=8)
def _load_installed(path: str, changed: int, size: int) -> SourceFile | str:
    """A library's files are large and the same for every app, so they are kept between checks."""
    return _load(path, None)


def _load(path: str, module_globals: dict[str, Any] | None) -> SourceFile | str:
    try:
        if os.path.isfile(path):
            if os.path.getsize(path) > LARGEST_FILE:
                return f"its source file is larger than {LARGEST_FILE:,} bytes"
            with tokenize.open(path) as stream:
                text = stream.read()
        else:  # A notebook cell, or a module in an archive.
            text = "".join(linecache.getlines(path, module_globals)).removeprefix("\ufeff")
            if path in ("<string>", "<stdin>") or not text:
                return "its source is not available"
        return SourceFile(path, text)
    except OSError as error:
        return f"its source cannot be opened: {error.strerror}"
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return "its source has changed since it was imported, and no longer parses"
