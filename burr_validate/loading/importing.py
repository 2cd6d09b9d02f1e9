"""Imports a file under the name, and with the import path, that its project would give it."""

import ast
import importlib.machinery
import importlib.util
import sys
from importlib import import_module
from pathlib import Path
from types import FrameType, ModuleType

from burr_validate.loading.jobs import Job
from burr_validate.syntax.layout import (
    find_module,
    import_roots,
    is_installed,
    package_base,
    project_root,
)
from burr_validate.syntax.scopes import FRAMEWORKS, parsed


class Importer:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._base = _base(job)
        parts = job.file.relative_to(self._base).with_suffix("").parts
        self._top = str(self._base / parts[0])
        self.name = job.module or ".".join(parts[:-1] if parts[-1] == "__init__" else parts)
        self._is_plain = job.file.suffix == ".py" and not any("." in part for part in parts)

    def is_own(self, frame: FrameType) -> bool:
        """Whether the frame runs the user's code, and not a library's or ours."""
        file, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
        if file == str(self._job.file) or module.startswith("burr.examples."):
            return True
        if module.partition(".")[0] in FRAMEWORKS or file.startswith("<"):
            return False
        return file.startswith(self._top) or not is_installed(file)

    def load(self) -> ModuleType:
        file = self._job.file
        roots = [self._base, *self._job.roots, *import_roots(file)]
        # A file in a package must not hide a library of its own name from the package's others.
        last = [file.parent] if file.parent != package_base(file) else []
        first = [str(root) for root in dict.fromkeys(roots) if root not in last]
        sys.path[:0] = [
            root for root in first if root not in sys.path or not is_installed(root + "/")
        ]
        sys.path += map(str, last)
        sys.argv[:] = [str(file)]
        importlib.invalidate_caches()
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


def _base(job: Job) -> Path:
    """The folder that the file's dotted name starts from."""
    file = job.file
    if job.module:
        return file.parents[
            min(job.module.count(".") + (file.stem == "__init__"), len(file.parents) - 1)
        ]
    base = package_base(file)
    module = parsed(file)
    imports = (n for n in ast.walk(module.node) if isinstance(n, ast.ImportFrom)) if module else ()
    level = min(max((node.level for node in imports), default=0), len(file.parents) - 1)
    if level == 0 or len(file.relative_to(base).parts) > level:
        return base
    # Its relative imports need packages that have no `__init__.py`.
    tops = (project_root(file.parent), Path.cwd())
    above = file.parents[level:]
    return next((up for up in above if up.name == "src" or up in tops), above[0])
