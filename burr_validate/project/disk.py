"""The one reader of a project's files and folders."""

import os
import stat
from collections.abc import Mapping
from enum import StrEnum
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from burr_validate.support.dependencies import sources_in

# Bytes. Its syntax tree takes up to 200 times as much, and people write far less in one file.
LARGEST_FILE = 2_000_000
LARGEST_NOTEBOOK = 200_000_000  # Pictures among its outputs make a notebook large.


class Unreadable(Exception):
    """Why source cannot be read, as the end of a sentence about its action."""


def _size_limit(file: Path) -> int:
    return LARGEST_NOTEBOOK if file.suffix.lower() == ".ipynb" else LARGEST_FILE


class PathKind(StrEnum):
    FILE = "file"
    FOLDER = "folder"
    MISSING = "missing"


class Listing(NamedTuple):
    """What a folder holds that can bear on a check, in order. Links to folders are left out."""

    folders: tuple[str, ...]
    files: tuple[str, ...]


class Disk:
    """Each answer is kept, so one run sees one state of the project. A new disk sees the edits."""

    def __init__(self, unsaved: Mapping[Path, str] | None = None) -> None:
        """`unsaved` is the text of the files that an editor has changed, or not yet written."""
        self.unsaved = {Path(path).resolve(): text for path, text in (unsaved or {}).items()}
        self.kinds: dict[Path, PathKind] = {}
        self._listings: dict[Path, Listing] = {}
        self.contents: dict[Path, bytes] = {}
        self._texts: dict[Path, str] = {}

    def kind(self, path: Path) -> PathKind:
        if (found := self.kinds.get(path)) is None:
            found = self.kinds[path] = self._kind(path)
        return found

    def _kind(self, path: Path) -> PathKind:
        if path in self.unsaved:
            return PathKind.FILE
        try:
            mode = os.stat(path).st_mode
        except (OSError, ValueError):
            return PathKind.MISSING
        if stat.S_ISDIR(mode):
            return PathKind.FOLDER
        return PathKind.FILE if stat.S_ISREG(mode) else PathKind.MISSING  # A pipe may never end.

    def exists(self, path: Path) -> bool:
        return self.kind(path) is not PathKind.MISSING

    def is_file(self, path: Path) -> bool:
        return self.kind(path) is PathKind.FILE

    def is_dir(self, path: Path) -> bool:
        return self.kind(path) is PathKind.FOLDER

    def listing(self, folder: Path) -> Listing:
        if folder not in self._listings:
            folders, files = sources_in(str(folder), map(str, self.unsaved))
            self._listings[folder] = Listing(tuple(folders), tuple(files))
        return self._listings[folder]

    def content(self, file: Path) -> bytes:
        """Raises OSError. Of a file past its limit it gives one byte more, and reads no further."""
        if (found := self.contents.get(file)) is None:
            self.kind(file)
            limit = _size_limit(file)
            if file in self.unsaved:
                found = self.unsaved[file].encode(errors="replace")[: limit + 1]
            else:
                with open(file, "rb") as stream:
                    found = stream.read(min(os.fstat(stream.fileno()).st_size, limit) + 1)
            if len(found) <= LARGEST_FILE + 1:
                self.contents[file] = found
        return found

    def is_too_large(self, file: Path) -> bool:
        return len(self.content(file)) > _size_limit(file)

    def text(self, file: Path) -> str:
        """As Python decodes it. Raises Unreadable, or SyntaxError or ValueError for bad bytes."""
        if file not in self._texts:
            if not self.is_file(file):
                raise Unreadable("its source is not available")
            try:
                if self.is_too_large(file):
                    raise Unreadable(f"its source file is larger than {LARGEST_FILE:,} bytes")
            except OSError as error:
                raise Unreadable(f"its source cannot be opened: {error.strerror}") from None
            if (text := self.unsaved.get(file)) is None:
                self._texts[file] = decode_source(self.content(file))
            else:  # It is decoded already, whatever coding it declares.
                lines = text.removeprefix("\ufeff").replace("\r\n", "\n")
                self._texts[file] = lines.replace("\r", "\n")
        return self._texts[file]
