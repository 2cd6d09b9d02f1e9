"""Places in the user's source. Lines and columns count from 1, and columns count characters."""

from typing import NamedTuple


class Location(NamedTuple):
    """A point: what a report's `location` holds."""

    file: str
    line: int
    column: int = 1


class Span(NamedTuple):
    """A range of source. It ends before `end_column`. An `end_line` of 0 is not known."""

    file: str
    line: int
    column: int = 1
    end_line: int = 0
    end_column: int = 0

    @property
    def start(self) -> Location:
        return Location(self.file, self.line, self.column)


class Edit(NamedTuple):
    """Puts `text` in the place of a span, which is empty for an insertion."""

    span: Span
    text: str


_CELL = ":cell "


def cell_file(notebook: str, number: int) -> str:
    """The file name of a notebook's cell. Python knows a place by that one string alone."""
    return f"{notebook}{_CELL}{number}"


def file_and_cell(file: str) -> tuple[str, int | None]:
    """The file on disk, and the number of the cell if it is a notebook."""
    notebook, _, number = file.rpartition(_CELL)
    is_cell = notebook.lower().endswith(".ipynb") and number.isdecimal()
    return (notebook, int(number)) if is_cell else (file, None)
