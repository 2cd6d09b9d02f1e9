"""All that the loader replaces in a child process, beside the hooks that record builds and runs.

The parent process is never patched, and neither is one that only calls `check`.
"""

import builtins
import contextlib
import importlib
import io
import os
import subprocess
import time
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

from burr_validate.frameworks.interception import when_imported
from burr_validate.frameworks.registry import FRAMEWORKS
from burr_validate.loading import scratch, settings_classes
from burr_validate.loading.compiling import Compiler
from burr_validate.loading.environment import Environment
from burr_validate.loading.lacks import StandInLog
from burr_validate.loading.network import Network
from burr_validate.loading.rewriting import Rewriting
from burr_validate.loading.stubs import Stubs
from burr_validate.project.files import STAND_IN_HOOK

Wrapper = Callable[[Any], Any]  # Is given what is there, and gives what takes its place.

_LOOKUPS = ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr", "getnameinfo")
_STARTERS = ("system", "posix_spawn", "posix_spawnp", "execv", "execve", "startfile")


class Replacements:
    def __init__(self, log: StandInLog, stubs: Stubs, compiler: Compiler) -> None:
        self._log, self._stubs, self._compiler = log, stubs, compiler
        self.environment = Environment(log)
        self.network = Network(lambda frame: self.environment.note("", frame))
        self._files = scratch.Files()
        self._temporary: list[tuple[Any, str, Any]] = []
        self._fills_settings = False

    def for_every_load(self, rewriting: Rewriting, asking: Wrapper) -> None:
        # The frameworks' stores, trackers and pictures do nothing, and they take stubs.
        for framework in FRAMEWORKS:
            framework.loading.neutralise()
        # A question to the user stops a program that has built its app.
        self._for_now(builtins, "input", asking)
        # No file of the project is changed: not its bytecode, its pictures or its databases.
        _wrap(SourceFileLoader, "set_data", scratch.keeping_no_bytecode)
        self._for_now(builtins, "open", self._files.opening)
        self._for_now(io, "open", self._files.opening)
        when_imported("sqlite3", scratch.divert_sqlite)
        # The project's files are compiled once, and with the stand-ins that they need.
        _wrap(SourceFileLoader, "get_code", self._compiler.getting_code)
        setattr(builtins, STAND_IN_HOOK, rewriting)
        # These only watch, until a first try has failed.
        self._for_now(type(os.environ), "__getitem__", self.environment.reading)
        self._for_now(type(os.environ), "__iter__", self.environment.listing)
        when_imported("socket", self._guard_sockets)
        # Missing imports get stubs.
        if self._stubs.is_wanted:
            _wrap(builtins, "__import__", self._stubs.importing)
            self._for_now(importlib, "import_module", self._stubs.importing_module)

    def for_stand_ins(self) -> None:
        """No made-up value leaves the process, and no client waits for a server."""
        self._files.protect_all()
        if self.network.is_closed:
            return
        self.network.close()
        _wrap(subprocess.Popen, "_execute_child", self.network.guarding_process)
        for name in filter(vars(os).__contains__, _STARTERS):
            _wrap(os, name, self.network.guarding_process)
        self._for_now(time, "sleep", self.network.hurrying)
        # pydantic asks for the version of the library behind `EmailStr`, and a stub has none.
        when_imported(
            "pydantic.networks", lambda it: _wrap(it, "import_email_validator", _of_any_version)
        )

    def for_settings_classes(self) -> None:
        if not self._fills_settings:
            self._fills_settings = True
            model = importlib.import_module("pydantic").BaseModel
            self._for_now(
                model,
                "__init__",
                lambda it: settings_classes.filling(it, self.environment, self._log),
            )

    def before_analysis(self) -> None:
        """Puts back what an action may call, since the analysis knows those by identity."""
        for owner, name, stock in reversed(self._temporary):
            setattr(owner, name, stock)

    def _guard_sockets(self, socket: ModuleType) -> None:
        for name in _LOOKUPS:
            _wrap(socket, name, self.network.guarding)
        for name in ("connect", "connect_ex", "sendto"):
            _wrap(socket.socket, name, self.network.guarding)

    def _for_now(self, owner: Any, name: str, wrapper: Wrapper) -> None:
        self._temporary.append((owner, name, getattr(owner, name)))
        _wrap(owner, name, wrapper)


def _of_any_version(stock: Callable[[], None]) -> Callable[[], None]:
    from importlib.metadata import PackageNotFoundError

    def load() -> None:
        with contextlib.suppress(PackageNotFoundError):
            stock()

    return load


def _wrap(owner: Any, name: str, wrapper: Wrapper) -> None:
    setattr(owner, name, wrapper(getattr(owner, name)))
