"""Files and positions as other programs want them."""

import os
from pathlib import PurePath

from burr_validate.model.span import Location
from burr_validate.output.plain import short_path


def portable_path(file: str) -> str:
    """The file with forward slashes, relative to the working folder if it lies inside it."""
    return PurePath(short_path(file)).as_posix()


def target_place(target: str) -> Location | None:
    """The top of the file that a target names. It stands in where there is no better place."""
    for file in (target, target.rpartition(":")[0]):
        if os.path.isfile(file):
            return Location(file, 1)
    return None
