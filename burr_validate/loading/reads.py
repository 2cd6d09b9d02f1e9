"""Notes what a process asks of the disk and of its variables, so that its result can be cached."""

import contextlib
import io
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from importlib.machinery import FileFinder
from types import FrameType
from typing import Any

from burr_validate.frameworks.interception import Patches
from burr_validate.loading.sandbox.audit import listen
from burr_validate.loading.sandbox.copies import CopyOnWrite, absolute
from burr_validate.loading.sandbox.redirects import replace_everywhere
from burr_validate.loading.sandbox.sqlite import ATTACHING, file_of
from burr_validate.project.layout import OURS, is_installed, library_of
from burr_validate.support.dependencies import (
    EVERY,
    JOINER,
    Dependencies,
    Present,
    Question,
    recording,
    unrecorded,
)

_STANDARD = library_of(os.__file__)
_LIVE = ("/proc/", "/sys/", "/dev/fd/", "/dev/null", "/dev/std", "/dev/tty", "/dev/urandom")
_PROBES = "access chdir lstat mkdir readlink remove rename replace rmdir stat unlink"
_FILE_NAME = re.compile(rb"""["']([\w./-]{1,200}\.\w{2,8})["']""")
_STARTS = ("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.exec", "os.fork")
_IMPORTING = ("importlib._bootstrap_external", "_frozen_importlib_external", "zipimport")
_BETWEEN = tuple(f"burr_validate.loading.{name}." for name in ("reads", "sandbox", "environment"))
_MAPPINGS = ("os.", "collections.abc.", "_collections_abc.")
_PATH_MODULES = tuple(
    "burr_validate. genericpath glob importlib linecache ntpath pathlib posixpath".split()
)
_OF_SOURCE = ("burr_validate.project.", "importlib", "linecache")  # They go on to read the file.
# These ask for a file's status only to see what kind it is.
_TESTS = frozenset("""_joinrealpath _realpath exists is_dir is_file is_symlink isdir isfile islink
    lexists _lexists realpath resolve select_exists""".split())


class ReadLog:
    """A process has one at work, at most. A fork goes on with it."""

    active: "ReadLog | None" = None

    def __init__(self, view: CopyOnWrite | None = None, scratch: str | None = None) -> None:
        self._view, self._present = view, Present()
        self._ignored = (*_LIVE, *([scratch, os.path.realpath(scratch)] if scratch else ()))
        self._answers: Dependencies = defaultdict(dict)
        self._imports: dict[str, set[str]] = defaultdict(set)
        self._patches = Patches()
        self.variables: set[str] = set()
        self.is_complete = True  # Nothing that cannot be asked again has had a say.

    def start(self) -> None:
        _add_hook()
        ReadLog.active = self
        for name in _PROBES.split():
            replace_everywhere(self._patches, os, name, self._probing, for_imports=False)
        replace_everywhere(self._patches, io, "open", self._opening, for_imports=False)
        self._patches.wrap(FileFinder, "find_spec", self._finding)
        for folder in sys.path:
            if folder.endswith("-packages"):  # Each package's version is in a name there.
                self.ask("names", folder)

    def stop(self) -> None:
        ReadLog.active = None
        self._patches.close()

    def watch_variables(self) -> None:
        """For the rest of the process."""
        variables = _Variables(getattr(os.environ, "_data"))
        for name in filter(vars(os).__contains__, ("environ", "environb")):
            setattr(getattr(os, name), "_data", variables)

    def see(self, unsaved: Mapping[str, str]) -> None:
        """In a fork, which may live much later than its parent's last question."""
        self._present = Present(unsaved)

    def ask(self, question: Question, subject: str) -> None:
        """Call it before the real read. An edit in between then only costs a check."""
        if subject not in self._answers[question]:
            self._answers[question][subject] = self._present.answer(question, subject)

    def looked_for(self, folder: str, modules: Iterable[str]) -> None:
        if name := self._name_of(folder):
            self._present.answer("names", name)  # So the answer is of the folder as it is now.
            self._imports[name].update(modules)

    def note_named_files(self, source: str, text: bytes) -> None:
        """A library in C opens its files unseen, so each that the source names counts as read."""
        for name in map(os.fsdecode, set(_FILE_NAME.findall(text))):
            for path in (name, os.path.join(os.path.dirname(source), name)):
                with unrecorded():
                    is_data = os.path.isfile(path) and not name.endswith(".py")
                if is_data:
                    self._note("content", path)

    def files_read(self) -> list[str]:
        return list(self._answers["content"])

    def dependencies(self) -> Dependencies:
        """Less the variables, whose values only the command's own process has unchanged."""
        with unrecorded():
            for module in list(sys.modules.values()):
                with contextlib.suppress(AttributeError, KeyError, TypeError):
                    file = object.__getattribute__(module, "__dict__")["__file__"]
                    if file not in self._answers["content"] and library_of(file) != _STANDARD:
                        self.ask("stamp", file)
            found = {question: dict(answers) for question, answers in self._answers.items()}
            subjects = [JOINER.join([it, *sorted(names)]) for it, names in self._imports.items()]
            found["modules"] = {each: self._present.answer("modules", each) for each in subjects}
        return found

    def _name_of(self, path: Any, folder: int | None = None) -> str | None:
        """None for what need not be noted."""
        if ReadLog.active is not self or recording.is_paused:
            return None
        try:
            name = absolute(path, folder)
        except (OSError, TypeError):
            return None
        name = self._view.original(name) if self._view else name
        is_fixed = library_of(name + os.sep) == _STANDARD or "__pycache__" in name
        return None if is_fixed or name.startswith(self._ignored) else name

    def _note(self, question: Question, path: Any, folder: int | None = None) -> None:
        if name := self._name_of(path, folder):
            is_settled = question == "content" and is_installed(name)
            self.ask("stamp" if is_settled else question, name)

    def _probing(self, stock: Any, *arguments: Any, **keywords: Any) -> Any:
        if arguments and not isinstance(arguments[0], int):
            is_whole = stock.__name__.endswith("stat") and not _only_tests(sys._getframe(2))
            self._note("stamp" if is_whole else "kind", arguments[0], keywords.get("dir_fd"))
        return stock(*arguments, **keywords)

    def _opening(self, stock: Any, file: Any, mode: str = "r", *rest: Any, **named: Any) -> Any:
        """By the name that the code gave, which may be a link's."""
        if "w" not in mode and ("r" in mode or "+" in mode) and not isinstance(file, int):
            self._note("content", file)
        return stock(file, mode, *rest, **named)

    def _finding(self, stock: Any) -> Callable[..., Any]:
        def find_spec(finder: Any, name: str, *rest: Any) -> Any:
            folder, last = finder.path, name.rpartition(".")[2]
            is_open = folder.endswith("-packages") or not is_installed(folder + os.sep)
            if not is_open or (folder + os.sep).startswith(OURS):
                return stock(finder, name, *rest)
            self.looked_for(folder, [last])
            if (spec := stock(finder, name, *rest)) and spec.origin:
                self._note("content", spec.origin)
            elif spec:  # A folder, which an `__init__.py` would make another kind of package.
                self._note("kind", os.path.join(folder, last, "__init__.py"))
            return spec

        return find_spec

    def on_open(self, path: Any, _: object, flags: int) -> None:
        if not (
            isinstance(path, int)
            or str(path).endswith(".pyc")
            or flags & (os.O_TRUNC | os.O_WRONLY)
        ):
            self._note("content", path)

    def on_listing(self, path: Any) -> None:
        module, folder = _module_beyond(_BETWEEN), path or os.curdir
        if module.startswith("importlib.metadata"):
            self.looked_for(folder, [])
        elif module not in _IMPORTING:
            is_ours = module == "burr_validate.support.dependencies"
            self._note("sources" if is_ours else "names", folder)

    def on_database(self, database: Any) -> None:
        if database is None:
            self.is_complete = False
        elif name := file_of(database):
            self._note("content", name)
            self._note("content", f"{name}-wal")

    def on_start(self, *_: object) -> None:
        """What a process prints may change, unless a library only asks about the machine."""
        frame: FrameType | None = sys._getframe(1)
        while frame and is_installed(file := frame.f_code.co_filename):
            if frame.f_code.co_name == "<module>" and not file.startswith(OURS):
                return
            frame = frame.f_back
        self.is_complete = False


_EVENTS: dict[str, Callable[..., None]] = {
    "open": ReadLog.on_open,
    "os.listdir": ReadLog.on_listing,
    "os.scandir": ReadLog.on_listing,
    "sqlite3.connect": ReadLog.on_database,
    ATTACHING: ReadLog.on_database,
    **dict.fromkeys(_STARTS, ReadLog.on_start),
}


class _Variables(dict[Any, Any]):
    """Where `os.environ` keeps them."""

    def __getitem__(self, name: Any) -> Any:
        self._note(os.fsdecode(name))
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[Any]:
        self._note(EVERY)
        return super().__iter__()

    def _note(self, name: str) -> None:
        log = ReadLog.active
        if log and name not in log.variables and not recording.is_paused:
            # The loader itself goes through them all, to set them as they were.
            if not _module_beyond(_BETWEEN + _MAPPINGS).startswith("burr_validate.loading."):
                log.variables.add(name)


def _module_beyond(modules: tuple[str, ...]) -> str:
    """The nearest on the stack that is none of these."""
    frame = sys._getframe(1)
    while frame.f_back and f"{frame.f_globals.get('__name__')}.".startswith(modules):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__"))


def _only_tests(frame: FrameType | None) -> bool:
    while frame and (module := str(frame.f_globals.get("__name__"))).startswith(_PATH_MODULES):
        if frame.f_code.co_name in _TESTS or module.startswith(_OF_SOURCE):
            return True
        frame = frame.f_back
    return False


@cache
def _add_hook() -> None:
    def tell(method: Callable[..., None], *arguments: Any) -> None:
        if ReadLog.active and not recording.is_paused:
            method(ReadLog.active, *arguments)

    for event, method in _EVENTS.items():
        listen(event, partial(tell, method))
