"""Files of settings that a project leaves out, and the examples that stand in for them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from burr_validate.project.disk import Disk
from burr_validate.project.layout import has_py_suffix, is_skipped, project_root
from burr_validate.project.project import Project
from burr_validate.support.dependencies import EXAMPLE

_DEEPEST = 4


class Example(NamedTuple):
    missing: str
    file: str


def examples_for(sources: Iterable[Path], file: Path, project: Project) -> list[Example]:
    """Those whose missing file is named in these sources, or is a module that they import."""
    root = project_root(file.parent, project.disk) or file.parent
    found = list(_examples_in(root, project.disk, _DEEPEST))
    text = "\n".join(map(project.text, sources)) if found else ""
    return [each for each in found if _is_named(Path(each.missing), text)]


def _examples_in(folder: Path, disk: Disk, depth: int) -> Iterator[Example]:
    folders, files = disk.listing(folder)
    for name in filter(EXAMPLE.search, files):
        if not disk.exists(missing := folder / EXAMPLE.sub("", name)):
            yield Example(str(missing), str(folder / name))
    for inner in (folder / name for name in folders if depth):
        if not is_skipped(inner, disk):
            yield from _examples_in(inner, disk, depth - 1)


def _is_named(missing: Path, text: str) -> bool:
    if has_py_suffix(missing.name):
        return bool(re.search(rf"(?m)^\s*(from|import) .*\b{re.escape(missing.stem)}\b", text))
    return missing.name in text or missing.name == ".env" and "dotenv" in text
