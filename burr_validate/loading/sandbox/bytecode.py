"""Keeps the bytecode of installed libraries in our cache, since no `__pycache__` may be made.

Without it, a library that was installed uncompiled would be compiled in every check. The child
leaves the files in its scratch folder, and the parent moves them.
"""

import contextlib
import os
import shutil
import sys
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from burr_validate.frameworks.interception import Patches
from burr_validate.loading.scratch import VARIABLE, scratch_folder
from burr_validate.project.layout import OURS, is_installed
from burr_validate.support.cache_folder import cache_folder
from burr_validate.support.dependencies import digest

_FOLDER = "bytecode"


def is_library(path: str) -> bool:
    """Whether it is Python's, ours, or installed in this interpreter's own environment."""
    is_here = path.startswith((sys.prefix, sys.base_prefix)) and is_installed(path)
    return is_here or path.startswith(OURS)


@cache
def divert() -> None:
    """For the rest of the process, and its forks."""
    stored, patches = cache_folder(), Patches()
    read, write = SourceFileLoader.get_data, SourceFileLoader.set_data

    def get_data(self: Any, path: str) -> bytes:
        try:
            return read(self, path)
        except FileNotFoundError:
            if not (path.endswith(".pyc") and is_library(path)):
                raise
        return read(self, str(stored / f"{digest(path)}.pyc"))

    def set_data(self: Any, path: str, data: bytes, **_: Any) -> None:
        if is_library(path):
            write(self, str(scratch_folder() / _FOLDER / f"{digest(path)}.pyc"), data)

    patches.replace(SourceFileLoader, "get_data", get_data)
    patches.replace(SourceFileLoader, "set_data", set_data)


def keep(scratch: Path) -> None:
    """A warm parent passes them on to its own parent. A run with no cache starts none."""
    for file in scratch.glob(f"{_FOLDER}/*.pyc"):
        with contextlib.suppress(OSError):
            if VARIABLE in os.environ:
                os.renames(file, scratch_folder() / _FOLDER / file.name)
            else:
                draft = cache_folder() / f"{file.name}.{os.getpid()}"
                os.replace(shutil.copyfile(file, draft), draft.with_name(file.name))
