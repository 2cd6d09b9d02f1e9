"""What several jobs would each import, so that their parent can do that once, before the forks."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from burr_validate.loading.jobs import Job
from burr_validate.project.layout import package_base
from burr_validate.project.project import Project
from burr_validate.support.dependencies import unrecorded

# An import that is indented may never run.
_IMPORT = re.compile(r"(?m)^(?:from +(\.*)([\w.]*) +import +(\([^)]*\)|.*)|import +([\w.]+))")


class SharedImports(NamedTuple):
    libraries: list[str]
    sources: list[str]  # The project's own, which the parent compiles and never runs.


def shared_imports(jobs: Sequence[Job]) -> SharedImports:
    """It only saves time, so no result depends on it."""
    project = Project(jobs[0].project.disk.unsaved if jobs else None)
    imports_of = cache(lambda file: list(_imports(file, project)))
    users: Counter[Path | str] = Counter()
    with unrecorded():
        for job in jobs:
            reached: dict[Path | str, None] = {job.file: None}
            waiting = [job.file]
            while waiting:
                fresh = [each for each in imports_of(waiting.pop()) if each not in reached]
                reached |= dict.fromkeys(fresh)
                waiting += (each for each in fresh if isinstance(each, Path))
            users.update(reached.keys())
    shared = [each for each, count in users.items() if count > 1]
    libraries = [each for each in shared if isinstance(each, str)]
    return SharedImports(libraries, [str(each) for each in shared if isinstance(each, Path)])


def _imports(file: Path, project: Project) -> Iterator[Path | str]:
    """The project's files, and the names of other modules."""
    if file.parent != package_base(file):
        package = file.parents[file.name == "__init__.py"] / "__init__.py"
        yield from [package] * project.disk.is_file(package)
    for dots, module, names, plain in _IMPORT.findall(project.text(file)):
        name, level = module or plain, len(dots)
        members = (f"{name}.{each}".lstrip(".") for each in re.findall(r"\w+", names))
        found = [project.resolve_import(each, level, file) for each in (name, *members)]
        yield from filter(None, found)
        top = name.partition(".")[0]
        is_own = level or any(found) or project.resolve_import(top, 0, file)
        if not (is_own or top in sys.stdlib_module_names or top == "burr_validate"):
            yield name
