"""Stubs for the imports that the user's code lacks.

A stub never enters `sys.modules`: it is only what the user's import statement gives back. So a
library that merely tries the same import still finds it missing.
"""

import ast
import builtins
import pkgutil
import re
import sys
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from types import FrameType, ModuleType, SimpleNamespace
from typing import Any

from burr_validate.loading.jobs import Job
from burr_validate.loading.missing import Missing, MissingResource, StandInLog
from burr_validate.loading.stand_ins import Stub
from burr_validate.project.disk import Disk
from burr_validate.project.index import last_name
from burr_validate.project.layout import (
    is_installed,
    is_notebook,
    project_root,
    walk,
)
from burr_validate.project.outlines import Outlines
from burr_validate.project.project import Project
from burr_validate.project.versions import nodes_on
from burr_validate.support.spelling import Speller

_NEEDED = ("burr", "burr_validate", "pydantic", "langgraph")
_DEEPEST_PACKAGE = 3
_CATCHERS = ("ImportError", "ModuleNotFoundError")


def missing_module(error: BaseException | None) -> str | None:
    """The module whose absence is behind the error. Burr wraps such errors in its own."""
    while isinstance(error, ImportError):
        if isinstance(error, ModuleNotFoundError) and error.name:
            return error.name
        error = error.__cause__ or error.__context__
    return None


def can_stub(missing: str, job: Job) -> bool:
    """False for a whole framework, for the project's own code, and for a slip of the pen."""
    top, file, disk = missing.partition(".")[0], job.file, job.project.disk
    if top in _NEEDED and (top == missing or top == "burr_validate"):
        return False
    if spec := getattr(sys.modules.get(top), "__spec__", None):
        # An installed package may lack a part that ships on its own, as with `google.*`.
        places = [*(spec.submodule_search_locations or [spec.origin or ""])]
        return not _is_misspelt(missing) and not any(
            file.is_relative_to(place) or not is_installed(f"{place}/") and _holds_code(Path(place))
            for place in places
        )
    root = project_root(file.parent, disk)
    return not (root and _has_package(root, top, disk))


def _is_misspelt(missing: str) -> bool:
    """Whether a framework has a name with nearly the same letters. A renamed one differs more."""
    owner, _, name = missing.rpartition(".")
    if missing.partition(".")[0] not in _NEEDED or (module := sys.modules.get(owner)) is None:
        return False
    parts = [each.name for each in pkgutil.iter_modules(getattr(module, "__path__", []))]
    nearest = Speller([*dir(module), *parts]).nearest(name)
    return nearest is not None and len(set(nearest.lower()) ^ set(name.lower())) <= 1


def _holds_code(place: Path) -> bool:
    """A folder of data that shares a library's name is imported as an empty package."""
    return place.is_file() or any(walk(place))


def _has_package(folder: Path, name: str, disk: Disk, depth: int = _DEEPEST_PACKAGE) -> bool:
    """Whether it is a top-level package of the project that is not on the import path."""
    return depth > 0 and any(
        name in disk.listing(inner).folders
        and disk.is_file(inner / name / "__init__.py")
        and not disk.exists(inner / "__init__.py")
        or _has_package(inner, name, disk, depth - 1)
        for inner in (folder / each for each in disk.listing(folder).folders if "test" not in each)
    )


class Stubs:
    def __init__(self, job: Job, log: StandInLog) -> None:
        self._job, self._log = job, log
        self._verdicts: dict[str, bool] = {}
        self._folders: dict[str, bool] = {}
        self.is_wanted = job.stub_missing_imports or is_notebook(job.file)
        self.start(frozenset())

    def start(self, lent: frozenset[str]) -> None:
        """For a new try. A library is given the stubs of `lent` too."""
        self._lent = lent
        self._made: dict[str, Stub] = {}

    def importing(self, stock: Callable[..., Any]) -> Callable[..., Any]:
        def __import__(
            name: str,
            globals: Any = None,
            locals: Any = None,
            fromlist: Sequence[str] | None = (),
            level: int = 0,
        ) -> Any:
            try:
                if not level and self._is_only_a_folder(top := name.partition(".")[0]):
                    raise ModuleNotFoundError(f"No module named {top!r}", name=top)
                module = stock(name, globals, locals, fromlist, level)
            except ImportError as error:
                if level or not (
                    resource := self._missing_resource(missing_module(error), sys._getframe(1))
                ):
                    raise
            else:
                if fromlist and not level and self._log.is_own(caller := sys._getframe(1)):
                    return self._completed(module, fromlist, caller)
                return module
            if fromlist and "*" in fromlist:
                names = _unbound_names(sys._getframe(1), self._job.project)
                setattr(self._stub(name, resource), "__all__", names)
            return self._stub(name, resource) if fromlist else self._top(name, resource)

        return __import__

    def _is_only_a_folder(self, name: str) -> bool:
        """Whether a folder with no `__init__.py` would take the place of a missing library.

        It is a package of the project's if an import names a module in it, or nearly so.
        """
        if name in sys.modules or not self._job.stub_missing_imports:
            return False
        if name not in self._folders:
            self._folders[name] = False
            spec = find_spec(name) if name.isidentifier() else None
            places = [*(spec.submodule_search_locations or ())] if spec and not spec.origin else []
            if places and not any(is_installed(f"{place}/") for place in places):
                self._folders[name] = not self._is_imported_from(name, places)
        return self._folders[name]

    def _is_imported_from(self, package: str, places: list[str]) -> bool:
        project = self._job.project
        listings = (project.disk.listing(Path(place)) for place in places)
        parts = Speller(
            Path(name).stem for listing in listings for names in listing for name in names
        )
        outlines, files = project.query(Outlines), [self._job.file, *self._job.runners]
        texts = (project.text(file) for file in files if outlines.mentions(file, package))
        pattern = rf"(?m)^\s*(?:from|import) +{package}(?:\.| +import +\(?\s*)(\w+)"
        named = (name for text in texts for name in re.findall(pattern, text))
        return any(map(parts.nearest, named))

    def importing_module(self, stock: Callable[..., Any]) -> Callable[..., Any]:
        def import_module(name: str, package: str | None = None) -> Any:
            try:
                return stock(name, package)
            except ImportError as error:
                if not (
                    resource := self._missing_resource(missing_module(error), sys._getframe(1))
                ):
                    raise
            return self._stub(name, resource)

        return import_module

    def _completed(self, module: ModuleType, names: Sequence[str], caller: FrameType) -> Any:
        """The module, or where a library lacks some of the names, an object that has them all."""
        if "*" in names or module.__name__.partition(".")[0] in sys.stdlib_module_names:
            return module
        found = {}
        for name in names:
            part = f"{module.__name__}.{name}"
            if part not in sys.modules and not _has(module, name):
                if resource := self._missing_resource(part, caller):
                    found[name] = self._stub(part, resource)
        real = (name for name in names if name not in found and _has(module, name))
        return (
            SimpleNamespace(**found, **{n: getattr(module, n) for n in real}) if found else module
        )

    def _missing_resource(self, missing: str | None, caller: FrameType) -> MissingResource | None:
        """None unless it gets a stub."""
        if not missing or not (self._job.stub_missing_imports or missing == "IPython"):
            return None
        if missing not in self._lent:
            if not self._log.is_own(caller):
                return None
            if _has_fallback(caller, self._job.project):
                self._log.done_without[missing] = None
                return None
        if missing not in self._verdicts:
            self._verdicts[missing] = can_stub(missing, self._job)
        # A package with no file of its own is made of parts that are installed one by one.
        owner = sys.modules.get(missing.rpartition(".")[0])
        is_removed = getattr(owner, "__file__", None) is not None
        resource = MissingResource(Missing.NAME if is_removed else Missing.IMPORT, missing)
        return self._log.source(resource).resource if self._verdicts[missing] else None

    def _stub(self, name: str, resource: MissingResource) -> Stub:
        if name not in self._made:
            parent, _, last = name.rpartition(".")
            self._made[name] = Stub(name, self._log.source(resource))
            if parent and parent not in sys.modules:
                made = vars(self._stub(parent, resource))
                self._made[name] = made.setdefault(last, self._made[name])
        return self._made[name]

    def _top(self, name: str, resource: MissingResource) -> Any:
        """What `import a.b.c` binds: `a`, with a stub from the first part that is missing."""
        parts = name.split(".")
        self._stub(name, resource)
        if parts[0] not in sys.modules:
            return self._stub(parts[0], resource)
        for count in range(2, len(parts) + 1):
            if (part := ".".join(parts[:count])) not in sys.modules:
                owner = sys.modules[part.rpartition(".")[0]]
                setattr(owner, parts[count - 1], self._stub(part, resource))
                break
        return sys.modules[parts[0]]


def _has(module: ModuleType, name: str) -> bool:
    try:
        return hasattr(module, name)
    except ImportError:  # As a library raises for a name that it has moved to another package.
        return False


def _has_fallback(frame: FrameType, project: Project) -> bool:
    """Whether the import stands in a `try` that does without it. Then the user's way is taken."""
    module = project.parsed(Path(frame.f_code.co_filename))
    for node in nodes_on(module.node, [frame.f_lineno]) if module else ():
        if isinstance(node, ast.Try):
            if node.lineno <= frame.f_lineno <= (node.body[-1].end_lineno or 0):
                if any(map(_carries_on, node.handlers)):
                    return True
    return False


def _carries_on(handler: ast.ExceptHandler) -> bool:
    caught = ast.unparse(handler.type) if handler.type else ""
    gives_up = any(
        isinstance(node, ast.Raise) or isinstance(node, ast.Call) and "exit" in last_name(node.func)
        for node in ast.walk(handler)
    )
    return any(name in caught for name in _CATCHERS) and not gives_up


def _unbound_names(frame: FrameType, project: Project) -> list[str]:
    """What `from missing import *` may be there to define."""
    module = project.parsed(Path(frame.f_code.co_filename))
    nodes = ast.walk(module.node) if module else ()
    used = {node.id for node in nodes if isinstance(node, ast.Name) and node.id[:2] != "__"}
    return sorted(used - frame.f_globals.keys() - vars(builtins).keys())
