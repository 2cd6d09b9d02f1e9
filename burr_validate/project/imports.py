"""The files of a project that can get hold of an app, found by their imports."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from burr_validate.project.budget import PER_PARSED_CHARACTER, PER_SEARCHED_FILE
from burr_validate.project.index import Scope
from burr_validate.project.layout import find_module, import_roots
from burr_validate.project.outlines import Outlines, module_name
from burr_validate.project.project import Project
from burr_validate.support.budget import Budget

_CALLED = re.compile(r"\b(\w+)\(")
_DEFINED = re.compile(r"\n(?:async def|def|class) +(\w+)")
WORK = 2_000_000  # For the code around one app.
_HOLDER_HOPS = 5  # How many imports away from its home an app is looked for.
_HELPER_HOPS = 2  # How many imports away a helper may be that is handed an app.


class ImportGraph:
    def __init__(self, project: Project, files: Iterable[Path], homes: Iterable[Path]) -> None:
        """`homes` are the files or cells that build the apps."""
        self.project, self.budget, self.text = project, Budget(WORK), project.text
        self._outlines = project.query(Outlines)
        self.homes = list(dict.fromkeys(homes))
        self.files = list(dict.fromkeys([*self.homes, *files]))
        self._known, self._names = set(self.files), set(map(module_name, self.files))
        self._edges: dict[Path, set[Path]] = {}
        self._mentions: dict[str, list[Scope]] = {}
        self._scopes = {home: project.parsed(home) for home in self.homes}

    def scope(self, file: Path) -> Scope | None:
        if file not in self._scopes:
            if not self.budget.allows(len(self.text(file)) * PER_PARSED_CHARACTER):
                return None
            self._scopes[file] = self.project.parsed(file)
        return self._scopes[file]

    def module(self, dotted: str, level: int, importer: Path) -> Path | None:
        """The project's file that an import names."""
        found = self.project.resolve_import(dotted, level, importer)
        if found is None and not level and dotted.rpartition(".")[2] in self._names:
            if self._outlines.mentions(importer, "sys.path"):  # It has made its own way to the app.
                found = find_module(dotted, self._home_roots, self.project.disk)
                return found if found in self._known else None
        return found

    @cached_property
    def _home_roots(self) -> list[Path]:
        return [root for home in self.homes for root in import_roots(home, self.project.disk)]

    def imported(self, file: Path) -> set[Path]:
        if file not in self._edges:
            named = self._outlines.imports(file, self._names)
            found = (self.module(name, level, file) for name, level in named)
            self._edges[file] = self._known.intersection(found)
        return self._edges[file]

    @cached_property
    def holders(self) -> list[Path]:
        """The homes, and the files that import one, directly or not."""
        found, others = list(self.homes), [f for f in self.files if f not in self.homes]
        fresh = set(found)
        for _ in range(_HOLDER_HOPS):
            names = {module_name(file) for file in fresh}
            packages = {file.parts[:-1] for file in fresh if file.stem == "__init__"}
            fresh = {
                file
                for file in others
                if any(map(self._outlines.text(file).__contains__, names))
                or not packages.isdisjoint((file.parts[:-1], file.parts[:-2]))
                if not self.imported(file).isdisjoint(fresh)
            }
            found += [file for file in others if file in fresh]
            others = [file for file in others if file not in fresh]
        return found

    @cached_property
    def related(self) -> list[Path]:
        """The holders, and the files near them to which they may hand an app."""
        found = fresh = set(self.holders)
        for _ in range(_HELPER_HOPS):
            fresh = {file for importer in fresh for file in self.imported(importer)} - found
            found = found | fresh
        helpers = sorted(found.difference(self.holders))
        return [*self.holders, *(file for file in helpers if self._is_called(file))]

    @cached_property
    def called(self) -> set[str]:
        """The names that the holders call."""
        return {name for file in self.holders for name in _CALLED.findall(self.text(file))}

    def _is_called(self, file: Path) -> bool:
        return not self.called.isdisjoint(_DEFINED.findall("\n" + self.text(file)))

    def has(self, word: str, pattern: str, files: Iterable[Path]) -> bool:
        """Whether one of the files matches a pattern, which holds the word."""
        if files is self.files:  # The rest are then not read, and an edit to them changes nothing.
            files = [file for file in files if self._outlines.mentions(file, word)]
        return any(word in text and re.search(pattern, text) for text in map(self.text, files))

    def mentioning(self, word: str, then: str) -> list[Scope]:
        """The scopes that have this word, in the holders where `then` follows it."""
        pattern = rf"{re.escape(word)}(?::[^=\n]+)?\s*{re.escape(then)}(?!=)"
        if pattern not in self._mentions:
            is_allowed = self.budget.allows(len(self.holders) * PER_SEARCHED_FILE)
            files = (
                file for file in self.holders if is_allowed and self.has(word, pattern, [file])
            )
            modules = filter(None, map(self.scope, files))
            self._mentions[pattern] = [each for it in modules for each in it.mentioning(word)]
        return self._mentions[pattern]
