"""What the loader replaces in a child process, beside the sandbox and the frameworks' hooks.

A process that only calls `check` is never patched.
"""

import builtins
import contextlib
import importlib
import io
import os
import time
from collections.abc import Callable
from functools import cache
from importlib.machinery import SourceFileLoader
from typing import Any

from burr_validate.frameworks.interception import HookedCall, Patches, Wrapper, when_imported
from burr_validate.frameworks.registry import FRAMEWORKS
from burr_validate.loading import settings_classes
from burr_validate.loading.compiling import Compiler
from burr_validate.loading.environment import Environment
from burr_validate.loading.missing import StandInLog
from burr_validate.loading.rewriting import Rewriting
from burr_validate.loading.sandbox import bytecode
from burr_validate.loading.sandbox.confinement import Confinement
from burr_validate.loading.sandbox.redirects import replace_everywhere
from burr_validate.loading.stubs import Stubs
from burr_validate.project.files import STAND_IN_HOOK
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.texts import TEMPLATE_SOURCE

_PICTURES = (".png", ".svg", ".jpg", ".jpeg")


@cache
def neutralise_frameworks() -> None:
    """Their stores, trackers and pictures do nothing, and they take stubs."""
    for framework in FRAMEWORKS:
        framework.loading.neutralise()


class Replacements:
    def __init__(self, log: StandInLog, stubs: Stubs, compiler: Compiler) -> None:
        self._log, self._stubs, self._compiler = log, stubs, compiler
        self.environment = Environment(log)
        self._lasting = Patches()
        self._for_now = Patches()  # What an action may call, which the analysis knows by identity.
        self._fills_settings = False

    def for_every_load(
        self, rewriting: Rewriting, asking: Wrapper, confinement: Confinement | None
    ) -> None:
        lasting, for_now = self._lasting, self._for_now
        neutralise_frameworks()
        # A question to the user stops a program that has built its app.
        for_now.wrap(builtins, "input", asking)
        # The project's files are compiled once, and with the stand-ins that they need.
        bytecode.divert()
        lasting.wrap(SourceFileLoader, "get_code", self._compiler.getting_code)
        lasting.replace(builtins, STAND_IN_HOOK, rewriting)
        # Jinja keeps the text of each template, which it would drop once that is compiled.
        when_imported(
            "jinja2", lambda it: lasting.hook(it.Environment, "from_string", _keeping_source)
        )
        # These only watch, until a first try has failed.
        for_now.wrap(type(os.environ), "__getitem__", self.environment.reading)
        for_now.wrap(type(os.environ), "__iter__", self.environment.listing)
        if confinement is None:
            replace_everywhere(for_now, io, "open", _keeping_pictures)
            return
        replace_everywhere(for_now, io, "open", _opening_stand_ins)
        # No client waits for a server.
        confinement.wall.on_network = lambda frame: self.environment.note("", frame)
        for_now.wrap(time, "sleep", confinement.wall.hurrying)
        # Missing imports get stubs.
        if self._stubs.is_wanted:
            lasting.wrap(builtins, "__import__", self._stubs.importing)
            for_now.wrap(importlib, "import_module", self._stubs.importing_module)
            # pydantic asks for the version of the library behind `EmailStr`, and a stub has none.
            when_imported(
                "pydantic.networks",
                lambda it: lasting.wrap(it, "import_email_validator", _of_any_version),
            )

    def for_settings_classes(self) -> None:
        if not self._fills_settings:
            self._fills_settings = True
            self._for_now.wrap(
                importlib.import_module("pydantic").BaseModel,
                "__init__",
                lambda it: settings_classes.filling(it, self.environment, self._log),
            )

    def before_analysis(self) -> None:
        self._for_now.close()


def _keeping_source(call: HookedCall) -> Callable[[Any], None]:
    source = call.args[0] if call.args else call.keywords.get("source")
    return lambda template: vars(template).update({TEMPLATE_SOURCE: source})


def _opening_stand_ins(stock: Callable[..., Any], file: Any, *rest: Any, **named: Any) -> Any:
    if issubclass(type(file), StandIn) and not isinstance(file, str):
        return file.open()  # Or its number would be taken for a file descriptor.
    return stock(file, *rest, **named)


def _keeping_pictures(
    stock: Callable[..., Any], file: Any, mode: str = "r", *rest: Any, **named: Any
) -> Any:
    """Drawing gives an empty picture, which must not take the place of a real one."""
    is_picture = "w" in mode and str(file).lower().endswith(_PICTURES)
    return stock(os.devnull if is_picture else file, mode, *rest, **named)


def _of_any_version(stock: Callable[[], None]) -> Callable[[], None]:
    from importlib.metadata import PackageNotFoundError

    def load() -> None:
        with contextlib.suppress(PackageNotFoundError):
            stock()

    return load
