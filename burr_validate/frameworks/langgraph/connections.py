"""Whether the connection of a checkpointer can serve a run.

The loader's stop unwinds each `with` block, so a connection is judged as its graph is built or run.
"""

import ast
import itertools
import linecache
import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

from langgraph.checkpoint.base import BaseCheckpointSaver

from burr_validate.diagnostics.span import Span
from burr_validate.model.workflow import StoreFault
from burr_validate.project.files import library_of
from burr_validate.terms.shapes import own_attributes

_OPENER = "from_conn_string"
_KEEP_OPEN = "run the graph inside the `with` block, or yield it from there"
_HARMLESS = ("print", "setup", "debug", "info", "warning")
_SEEN: WeakKeyDictionary[Any, StoreFault | None] = WeakKeyDictionary()


def note_build(saver: Any, caller: FrameType) -> None:
    if isinstance(saver, BaseCheckpointSaver):
        _SEEN[saver] = _closed(saver) or _outlived(caller)


def note_call(saver: Any) -> None:
    if isinstance(saver, BaseCheckpointSaver):
        _SEEN[saver] = _SEEN.get(saver) or _closed(saver)


def fault_of(saver: Any) -> StoreFault | None:
    if not isinstance(saver, BaseCheckpointSaver):
        return None
    return (_SEEN[saver] if saver in _SEEN else _closed(saver)) or _bound_to_a_thread(saver)


def _closed(saver: Any) -> StoreFault | None:
    connection: Any = own_attributes(saver).get("conn")
    is_closed = type(connection).__module__.startswith("psycopg") and connection.closed
    if is_closed or "closed database" in _refusal(connection):
        return StoreFault("its connection is closed before the graph runs", _KEEP_OPEN)
    return None


def _bound_to_a_thread(saver: Any) -> StoreFault | None:
    connection = own_attributes(saver).get("conn")
    if not isinstance(connection, sqlite3.Connection):
        return None
    with ThreadPoolExecutor(1) as pool:
        if "same thread" not in pool.submit(_refusal, connection).result():
            return None
    detail = "its connection is bound to one thread, and LangGraph saves from others"
    return StoreFault(detail, "pass `check_same_thread=False` to `sqlite3.connect`")


def _refusal(connection: Any) -> str:
    try:
        if isinstance(connection, sqlite3.Connection):
            connection.cursor().close()
    except sqlite3.ProgrammingError as error:
        return str(error)
    return ""


def _outlived(frame: FrameType | None) -> StoreFault | None:
    """Follows the new graph out through the functions that only hand it on."""
    while frame is not None:
        path, caller = frame.f_code.co_filename, frame.f_back
        if not library_of(path):
            _, line, _, column = next(
                itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
            )
            try:
                tree = ast.parse("".join(linecache.getlines(path)))
            except SyntaxError:
                return None
            blocks = list(_blocks_around(tree, (line, column)))
            if not blocks:
                return None
            names = {each.id for each in ast.walk(blocks[-1][1]) if isinstance(each, ast.Name)}
            for owner, _, later in reversed(blocks):
                if not all(map(_is_idle, later)):
                    return None
                if _opens(owner, names):
                    detail = "the `with` block that opens it ends before the graph runs"
                    return StoreFault(detail, _KEEP_OPEN, Span(path, owner.lineno))
                if isinstance(owner, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Module)):
                    break
            if isinstance(owner, ast.Module):
                return None
        frame = caller
    return None


def _blocks_around(
    owner: Any, end: tuple[int | None, int | None]
) -> Iterator[tuple[Any, ast.stmt, Sequence[ast.stmt]]]:
    """The way down to the statement that keeps or returns the result of the call which ends there.

    Each step has a block's owner, the statement of it that leads on, and the statements after that.
    """
    for body in (getattr(owner, name, []) for name in ("body", "orelse", "finalbody")):
        for at, statement in enumerate(body):
            value = getattr(statement, "value", None)
            value = value.value if isinstance(value, ast.Await) else value
            is_kept = isinstance(statement, (ast.Return, ast.Assign, ast.AnnAssign))
            if is_kept and value and (value.end_lineno, value.end_col_offset) == end:
                yield owner, statement, body[at + 1 :]
            elif inner := list(_blocks_around(statement, end)):
                yield from [(owner, statement, body[at + 1 :]), *inner]


def _is_idle(statement: ast.stmt) -> bool:
    """Whether it can neither run the graph nor let other code do so."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Await) and not isinstance(node.value, ast.Call):
            return False
        if isinstance(node, (ast.Yield, ast.YieldFrom)):
            return False
        if isinstance(node, ast.Call):
            if getattr(node.func, "attr", getattr(node.func, "id", "")) not in _HARMLESS:
                return False
    return True


def _opens(owner: Any, names: set[str]) -> bool:
    return any(
        getattr(getattr(item.context_expr, "func", None), "attr", "") == _OPENER
        and getattr(item.optional_vars, "id", None) in names
        for item in getattr(owner, "items", ())
    )
