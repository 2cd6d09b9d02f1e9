"""How a further try at loading a file differs from the first. `remedy_table` has each kind."""

import enum
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from burr_validate.loading.missing import CodeSpan, Missing, MissingResource


class FallbackSite(NamedTuple):
    """An expression or statement of the user's that has failed, and now gives a stand-in."""

    place: CodeSpan
    node: str  # Its class in `ast`. A statement and its expression can have one place.
    error: str  # The class of what it raised. Any other still gets through.
    resource: MissingResource
    unset: tuple[str, ...] = ()  # The variables that a guard found empty. They get the stand-in.


class Remedy(NamedTuple):
    kind: Missing
    subject: Hashable = None  # What the kind's patch is for, such as the name of a variable.


Remedies = frozenset[Remedy]


class Rank(enum.IntEnum):
    """The order in which proposals are tried."""

    REAL_VALUES = enum.auto()
    NAMED = enum.auto()  # The error says what it lacks.
    PROMPTED = enum.auto()
    FAILED_CALL = enum.auto()
    GUESS = enum.auto()  # Some of its variables may not be needed.
    LAST = enum.auto()


class Proposal(NamedTuple):
    """What may get a load past one failure."""

    remedies: Remedies
    rank: Rank

    @classmethod
    def of(cls, kind: Missing, subjects: Iterable[Hashable], rank: Rank) -> "Proposal":
        return cls(frozenset(Remedy(kind, subject) for subject in subjects), rank)


class StartOver(Exception):
    """The next try needs a new process, since a library remembers the last one."""

    def __init__(self, remedies: Remedies) -> None:
        self.remedies = remedies
