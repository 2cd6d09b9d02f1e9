"""The way into this room: from targets to the results of checking them.

If nothing has changed since the last run, the answer comes before any more of the package loads.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from burr_validate.diagnostics.results import Results
from burr_validate.loading import messages
from burr_validate.support.dependencies import Dependencies, Present
from burr_validate.workspace.cache import CacheEntry, ResultCache, key_of
from burr_validate.workspace.request import Cancelled as Cancelled
from burr_validate.workspace.request import CheckRequest as CheckRequest

if TYPE_CHECKING:
    from burr_validate.workspace.scheduling import Scheduler


class Checker:
    """It does one check at a time.

    A `warm` one is for a process that checks again and again, and may have threads. It keeps the
    installed libraries in a warm parent, and its results in memory in place of the cache on disk.
    """

    def __init__(self, warm: bool = False) -> None:
        self._is_warm, self._is_cancelled = warm, False
        self.dependencies: Dependencies = {}  # Those of the last results, as far as they are known.

    @cached_property
    def _scheduler(self) -> "Scheduler":
        from burr_validate.workspace.scheduling import Scheduler

        return Scheduler(self._is_warm)

    def check(
        self,
        request: CheckRequest,
        meanwhile: Callable[[int, int], None] = lambda *_: None,
        unsaved: Mapping[Path, str] | None = None,
        early: Callable[[Results], None] | None = None,
    ) -> Results:
        """`meanwhile` is told from time to time how many files are done, and of how many.

        `unsaved` is the text of the files that an editor has changed. `early` is given the
        last results with each new problem in them, while other files still load. Raises Cancelled.
        """
        self._is_cancelled = False
        is_cached = request.uses_cache and request.is_self_contained and not self._is_warm
        cache, key = ResultCache() if is_cached and not unsaved else None, key_of(request)
        if cache and (entry := cache.get(key)) and Present().holds(entry.dependencies):
            self.dependencies = entry.dependencies
            results: Results = messages.decode(entry.result.encode())
            return results

        def waiting(done: int, total: int) -> None:
            if self._is_cancelled:
                raise Cancelled
            meanwhile(done, total)

        results, self.dependencies, is_complete = self._scheduler.check(
            request, unsaved or {}, cache, waiting, early
        )
        if cache:
            if is_complete:
                cache.put(key, CacheEntry(self.dependencies, messages.encode(results).decode()))
            cache.prune()
        return results

    def cancel(self) -> None:
        """Calls off the check that is under way. Any thread may call it."""
        self._is_cancelled = True

    def close(self) -> None:
        """Ends the warm parent. A further check starts another."""
        self._scheduler.close()
