"""Reads and writes the files that a user keeps: settings, a contract, a baseline, source."""

import contextlib
import json
import os
import shutil
import signal
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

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


def versioned_json(raw: bytes, version: int) -> dict[str, Any]:
    """A JSON object of this version of its format, or a ValueError with the cause."""
    try:
        document = json.loads(raw)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise ValueError("the file is empty") from None
        if error.doc.startswith("<<<<<<<", error.pos):
            raise ValueError(f"line {error.lineno} starts an unresolved merge conflict") from None
        place = f"line {error.lineno}, column {error.colno}"
        raise ValueError(f"JSON syntax error at {place}: {error.msg}") from None
    if not isinstance(document, dict) or "version" not in document:
        raise ValueError("it is not a JSON object with a `version`")
    if type(document["version"]) is not int or document["version"] != version:
        found = f"{document['version']!r:.40}"
        raise ValueError(f"its version is {found}, and this release reads version {version}")
    return document


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds back Ctrl-C and a request to end, until the block is over."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    held = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, held)


def write_safely(path: Path, content: bytes) -> None:
    """Replaces a file's content, and keeps its owner, its mode and each link to it.

    The content goes to a draft first, so a full disk loses nothing. The draft then takes the
    file's place in one step. Where it cannot stand for the file, the file is written over.
    """
    path = path.resolve()
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    with uninterrupted():
        try:
            with open(draft, "xb") as file:
                can_replace = not path.exists() or _made_like(path, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if can_replace:
                os.replace(draft, path)
                return
        finally:
            draft.unlink(missing_ok=True)
        with open(path, "r+b") as file:
            file.write(content)
            file.truncate()


def _made_like(path: Path, draft: Path) -> bool:
    """Gives the draft the file's owner and attributes, and says whether it can take its place."""
    old, new = path.stat(), draft.stat()
    shutil.copystat(path, draft)
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        try:
            os.chown(draft, old.st_uid, old.st_gid)
        except OSError:
            return False
        shutil.copymode(path, draft)  # A change of owner clears some bits.
    return old.st_nlink == 1
