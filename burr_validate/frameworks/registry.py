"""The frameworks that burr-validate serves."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from burr_validate.frameworks.protocol import Framework, Loading, Reader

if TYPE_CHECKING:
    from burr_validate.frameworks.guard_protocol import Guarder
    from burr_validate.frameworks.hooks import Hooks
    from burr_validate.frameworks.saved_runs import SavedRuns
    from burr_validate.frameworks.scaffolding import Scaffolder


class _Burr:
    name = "burr"
    module = "burr.core"
    app_modules: Sequence[str] = (module,)
    targets = "a Burr builder, graph or application"

    @property
    def reader(self) -> Reader:
        from burr_validate.frameworks.burr import workflow

        return workflow

    @property
    def hooks(self) -> "Hooks":
        from burr_validate.frameworks.burr import hooks

        return hooks

    @property
    def loading(self) -> Loading:
        from burr_validate.frameworks.burr import loading

        return loading

    @property
    def guarder(self) -> "Guarder":
        from burr_validate.frameworks.burr import guarded

        return guarded

    @property
    def scaffolder(self) -> "Scaffolder":
        from burr_validate.frameworks.burr import scaffold

        return scaffold

    @property
    def saved_runs(self) -> "SavedRuns":
        from burr_validate.frameworks.burr import saved

        return saved


class _LangGraph:
    name = "langgraph"
    module = "langgraph.graph.state"
    app_modules: Sequence[str] = (module, "langgraph.func")
    targets = "a LangGraph StateGraph, compiled or not, or an entrypoint"

    @property
    def reader(self) -> Reader:
        from burr_validate.frameworks.langgraph import workflow

        return workflow

    @property
    def hooks(self) -> "Hooks":
        from burr_validate.frameworks.langgraph import hooks

        return hooks

    @property
    def loading(self) -> Loading:
        from burr_validate.frameworks.langgraph import loading

        return loading

    @property
    def guarder(self) -> "Guarder":
        from burr_validate.frameworks.langgraph import guard

        return guard

    @property
    def scaffolder(self) -> "Scaffolder":
        from burr_validate.frameworks.langgraph import scaffold

        return scaffold

    @property
    def saved_runs(self) -> "SavedRuns":
        from burr_validate.frameworks.langgraph import saved

        return saved


FRAMEWORKS: tuple[Framework, ...] = (_Burr(), _LangGraph())


def imported() -> list[Framework]:
    """Those that the process uses. No other can have made an app."""
    return [each for each in FRAMEWORKS if not sys.modules.keys().isdisjoint(each.app_modules)]


def framework_of(target: object) -> Framework:
    for framework in imported():
        if framework.reader.recognises(target):
            return framework
    taken = ", or ".join(framework.targets for framework in FRAMEWORKS)
    raise TypeError(f"check takes {taken}; it was given a {type(target).__name__}")
