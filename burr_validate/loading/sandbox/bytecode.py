"""Lets Python keep the bytecode of installed libraries, as any import would, and of nothing else.

Without it, a library that was installed uncompiled would be compiled in every check. The child
leaves the files in its scratch folder, and the parent puts them in place.
"""

import os
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from burr_validate.loading.scratch import scratch_folder
from burr_validate.project.layout import is_installed

_FOLDER = "bytecode"
_OURS = os.path.join(Path(__file__).parents[2], "")


def is_library(path: str) -> bool:
    """Whether it is Python's, ours, or installed in this interpreter's own environment."""
    is_here = path.startswith((sys.prefix, sys.base_prefix)) and is_installed(path)
    return is_here or path.startswith(_OURS)


def setting_aside(stock: Callable[..., None]) -> Callable[..., None]:
    """For `SourceFileLoader.set_data`, which writes the files in `__pycache__`."""
    folder = scratch_folder() / _FOLDER

    def set_data(self: Any, path: str, data: bytes, **_: Any) -> None:
        if is_library(path):
            stock(self, str(folder / os.urandom(8).hex()), os.fsencode(path) + b"\0" + data)

    return set_data


def put_in_place(scratch: Path) -> None:
    for file in scratch.glob(f"{_FOLDER}/{'?' * 16}"):
        name, _, data = file.read_bytes().partition(b"\0")
        path = os.path.normpath(os.fsdecode(name))
        if is_library(path) and path.endswith(".pyc"):
            SourceFileLoader("", path).set_data(path, data)
