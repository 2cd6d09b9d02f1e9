"""What a check needs to know of a file that it has no other cause to read.

A result depends on the outlines of all the project's files, but on the text of only a few. So an
edit to the body of a function leaves the other apps' results as they are.
"""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from burr_validate.project.project import Project
from burr_validate.support.dependencies import digest, unrecorded

_IMPORT = re.compile(r"\n[ \t]*(?:from +(\.*)([\w.]*) +import +(\([^)]*\)|.*)|import +(.*))")
_DOTTED = re.compile(r"[\w.]+")


def module_name(file: Path) -> str:
    return file.parent.name if file.stem == "__init__" else file.stem


class Outlines:
    def __init__(self, project: Project) -> None:
        self._project = Project(project.disk.unsaved)
        self._imports: dict[Path, list[tuple[str, int]]] = {}
        self.words: set[str] = set()  # Those that have been asked for.

    def text(self, file: Path) -> str:
        """Only to rule a file out quickly: nothing may follow from it that its outline lacks."""
        with unrecorded():
            return self._project.text(file)

    def imports(self, file: Path, modules: Collection[str]) -> list[tuple[str, int]]:
        """The name and level of each import that is relative, or may name one of these modules."""
        if file not in self._imports:
            named = self._imports[file] = []
            for dots, module, names, plain in _IMPORT.findall("\n" + self.text(file)):
                named += [(name, 0) for name in _DOTTED.findall(plain)]
                named += [(module, len(dots))] * (not plain)
                named += [(f"{module}.{name}", len(dots)) for name in _DOTTED.findall(names)]
        return [it for it in self._imports[file] if it[1] or it[0].rpartition(".")[2] in modules]

    def mentions(self, file: Path, word: str) -> bool:
        self.words.add(word)
        return word in self.text(file)

    def digest(self, files: Sequence[Path], words: Sequence[str]) -> str:
        """It changes with any answer that those two methods give for these files and words."""
        modules = set(map(module_name, files))
        outlines = (
            (str(file), self.imports(file, modules), [it for it in words if it in self.text(file)])
            for file in files
        )
        return digest([outline for outline in outlines if outline[1] or outline[2]])
