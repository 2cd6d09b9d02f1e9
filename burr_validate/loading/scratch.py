"""Keeps the loading of a project from leaving files in it."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from burr_validate.project.layout import is_installed
from burr_validate.terms.stand_in import StandIn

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

    That is any picture, since drawing gives an empty one. With stand-ins it is any file, since
    what is written may be made up.
    """

    def __init__(self) -> None:
        self._protects_all = False
        self._copies: dict[str, Path] = {}
        self._count = 0

    def protect_all(self) -> None:
        """From now on, and with no trace of what an earlier try wrote to its copies."""
        self._protects_all = True
        self._copies.clear()

    def opening(self, stock: Callable[..., Any]) -> Callable[..., Any]:
        def open(file: Any, mode: str = "r", *arguments: Any, **keywords: Any) -> Any:
            if issubclass(type(file), StandIn) and not isinstance(file, str):
                return file.open()  # Or its number would be taken for a file descriptor.
            writes = bool(set(mode) & set("wax+"))
            if (writes or self._copies) and isinstance(file, (str, os.PathLike)):
                path = os.path.abspath(os.fsdecode(file))
                if writes and path not in self._copies:
                    self._before_write(path, mode, stock)
                file = self._copies.get(path, file)
            return stock(file, mode, *arguments, **keywords)

        return open

    def _before_write(self, path: str, mode: str, stock: Callable[..., Any]) -> None:
        is_file = os.path.isfile(path)
        is_device = not is_file and os.path.exists(path)
        if (self._protects_all or path.lower().endswith(_PICTURES)) and not is_device:
            self._count += 1
            copy = self._copies[path] = scratch_folder() / f"{self._count}.copy"
            if is_file and "w" not in mode and os.path.getsize(path) <= _LARGEST_COPY:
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
