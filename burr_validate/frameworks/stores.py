"""Whether a persister or checkpointer outlives the process."""

import sqlite3
from typing import Any

from burr_validate.model.workflow import Store
from burr_validate.terms.stand_in import StandIn

_FORGETFUL = ("InMemory", "DevNull", "MemorySaver")


def store_of(store: Any) -> Store:
    """Judges a store by its class and by how it was opened, never by calling it."""
    if store is None or store is False:
        return "none"
    if isinstance(store, StandIn) or store is True:
        return "unknown"
    if any(word in cls.__name__ for cls in type(store).__mro__ for word in _FORGETFUL):
        return "memory"
    fields = getattr(store, "__dict__", {})
    for value in fields.values():
        connection = getattr(value, "__dict__", {}).get("_connection", value)
        if isinstance(connection, sqlite3.Connection) and (kind := _sqlite(connection)):
            return kind
    paths = [fields.get(name) for name in ("db_path", "path", "database")]
    if any(isinstance(path, str) and _in_memory(path) for path in paths):
        return "memory"
    return "durable"


def _in_memory(path: str) -> bool:
    return path in ("", ":memory:") or path.startswith("file::memory:") or "mode=memory" in path


def _sqlite(connection: sqlite3.Connection) -> Store | None:
    """A connection does not keep its path, so SQLite is asked for it."""
    try:
        path = connection.execute("PRAGMA database_list").fetchone()[2]
    except sqlite3.Error:  # It is closed, or belongs to another thread.
        return None
    return "durable" if path else "memory"
