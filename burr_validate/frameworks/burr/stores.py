"""Patches Burr's persisters and trackers, and the user's own, so that none touches its store."""

import inspect
from collections.abc import Generator
from typing import Any

from burr.core import persistence

from burr_validate.frameworks.interception import watch_subclasses, when_imported

# What each method gives instead: the answers of a store that is ready and empty.
_ANSWERS: dict[str, Any] = {
    "initialize": lambda: None,
    "is_initialized": lambda: True,
    "list_app_ids": list,
    "load": lambda: None,
    "save": lambda: None,
}


def disarm_stores() -> None:
    for base in (
        persistence.BaseStateLoader,
        persistence.BaseStateSaver,
        persistence.AsyncBaseStateLoader,
        persistence.AsyncBaseStateSaver,
    ):
        watch_subclasses(base, _disarm)
    when_imported("burr.tracking.client", _accept_any_project)
    when_imported("burr.tracking.s3client", lambda module: _never_connect(module.S3TrackingClient))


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
    is_async = issubclass(store, persistence.AsyncBaseStateSaver)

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
