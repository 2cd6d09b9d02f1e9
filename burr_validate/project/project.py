"""The one owner of a project's files, of what their imports name, and of their scopes."""

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from burr_validate.diagnostics.span import file_and_cell
from burr_validate.project.disk import Disk, Unreadable
from burr_validate.project.files import SourceFile
from burr_validate.project.index import Scope
from burr_validate.project.layout import (
    FRAMEWORKS,
    enclosing_folders,
    find_module,
    import_roots,
    is_notebook,
    member_packages,
    project_root,
)
from burr_validate.project.notebooks import BrokenNotebook, read_cells
from burr_validate.project.versions import NO_PYTHON, RECENT, Version

_Answer = TypeVar("_Answer")


class Project:
    """The source of a project as one run sees it. Nothing is imported to find it out."""

    def __init__(self, unsaved: Mapping[Path, str] | None = None) -> None:
        self.disk = Disk(unsaved)
        self._modules: dict[Path, list[Scope]] = {}
        self._versions: dict[Path, Version] = {}
        self._roots: dict[Path, list[Path]] = {}
        self._imports: dict[tuple[str, int, Path], Path | None] = {}
        self._members: dict[Path, dict[str, Path]] = {}
        self._queries: dict[Any, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Project, (self.disk.unsaved,)  # A process that is not forked reads for itself.

    def query(self, ask: Callable[["Project"], _Answer]) -> _Answer:
        """What `ask` makes of the project. It is made once, and goes when the project does."""
        if ask not in self._queries:
            self._queries[ask] = ask(self)
        found: _Answer = self._queries[ask]
        return found

    def text(self, file: Path) -> str:
        """Of a Python file, or of a cell that has been read. Empty if Python could not read it."""
        if version := self._versions.get(file):
            return version.text
        try:
            return self.disk.text(file)
        except (Unreadable, *NO_PYTHON):
            return ""

    def modules(self, file: Path) -> list[Scope]:
        """The file's one scope, or one for each cell of a notebook.

        What cannot be read has none. Loading it will then say why.
        """
        if file not in self._modules:
            scopes = self._modules[file] = []
            for version in self._read(file):
                self._versions[Path(version.path)] = version
                scopes.append(scope := Scope(version.tree, SourceFile(version), self))
                scope.cells = scopes
        return self._modules[file]

    def parsed(self, file: Path) -> Scope | None:
        """The scope of a Python file, or of one cell."""
        path, cell = file_and_cell(str(file))
        scopes = self.modules(Path(path) if cell else file)
        return next((scope for scope in scopes if scope.file.path == str(file)), None)

    def version(self, file: Path) -> Version | None:
        """The file or cell, if it has been parsed."""
        return self._versions.get(file)

    def _read(self, file: Path) -> Iterator[Version]:
        with contextlib.suppress(BrokenNotebook, Unreadable, *NO_PYTHON):
            if not is_notebook(file):
                yield RECENT.of(str(file), self.disk.text(file))
                return
            for name, text in read_cells(file, self.disk):
                with contextlib.suppress(*NO_PYTHON):
                    yield RECENT.of(name, text)

    def member_root(self, package: str, file: Path) -> Path | None:
        """Where an install would find this package, if it is one of the repository's own."""
        if (root := project_root(file.parent, self.disk)) is None:
            return None
        if root not in self._members:
            self._members[root] = member_packages(root, self.disk)
        return self._members[root].get(package)

    def resolve_import(self, dotted: str, level: int, importer: Path) -> Path | None:
        """The project's file that an import names, on the path that the loader gives the importer.

        After that come the folders above it, from any of which people may start it.
        """
        question = dotted, level, importer.parent
        if question not in self._imports:
            found = self._resolve_import(dotted, level, importer)
            self._imports[question] = found if found and self.disk.is_file(found) else None
        return self._imports[question]

    def _resolve_import(self, dotted: str, level: int, importer: Path) -> Path | None:
        if level:
            folder = importer.parents[min(level, len(importer.parents)) - 1]
            return find_module(dotted, [folder], self.disk) if dotted else folder / "__init__.py"
        top = dotted.partition(".")[0]
        if not top or top in FRAMEWORKS or top in sys.stdlib_module_names:
            return None
        if importer.parent not in self._roots:
            roots = [*import_roots(importer, self.disk), *enclosing_folders(importer, self.disk)]
            self._roots[importer.parent] = list(dict.fromkeys(roots))
        found = find_module(dotted, self._roots[importer.parent], self.disk)
        if (found is None or self.disk.is_dir(found)) and (root := self.member_root(top, importer)):
            return find_module(dotted, [root], self.disk)
        return found
