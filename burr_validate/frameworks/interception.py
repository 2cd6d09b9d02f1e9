"""Ways to get between a user's code and a framework."""

import functools
import importlib.machinery
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from types import FrameType, ModuleType
from typing import Any, NamedTuple


class HookedCall(NamedTuple):
    """A call of a hooked method."""

    owner: Any
    name: str
    args: Sequence[Any]
    keywords: Mapping[str, Any]
    caller: FrameType


# Hears of a call before it starts. What it returns, if anything, is called with the result.
Hook = Callable[[HookedCall], Callable[[Any], None] | None]
Wrapper = Callable[[Any], Any]  # Is given what is there, and gives what takes its place.


class Patches:
    """Changes to classes and modules, which can be undone. `on_error` hears of a failed hook."""

    def __init__(self, on_error: Callable[[Exception, FrameType], None] | None = None) -> None:
        self.open = True
        self._on_error = on_error
        self._made: list[tuple[object, str, Any, Any]] = []

    def replace(self, owner: object, name: str, new: Any) -> None:
        self._made.append((owner, name, vars(owner).get(name), new))
        setattr(owner, name, new)

    def wrap(self, owner: object, name: str, wrapper: Wrapper) -> None:
        self.replace(owner, name, wrapper(getattr(owner, name)))

    def hook(self, owner: type, name: str, hook: Hook) -> None:
        """The method does what it did before, whatever `Exception` the hook raises."""
        method = getattr(owner, name)

        def hooked(this: Any, /, *args: Any, **keywords: Any) -> Any:
            __tracebackhide__ = True
            caller = sys._getframe(1)
            then = self._safely(hook, HookedCall(this, name, args, keywords, caller), caller)
            result = method(this, *args, **keywords)
            self._safely(then, result, caller)
            return result

        async def hooked_async(this: Any, /, *args: Any, **keywords: Any) -> Any:
            __tracebackhide__ = True
            caller = sys._getframe(1)
            then = self._safely(hook, HookedCall(this, name, args, keywords, caller), caller)
            result = await method(this, *args, **keywords)
            self._safely(then, result, caller)
            return result

        wrapper = hooked_async if inspect.iscoroutinefunction(method) else hooked
        self.replace(owner, name, functools.wraps(method)(wrapper))

    def close(self) -> None:
        """Puts the methods back. A hook that has been wrapped since stays in place, and silent."""
        self.open = False
        while self._made:
            owner, name, original, new = self._made.pop()
            if vars(owner).get(name) is not new:
                continue
            if original is None:
                delattr(owner, name)
            else:
                setattr(owner, name, original)

    def _safely(self, hook: Callable[[Any], Any] | None, news: Any, caller: FrameType) -> Any:
        try:
            return hook(news) if hook and self.open else None
        except Exception as error:
            if self._on_error is None:
                raise
            self._on_error(error, caller)
            return None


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
