"""Compiles each of the project's files once, however often it is imported."""

import inspect
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any

from burr_validate.loading.rewriting import Rewriting
from burr_validate.project.layout import is_installed
from burr_validate.project.project import Project


class Compiler:
    def __init__(self, project: Project, rewriting: Rewriting) -> None:
        self._project, self._rewriting = project, rewriting
        self._compiled: dict[str, CodeType] = {}

    def getting_code(self, stock: Callable[[Any, str], CodeType]) -> Callable[[Any, str], CodeType]:
        """For `SourceFileLoader.get_code`."""

        def get_code(loader: Any, name: str) -> CodeType:
            path = loader.path
            unsaved = self._project.disk.unsaved.get(Path(path))
            if unsaved is not None and not self._project.modules(Path(path)):
                return compile(unsaved, path, "exec", dont_inherit=True)  # It raises the reason.
            version = self._project.version(Path(path))
            if version and self._rewriting.changes(path):
                return self._rewriting.code(version)
            if is_installed(path):
                return stock(loader, name)
            if path not in self._compiled:
                # A version takes an `await` outside a function, as an import must not.
                fits = version and not version.code.co_flags & inspect.CO_COROUTINE
                is_here = version and fits and version.code.co_filename == path
                self._compiled[path] = version.code if version and is_here else stock(loader, name)
            return self._compiled[path]

        return get_code
