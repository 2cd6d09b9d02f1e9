"""Reads and writes the files that a user keeps: settings, a contract, a baseline, source."""

import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

MAX_BYTES = 1024 * 1024

Parsed = TypeVar("Parsed")


class UnreadableDocument(ValueError):
    """Its message is the cause, as a sentence about the file that does not name it."""


def read_document(
    path: str | os.PathLike[str], parse: Callable[[bytes], Parsed], limit: int = MAX_BYTES
) -> Parsed:
    """`parse` is given the file's bytes, which `json.loads` takes as they are."""
    try:
        mode = os.stat(path).st_mode
        if stat.S_ISDIR(mode):
            raise ValueError("it is a folder, not a file")
        if not stat.S_ISREG(mode):  # Opening a pipe could wait for ever.
            raise ValueError("it is not a regular file")
        with open(path, "rb") as file:
            raw = file.read(limit + 1)
        if len(raw) > limit:
            raise ValueError(f"it is larger than {limit:,} bytes")
        return parse(raw)
    except FileNotFoundError:
        cause = "the file does not exist"
    except OSError as error:
        cause = f"it cannot be opened: {error.strerror}"
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"line {line} is not UTF-8 text; save it as UTF-8"
    except RecursionError:
        cause = "it is nested too deeply"
    except ValueError as error:
        cause = str(error)
    raise UnreadableDocument(cause)


def write_atomically(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one. Its mode stays, and a link stays a link."""
    path = path.resolve()
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with open(draft, "xb") as file:
            if path.exists():
                os.chmod(draft, stat.S_IMODE(path.stat().st_mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
