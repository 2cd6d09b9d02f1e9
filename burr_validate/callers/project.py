"""The files of a project that can get hold of an app, found by their imports."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from burr_validate.callers.blocks import Block
from burr_validate.syntax.files import Sources, Unreadable
from burr_validate.syntax.scopes import FRAMEWORKS

_IMPORT = re.compile(r"\n[ \t]*(?:from +(\.*)([\w.]*) +import +(\([^)]*\)|.*)|import +(.*))")
_DOTTED = re.compile(r"[\w.]+")
_HELPER_HOPS = 2  # How many imports away a helper may be that is handed an app.


class Project:
    def __init__(self, files: Iterable[Path], homes: Iterable[Path], sources: Sources) -> None:
        """`homes` are the files that build the apps."""
        self._sources = sources
        self.homes = list(dict.fromkeys(homes))
        self.files = list(dict.fromkeys([*self.homes, *files]))
        self._by_name: dict[str, list[Path]] = {}
        for file in self.files:
            self._by_name.setdefault(_module_name(file), []).append(file)
        self._texts: dict[Path, str] = {}
        self._imports: dict[Path, set[Path]] = {}
        self._blocks: dict[Path, Block | None] = {}

    def add_notebook(self, cells: Iterable[Path]) -> None:
        blocks = [block for cell in cells if (block := self.block(cell))]
        for block in blocks:
            block.cells, file = blocks, Path(block.file.path)
            self._texts[file] = block.file.text
            if file not in self.homes:
                self.homes.append(file)

    def text(self, file: Path) -> str:
        if file not in self._texts:
            try:
                self._texts[file] = decode_source(file.read_bytes())
            except (OSError, SyntaxError, ValueError):  # Python could not import it either.
                self._texts[file] = ""
        return self._texts[file]

    def block(self, file: Path) -> Block | None:
        if file not in self._blocks:
            try:
                source = self._sources.file(str(file))
                self._blocks[file] = Block(source.tree, source, None)
            except Unreadable:
                self._blocks[file] = None
        return self._blocks[file]

    def module(self, dotted: str, level: int, importer: Path) -> Path | None:
        """The project's file that an import names. Of several, the one nearest to the importer."""
        parts = tuple(filter(None, dotted.split(".")))
        if level:
            folder = importer.parents[min(level, len(importer.parents)) - 1].joinpath(*parts)
            return next((f for f in self._by_name.get(folder.name, ()) if _stem(f) == folder), None)
        if not parts or parts[0] in FRAMEWORKS:
            return None
        ranked = []
        for file in self._by_name.get(parts[-1], ()):
            path = _stem(file).parts
            if path[-len(parts) :] == parts:
                root = path[: -len(parts)]
                is_above = importer.parts[: len(root)] == root
                is_package = Path(*root, "__init__.py") in self._by_name.get(root[-1], ())
                if parts[0] not in sys.stdlib_module_names and (is_above or not is_package):
                    shared = sum(1 for _ in _common(root, importer.parts))
                    ranked.append((file != importer, shared, is_above, file))
        ranked.sort(reverse=True)
        is_clear = len(ranked) == 1 or len(ranked) > 1 and ranked[0][:3] != ranked[1][:3]
        return ranked[0][3] if is_clear else None

    def _imported(self, file: Path) -> set[Path]:
        if file not in self._imports:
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
            self._imports[file] = set(filter(None, found))
        return self._imports[file]

    @cached_property
    def holders(self) -> list[Path]:
        """The homes, and the files that import one, directly or not."""
        found, others = list(self.homes), [f for f in self.files if f not in self.homes]
        fresh = set(found)
        while fresh:
            names = {_module_name(file) for file in fresh}
            packages = {file.parent for file in fresh if file.stem == "__init__"}
            fresh = {
                file
                for file in others
                if file in self._imports
                or any(map(self.text(file).__contains__, names))
                or not packages.isdisjoint(file.parents)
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
        return [*self.holders, *sorted(found.difference(self.holders))]

    def has(self, word: str, pattern: str, files: Iterable[Path]) -> bool:
        """Whether one of the files matches a pattern, which holds the word."""
        return any(word in text and re.search(pattern, text) for text in map(self.text, files))

    def mentioning(self, word: str, then: str) -> Iterator[Block]:
        """The blocks that have this word, in the related files where `then` follows it."""
        pattern = rf"{re.escape(word)}(?::[^=\n]+)?\s*{re.escape(then)}(?!=)"
        for file in self.related:
            if self.has(word, pattern, [file]) and (module := self.block(file)):
                yield from module.mentioning(word)


def _stem(file: Path) -> Path:
    return file.parent if file.stem == "__init__" else file.with_suffix("")


def _module_name(file: Path) -> str:
    return file.parent.name if file.stem == "__init__" else file.stem


def _common(one: Iterable[str], other: Iterable[str]) -> Iterator[str]:
    for part, same in zip(one, other):
        if part != same:
            return
        yield part
