"""What the check of saved runs asks of a framework."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Protocol

from burr_validate.frameworks.databases import Database
from burr_validate.model.saved import CorruptRun, SavedRun, Tracked
from burr_validate.model.workflow import Join


class Runs(NamedTuple):
    total: int  # For the progress bar; it need not be exact.
    each: Iterator[SavedRun | CorruptRun]


class Triggers(NamedTuple):
    """What a store knows a graph's parts by."""

    joins: Mapping[str, Join] = {}
    tracked: frozenset[Tracked] | None = None  # None if the store keeps no versions.


class SavedRuns(Protocol):
    loads_classes: bool  # A run is not loaded at all unless each stored object fits its class.

    def runs_in(self, database: Database) -> Runs:
        """The latest state of each run. Raises `ForeignStore` if it holds no such table."""

    def runs_of(self, store: Any, target: Any) -> Runs | Database:
        """Those of a live store, or the database behind it."""

    def as_loaded(self, target: Any) -> "RunLoader":
        """What the app makes of each run that it loads."""

    def triggers(self, graph: Any) -> Triggers: ...

    def declared_types(self, graph: Any) -> Mapping[str, Any]:
        """The annotation of each key that has one."""

    def keeps_class(self, cls: type) -> bool:
        """Whether a store saves such an object under the name of its class."""

    def default_fix(self, key: str) -> str:
        """How to give a key to the runs that lack it."""


class RunLoader(Protocol):
    def __call__(self, run: SavedRun) -> SavedRun: ...
