"""Reads a SQLite file that another process may start to write at any moment.

To read a database in WAL mode, SQLite makes or changes two files beside it. So a database at rest
is read without them, and that takes no locks. Each answer is trusted only if the files have not
changed meanwhile. Once they have, a writer is at work, and we read as any client of it would.
"""

import contextlib
import operator
import shutil
import sqlite3
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any


class SqliteFile:
    Error = sqlite3.Error

    def __init__(self, path: Path) -> None:
        self._path, self._log, self._locks = path, Path(f"{path}-wal"), Path(f"{path}-shm")
        self._opened = contextlib.ExitStack()
        self._at_rest: list[object] | None = self._stamps()
        try:
            self._connection = self._leaving_no_trace()
        except (OSError, sqlite3.Error):
            if not self._joined_a_writer():
                self.close()
                raise

    def rows(self, query: str, parameters: Sequence[Any]) -> list[Any]:
        try:
            found = self._connection.execute(query, parameters).fetchall()
        except sqlite3.Error:
            if not self._joined_a_writer():
                raise
        else:
            if not self._joined_a_writer():
                return found
        return self.rows(query, parameters)

    def close(self) -> None:
        self._opened.close()

    def _stamps(self) -> list[object]:
        """The database comes last, as a writer changes it before it removes the other two."""
        stamps: list[object] = []
        for path in (self._locks, self._log, self._path):
            with contextlib.suppress(FileNotFoundError):
                status = path.stat()
                stamps.append((path, status.st_ino, status.st_size, status.st_mtime_ns))
        return stamps

    def _joined_a_writer(self) -> bool:
        if self._at_rest is None or self._at_rest == self._stamps():
            return False
        self.close()
        self._at_rest, self._connection = None, self._connect(self._path, "mode=ro")
        return True

    def _leaving_no_trace(self) -> sqlite3.Connection:
        if not self._log.exists():
            return self._connect(self._path, "immutable=1" if _is_wal(self._path) else "mode=ro")
        if self._locks.exists():
            return self._connect(self._path, "mode=ro&readonly_shm=1")
        folder = self._opened.enter_context(
            tempfile.TemporaryDirectory()
        )  # No process has it open.
        shutil.copyfile(self._log, Path(folder, "runs-wal"))
        return self._connect(shutil.copyfile(self._path, Path(folder, "runs")), "mode=ro")

    def _connect(self, path: Path, mode: str) -> sqlite3.Connection:
        # The class itself, since the loader diverts `sqlite3.connect`.
        connection = sqlite3.Connection(f"{path.as_uri()}?{mode}", uri=True, timeout=10)
        connection.text_factory = operator.methodcaller("decode", "utf-8", "replace")
        return self._opened.enter_context(contextlib.closing(connection))


def _is_wal(path: Path) -> bool:
    """Only such a file cannot be read without locks.

    Reading its header would be simpler, but closing a file drops every lock that the process holds
    on it, those of the user's own connection too.
    """
    with contextlib.closing(
        sqlite3.Connection(f"{path.as_uri()}?mode=ro&nolock=1", uri=True)
    ) as probe:
        try:
            probe.execute("PRAGMA schema_version")
        except sqlite3.Error as error:
            return error.sqlite_errorcode == sqlite3.SQLITE_CANTOPEN
    return False
