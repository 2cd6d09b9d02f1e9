"""Has SQLite, which opens its files in C, work on scratch copies too."""

import os
import sys
from functools import partial
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from burr_validate.frameworks.interception import Patches, when_imported
from burr_validate.loading.sandbox.audit import AuditWall, listen
from burr_validate.loading.sandbox.copies import LARGEST_COPY, CopyOnWrite, absolute, resolved

ATTACHING = "burr_validate.attach"  # An audit event, with the name if the statement shows it.
_STORES = ("burr.core.", "burr.integrations.", "langgraph.")
_READ_ONLY = "?immutable=1"
_ATTACH, _OK, _DENY = 24, 0, 1


def file_of(database: Any) -> str | None:
    """None for a database that is in memory, or temporary."""
    name = os.fsdecode(database)
    if name.startswith("file:"):
        from urllib.parse import unquote, urlsplit

        parts = urlsplit(name)
        name = "" if "mode=memory" in parts.query else unquote(parts.path)
    return None if name in ("", ":memory:") else name


class SqliteCopies:
    def __init__(self, view: CopyOnWrite, wall: AuditWall) -> None:
        self._view, self._wall = view, wall

    def install(self, patches: Patches) -> None:
        listen("sqlite3.connect", self._connecting)
        when_imported("sqlite3", partial(self._divert, patches))

    def _divert(self, patches: Patches, sqlite3: ModuleType) -> None:
        stock = sqlite3.connect

        def connect(database: Any, *arguments: Any, **keywords: Any) -> Any:
            if name := file_of(database):
                caller = sys._getframe(1).f_globals.get("__name__", "")
                # The user's own code may need the data in order to build. A store never does.
                database = self._copy(name, keep=not caller.startswith(_STORES))
                if database.endswith(_READ_ONLY):
                    keywords["uri"] = True
            connection = stock(database, *arguments, **keywords)
            sqlite3.Connection.set_authorizer(connection, self._authorise)
            return connection

        for module in (sqlite3, sqlite3.dbapi2):
            patches.replace(module, "connect", connect)

    def _copy(self, file: str, keep: bool) -> str:
        view = self._view
        name = view.name_of(absolute(file))
        if view.is_scratch(actual := view.actual(name)):
            return actual
        parts = [name, f"{name}-wal"]  # The second has what was committed last.
        if keep and any(os.path.isfile(it) and os.path.getsize(it) > LARGEST_COPY for it in parts):
            return Path(name).as_uri() + _READ_ONLY
        os.makedirs(os.path.dirname(name), exist_ok=True)
        return [view.writable(part, keep) for part in parts][0]

    def _connecting(self, _: object) -> None:
        """A connection that is made by calling its class has no copy and no authoriser."""
        frame: FrameType | None = sys._getframe(1)
        while frame and frame.f_globals is not globals():
            frame = frame.f_back
        if frame is None and not self._wall.has_kernel:
            self._wall.refuse("a connection that `sqlite3.connect` did not make")

    def _authorise(self, action: int, first: str | None, *_: object) -> int:
        """`ATTACH` and `VACUUM INTO` open further files. The kernel lets them be read."""
        if action != _ATTACH:
            return _OK
        sys.audit(ATTACHING, first)
        if self._wall.has_kernel:
            return _OK
        name = first and file_of(first)
        is_scratch = name and self._view.is_scratch(resolved(absolute(name)))
        return _OK if first is not None and (not name or is_scratch) else _DENY
