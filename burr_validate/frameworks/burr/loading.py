"""What the loader changes in Burr, so that no store is touched and stand-ins are taken.

Importing this does not import Burr.
"""

import inspect
import sys
from collections.abc import Generator
from types import ModuleType
from typing import Any

from burr_validate.frameworks.interception import watch_subclasses, when_imported
from burr_validate.terms.stand_in import StandIn

# What each method gives instead: the answers of a store that is ready and empty.
_ANSWERS: dict[str, Any] = {
    "initialize": lambda: None,
    "is_initialized": lambda: True,
    "list_app_ids": list,
    "load": lambda: None,
    "save": lambda: None,
}


def neutralise() -> None:
    when_imported("burr.core", _change_core)
    when_imported("burr.tracking.client", _accept_any_project)
    when_imported("burr.tracking.s3client", lambda module: _never_connect(module.S3TrackingClient))


def _change_core(core: ModuleType) -> None:
    for name in ("BaseStateLoader", "BaseStateSaver"):
        watch_subclasses(getattr(core.persistence, name), _disarm)
        watch_subclasses(getattr(core.persistence, f"Async{name}"), _disarm)
    builder = core.ApplicationBuilder
    stock_with_state, stock_initialize_from = builder.with_state, builder.initialize_from

    # Unpacking a stub gives no keys, and tells the loader that some may be hidden.
    def with_state(self: Any, state: Any = None, **values: Any) -> Any:
        held = state._state if isinstance(state, core.State) else state
        given = core.State({**held}) if _is_stub(held) else state
        return stock_with_state(self, given, **values)

    def initialize_from(self: Any, *arguments: Any, **keywords: Any) -> Any:
        stock_initialize_from(self, *arguments, **keywords)
        if _is_stub(self.default_state):
            self.default_state = {**self.default_state}
        return self

    builder.with_state, builder.initialize_from = with_state, initialize_from
    builder.with_tracker = lambda self, *_, **__: self
    core.graph.Graph.visualize = lambda *_, **__: None  # It writes files and opens a viewer.


def _is_stub(state: object) -> bool:
    return isinstance(state, StandIn)


def _disarm(store: Any) -> None:
    for name, answer in _ANSWERS.items():
        if inspect.isfunction(method := vars(store).get(name)):
            setattr(store, name, _answering(answer, inspect.iscoroutinefunction(method)))
    # The loader sends SQLite to a scratch file. The others would connect to a server.
    module = store.__module__
    if module.startswith("burr.integrations.persisters.") and "sqlite" not in module:
        _never_connect(store)


def _answering(answer: Any, is_async: bool) -> Any:
    async def later(*_: Any, **__: Any) -> Any:
        return answer()

    return later if is_async else lambda *_, **__: answer()


def _never_connect(store: Any) -> None:
    is_async = issubclass(store, sys.modules["burr.core.persistence"].AsyncBaseStateSaver)

    def unconnected(cls: Any, *_: Any, **__: Any) -> Any:
        return cls()

    for name, method in list(vars(store).items()):
        if name in ("from_values", "from_config"):
            setattr(store, name, classmethod(unconnected))
        elif name in ("cleanup", "__del__", "__exit__", "__aexit__"):
            setattr(store, name, _answering(lambda: None, inspect.iscoroutinefunction(method)))
    store.__init__ = lambda *_, **__: None
    if is_async:  # Some of these factories are awaited, and some are not.
        store.__await__ = _itself


def _itself(store: Any) -> Generator[None, None, Any]:
    yield from ()
    return store


def _accept_any_project(module: Any) -> None:
    """The local tracker opens nothing until a build, but refuses a placeholder for its names."""
    stock = module.LocalTrackingClient.__init__

    def __init__(self: Any, project: Any, storage_dir: Any = "~/.burr", *_: Any, **__: Any) -> None:
        stock(self, str(project), str(storage_dir))

    module.LocalTrackingClient.__init__ = __init__
