"""The result cache on disk. Each entry is one file, with all that its result depends on."""

import contextlib
import json
import os
import sys
import zlib
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from typing import Any, NamedTuple

from burr_validate.support.cache_folder import cache_folder
from burr_validate.support.dependencies import Dependencies, digest

LARGEST = 100 * 2**20  # Bytes, of all entries together.
# Python and C libraries read these without a word to `os.environ`.
_UNSEEN = ("PYTHON", "LC_", "LANG", "TZ", "LD_", "DYLD_", "BURR_VALIDATE_")


class CacheEntry(NamedTuple):
    dependencies: Dependencies
    result: str  # As a child would send it.
    words: list[str] = []  # For one file's result: see `Outlines`.
    outlines: str = ""


def key_of(*parts: object) -> str:
    """Equal for equal parts, in the same folder and with the same interpreter."""
    variables = sorted(item for item in os.environ.items() if item[0].startswith(_UNSEEN))
    python = sys.executable, sys.version, sys.path, tuple(sys.flags)
    return digest(__file__, os.getcwd(), python, variables, _in_order(parts))


def _in_order(value: Any) -> object:
    if is_dataclass(value):
        return [_in_order(getattr(value, field.name)) for field in fields(value)]
    if isinstance(value, Set):
        return sorted(map(repr, value))
    if isinstance(value, Mapping):
        return {key: _in_order(item) for key, item in value.items()}
    return list(map(_in_order, value)) if isinstance(value, (list, tuple)) else value


class ResultCache:
    """One that is damaged or cannot be written holds nothing. Several runs may share it."""

    def __init__(self) -> None:
        self._folder = cache_folder()

    def get(self, key: str) -> CacheEntry | None:
        try:
            entry = CacheEntry(*json.loads(zlib.decompress((self._folder / key).read_bytes())))
        except (OSError, ValueError, TypeError, zlib.error):
            return None
        with contextlib.suppress(OSError):
            os.utime(self._folder / key)  # The least recently used go first.
        return entry

    def put(self, key: str, entry: CacheEntry) -> None:
        draft = self._folder / f"{key}.{os.urandom(8).hex()}"
        with contextlib.suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                draft.write_bytes(zlib.compress(json.dumps(entry).encode(), 1))
                draft.replace(self._folder / key)
            finally:
                draft.unlink(missing_ok=True)

    def prune(self) -> None:
        with contextlib.suppress(OSError):  # Then another run is at it.
            files = [(file.stat(), file) for file in self._folder.iterdir()]
            room = LARGEST
            for status, file in sorted(files, key=lambda each: -each[0].st_mtime_ns):
                room -= status.st_size
                if room < 0:
                    file.unlink()
