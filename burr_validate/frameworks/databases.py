"""Opens a SQLite file or a Postgres database so that nothing in it, or beside it, can change."""

import contextlib
import inspect
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from burr_validate.frameworks.sqlite_file import SqliteFile
from burr_validate.project.layout import shown
from burr_validate.support.errors import UnusableSource
from burr_validate.support.passwords import without_passwords

BATCH = 500  # Rows for each statement. A writer waits for one statement at the most.
_URL = re.compile(r"([a-z][a-z0-9]*)(?:\+\w+)?://", re.IGNORECASE)


class ForeignStore(ValueError):
    """The store can be read, and holds no runs of this framework."""


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Database:
    """A place to read from. `only` names the one table that a live persister uses."""

    def __init__(self, source: Any, only: str | None = None) -> None:
        self._source = os.fspath(source) if isinstance(source, os.PathLike) else source
        self.only = only
        text = self._source if isinstance(self._source, str) else ""
        self.name = (
            without_passwords(text if is_url(text) else shown(text), text) if text else "the store"
        )
        self.is_postgres = is_url(text)
        self._connection: Any = None

    def refusal(self, cause: str) -> UnusableSource:
        cause = " ".join(cause.split())
        cause = without_passwords(cause, self._source) if isinstance(self._source, str) else cause
        return UnusableSource(f"the saved runs in {self.name} cannot be read: {cause}")

    def foreign(self, missing: str) -> ForeignStore:
        advice = "; for another schema, add `?options=-csearch_path%3DNAME`"
        return ForeignStore(f"{self.name} has no {missing}{advice if self.is_postgres else ''}")

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if not isinstance(self._source, str):
                self._connection = self._source
            else:
                connect = self._postgres if self.is_postgres else self._sqlite
                self._connection = stack.enter_context(contextlib.closing(connect()))
            try:
                yield
            except self._connection.Error as error:
                raise self.refusal(str(error)) from None

    def _sqlite(self) -> SqliteFile:
        path = Path(self._source).resolve()
        if not path.is_file():
            raise self.refusal("it is not a file" if path.exists() else "the file does not exist")
        try:
            return SqliteFile(path)
        except (OSError, sqlite3.Error) as error:
            raise self.refusal(getattr(error, "strerror", None) or str(error)) from None

    def _postgres(self) -> Any:
        scheme = _URL.match(self._source)
        if not scheme or scheme[1].lower() not in ("postgres", "postgresql"):
            raise self.refusal("give the path of a SQLite file, or a postgresql:// URL")
        try:
            import psycopg
        except ImportError:
            raise self.refusal(
                "Postgres needs the extra: install burr-validate[postgres]"
            ) from None
        url = "postgresql://" + self._source[scheme.end() :]
        patience = {} if "connect_timeout" in url else {"connect_timeout": "10"}
        try:
            connection = psycopg.connect(psycopg.conninfo.make_conninfo(url, **patience))
        except psycopg.ProgrammingError:  # Its message quotes a part of the URL.
            raise self.refusal(
                "the URL is not valid; check its parameters, and percent-encode its password"
            ) from None
        except (psycopg.Error, UnicodeError) as error:
            raise self.refusal(str(error)) from None
        connection.read_only = True
        return connection

    def rows(self, query: str, parameters: Sequence[Any] = ()) -> list[Any]:
        if isinstance(self._connection, SqliteFile):
            return self._connection.rows(query, parameters)
        with contextlib.closing(self._connection.cursor()) as cursor:
            cursor.execute(query, *([parameters] if parameters else []))
            return list(cursor.fetchall())

    def streamed(self, query: str) -> Iterator[Any]:
        """The rows of a Postgres query, which the server hands over in batches."""
        with contextlib.closing(self._connection.cursor(f"runs_{os.urandom(6).hex()}")) as cursor:
            cursor.itersize = BATCH
            cursor.execute(query)
            yield from cursor

    def by_rowid(self, query: str, rowids: Sequence[int]) -> Iterator[list[Any]]:
        """Batches of the rows of a SQLite query that ends with `rowid`."""
        for start in range(0, len(rowids), BATCH):
            yield self.rows(f"{query} IN ({','.join(map(str, rowids[start : start + BATCH]))})")

    def tables(self) -> dict[str, set[str]]:
        """The columns of each table."""
        query = (
            # `information_schema` would hide a table that the user may not read.
            "SELECT relname, attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid "
            "WHERE relkind IN ('r', 'p', 'v') AND pg_table_is_visible(c.oid)"
            if self.is_postgres
            else "SELECT m.name, c.name FROM sqlite_master m, pragma_table_info(m.name) c "
            "WHERE m.type = 'table' AND m.sql NOT LIKE 'CREATE VIRTUAL%'"
        )
        found: dict[str, set[str]] = {}
        for table, column in self.rows(query):
            found.setdefault(table, set()).add(column)
        return found


def database_behind(connection: Any, only: str | None = None) -> Database | None:
    """What a live store's connection leads to. A file is opened anew, for any thread to read."""
    if isinstance(connection, sqlite3.Connection):
        try:
            path = connection.execute("PRAGMA database_list").fetchone()[2]
        except sqlite3.Error as error:
            raise Database(connection).refusal(str(error)) from None
        return Database(path or connection, only)
    library = type(connection).__module__.partition(".")[0]
    if library == "aiosqlite":  # Its own connection belongs to its thread.
        path = inspect.getclosurevars(connection._connector).nonlocals.get("database")
        return Database(path, only) if path and os.path.isfile(path) else None
    if library in ("psycopg", "psycopg2") and hasattr(connection, "info"):
        info = connection.info
        parts = info.user, info.password or "", info.host, info.dbname, info.options or ""
        user, password, host, name, options = (quote(part, safe="") for part in parts)
        url = f"postgresql://{user}:{password}@{host}:{info.port}/{name}?options={options}"
        return Database(url, only)
    return None
