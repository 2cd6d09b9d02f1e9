"""Keeps each app that the user's code builds, and stops that code when it has done enough."""

import dis
import inspect
import itertools
import linecache
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from types import CodeType, FrameType, ModuleType
from typing import Any, NoReturn

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.discovery.builds import CONSTRUCTORS
from burr_validate.frameworks.fingerprints import Birthplace, Fingerprint, FunctionKey
from burr_validate.frameworks.hooks import Hooks, Policy
from burr_validate.frameworks.interception import Patches, when_imported
from burr_validate.frameworks.protocol import Framework
from burr_validate.frameworks.registry import FRAMEWORKS
from burr_validate.frameworks.vocabulary import ANY
from burr_validate.loading.jobs import Variant
from burr_validate.loading.slices import SLICE
from burr_validate.model.scenario import Does, RunCall
from burr_validate.project.values import CallEnd
from burr_validate.terms.stand_in import StandIn

_TOP_LEVEL = "burr_validate.loading.top_level"


class Stop(BaseException):
    """Unwinds the user's code. It is no `Exception`, so that their handlers let it through."""


@dataclass(eq=False)
class Build:
    """An app, and how it came to be."""

    target: Any  # What `check` is given.
    result: Any  # What the user's code was given.
    hooks: Hooks
    site: tuple[str, int] = ("", 0)  # The user's outermost line, or that of the module importing.
    on_import: bool = False
    serial: int = 0  # How many builds that line had made before.
    callers: frozenset[FunctionKey] = frozenset()  # The functions that were running.
    call_ends: tuple[CallEnd, ...] = ()  # The calls that those were making, innermost first.
    calls: list[RunCall] = field(default_factory=list)  # Those that its code made while it loaded.
    served: bool = False  # A server runs it, and gives it its checkpointer.
    names: list[str] = field(default_factory=list)  # What its file calls it, the best name first.
    label: str = ""
    named: bool = False
    made_up: list[str] = field(default_factory=list)  # The arguments that were stand-ins.
    open_state: bool = False  # Its initial state may have keys that a stand-in hid.
    variant: Variant | None = None
    notes: list[Diagnostic] = field(default_factory=list)

    @cached_property
    def fingerprint(self) -> Fingerprint:
        return self.hooks.fingerprint(self.target)

    @property
    def functions(self) -> frozenset[FunctionKey]:
        """Those that were running when its builder was made, or finished."""
        return self.callers | self.fingerprint.origin.callers

    @property
    def import_site(self) -> tuple[str, int, int] | None:
        return (*self.site, self.serial) if self.on_import else None


class Recorder:
    def __init__(self, is_own: Callable[[FrameType], bool]) -> None:
        self._is_own = is_own
        self._patches = Patches(_raise)
        self.frontends: list[Hooks] = []  # Of the frameworks that have been imported.
        self.forget()

    def forget(self) -> None:
        """Starts anew, with the hooks still in place."""
        self.builds: list[Build] = []
        self._by_key: dict[object, Build] = {}
        self._serials: dict[object, int] = {}
        self.arguments: dict[FunctionKey, dict[str, Any]] = {}  # Of the latest call that built.
        self._latest: tuple[FrameType, Build] | None = None  # With the library call that made it.
        self.listening = True
        self.stops_at_build = False
        self.stopped_at: tuple[str, int] | None = None
        self.stopped_for: Build | None = None
        self.interrupted: dict[str, ModuleType] = {}  # The modules that a stop left half imported.

    def arm(self) -> None:
        for framework in FRAMEWORKS:
            when_imported(framework.module, partial(self._watch, framework))
        # `build(validate=...)` would refuse a broken app before it could be recorded.
        when_imported(
            "burr_validate.api.builder", lambda it: setattr(it, "_before_build", lambda *_: None)
        )

    def _watch(self, framework: Framework, _: ModuleType) -> None:
        framework.hooks.install(self._patches, self, Policy.STOP)
        self.frontends.append(framework.hooks)

    def build_of(self, value: object) -> Build | None:
        """The record of an app. A builder that was never built gets one now."""
        found = [] if issubclass(type(value), StandIn) else self.frontends
        if (hooks := next((each for each in found if each.recognises(value)), None)) is None:
            return None
        if (key := hooks.key(value)) not in self._by_key:
            self._by_key[key] = Build(value, value, hooks)
            self.builds.append(self._by_key[key])
        return self._by_key[key]

    def frames(self, start: FrameType | None = None) -> Iterator[FrameType]:
        """The user's frames, innermost first."""
        frame = start or inspect.currentframe()
        while frame and frame.f_globals.get("__name__") != "burr_validate.workspace.pool":
            if self._is_own(frame):
                yield frame
            frame = frame.f_back

    def birthplace(self) -> Birthplace:
        frames = list(self.frames())
        self._keep_arguments(frames)
        # In a subclass of a builder, the line that counts is the one that called the subclass.
        for frame in frames:
            in_init = frame.f_code.co_name == "__init__"
            if not (in_init and _is_builder(frame.f_locals.get("self"))):
                return Birthplace(frame.f_code.co_filename, frame.f_lineno, _callers(frames))
        return Birthplace()

    def built(self, hooks: Hooks, target: Any, result: Any, *, last_call: bool = False) -> None:
        frames = list(self.frames()) if self.listening else []
        if not frames or (build := self.build_of(result)) is None:
            return
        self.drop_unfinished()
        call = _called_by(frames[0])
        if self._latest and self._latest[0] is call and self._latest[1] is not build:
            self._drop_latest()  # A library compiles an agent's sub-agents, and then the agent.
        self._latest = call, build
        importing = [frame for frame in frames if _is_importing(frame)]
        outermost = importing[0] if importing else frames[-1]
        build.target = target
        build.site = outermost.f_code.co_filename, outermost.f_lineno
        build.on_import = bool(importing)
        line = build.site, outermost.f_globals.get("__name__")  # A file may be imported twice.
        build.serial = self._serials[line] = self._serials.get(line, -1) + 1
        self._latest_line = line
        self._keep_arguments(frames)
        build.callers = _callers(frames)
        build.call_ends = tuple(map(_call_end, frames))
        if last_call and self.stops_at_build and not importing:
            self.stopped_for = self.stopped_for or build
            self.stop()

    def _drop_latest(self) -> None:
        assert self._latest is not None
        build, self._latest = self._latest[1], None
        self.builds.remove(build)
        del self._by_key[build.hooks.key(build.result)]
        self._serials[self._latest_line] -= 1

    def drop_unfinished(self) -> None:
        """What a library had built in a call that then failed is only a part of an app."""
        if self._latest:
            call = self._latest[0]
            is_running = any(frame is call for frame, _ in traceback.walk_stack(sys._getframe()))
            if not (is_running or "RETURN" in dis.opname[call.f_code.co_code[call.f_lasti]]):
                self._drop_latest()

    def _keep_arguments(self, frames: list[FrameType]) -> None:
        for frame in (each for each in frames if each.f_code.co_name != SLICE):
            code, values = frame.f_code, frame.f_locals
            given = {name: values[name] for name in _as_passed(code) if name in values}
            self.arguments[code.co_filename, code.co_qualname] = given

    def resume(self) -> None:
        """The user's code is to go on after a stop."""
        if self.stopped_at:
            sys.settrace(None)
            self.stopped_at = self.stopped_for = None

    def called(self, hooks: Hooks, app: Any, call: RunCall) -> None:
        if build := self.build_of(app):
            build.calls.append(call)
        assert call.method is not None
        # What only uses a store may go ahead, unless the lack of one would end the load.
        uses_store = call.method.does in (Does.READ_SAVED, Does.WRITE_SAVED)
        if not (uses_store and (hooks.has_state(app) or hooks.calls.remembers(app))):
            self.stopped_for = self.stopped_for or build
            self.stop()

    def stop(self) -> NoReturn:
        self.drop_unfinished()
        frames = list(self.frames())
        importing = list(filter(_is_importing, frames))
        for frame in importing:
            if (name := frame.f_globals.get("__name__", "")) in sys.modules:
                self.interrupted[name] = sys.modules[name]
        if self.stopped_at is None:
            self._latest = None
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


def _raise(error: Exception, _: FrameType) -> None:
    raise error


def _called_by(caller: FrameType) -> FrameType:
    frame = sys._getframe()
    while frame.f_back and frame.f_back is not caller:
        frame = frame.f_back
    return frame


def _is_builder(value: object) -> bool:
    return any(
        base.__name__ in ANY.builders and base.__module__.startswith(("burr.", "langgraph."))
        for base in type(value).__mro__
    )


def _is_importing(frame: FrameType) -> bool:
    caller = frame.f_back
    if frame.f_code.co_name != "<module>" or caller is None:
        return False
    is_ours = caller.f_globals.get("__name__") == _TOP_LEVEL
    return is_ours or caller.f_code.co_filename.startswith("<frozen importlib")


@cache
def _as_passed(code: CodeType) -> set[str]:
    """The parameters that it never binds again."""
    if not code.co_argcount + code.co_kwonlyargcount:
        return set()
    steps = (each for each in dis.get_instructions(code) if "STORE_" in each.opname)
    stored = (each.argval for each in steps if each.opname not in ("STORE_ATTR", "STORE_GLOBAL"))
    names = {name for each in stored for name in (each if type(each) is tuple else [each])}
    return {*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]} - names - {"self"}


def _callers(frames: list[FrameType]) -> frozenset[FunctionKey]:
    """A method also goes by the name that it has in the class of its object.

    A caller's slice does not count, as the caller itself has not run.
    """
    frames = frames[:1] + [frame for frame in frames[1:] if frame.f_code.co_name != SLICE]
    found = {(frame.f_code.co_filename, frame.f_code.co_qualname) for frame in frames}
    for frame in (each for each in frames if each.f_code.co_varnames[:1] == ("self",)):
        cls = type(frame.f_locals.get("self"))
        if file := getattr(sys.modules.get(cls.__module__), "__file__", None):
            name, method = cls.__qualname__, frame.f_code.co_name
            found.add((file, f"{name}.{method}"))
            found.update([(file, name)] * (method in CONSTRUCTORS))
    return frozenset(found)


def _call_end(frame: FrameType) -> CallEnd:
    positions = itertools.islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
    _, line, _, column = next(positions)
    return frame.f_code.co_filename, line, column
