"""Looks into the functions that the agent libraries make. A release may change any name in them."""

from importlib import metadata
from types import FunctionType
from typing import Any

from burr_validate.interpreter.api import innermost
from burr_validate.model.workflow import Gap
from burr_validate.project.files import Unreadable, library_of


class UnknownRelease(Unreadable):
    """A library does not keep something under the private name by which it is looked for."""

    def __init__(self, module: str, name: str) -> None:
        package = module.partition(".")[0]
        try:
            release = f"{package} {metadata.version(package)}"
        except metadata.PackageNotFoundError:
            release = package
        super().__init__(f"{release} builds it in a way that is not known: `{name}` was not found")
        self.gap = Gap(str(self), fix=f"upgrade burr-validate, or use an earlier {package}")


def module_of(function: Any) -> str:
    function = innermost(function)
    return str(function.__globals__.get("__name__")) if type(function) is FunctionType else ""


def is_installed(function: Any) -> bool:
    function = innermost(function)
    return type(function) is FunctionType and bool(library_of(function.__code__.co_filename))


def cells(function: Any) -> dict[str, Any]:
    """The variables that a function has from those around it."""
    function, found = innermost(function), {}
    if type(function) is FunctionType:
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            try:
                found[name] = cell.cell_contents
            except ValueError:  # The factory did not set it for this agent.
                continue
    return found


class Enclosed(dict[str, Any]):
    """All that a factory's function holds, itself or through the factory's other functions."""

    def __init__(self, function: Any) -> None:
        self._module = module_of(function)
        functions = [function]
        for each in functions:
            for name, value in cells(each).items():
                self.setdefault(name, value)
                if module_of(value) == self._module and not any(value is f for f in functions):
                    functions.append(value)

    def __missing__(self, name: str) -> Any:
        raise UnknownRelease(self._module, name)
