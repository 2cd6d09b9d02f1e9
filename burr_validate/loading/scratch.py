"""Keeps the loading of a project from leaving files in it."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from burr_validate.syntax.layout import is_installed

# The parent names each child's scratch folder here, and removes it when the child has ended.
VARIABLE = "BURR_VALIDATE_SCRATCH"

_LARGEST_COPY = 64 * 2**20
_PICTURES = (".png", ".svg", ".jpg", ".jpeg")
_STORES = ("burr.core.", "burr.integrations.", "langgraph.")


def scratch_path() -> Path:
    """A name in the temporary folder that nobody can guess. Most children never make it."""
    import tempfile

    return Path(tempfile.gettempdir(), f"burr-validate-{os.urandom(12).hex()}")


def scratch_folder() -> Path:
    folder = Path(os.environ.setdefault(VARIABLE, str(scratch_path())))
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def keeping_no_bytecode(stock: Callable[..., None]) -> Callable[..., None]:
    """For `SourceFileLoader.set_data`, which writes the files in `__pycache__`."""
    ours = str(Path(__file__).parents[1])

    def set_data(self: Any, path: str, *arguments: Any, **keywords: Any) -> None:
        if is_installed(self.path) or self.path.startswith(ours):
            stock(self, path, *arguments, **keywords)

    return set_data


class Files:
    """Sends to a scratch copy what must not be written over a file of the user's.

    That is any picture, since drawing gives an empty one. With stand-ins it is any file that was
    there before, since what is written may be made up.
    """

    def __init__(self) -> None:
        self.protects_all = False
        self._copies: dict[str, Path] = {}
        self._made: set[str] = set()

    def opening(self, stock: Callable[..., Any]) -> Callable[..., Any]:
        def open(file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
            writes = bool(set(mode) & set("wa+"))
            if (writes or self._copies) and isinstance(file, (str, os.PathLike)):
                path = os.path.abspath(os.fsdecode(file))
                if writes and path not in self._copies:
                    self._before_write(path, mode, stock)
                file = self._copies.get(path, file)
            return stock(file, mode, *arguments, **keywords)

        return open

    def _before_write(self, path: str, mode: str, stock: Callable[..., Any]) -> None:
        if not os.path.exists(path):
            self._made.add(path)
        is_users = os.path.isfile(path) and path not in self._made
        if path.lower().endswith(_PICTURES) or self.protects_all and is_users:
            copy = self._copies[path] = scratch_folder() / f"{len(self._copies)}.copy"
            if is_users and "w" not in mode and os.path.getsize(path) <= _LARGEST_COPY:
                with stock(path, "rb") as old, stock(copy, "wb") as new:
                    new.write(old.read())


def divert_sqlite(sqlite3: ModuleType) -> None:
    """Opens each database in a scratch file. In memory, it would not count as a durable store."""
    stock = sqlite3.connect
    copies: dict[str, Path] = {}

    def connect(database: Any, *arguments: Any, **keywords: Any) -> Any:
        name = os.fsdecode(database)
        if name in ("", "file:") or ":memory:" in name or "mode=memory" in name:
            return stock(database, *arguments, **keywords)
        if keywords.get("uri") and name.startswith("file:"):
            from urllib.parse import unquote, urlsplit

            name = unquote(urlsplit(name).path)
        if name not in copies:
            copy = scratch_folder() / f"{len(copies)}.db"
            # The user's own code may need the data in order to build. A store never does.
            caller = sys._getframe(1).f_globals.get("__name__", "")
            if os.path.isfile(name) and not caller.startswith(_STORES):
                if os.path.getsize(name) > _LARGEST_COPY:
                    read_only = f"{Path(name).resolve().as_uri()}?immutable=1"
                    return stock(read_only, *arguments, **{**keywords, "uri": True})
                copy.write_bytes(Path(name).read_bytes())
            copies[name] = copy
        return stock(copies[name], *arguments, **keywords)

    setattr(sqlite3, "connect", connect)
    setattr(sqlite3.dbapi2, "connect", connect)
