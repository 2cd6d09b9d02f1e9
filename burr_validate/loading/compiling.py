"""Compiles each of the project's files once, however often it is imported."""

import inspect
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any

from burr_validate.loading.rewriting import Rewriting
from burr_validate.project.layout import is_installed
from burr_validate.project.scopes import Workspace


class Compiler:
    def __init__(self, workspace: Workspace, rewriting: Rewriting) -> None:
        self._workspace, self._rewriting = workspace, rewriting
        self._compiled: dict[str, CodeType] = {}

    def getting_code(self, stock: Callable[[Any, str], CodeType]) -> Callable[[Any, str], CodeType]:
        """For `SourceFileLoader.get_code`."""

        def get_code(loader: Any, name: str) -> CodeType:
            path = loader.path
            version = self._workspace.version(Path(path))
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
