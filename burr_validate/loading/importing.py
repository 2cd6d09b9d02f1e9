"""Imports a file under the name, and with the import path, that its project would give it."""

import ast
import importlib.machinery
import importlib.util
import inspect
import itertools
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from burr_validate.frameworks import registry
from burr_validate.loading.jobs import Job
from burr_validate.project.layout import (
    FRAMEWORKS,
    find_module,
    has_py_suffix,
    import_roots,
    is_installed,
    package_base,
    project_root,
)
from burr_validate.project.project import Project


class Importer:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._base = _base(job.file, job.module, job.project)
        parts = job.file.relative_to(self._base).with_suffix("").parts
        self._top = str(self._base / parts[0])
        self.name = job.module or ".".join(parts[:-1] if parts[-1] == "__init__" else parts)
        self._is_plain = job.file.suffix == ".py" and not any("." in part for part in parts)
        self.first: list[str] = []  # The modules to import before the file.
        self._before = dict(sys.modules)
        self._numbers = itertools.count()
        self._path = list(sys.path)
        sys.meta_path[:] = [_Frameworks(self._path), *sys.meta_path, _Members(job)]

    def is_own(self, frame: FrameType) -> bool:
        """Whether the frame runs the user's code, and not a library's or ours."""
        file, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
        if file == str(self._job.file) or module.startswith("burr.examples."):
            return True
        return module.partition(".")[0] not in FRAMEWORKS and self._is_own_file(file)

    def _is_own_file(self, file: str) -> bool:
        return not file.startswith("<") and (file.startswith(self._top) or not is_installed(file))

    def modules(self) -> dict[str, ModuleType]:
        """Those of the project that have been imported."""
        return {
            name: module
            for name, module in list(sys.modules.items())
            if module is not self._before.get(name)
            and name.partition(".")[0] not in FRAMEWORKS
            and (name == "__main__" or any(map(self._is_own_file, _places(module))))
        }

    def replace_modules(self, modules: dict[str, ModuleType]) -> None:
        for name in self.modules():
            del sys.modules[name]
        sys.modules.update(modules)

    def set_path(self) -> None:
        file = self._job.file
        sys.path[:] = self._path
        roots = [self._base, *self._job.roots, *import_roots(file)]
        # A file in a package must not hide a library of its own name from the package's others.
        last = [file.parent] if file.parent != package_base(file) else []
        # Nor may it hide its own folder, where that is a package with no `__init__.py`.
        hides = [file.parent] * (self.name == f"{file.stem}.{file.stem}" and not last)
        first = [str(root) for root in dict.fromkeys(roots) if root not in (*last, *hides)]
        sys.path[:0] = [
            root for root in first if root not in sys.path or not is_installed(root + "/")
        ]
        sys.path += map(str, last if _is_script(self._job) else ())
        sys.argv[:] = [str(file)]
        importlib.invalidate_caches()

    def load(self) -> ModuleType:
        file = self._job.file
        self.set_path()
        for name in self.first:
            import_module(name)
        if self._job.module or self._is_plain and self._is_free():
            return import_module(self.name)
        # Its name is taken, as for `code.py` and `__main__.py`, or is no name for a module.
        self.name = f"_{file.stem.replace('.', '_')}_"
        loader = importlib.machinery.SourceFileLoader(self.name, str(file))
        spec = importlib.util.spec_from_file_location(self.name, file, loader=loader)
        assert spec is not None
        module = sys.modules[self.name] = importlib.util.module_from_spec(spec)
        loader.exec_module(module)
        return module

    def imported(self, file: Path) -> dict[str, Any] | None:
        """The globals of the module that has come from this file, if one has."""
        modules = [sys.modules.get(self.name), *self.modules().values()]
        return next((vars(each) for each in modules if _places(each) == [str(file)]), None)

    def empty_module(self, file: Path) -> dict[str, Any]:
        """The globals of a new module, whose imports work as those of this file would."""
        base = _base(file, None, self._job.project)
        if file.is_relative_to(self._top) or base != file.parent and base.is_relative_to(self._top):
            base = self._base
        roots = map(str, [base, *import_roots(file)])
        sys.path += [root for root in dict.fromkeys(roots) if root not in sys.path]
        name = f"_{file.stem}_{next(self._numbers)}_"
        module = sys.modules[name] = ModuleType(name)
        package = ".".join(file.parent.relative_to(base).parts)
        vars(module).update(__file__=str(file), __package__=package)
        return vars(module)

    def _is_free(self) -> bool:
        top = self.name.partition(".")[0]
        if top in sys.modules:
            places = getattr(sys.modules[top], "__path__", ())
            if self._top in places:
                return True
            if top == self.name or top in FRAMEWORKS:
                return False
            # The project's package has the name of a module that the command happens to use.
            for name in [name for name in sys.modules if name.partition(".")[0] == top]:
                del sys.modules[name]
        is_built_in = top in sys.builtin_module_names
        return not is_built_in and find_module(self.name, [self._base]) == self._job.file


def _is_script(job: Job) -> bool:
    """Whether it imports a neighbour by its bare name, as only a script in a package can."""
    imports = [node for scope in job.project.modules(job.file) for node in scope.imports]
    names = [each.name for node in imports if isinstance(node, ast.Import) for each in node.names]
    names += [n.module or "" for n in imports if isinstance(n, ast.ImportFrom) and not n.level]
    return any(find_module(name, [job.file.parent]) for name in names)


def _places(module: object) -> list[str]:
    """Its file, or the folders of a package that has none. A lazy module is not woken."""
    names = inspect.getattr_static(module, "__dict__", None) and object.__getattribute__(
        module, "__dict__"
    )
    if not names or not names.get("__spec__"):
        return []
    if isinstance(file := names.get("__file__"), str):
        return [file] if has_py_suffix(file) or file.endswith(".pyw") else []
    return [f"{folder}/" for folder in getattr(names.get("__path__"), "_path", ())]


class _Frameworks:
    """Finds the installed frameworks, which a copy in the project must not hide."""

    def __init__(self, installed: Sequence[str]) -> None:
        self._installed = installed

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        is_read = any(name == framework.name for framework in registry.FRAMEWORKS)
        return importlib.machinery.PathFinder.find_spec(name, self._installed) if is_read else None


class _Members:
    """Finds the packages of the repository's other distributions, as their install would."""

    def __init__(self, job: Job) -> None:
        self._job = job

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        is_top = path is None and name not in FRAMEWORKS
        root = self._job.project.member_root(name, self._job.file) if is_top else None
        return importlib.machinery.PathFinder.find_spec(name, [str(root)]) if root else None


def _base(file: Path, name: str | None, project: Project) -> Path:
    """The folder that the file's dotted name starts from."""
    if name:
        return file.parents[min(name.count(".") + (file.stem == "__init__"), len(file.parents) - 1)]
    base = package_base(file)
    module = project.parsed(file)
    imports = [n for n in module.imports if isinstance(n, ast.ImportFrom)] if module else []
    # A folder with no `__init__.py` is a package too, if the file imports its neighbours that way.
    absolute = (node.module or "" for node in imports if not node.level)
    if base == file.parent and file.stem == base.name:
        if any(name.startswith(f"{base.name}.") for name in absolute):
            return base.parent
    level = min(max((node.level for node in imports), default=0), len(file.parents) - 1)
    if level == 0 or len(file.relative_to(base).parts) > level:
        return base
    # Its relative imports need packages that have no `__init__.py`.
    tops = (project_root(file.parent), Path.cwd())
    above = file.parents[level:]
    return next((up for up in above if up.name == "src" or up in tops), above[0])
