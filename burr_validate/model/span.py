"""A place in the user's source."""

from typing import NamedTuple


class Location(NamedTuple):
    """A file, with a line and a column that both count from 1."""

    file: str
    line: int
    column: int = 1
