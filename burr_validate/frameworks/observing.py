"""What a front end tells the pytest plugin about builds and runs, and how it listens for them."""

import functools
import inspect
import sys
from collections.abc import Callable, Collection, Hashable, Mapping
from types import FrameType
from typing import Any, NamedTuple, Protocol

from burr_validate.model.span import Span

_LIBRARIES = ("burr", "burr_validate", "langgraph", "langchain", "langchain_core", "asyncio")


class Identity(NamedTuple):
    """Builds with one identity are one app, whose runs are united."""

    shape: Hashable  # Equal to the front end's `shape` of the graph.
    entrypoint: str | None = None


class ObservedBuild(NamedTuple):
    identity: Identity
    outline: Hashable  # Builds that differ in this are always checked apart...
    detail: Hashable  # ...and those that differ in this, up to a limit.
    snapshot: Callable[[], object]  # Makes a target for `check` that later changes do not reach.
    options: Mapping[str, Any]  # What the app itself says about `check`'s options.
    stands_alone: bool  # Whether it is an app even if its graph is also a sub-graph.


class Observer(Protocol):
    def built(self, build: ObservedBuild, place: Span | None) -> None: ...

    def ran(self, app: Identity, *, nested: bool = False, **options: Collection[str]) -> None:
        """Adds to `check`'s options. A `nested` run is one inside a step of another app."""

    def lost(self, error: Exception, place: Span | None) -> None:
        """A build or a run could not be recorded."""


class HookedCall(NamedTuple):
    """A call of a watched method."""

    owner: Any
    arguments: dict[str, Any]
    caller: FrameType


# Hears of a call before it starts. What it returns, if anything, is called with the result.
Listener = Callable[[HookedCall], Callable[[Any], None] | None]


def users_place(frame: FrameType | None) -> Span | None:
    """The nearest line on the stack that is not a framework's."""
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
    return Span(frame.f_code.co_filename, frame.f_lineno) if frame else None


def names_in(given: object) -> list[str]:
    """The names in an argument. An iterator is left alone, since the run still needs it."""
    if isinstance(given, str):
        return [given]
    if not isinstance(given, Collection):
        return []
    return [name for name in given if isinstance(name, str)]


class Taps:
    """Listens to methods. They do what they did before, whatever becomes of the listener."""

    def __init__(self, observer: Observer) -> None:
        self.open = True
        self._observer = observer
        self._tapped: list[tuple[type, str, Any, Any]] = []

    def tap(self, owner: type, name: str, listener: Listener) -> None:
        method = getattr(owner, name)
        signature = inspect.signature(method)

        def announce(args: Any, kwargs: Any, caller: FrameType) -> Any:
            try:
                arguments = signature.bind(*args, **kwargs).arguments
            except TypeError:  # The method is about to say so itself.
                return None
            instance = next(iter(arguments.values()))
            return self._safely(listener, HookedCall(instance, arguments, caller), caller)

        def tapped(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            then = announce(args, kwargs, sys._getframe(1))
            result = method(*args, **kwargs)
            self._safely(then, result, sys._getframe(1))
            return result

        async def tapped_async(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            then = announce(args, kwargs, sys._getframe(1))
            result = await method(*args, **kwargs)
            self._safely(then, result, sys._getframe(1))
            return result

        wrapper = tapped_async if inspect.iscoroutinefunction(method) else tapped
        setattr(owner, name, functools.wraps(method)(wrapper))
        self._tapped.append((owner, name, method, wrapper))

    def close(self) -> None:
        """Puts the methods back. A tap that has been wrapped since stays in place, and silent."""
        self.open = False
        while self._tapped:
            owner, name, method, wrapper = self._tapped.pop()
            if vars(owner).get(name) is wrapper:
                setattr(owner, name, method)

    def _safely(self, listener: Callable[[Any], Any] | None, news: Any, caller: FrameType) -> Any:
        try:
            return listener(news) if listener and self.open else None
        except Exception as error:
            self._observer.lost(error, users_place(caller))
            return None
