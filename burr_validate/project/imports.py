"""The files of a project that can get hold of an app, found by their imports."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from burr_validate.project.budget import PER_PARSED_CHARACTER, PER_SEARCHED_FILE, ReadingBudget
from burr_validate.project.files import Sources, Unreadable
from burr_validate.project.index import Scope
from burr_validate.project.scopes import FRAMEWORKS

_IMPORT = re.compile(r"\n[ \t]*(?:from +(\.*)([\w.]*) +import +(\([^)]*\)|.*)|import +(.*))")
_CALLED = re.compile(r"\b(\w+)\(")
_DEFINED = re.compile(r"\n(?:async def|def|class) +(\w+)")
_DOTTED = re.compile(r"[\w.]+")
_HOLDER_HOPS = 5  # How many imports away from its home an app is looked for.
_HELPER_HOPS = 2  # How many imports away a helper may be that is handed an app.


class ImportGraph:
    def __init__(self, files: Iterable[Path], homes: Iterable[Path], sources: Sources) -> None:
        """`homes` are the files that build the apps."""
        self._sources, self.budget = sources, ReadingBudget()
        self.homes = list(dict.fromkeys(homes))
        self.files = list(dict.fromkeys([*self.homes, *files]))
        self._by_name: dict[str, list[Path]] = {}
        for file in self.files:
            self._by_name.setdefault(_module_name(file), []).append(file)
        self._packages = {file.parts[:-1] for file in self.files if file.name == "__init__.py"}
        self._texts: dict[Path, str] = {}
        self._edges: dict[Path, set[Path]] = {}
        self._modules: dict[tuple[str, int, Path], Path | None] = {}
        self._mentions: dict[str, list[Scope]] = {}
        self._scopes: dict[Path, Scope | None] = {}

    def add_notebook(self, cells: Iterable[Path]) -> None:
        scopes = [scope for cell in cells if (scope := self.scope(cell))]
        for scope in scopes:
            scope.cells, file = scopes, Path(scope.file.path)
            self._texts[file] = scope.file.text
            if file not in self.homes:
                self.homes.append(file)

    def text(self, file: Path) -> str:
        if file not in self._texts:
            try:
                self._texts[file] = decode_source(file.read_bytes())
            except (OSError, SyntaxError, ValueError):  # Python could not import it either.
                self._texts[file] = ""
        return self._texts[file]

    def scope(self, file: Path) -> Scope | None:
        if file not in self._scopes:
            work = 0 if file in self.homes else len(self.text(file)) * PER_PARSED_CHARACTER
            if work and not self.budget.allows(work):
                return None
            try:
                source = self._sources.file(str(file))
                self._scopes[file] = Scope(source.tree, source, None)
            except Unreadable:
                self._scopes[file] = None
        return self._scopes[file]

    def module(self, dotted: str, level: int, importer: Path) -> Path | None:
        """The project's file that an import names. Of several, the one nearest to the importer."""
        question = dotted, level, importer
        if question not in self._modules:
            self._modules[question] = self._find_module(*question)
        return self._modules[question]

    def _find_module(self, dotted: str, level: int, importer: Path) -> Path | None:
        parts = tuple(filter(None, dotted.split(".")))
        if level:
            folder = importer.parents[min(level, len(importer.parents)) - 1].joinpath(*parts)
            return next((f for f in self._by_name.get(folder.name, ()) if _stem(f) == folder), None)
        if not parts or parts[0] in FRAMEWORKS:
            return None
        ranked = []
        for file in self._by_name.get(parts[-1], ()):
            path = file.parts[:-1] if file.name == "__init__.py" else (*file.parts[:-1], parts[-1])
            if path[-len(parts) :] == parts:
                root = path[: -len(parts)]
                is_above = importer.parts[: len(root)] == root
                is_package = root in self._packages
                if parts[0] not in sys.stdlib_module_names and (is_above or not is_package):
                    shared = sum(1 for _ in _common(root, importer.parts))
                    ranked.append((file != importer, shared, is_above, file))
        ranked.sort(reverse=True)
        is_clear = len(ranked) == 1 or len(ranked) > 1 and ranked[0][:3] != ranked[1][:3]
        return ranked[0][3] if is_clear else None

    def _imported(self, file: Path) -> set[Path]:
        if file not in self._edges:
            named: list[tuple[str, int]] = []
            for dots, module, names, plain in _IMPORT.findall("\n" + self.text(file)):
                named += [(name, 0) for name in _DOTTED.findall(plain)]
                named += [(module, len(dots))] * (not plain)
                named += [(f"{module}.{name}", len(dots)) for name in _DOTTED.findall(names)]
            found = (
                self.module(name, level, file)
                for name, level in named
                if level or name.rpartition(".")[2] in self._by_name
            )
            self._edges[file] = set(filter(None, found))
        return self._edges[file]

    @cached_property
    def holders(self) -> list[Path]:
        """The homes, and the files that import one, directly or not."""
        found, others = list(self.homes), [f for f in self.files if f not in self.homes]
        fresh = set(found)
        for _ in range(_HOLDER_HOPS):
            names = {_module_name(file) for file in fresh}
            packages = {file.parts[:-1] for file in fresh if file.stem == "__init__"}
            fresh = {
                file
                for file in others
                if any(map(self.text(file).__contains__, names))
                or not packages.isdisjoint((file.parts[:-1], file.parts[:-2]))
                if not self._imported(file).isdisjoint(fresh)
            }
            found += [file for file in others if file in fresh]
            others = [file for file in others if file not in fresh]
        return found

    @cached_property
    def related(self) -> list[Path]:
        """The holders, and the files near them to which they may hand an app."""
        found = fresh = set(self.holders)
        for _ in range(_HELPER_HOPS):
            fresh = {file for importer in fresh for file in self._imported(importer)} - found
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


def _stem(file: Path) -> Path:
    return file.parent if file.stem == "__init__" else file.with_suffix("")


def _module_name(file: Path) -> str:
    return file.parent.name if file.stem == "__init__" else file.stem


def _common(one: Iterable[str], other: Iterable[str]) -> Iterator[str]:
    for part, same in zip(one, other):
        if part != same:
            return
        yield part
