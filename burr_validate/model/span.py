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
