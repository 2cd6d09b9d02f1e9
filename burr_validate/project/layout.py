"""Where a project's files are, and the names and folders by which Python imports them."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

_PROJECT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "langgraph.json", ".git")
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")
_INSTALLED = re.compile(r".*[/\\](?:site|dist)-packages[/\\][^/\\]*")
_DEEPEST_MEMBER = 3
_SKIPPED = {"tests", "test", "node_modules", "__pycache__", *_LIBRARY_FOLDERS}
_STANDARD_LIBRARY = os.path.join(os.path.dirname(os.__file__), "")


def walk(folder: Path, notebooks: bool = False) -> Iterator[Path]:
    """The folder's Python files and `langgraph.json`s, less environments, tests and the hidden."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_skipped(Path(parent, name)))
        for name in sorted(files):
            is_source = has_py_suffix(name) or notebooks and is_notebook(name)
            if name == "langgraph.json" or is_source and not _is_test_or_hidden(name):
                yield Path(parent, name)


def has_py_suffix(name: str) -> bool:
    """In either case, as some Windows tools save `APP.PY`."""
    return name.lower().endswith(".py")


def is_notebook(file: Path | str) -> bool:
    return str(file).lower().endswith(".ipynb")


def _is_test_or_hidden(name: str) -> bool:
    stem = name.removesuffix(Path(name).suffix)
    return stem.startswith((".", "test_")) or stem.endswith("_test") or stem == "conftest"


def _is_skipped(folder: Path) -> bool:
    def has(name: str) -> bool:
        return os.path.exists(folder / name)

    if folder.name.startswith(".") or folder.name in _SKIPPED:
        return True
    if has("pyvenv.cfg") or has("conda-meta"):
        return True
    is_output = folder.name == "venv" or folder.name == "build" and has("lib")
    return is_output and not has("__init__.py")


def library_of(path: str) -> str | None:
    """The installed package, or the standard library, that a file belongs to."""
    if "-packages" in path and (installed := _INSTALLED.match(path)):
        return installed.group()
    return _STANDARD_LIBRARY if path.startswith((_STANDARD_LIBRARY, "<frozen")) else None


def is_installed(file: str) -> bool:
    """Whether it belongs to Python or to an installed package."""
    return library_of(file) is not None


def project_root(folder: Path) -> Path | None:
    if any(os.path.exists(folder / mark) for mark in _PROJECT_MARKS):
        return folder
    return None if folder == folder.parent else project_root(folder.parent)


def member_packages(root: Path) -> dict[str, Path]:
    """The packages of the distributions inside a repository, each with the folder that holds it."""
    root = next((up for up in (root, *root.parents) if os.path.exists(up / ".git")), root)
    found: dict[str, Path] = {}
    for parent, folders, files in os.walk(root):
        here = Path(parent)
        is_deep = len(here.relative_to(root).parts) >= _DEEPEST_MEMBER or "__init__.py" in files
        folders[:] = [] if is_deep else sorted(f for f in folders if not _is_skipped(here / f))
        if "pyproject.toml" in files or "setup.py" in files:
            for marker in (*here.glob("*/__init__.py"), *here.glob("src/*/__init__.py")):
                found.setdefault(marker.parent.name, marker.parents[1])
    return found


def package_base(file: Path) -> Path:
    """The folder that holds the file's top package, or else the file."""
    base = file.parent
    while (base / "__init__.py").is_file() and base != base.parent:
        is_top = not (base.parent / "__init__.py").is_file()
        if is_top and base.name in ("burr", "langgraph") and not is_installed(str(base)):
            break  # A folder that is named for its framework must not take its place.
        base = base.parent
    return base


def import_roots(file: Path) -> list[Path]:
    """The folders from which the file may expect to import, the likeliest first."""
    base, here = package_base(file), Path.cwd()
    roots = [base]
    roots += [folder for folder in file.parents if folder.name == "src"][:1]
    for top in filter(None, (project_root(file.parent), here)):
        roots += [top, top / "src"]
    # A script inside a package still imports its neighbours by their bare names.
    roots.append(file.parent)
    return [root for root in dict.fromkeys(roots) if root.is_dir()]


def find_module(name: str, roots: Iterable[Path]) -> Path | None:
    """A module's file, or the folder of a package that has no `__init__.py`. Imports nothing."""
    folder = None
    for root in roots:
        stem = root.joinpath(*name.split("."))
        for file in (stem / "__init__.py", Path(f"{stem}.py")):
            if os.path.isfile(file):
                return file
        if folder is None and os.path.isdir(stem):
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
