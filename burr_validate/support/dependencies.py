"""What a result was worked out from: questions about the disk and the variables, with the answers.

While each answer stays the same, so does the result. A cache hit runs little but this module.
"""

import _thread
import contextlib
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from hashlib import sha256
from io import FileIO

# These stay the real ones in a child, where those of `os` are redirected.
from os import fstat, listdir, lstat, readlink, scandir
from os import stat as status_of
from typing import Literal

Question = Literal[
    "content",  # Of a file.
    "stamp",  # The size and times of a file. It stands for the content of a large or installed one.
    "kind",  # Whether there is a file, a folder or a link, and where that leads.
    "names",  # All that a folder holds.
    "sources",  # The folders and source files in it.
    "modules",  # A folder and some names, joined by `JOINER`: what an import finds there for them.
    "variables",  # Some names, joined likewise, or `EVERY`. One digest of all shows no weak value.
]
Dependencies = dict[Question, dict[str, str]]

JOINER = "\0"
EVERY = "*"
# As in `config.yaml.example` and `config.example.yaml`.
EXAMPLE = re.compile(r"(?<=.)[._-](?:example|sample|template|dist)(?=(?:\.\w+)?$)")
LARGEST_HASHED = 2_000_000
_SOURCES = (".py", ".ipynb", "langgraph.json", "pyproject.toml")
_OF_THE_SHELL = ("_", "OLDPWD", "SHLVL")  # They differ from one command to the next.
_UNSETTLED = "?"  # No answer is ever this.


class _Recording(_thread._local):
    is_paused = False


recording = _Recording()


@contextlib.contextmanager
def unrecorded() -> Iterator[None]:
    """What this thread reads meanwhile has no say in the result, or is accounted for otherwise."""
    before, recording.is_paused = recording.is_paused, True
    try:
        yield
    finally:
        recording.is_paused = before


def digest(*parts: object) -> str:
    return sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:32]


def content_digest(content: bytes) -> str:
    return sha256(content).hexdigest()[:32]


def sources_in(folder: str, unsaved: Iterable[str] = ()) -> tuple[list[str], list[str]]:
    """Its folders, less links and hidden ones, and the files that can bear on a check."""
    folders, files = [], {name for home, name in map(os.path.split, unsaved) if home == folder}
    try:
        with scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders += [entry.name] * (entry.name != "__pycache__" and entry.name[0] != ".")
                elif entry.name.lower().endswith(_SOURCES) or EXAMPLE.search(entry.name):
                    files.add(entry.name)
    except OSError:  # Python could import nothing from it either.
        pass
    return sorted(folders), sorted(files)


def united(parts: Iterable[Dependencies]) -> Dependencies:
    """Where two differ, something changed between them, and the whole will never be current."""
    whole: Dependencies = {}
    for part in parts:
        for question, answers in part.items():
            known = whole.setdefault(question, {})
            differing = [it for it in answers.keys() & known.keys() if answers[it] != known[it]]
            known |= answers | dict.fromkeys(differing, _UNSETTLED)
    return whole


class Present:
    """Gives today's answers. It keeps each, so make a new one after a change."""

    def __init__(self, unsaved: Mapping[str, str] | None = None) -> None:
        self._unsaved = unsaved or {}
        self._listings: dict[str, set[str]] = {}
        self._answers: dict[Question, dict[str, str]] = {}

    def holds(self, dependencies: Dependencies) -> bool:
        for question, answers in dependencies.items():
            known = self._answers.setdefault(question, {})
            for subject in answers.keys() - known.keys():
                if self.answer(question, subject) != answers[subject]:
                    return False
            if not answers.items() <= known.items():
                return False
        return True

    def answer(self, question: Question, subject: str) -> str:
        known = self._answers.setdefault(question, {})
        if subject not in known:
            ask: Callable[[str], str] = getattr(self, f"_{question}")
            try:
                with unrecorded():
                    known[subject] = ask(subject)
            except (OSError, ValueError) as error:
                known[subject] = type(error).__name__
        return known[subject]

    def _content(self, path: str) -> str:
        if path in self._unsaved:
            return content_digest(self._unsaved[path].encode(errors="replace"))
        if not stat.S_ISREG(status_of(path).st_mode):
            return self._kind(path)  # To open a pipe may never end.
        with FileIO(path) as file:
            is_large = fstat(file.fileno()).st_size > LARGEST_HASHED
            return self._stamp(path) if is_large else content_digest(file.readall())

    def _stamp(self, path: str) -> str:
        status = status_of(path)
        # uv links a file into each environment, and every new link counts as a change of status.
        last = status.st_ctime_ns if status.st_nlink == 1 else status.st_ino
        return f"{status.st_size:x} {status.st_mtime_ns:x} {last:x}"

    def _kind(self, path: str) -> str:
        if path in self._unsaved:
            return "file"
        link = ""
        if stat.S_ISLNK(mode := lstat(path).st_mode):
            link = f" {digest(readlink(path))}"
            mode = status_of(path).st_mode
        return {stat.S_IFREG: "file", stat.S_IFDIR: "folder"}.get(stat.S_IFMT(mode), "other") + link

    def _held(self, folder: str) -> set[str]:
        if folder not in self._listings:
            new = (name for home, name in map(os.path.split, self._unsaved) if home == folder)
            self._listings[folder] = {*listdir(folder), *new} - {"__pycache__"}
        return self._listings[folder]

    def _names(self, folder: str) -> str:
        return digest(sorted(self._held(folder)))

    def _sources(self, folder: str) -> str:
        return digest(*sources_in(folder, self._unsaved))

    def _modules(self, subject: str) -> str:
        folder, *names = subject.split(JOINER)
        wanted, held = set(names), self._held(folder)
        # The second kind tell `importlib.metadata` of a distribution.
        return digest(
            sorted(n for n in held if n.partition(".")[0] in wanted or n.endswith("-info"))
        )

    def _variables(self, subject: str) -> str:
        names = (
            sorted({*os.environ} - {*_OF_THE_SHELL}) if subject == EVERY else subject.split(JOINER)
        )
        return digest([(name, os.environ.get(name)) for name in names])
