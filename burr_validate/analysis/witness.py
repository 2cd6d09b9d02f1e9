"""What a search is asked to keep to, and what it finds."""

from collections.abc import Collection
from typing import NamedTuple

from burr_validate.analysis.supersteps import Edge, Superstep
from burr_validate.analysis.theory import Answer
from burr_validate.terms.term import PathCondition


class Limits(NamedTuple):
    survive: bool = True  # The run has not already failed.
    pause: bool = True  # It may pass a halt.
    avoid: Collection[Superstep] = ()


class Doubt(NamedTuple):
    """The place at which a path depends on a value that cannot be worked out."""

    superstep: Superstep
    edge: Edge | None  # None if the goal itself does, or the initial state.
    wanted: PathCondition  # What must hold after the edge, or as the run starts.


class Witness(NamedTuple):
    answer: Answer
    edges: tuple[Edge, ...] = ()
    superstep: Superstep | None = None
    outer: "Witness | None" = None  # How the run reached this sub-graph.
    doubt: Doubt | None = None
    goal: PathCondition = ()
    spent: bool = False
    # Of an unproved one: it is proved from here on, for every run that gets here.
    sure_from: Superstep | None = None

    @property
    def pauses(self) -> bool:
        return any(edge.pauses for edge in self.edges) or bool(self.outer and self.outer.pauses)

    @property
    def meets_unseen_caller(self) -> bool:
        """Whether it pauses for a caller that may write any key."""
        own = any(edge.pauses and edge.given is None for edge in self.edges)
        return own or bool(self.outer and self.outer.meets_unseen_caller)


NOT_FOUND = Witness(Answer.UNSAT)
SPENT = Witness(Answer.UNKNOWN, spent=True)
