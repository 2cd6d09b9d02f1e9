"""What the interpreter finds in a body. None of it steers the run."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from burr_validate.diagnostics.span import Span
from burr_validate.model.workflow import Gap, Hazard
from burr_validate.terms.term import PathCondition


class Update(NamedTuple):
    """A call that makes a new state, which is wasted unless something uses its result."""

    names: Collection[Any]
    conditions: PathCondition
    place: Span | None


class Extent(NamedTuple):
    """How much had been found at some moment."""

    hazards: int
    gaps: int
    updates: int
    raises: bool
    escaped: frozenset[str]
    interrupt: Span | None


@dataclass(slots=True)
class BodyFindings:
    hazards: list[Hazard] = field(default_factory=list)
    gaps: dict[Gap, None] = field(default_factory=dict)
    updates: list[Update] = field(default_factory=list)
    used_updates: set[int] = field(default_factory=set)  # By their place in `updates`.
    # Keys that were assigned in place on the state, and then read.
    read_back: set[Any] = field(default_factory=set)
    # Where the value of each key was first changed in place.
    changed: dict[str, tuple[PathCondition, Span | None]] = field(default_factory=dict)
    raises: bool = False  # Some path ends in an exception that the body does not catch.
    escaped: frozenset[str] = frozenset()  # Keys that unread code gets, presumably to read.
    interrupt: Span | None = None  # Where the body pauses the run.
    is_configured: bool = False  # A setting has decided which way it goes.
    other_labels: set[str] = field(default_factory=set)  # The texts that the other ways name.

    def add_update(
        self, names: Collection[Any], conditions: PathCondition, place: Span | None
    ) -> int:
        """Gives the update's number, for the lineage of the state that it makes."""
        self.updates.append(Update(names, conditions, place))
        return len(self.updates) - 1

    def extent(self) -> Extent:
        sizes = len(self.hazards), len(self.gaps), len(self.updates)
        return tuple.__new__(Extent, (*sizes, self.raises, self.escaped, self.interrupt))

    def forget_hazards(self, since: Extent) -> None:
        del self.hazards[since.hazards :]

    def forget_gaps(self, since: Extent) -> None:
        while len(self.gaps) > since.gaps:
            self.gaps.popitem()

    def forget(self, since: Extent) -> None:
        self.forget_hazards(since)
        self.forget_gaps(since)
        self.used_updates -= set(range(since.updates, len(self.updates)))
        del self.updates[since.updates :]
        self.raises, self.escaped, self.interrupt = since.raises, since.escaped, since.interrupt
