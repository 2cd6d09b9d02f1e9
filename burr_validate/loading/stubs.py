"""Stubs for the imports that the user's code lacks.

A stub never enters `sys.modules`: it is only what the user's import statement gives back. So a
library that merely tries the same import still finds it missing.
"""

import ast
import builtins
import importlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FrameType
from typing import Any

from burr_validate.discovery.survey import last_name
from burr_validate.loading.stand_ins import Stub
from burr_validate.syntax.layout import find_module, is_installed, project_root, walk
from burr_validate.syntax.scopes import parsed

_NEEDED = ("burr", "burr_validate", "pydantic", "langgraph")
_PLUGINS = ("langgraph.checkpoint.", "langgraph.store.")  # Distributions of their own.
_CATCHERS = ("ImportError", "ModuleNotFoundError")


def missing_module(error: BaseException | None) -> str | None:
    """The module whose absence is behind the error. Burr wraps such errors in its own."""
    while isinstance(error, ImportError):
        if isinstance(error, ModuleNotFoundError) and error.name:
            return error.name
        error = error.__cause__ or error.__context__
    return None


def can_stub(missing: str, file: Path) -> bool:
    """False for a framework, and for the project's own code."""
    top = missing.partition(".")[0]
    if top in _NEEDED:
        return missing.startswith(_PLUGINS)
    if spec := getattr(sys.modules.get(top), "__spec__", None):
        # An installed package may lack a part that ships on its own, as with `google.*`.
        places = [*(spec.submodule_search_locations or [spec.origin or ""])]
        return not any(
            file.is_relative_to(place) or not is_installed(f"{place}/") and _holds_code(Path(place))
            for place in places
        )
    root = project_root(file.parent)
    return not (root and _has_package(root, top))


def _holds_code(place: Path) -> bool:
    """A folder of data that shares a library's name is imported as an empty package."""
    return place.is_file() or any(walk(place))


def _has_package(root: Path, name: str) -> bool:
    """Whether it is a top-level package of the project that is not on the import path."""
    found = (p for pattern in ("*", "*/*", "*/*/*") for p in root.glob(f"{pattern}/{name}"))
    return any(
        find_module(name, [path.parent]) == path / "__init__.py"
        and not (path.parent / "__init__.py").exists()
        and not any(p.startswith(".") or "test" in p for p in path.relative_to(root).parts[:-1])
        for path in found
    )


class Stubs:
    def __init__(self, file: Path, is_own: Callable[[FrameType], bool]) -> None:
        self._file, self._is_own = file, is_own
        self._made: dict[str, Stub] = {}
        self._verdicts: dict[str, bool] = {}
        self.names: set[str] = set()

    def arm(self) -> None:
        stock_import, stock_import_module = builtins.__import__, importlib.import_module

        def __import__(
            name: str,
            globals: Any = None,
            locals: Any = None,
            fromlist: Sequence[str] | None = (),
            level: int = 0,
        ) -> Any:
            try:
                module = stock_import(name, globals, locals, fromlist, level)
                if fromlist and not level and getattr(module, "__file__", "") is None:
                    self._fill_namespace(module, fromlist, sys._getframe(1))
                return module
            except ImportError as error:
                if level or not self._accepts(error, sys._getframe(1)):
                    raise
            if fromlist and "*" in fromlist:
                setattr(self._stub(name), "__all__", _unbound_names(sys._getframe(1)))
            return self._stub(name) if fromlist else self._top(name)

        def import_module(name: str, package: str | None = None) -> Any:
            try:
                return stock_import_module(name, package)
            except ImportError as error:
                if not self._accepts(error, sys._getframe(1)):
                    raise
            return self._stub(name)

        setattr(builtins, "__import__", __import__)
        setattr(importlib, "import_module", import_module)

    def _fill_namespace(self, package: Any, names: Sequence[str], caller: FrameType) -> None:
        """For `from google import genai`, where other parts of `google` are installed."""
        for name in names:
            part = f"{package.__name__}.{name}"
            if name != "*" and not hasattr(package, name):
                if self._accepts(ModuleNotFoundError(name=part), caller):
                    setattr(package, name, self._stub(part))

    def _accepts(self, error: ImportError, caller: FrameType) -> bool:
        missing = missing_module(error)
        if not missing or not self._is_own(caller) or _has_fallback(caller):
            return False
        if missing not in self._verdicts:
            self._verdicts[missing] = can_stub(missing, self._file)
        if self._verdicts[missing]:
            self.names.add(missing)
        return self._verdicts[missing]

    def _stub(self, name: str) -> Stub:
        if name not in self._made:
            parent, _, last = name.rpartition(".")
            self._made[name] = getattr(self._stub(parent), last) if parent else Stub(name)
        return self._made[name]

    def _top(self, name: str) -> Any:
        """What `import a.b.c` binds: `a`, with a stub from the first part that is missing."""
        parts = name.split(".")
        if parts[0] not in sys.modules:
            return self._stub(parts[0])
        for count in range(2, len(parts) + 1):
            if (part := ".".join(parts[:count])) not in sys.modules:
                setattr(sys.modules[part.rpartition(".")[0]], parts[count - 1], self._stub(part))
                break
        return sys.modules[parts[0]]


def _has_fallback(frame: FrameType) -> bool:
    """Whether the import stands in a `try` that does without it. Then the user's way is taken."""
    module = parsed(Path(frame.f_code.co_filename))
    for node in ast.walk(module.node) if module else ():
        if isinstance(node, ast.Try):
            if node.lineno <= frame.f_lineno <= (node.body[-1].end_lineno or 0):
                if any(map(_carries_on, node.handlers)):
                    return True
    return False


def _carries_on(handler: ast.ExceptHandler) -> bool:
    caught = ast.unparse(handler.type) if handler.type else ""
    gives_up = any(
        isinstance(node, ast.Raise) or isinstance(node, ast.Call) and "exit" in last_name(node.func)
        for node in ast.walk(handler)
    )
    return any(name in caught for name in _CATCHERS) and not gives_up


def _unbound_names(frame: FrameType) -> list[str]:
    """What `from missing import *` may be there to define."""
    module = parsed(Path(frame.f_code.co_filename))
    nodes = ast.walk(module.node) if module else ()
    used = {node.id for node in nodes if isinstance(node, ast.Name) and node.id[:2] != "__"}
    return sorted(used - frame.f_globals.keys() - vars(builtins).keys())
