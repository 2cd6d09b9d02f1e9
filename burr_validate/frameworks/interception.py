"""What the front ends share to watch a user's code build its graphs."""

import functools
import importlib.machinery
import sys
from collections.abc import Callable, Mapping, Sequence
from types import ModuleType
from typing import Any, NamedTuple, NoReturn, Protocol

# The attribute of ours on a builder that says where it was made.
ORIGIN = "_burr_validate_origin"


class Origin(NamedTuple):
    """The line that made a builder, and the functions that were running, as (file, name)."""

    file: str = ""
    line: int = 0
    callers: frozenset[tuple[str, str]] = frozenset()


class Outline(NamedTuple):
    """Enough of a graph to know it again, in another process too."""

    origin: Origin
    actions: frozenset[tuple[str, str]]  # Each name, with where its code is.
    wiring: frozenset[tuple[str, str]] = frozenset()
    finished: bool = False  # Built as an application, or compiled.

    def is_part_of(self, other: "Outline") -> bool:
        return self.origin[:2] == other.origin[:2] and self.actions <= other.actions

    @property
    def identity(self) -> tuple[object, ...]:
        return self.origin[:2], self.actions, self.wiring, self.finished


class Listener(Protocol):
    def origin(self) -> Origin:
        """Where the user's code is now."""

    def built(self, target: object, result: object, *, last_call: bool = False) -> None:
        """`target` is to be checked, and the user's code is given `result` for it.

        With `last_call`, this raises if the code that is running has done all that is wanted of it.
        """

    def ran(self, app: object, halts: Mapping[str, Any]) -> NoReturn:
        """The user's code tried to run `app`."""


def code_place(code: object) -> str:
    """Names a function or callable object by its file and line, which no process changes."""
    while isinstance(code, functools.partial):
        code = code.func
    if found := getattr(code, "__code__", None):
        return f"{found.co_filename}:{found.co_firstlineno}"
    return type(code).__qualname__


def watch_subclasses(base: Any, change: Callable[[Any], None]) -> None:
    """Calls `change` on every class below `base`, those defined later included."""
    waiting = base.__subclasses__()
    while waiting:
        change(below := waiting.pop())
        waiting += below.__subclasses__()

    def defined(cls: Any, /, **keywords: Any) -> None:
        super(base, cls).__init_subclass__(**keywords)
        change(cls)

    base.__init_subclass__ = classmethod(defined)


def when_imported(name: str, then: Callable[[ModuleType], None]) -> None:
    """Calls `then` as soon as the module is loaded, without loading it."""
    if name in sys.modules:
        then(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Watcher(name, then))


class _Watcher:
    def __init__(self, name: str, then: Callable[[ModuleType], None]) -> None:
        self._name, self._then = name, then

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name != self._name:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        others = (finder for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, (other.find_spec(name, path, target) for other in others)), None)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_tell(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:
                    self._then(module)

            setattr(spec.loader, "exec_module", execute_and_tell)
        return spec
