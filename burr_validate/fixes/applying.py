"""Carries repairs out on files, and leaves every other byte as it is."""

import difflib
import hashlib
import io
import os
import re
import tokenize
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic, Repair
from burr_validate.diagnostics.span import Edit
from burr_validate.project.layout import is_installed, shown
from burr_validate.support.documents import write_safely

_LINE_END = re.compile(r"\r\n|\r|\n")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


class NotFixed(Exception):
    """Why a file is left alone, as the end of a sentence about it."""


class Rewrite(NamedTuple):
    path: Path
    old: bytes
    new: bytes
    text: str  # `new`, decoded.
    problems: list[Diagnostic]

    def write(self) -> None:
        try:
            if self.path.read_bytes() != self.old:
                raise NotFixed("it has changed since it was checked")
            write_safely(self.path, self.new)
        except OSError as error:
            raise NotFixed(f"it cannot be written: {error.strerror}") from None

    def diff(self) -> Iterable[bytes]:
        name = os.fsencode(shown(self.path))
        sides = (io.BytesIO(side).readlines() for side in (self.old, self.new))
        for line in difflib.diff_bytes(difflib.unified_diff, next(sides), next(sides), name, name):
            yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def by_file(problems: Iterable[Diagnostic], unsafe: bool) -> dict[Path, dict[Diagnostic, Repair]]:
    found: dict[Path, dict[Diagnostic, Repair]] = {}
    for problem in problems:
        if (repair := problem.repair) and (repair.is_safe or unsafe):
            found.setdefault(Path(repair.edits[0].span.file).resolve(), {})[problem] = repair
    return found


def rewrite_of(
    path: Path,
    repairs: dict[Diagnostic, Repair],
    roots: Sequence[Path],
    draft: Rewrite | None = None,
) -> Rewrite:
    """Goes on from the `draft`. A repair that touches another's place waits for the next check."""
    if is_installed(str(path)) or not any(map(path.is_relative_to, roots)):
        raise NotFixed("it lies outside the project")
    try:
        old = draft.new if draft else path.read_bytes()
        if not path.stat().st_mode & 0o222:
            raise NotFixed("it is read-only")
        encoding = tokenize.detect_encoding(io.BytesIO(old).readline)[0]
        text = old.decode(encoding)
    except (OSError, SyntaxError, UnicodeError):
        raise NotFixed("it can no longer be read") from None
    if {repair.digest for repair in repairs.values()} != {digest(_LINE_END.sub("\n", text))}:
        raise NotFixed("it has changed since it was checked")
    edits: set[Edit] = set()
    mended = []
    for problem, repair in sorted(repairs.items(), key=lambda each: not each[1].is_safe):
        if not any(_collide(new, edit) for new in set(repair.edits) - edits for edit in edits):
            edits.update(repair.edits)
            mended.append(problem)
    text = _edited(text, edits)
    try:
        new = text.encode(encoding)
    except UnicodeError:
        raise NotFixed(f"a key cannot be written in its encoding, {encoding}") from None
    if draft:
        old, mended = draft.old, [*draft.problems, *mended]
    return Rewrite(path, old, new, text, mended)


def _collide(one: Edit, other: Edit) -> bool:
    return one.span[1:3] <= other.span[3:] and other.span[1:3] <= one.span[3:]


def _edited(text: str, edits: Iterable[Edit]) -> str:
    ends = list(_LINE_END.finditer(text))
    starts = [0, *(end.end() for end in ends)]
    for span, new in sorted(edits, reverse=True):
        start = starts[span.line - 1] + span.column - 1
        end = starts[span.end_line - 1] + span.end_column - 1
        line_end = ends[span.line - 1].group() if span.line <= len(ends) else "\n"
        text = text[:start] + new.replace("\n", line_end) + text[end:]
    return text
