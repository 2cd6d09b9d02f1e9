"""Where a project's files are, and the names and folders by which Python imports them."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from burr_validate.project.disk import Disk

# The packages that a folder of the same name in a project must not hide.
FRAMEWORKS = ("burr", "burr_validate", "langgraph", "langchain", "pydantic")
OURS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")  # This package's folder.

_PROJECT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "langgraph.json", ".git")
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")
_INSTALLED = re.compile(r".*[/\\](?:site|dist)-packages[/\\][^/\\]*")
_DEEPEST_MEMBER = 3
_SKIPPED = {"tests", "test", "node_modules", "__pycache__", *_LIBRARY_FOLDERS}
_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")


def walk(folder: Path, notebooks: bool = False, disk: Disk | None = None) -> Iterator[Path]:
    """The folder's Python files and `langgraph.json`s, less environments, tests and the hidden."""
    disk = disk or Disk()
    folders, files = disk.listing(folder)
    for name in files:
        is_source = has_py_suffix(name) or notebooks and is_notebook(name)
        if name == "langgraph.json" or is_source and not _is_test_or_hidden(name):
            yield folder / name
    for inner in (folder / name for name in folders):
        if not is_skipped(inner, disk):
            yield from walk(inner, notebooks, disk)


def has_py_suffix(name: str) -> bool:
    """In either case, as some Windows tools save `APP.PY`."""
    return name.lower().endswith(".py")


def is_notebook(file: Path | str) -> bool:
    return str(file).lower().endswith(".ipynb")


def _is_test_or_hidden(name: str) -> bool:
    stem = name.removesuffix(Path(name).suffix)
    return stem.startswith((".", "test_")) or stem.endswith("_test") or stem == "conftest"


def is_skipped(folder: Path, disk: Disk) -> bool:
    def has(name: str) -> bool:
        return disk.exists(folder / name)

    if folder.name in _SKIPPED:
        return True
    if has("pyvenv.cfg") or has("conda-meta"):
        return True
    is_output = folder.name == "venv" or folder.name == "build" and has("lib")
    return is_output and not has("__init__.py")


def library_of(path: str) -> str | None:
    """The installed package, or the standard library, that a file belongs to."""
    if "-packages" in path and (installed := _INSTALLED.match(path)):
        return installed.group()
    if path.startswith(OURS):  # Our hooks are a library's, also where we run from a checkout.
        return OURS
    return _STANDARD_LIBRARY if path.startswith((_STANDARD_LIBRARY, "<frozen")) else None


def is_installed(file: str) -> bool:
    """Whether it belongs to Python, to an installed package or to us."""
    return library_of(file) is not None


def project_root(folder: Path, disk: Disk | None = None) -> Path | None:
    disk = disk or Disk()
    if any(disk.exists(folder / mark) for mark in _PROJECT_MARKS):
        return folder
    return None if folder == folder.parent else project_root(folder.parent, disk)


def _repository(folder: Path, disk: Disk) -> Path | None:
    return next((up for up in (folder, *folder.parents) if disk.exists(up / ".git")), None)


def member_packages(root: Path, disk: Disk) -> dict[str, Path]:
    """The packages of the distributions inside a repository, each with the folder that holds it."""
    found: dict[str, Path] = {}
    waiting = [(_repository(root, disk) or root, 0)]
    while waiting:
        here, depth = waiting.pop()
        folders, files = disk.listing(here)
        if "pyproject.toml" in files or "setup.py" in files:
            for base in (here, here / "src"):
                for name in disk.listing(base).folders:
                    if disk.is_file(base / name / "__init__.py"):
                        found.setdefault(name, base)
        if depth < _DEEPEST_MEMBER and "__init__.py" not in files:
            inner = (here / name for name in reversed(folders))
            waiting += [(each, depth + 1) for each in inner if not is_skipped(each, disk)]
    return found


def package_base(file: Path, disk: Disk | None = None) -> Path:
    """The folder that holds the file's top package, or else the file."""
    base, disk = file.parent, disk or Disk()
    while disk.is_file(base / "__init__.py") and base != base.parent:
        is_top = not disk.is_file(base.parent / "__init__.py")
        if is_top and base.name in ("burr", "langgraph") and not is_installed(str(base)):
            break  # A folder that is named for its framework must not take its place.
        base = base.parent
    return base


def import_roots(file: Path, disk: Disk | None = None) -> list[Path]:
    """The folders from which the file may expect to import, the likeliest first."""
    disk = disk or Disk()
    roots = [package_base(file, disk)]
    roots += [folder for folder in file.parents if folder.name == "src"][:1]
    for top in filter(None, (project_root(file.parent, disk), Path.cwd())):
        roots += [top, top / "src"]
    # A script inside a package still imports its neighbours by their bare names.
    roots.append(file.parent)
    return [root for root in dict.fromkeys(roots) if disk.is_dir(root)]


def enclosing_folders(file: Path, disk: Disk) -> list[Path]:
    """The folders above a file, as far as its repository, its project or the working folder."""
    tops = _repository(file.parent, disk), project_root(file.parent, disk), Path.cwd()
    return [up for up in file.parents if any(top and up.is_relative_to(top) for top in tops)]


def find_module(name: str, roots: Iterable[Path], disk: Disk | None = None) -> Path | None:
    """A module's file, or the folder of a package that has no `__init__.py`. Imports nothing."""
    disk, folder = disk or Disk(), None
    *packages, last = name.split(".")
    for root in roots:
        if packages and not disk.is_dir(root := root.joinpath(*packages)):
            continue
        is_folder = disk.is_dir(stem := root / last)
        if is_folder and disk.is_file(file := stem / "__init__.py"):
            return file
        if disk.is_file(file := root / f"{last}.py"):
            return file
        if folder is None and is_folder:
            folder = stem
    return folder


def find_installed(name: str) -> Path | None:
    """As `find_module`, where Python itself would look, editable installs included."""
    from importlib.util import find_spec

    top, _, rest = name.partition(".")
    spec = None if top in sys.stdlib_module_names else find_spec(top)
    if spec is None:
        return None
    if rest:
        return find_module(rest, map(Path, spec.submodule_search_locations or ()))
    return Path(spec.origin) if spec.origin and spec.origin.endswith(".py") else None


def shown(file: Path | str) -> str:
    """A file as the user would type it."""
    path = Path(file)
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()
