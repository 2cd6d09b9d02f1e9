"""What a child tells of its own work, beside the outcome."""

from typing import NamedTuple


class Trace(NamedTuple):
    dependencies: str  # As JSON. The command adds the answer for the variables.
    variables: list[str]
    words: list[str]  # Those for which all the project's files were searched.
    libraries: str  # The installed modules that it imported, between spaces.
    is_complete: bool  # With the same answers, the outcome would be the same.
