"""Waits for a change that may bear on a check."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from watchfiles import DefaultFilter, watch

from burr_validate.support.dependencies import Dependencies, Present

_TICK = 100  # Milliseconds.
_TICKS_BETWEEN_LOOKS = 10  # At what lies outside the folders.
_CALM = 30  # Milliseconds with no further change, as an editor may save in several steps.
_SOURCES = (".py", ".ipynb", ".json", ".toml")


def changes(folders: Iterable[Path], dependencies: Callable[[], Dependencies]) -> Iterator[None]:
    """Gives one at the start, and one after each change. None is missed while the caller works.

    `dependencies` gives those of the last check. They may lie anywhere, and be of any kind.
    """
    events = watch(
        *folders,
        watch_filter=DefaultFilter(),
        step=_CALM,
        rust_timeout=_TICK,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    next(events)  # Only then is it watching.
    yield
    for number, found in enumerate(events):
        if not found and number % _TICKS_BETWEEN_LOOKS:
            continue
        # The stamps are many, and a new version of a package shows in the other answers too.
        known = {
            question: it for question, it in dependencies().items() if found or question != "stamp"
        }
        is_source = any(path.lower().endswith(_SOURCES) or Path(path).is_dir() for _, path in found)
        if is_source or not Present().holds(known):
            yield
