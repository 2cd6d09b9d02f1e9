"""The texts that the editor holds, and their positions in its units and in ours."""

import contextlib
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from pygls.uris import to_fs_path
from pygls.workspace import PositionCodec

from burr_validate.diagnostics.span import Edit, Span
from burr_validate.project.disk import LARGEST_FILE, Disk, Unreadable
from burr_validate.project.versions import NO_PYTHON

# The protocol and Python end a line at these alone, where `str.splitlines` knows more.
_LINE_END = re.compile(r"\r\n|\r")


class OpenDocument(NamedTuple):
    uri: str
    version: int
    text: str  # Each line ends with "\n".
    is_broken: bool  # It is Python that does not parse.
    last_sound: str | None  # The latest text that did parse, if there was one.


def path_of(uri: str) -> Path | None:
    """None for a document that is no file, such as one that has no name yet."""
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path).resolve() if path else None


def _parses(text: str) -> bool:
    if len(text) > LARGEST_FILE:  # The check refuses it, and says so.
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(text.removeprefix("\ufeff"), "", "exec", dont_inherit=True)
    except NO_PYTHON:
        return False
    return True


class Documents:
    """The open documents at one moment. An edit gives a new one."""

    def __init__(self, codec: PositionCodec, opened: Mapping[Path, OpenDocument]) -> None:
        self._codec, self.opened = codec, opened
        self._lines: dict[Path, list[str]] = {}

    def with_text(self, uri: str, version: int, text: str) -> "Documents":
        if (path := path_of(uri)) is None:
            return self
        text, earlier = _LINE_END.sub("\n", text), self.opened.get(path)
        is_broken = path.suffix.lower() == ".py" and not _parses(text)
        sound = (earlier and earlier.last_sound) if is_broken else text
        document = OpenDocument(uri, version, text, is_broken, sound or None)
        return Documents(self._codec, {**self.opened, path: document})

    def with_change(
        self, uri: str, version: int, change: types.TextDocumentContentChangeEvent
    ) -> "Documents":
        if (path := path_of(uri)) is None:
            return self
        if path not in self.opened or not isinstance(
            change, types.TextDocumentContentChangePartial
        ):
            return self.with_text(uri, version, change.text)
        start, end = (self._offset(path, each) for each in (change.range.start, change.range.end))
        text = self.opened[path].text
        return self.with_text(uri, version, text[:start] + change.text + text[end:])

    def without(self, uri: str) -> "Documents":
        return Documents(self._codec, {p: it for p, it in self.opened.items() if it.uri != uri})

    def unsaved(self) -> dict[Path, str]:
        """The Python that a check should see, where that is not what is on the disk."""
        texts = {
            path: each.last_sound if each.is_broken and each.last_sound else each.text
            for path, each in self.opened.items()
            if path.suffix.lower() == ".py"
        }
        return {path: text for path, text in texts.items() if text != _saved(path)}

    def is_behind(self, path: Path) -> bool:
        """Whether a check sees an earlier text of this file than the editor shows."""
        document = self.opened.get(path)
        return bool(document and document.is_broken and document.last_sound)

    def uri(self, path: Path) -> str:
        return self.opened[path].uri if path in self.opened else path.as_uri()

    def lines(self, path: Path) -> list[str]:
        if path not in self._lines:
            text = self.opened[path].text if path in self.opened else _saved(path)
            self._lines[path] = (text or "").split("\n")
        return self._lines[path]

    def point(self, path: Path, position: types.Position) -> tuple[int, int]:
        """The line and column, as a span counts them."""
        line = "".join(self.lines(path)[position.line : position.line + 1])
        units = column = 0
        while column < len(line) and units < position.character:
            units += self._codec.client_num_units(line[column])
            column += 1
        return position.line + 1, column + 1

    def _offset(self, path: Path, position: types.Position) -> int:
        line, column = self.point(path, position)
        return sum(len(each) + 1 for each in self.lines(path)[: line - 1]) + column - 1

    def range(self, span: Span) -> types.Range:
        """A span with no known end goes to the end of its line."""
        lines = self.lines(Path(span.file).resolve())

        def position(line: int, column: int | None) -> types.Position:
            before = "".join(lines[line - 1 : line])[: None if column is None else column - 1]
            return types.Position(max(line - 1, 0), self._codec.client_num_units(before))

        end = (span.end_line, span.end_column) if span.end_line else (span.line, None)
        return types.Range(position(span.line, span.column), position(*end))

    def location(self, span: Span) -> types.Location:
        return types.Location(self.uri(Path(span.file).resolve()), self.range(span))

    def workspace_edit(self, edits: list[Edit]) -> types.WorkspaceEdit:
        changes: dict[str, list[types.TextEdit]] = {}
        for edit in sorted(edits):
            place = self.location(edit.span)
            changes.setdefault(place.uri, []).append(types.TextEdit(place.range, edit.text))
        return types.WorkspaceEdit(changes=changes)


def _saved(path: Path) -> str | None:
    with contextlib.suppress(Unreadable, *NO_PYTHON):
        return Disk().text(path)
    return None
