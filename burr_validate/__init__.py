"""Finds state mistakes in Apache Burr and LangGraph graphs before they run.

The names in `__all__` are the whole public API; submodules are private. Each name loads on first
use, so that the command and the pytest plugin start without importing Burr.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from burr_validate.api.builder import ApplicationBuilder, Graph, GraphBuilder, install
    from burr_validate.api.checking import check
    from burr_validate.api.report import GraphValidationError, Problem, Report
    from burr_validate.guarding.entry import guard
    from burr_validate.guarding.violation import StateViolation

__all__ = [
    "ApplicationBuilder",
    "Graph",
    "GraphBuilder",
    "GraphValidationError",
    "Problem",
    "Report",
    "StateViolation",
    "check",
    "guard",
    "install",
]

_HOMES = {
    "ApplicationBuilder": "api.builder",
    "Graph": "api.builder",
    "GraphBuilder": "api.builder",
    "GraphValidationError": "api.report",
    "Problem": "api.report",
    "Report": "api.report",
    "StateViolation": "guarding.violation",
    "check": "api.checking",
    "guard": "guarding.entry",
    "install": "api.builder",
}

if not TYPE_CHECKING:  # Hidden from type checkers, which would otherwise accept any name.

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
