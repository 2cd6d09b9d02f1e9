"""Keeps each app that the user's code builds, and stops that code when it has done enough."""

import inspect
import itertools
import linecache
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from types import FrameType, ModuleType
from typing import Any, NoReturn

from burr_validate.frameworks.interception import Origin, Outline, when_imported
from burr_validate.terms.stand_in import StandIn

# The module whose import shows that a framework is in use, and the front end that watches it.
_FRONTENDS = {"burr.core": "burr", "langgraph.graph.state": "langgraph"}


class Stop(BaseException):
    """Unwinds the user's code. It is no `Exception`, so that their handlers let it through."""


@dataclass(eq=False)
class Build:
    """An app, and how it came to be."""

    target: Any  # What `check` is given.
    result: Any  # What the user's code was given.
    frontend: ModuleType
    site: tuple[str, int] = ("", 0)  # The user's outermost line, or that of the module importing.
    on_import: bool = False
    serial: int = 0  # How many builds that line had made before.
    callers: frozenset[tuple[str, str]] = frozenset()  # The running functions, as (file, name).
    call_ends: frozenset[tuple[str, int | None, int | None]] = frozenset()  # Where their calls end.
    ran_with: dict[str, list[str]] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)  # What its file calls it, the best name first.
    label: str = ""
    named: bool = False
    made_up: list[str] = field(default_factory=list)  # The arguments that were placeholders.
    open_state: bool = False  # Its initial state may have keys that a placeholder hid.
    notes: list[str] = field(default_factory=list)

    @cached_property
    def outline(self) -> Outline:
        found: Outline = self.frontend.outline(self.target)
        return found


class Recorder:
    def __init__(self, is_own: Callable[[FrameType], bool]) -> None:
        self._is_own = is_own
        self.frontends: list[ModuleType] = []
        self.builds: list[Build] = []
        self._by_key: dict[object, Build] = {}
        self._serials: dict[tuple[str, int], int] = {}
        self.listening = True
        self.stops_at_build = False
        self.stopped_at: tuple[str, int] | None = None
        self.stopped_for: Build | None = None
        self.interrupted: dict[str, ModuleType] = {}  # The modules that a stop left half imported.

    def arm(self) -> None:
        for module in _FRONTENDS:
            when_imported(module, self._watch)
        # `build(validate=...)` would refuse a broken app before it could be recorded.
        when_imported(
            "burr_validate.builder", lambda it: setattr(it, "_before_build", lambda *_: None)
        )

    def _watch(self, framework: ModuleType) -> None:
        name = _FRONTENDS[framework.__name__]
        frontend = import_module(f"burr_validate.frameworks.{name}.intercept")
        frontend.arm(self)
        self.frontends.append(frontend)

    def frontend_of(self, value: object) -> ModuleType | None:
        if issubclass(type(value), StandIn):
            return None
        return next((each for each in self.frontends if each.recognises(value)), None)

    def build_of(self, value: object) -> Build | None:
        """The record of an app. A builder that was never built gets one now."""
        if (frontend := self.frontend_of(value)) is None:
            return None
        if (key := frontend.key(value)) not in self._by_key:
            self._by_key[key] = Build(value, value, frontend)
            self.builds.append(self._by_key[key])
        return self._by_key[key]

    def frames(self, start: FrameType | None = None) -> Iterator[FrameType]:
        """The user's frames, innermost first."""
        frame = start or inspect.currentframe()
        while frame and frame.f_globals.get("__name__") != "burr_validate.loading.pool":
            if self._is_own(frame):
                yield frame
            frame = frame.f_back

    def origin(self) -> Origin:
        frames = list(self.frames())
        # In a subclass of a builder, the line that counts is the one that called the subclass.
        for frame in frames:
            in_init = frame.f_code.co_name == "__init__"
            if not (in_init and _is_builder(frame.f_locals.get("self"))):
                return Origin(frame.f_code.co_filename, frame.f_lineno, _callers(frames))
        return Origin()

    def built(self, target: object, result: object, *, last_call: bool = False) -> None:
        frames = list(self.frames()) if self.listening else []
        if not frames or (build := self.build_of(result)) is None:
            return
        importing = [frame for frame in frames if _is_importing(frame)]
        outermost = importing[0] if importing else frames[-1]
        build.target = target
        build.site = outermost.f_code.co_filename, outermost.f_lineno
        build.on_import = bool(importing)
        build.serial = self._serials[build.site] = self._serials.get(build.site, -1) + 1
        build.callers = _callers(frames)
        build.call_ends = frozenset(map(_call_end, frames))
        if last_call and self.stops_at_build and not importing:
            self.stopped_for = self.stopped_for or build
            self.stop()

    def ran(self, app: object, halts: Mapping[str, Any]) -> NoReturn:
        build = self.build_of(app)
        given = {kind: names for kind, names in halts.items() if names is not None}
        if build and all(map(_is_literal, given.values())):
            build.ran_with = {kind: list(names) for kind, names in given.items()}
        self.stopped_for = self.stopped_for or build
        self.stop()

    def stop(self) -> NoReturn:
        frames = list(self.frames())
        importing = list(filter(_is_importing, frames))
        for frame in importing:
            if (name := frame.f_globals.get("__name__", "")) in sys.modules:
                self.interrupted[name] = sys.modules[name]
        if self.stopped_at is None:
            at = (importing or frames)[:1]
            self.stopped_at = (at[0].f_code.co_filename, at[0].f_lineno) if at else ("", 0)
        # An `except:` would swallow the stop, so arriving at one raises it again.
        for frame in frames:
            frame.f_trace = _pass_handler
        sys.settrace(lambda *_: None)
        raise Stop


def _pass_handler(frame: FrameType, event: str, _: object) -> Any:
    line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
    if event == "line" and re.match(r"\s*except\s*(:|[^#]*BaseException)", line):
        raise Stop
    return _pass_handler


def _is_literal(names: object) -> bool:
    return isinstance(names, (list, tuple)) and all(type(name) is str for name in names)


def _is_builder(value: object) -> bool:
    makers = ("ApplicationBuilder", "GraphBuilder", "StateGraph")
    return any(
        base.__name__ in makers and base.__module__.startswith(("burr.", "langgraph."))
        for base in type(value).__mro__
    )


def _is_importing(frame: FrameType) -> bool:
    caller = frame.f_back.f_code.co_filename if frame.f_back else ""
    return frame.f_code.co_name == "<module>" and caller.startswith("<frozen importlib")


def _callers(frames: list[FrameType]) -> frozenset[tuple[str, str]]:
    return frozenset((frame.f_code.co_filename, frame.f_code.co_qualname) for frame in frames)


def _call_end(frame: FrameType) -> tuple[str, int | None, int | None]:
    positions = itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
    _, line, _, column = next(positions)
    return frame.f_code.co_filename, line, column
