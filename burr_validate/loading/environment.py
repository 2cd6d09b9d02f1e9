"""Sees what a load asks of its surroundings in vain, and makes up the variables that it needs."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NamedTuple

from burr_validate.loading.missing import (
    CodeSpan,
    Missing,
    MissingResource,
    StandInLog,
    outward,
    place_of,
)
from burr_validate.loading.scalars import marked, scalar
from burr_validate.project.layout import FRAMEWORKS

_IN_BETWEEN = ("os", "collections.abc", "_collections_abc", __name__)
_ADDRESS = re.compile(r"UR[LI]|ENDPOINT|DSN|_BASE\b", re.IGNORECASE)


class Request(NamedTuple):
    """A look for a variable that is not set, at all variables, or at the network."""

    variable: str  # "" if it was for none in particular.
    place: CodeSpan  # The user's code that was running.
    library: str  # The package that asked, or "" if the user's code did.
    objects: frozenset[type] = frozenset()  # The classes of the library objects at work.


def library_name(frame: FrameType, log: StandInLog) -> str:
    """The frame's package, unless that is the user's, Python's or a framework's."""
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    is_other = package not in FRAMEWORKS and package not in sys.stdlib_module_names
    return package if is_other and not log.is_own(frame) else ""


def receiver_class(frame: FrameType) -> type | None:
    is_method = frame.f_code.co_varnames[:1] == ("self",)
    return type(frame.f_locals.get("self")) if is_method else None


def made_up_text(name: str) -> str:
    """No number: `int` of one would pass for a known value, where a failure gives a stand-in."""
    return f"http://{marked(name)}.invalid" if _ADDRESS.search(name) else marked(name)


class Environment:
    def __init__(self, log: StandInLog) -> None:
        self._log = log
        self.made_up: frozenset[str] = frozenset()
        self.requests: list[Request] = []
        self.listers: set[str] = set()  # The packages that have read all variables at once.

    def reading(self, stock: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        """For `os.environ[name]`, where `get`, `getenv` and `in` end up too."""

        def __getitem__(variables: Any, name: Any) -> Any:
            try:
                if value := stock(variables, name):
                    return value
            except KeyError:
                pass
            if variables is os.environ and self._is_wanted(name, sys._getframe(1)):
                source = self._log.source(MissingResource(Missing.VARIABLE, name))
                return scalar(source, made_up_text(name))
            return stock(variables, name)

        return __getitem__

    def listing(self, stock: Callable[[Any], Iterator[Any]]) -> Callable[[Any], Iterator[Any]]:
        def __iter__(variables: Any) -> Iterator[Any]:
            if request := self.note("", sys._getframe(1)):
                self.listers.add(request.library)
            return stock(variables)

        return __iter__

    def _is_wanted(self, name: str, frame: FrameType) -> bool:
        is_lookup = frame.f_code.co_name in ("get", "__contains__")
        if frame.f_globals.get("__name__") in _IN_BETWEEN:
            if not is_lookup or frame.f_locals.get("default") not in (None, ""):
                return False  # It has a value of its own to fall back on.
        if name not in self.made_up:
            self.note(name, frame)
        return name in self.made_up

    def note(self, variable: str, frame: FrameType) -> Request | None:
        library, objects = "", set[type | None]()
        for each in outward(frame):
            if self._log.is_own(each):
                kinds = frozenset(filter(None, objects))
                self.requests.append(Request(variable, place_of(each), library, kinds))
                return self.requests[-1]
            if name := library_name(each, self._log):
                library = library or name
                objects.add(receiver_class(each))
            elif variable and not library and each.f_globals.get("__name__") not in _IN_BETWEEN:
                break  # Python and the frameworks do without theirs.
        return None
