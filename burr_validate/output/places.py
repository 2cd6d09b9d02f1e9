"""Files and positions as other programs want them."""

import os
from pathlib import PurePath

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.plain import short_path
from burr_validate.diagnostics.span import Span, file_and_cell


def portable_path(file: str) -> str:
    """The file with forward slashes, relative to the working folder if it lies inside it."""
    return PurePath(short_path(file_and_cell(file)[0])).as_posix()


def target_place(target: str) -> Span | None:
    """The top of the file that a target names. It stands in where there is no better place."""
    for file in (target, target.rpartition(":")[0]):
        if os.path.isfile(file):
            return Span(file, 1)
    return None


def failure_place(failure: Diagnostic) -> Span | None:
    return failure.span or target_place(failure.target)


def on_disk(place: Span | None) -> Span | None:
    """A notebook's lines are those of its JSON, so a place in a cell becomes the file's top."""
    if place is None:
        return None
    file, cell = file_and_cell(place.file)
    return place if cell is None else Span(file, 1)


def cell_details(problem: Diagnostic) -> list[tuple[str, str]]:
    """What `on_disk` leaves out."""
    if problem.span is None or (cell := file_and_cell(problem.span.file)[1]) is None:
        return []
    return [("at", f"cell {cell}, line {problem.span.line}")]
