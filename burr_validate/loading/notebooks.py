"""Runs a notebook's cells in order, as far as the first that is no Python."""

import linecache
import os
import sys
from pathlib import Path
from types import ModuleType

from burr_validate.loading.jobs import Job
from burr_validate.loading.top_level import TopLevel
from burr_validate.project.notebooks import read_cells
from burr_validate.project.versions import parse


def run_notebook(job: Job, module: ModuleType, top_level: TopLevel) -> None:
    cells, broken = _cells(job)
    sys.modules["__main__"] = module
    os.chdir(job.file.parent)
    top_level.run(module, cells)
    if broken:
        raise broken


def _cells(job: Job) -> tuple[list[Path], SyntaxError | None]:
    found: list[Path] = []
    for file, text in read_cells(job.file, job.project.disk):
        linecache.cache[file] = len(text), None, text.replace("\n", "\n\0").split("\0"), file
        if job.project.parsed(Path(file)):
            found.append(Path(file))
            continue
        try:
            parse(text, file)
        except SyntaxError as error:
            return found, error
    return found, None
