"""Keeps the loading of a project from leaving files in it."""

import os
import sys
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from burr_validate.frameworks.interception import when_imported
from burr_validate.syntax.layout import is_installed

# The parent names each child's scratch folder here, and removes it when the child has ended.
VARIABLE = "BURR_VALIDATE_SCRATCH"

_LARGEST_COPY = 64 * 2**20
_STORES = ("burr.core.", "burr.integrations.", "langgraph.")


def scratch_path() -> Path:
    """A name in the temporary folder that nobody can guess. Most children never make it."""
    import tempfile

    return Path(tempfile.gettempdir(), f"burr-validate-{os.urandom(12).hex()}")


@cache
def scratch_folder() -> Path:
    folder = Path(os.environ.get(VARIABLE) or scratch_path())
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def leave_no_files() -> None:
    stock = SourceFileLoader.set_data
    ours = str(Path(__file__).parents[1])

    def set_data(self: Any, path: str, *arguments: Any, **keywords: Any) -> None:
        if is_installed(self.path) or self.path.startswith(ours):
            stock(self, path, *arguments, **keywords)

    setattr(SourceFileLoader, "set_data", set_data)  # It writes the files in `__pycache__`.
    when_imported("sqlite3", _divert_sqlite)


def _divert_sqlite(sqlite3: ModuleType) -> None:
    """Opens each database in a scratch file. In memory, it would not count as a durable store."""
    stock = sqlite3.connect
    stand_ins: dict[str, Path] = {}

    def connect(database: Any, *arguments: Any, **keywords: Any) -> Any:
        name = os.fsdecode(database)
        if name in ("", "file:") or ":memory:" in name or "mode=memory" in name:
            return stock(database, *arguments, **keywords)
        if keywords.get("uri") and name.startswith("file:"):
            from urllib.parse import unquote, urlsplit

            name = unquote(urlsplit(name).path)
        if name not in stand_ins:
            stand_in = scratch_folder() / f"{len(stand_ins)}.db"
            # The user's own code may need the data in order to build. A store never does.
            caller = sys._getframe(1).f_globals.get("__name__", "")
            if os.path.isfile(name) and not caller.startswith(_STORES):
                if os.path.getsize(name) > _LARGEST_COPY:
                    read_only = f"{Path(name).resolve().as_uri()}?immutable=1"
                    return stock(read_only, *arguments, **{**keywords, "uri": True})
                stand_in.write_bytes(Path(name).read_bytes())
            stand_ins[name] = stand_in
        return stock(stand_ins[name], *arguments, **keywords)

    setattr(sqlite3, "connect", connect)
    setattr(sqlite3.dbapi2, "connect", connect)
