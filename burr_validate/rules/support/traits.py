"""What a rule says about itself, beside its name and its documentation."""

import enum
from typing import NamedTuple


class Subject(enum.IntEnum):
    """What a rule finds fault with. One read, or one write, gets at most one problem."""

    WRITE = 0
    READ = 1
    OTHER = 2


class Need(enum.Flag):
    """What must be known for a rule to run."""

    NOTHING = 0
    ENTRYPOINT = enum.auto()
    PATHS = enum.auto()  # The entrypoint, and that of each graph around this one.
    HALTS = enum.auto()


class Traits(NamedTuple):
    kind: Subject = Subject.OTHER
    rank: int = 0  # Of two rules of one kind, the lower rank names the cause, and is kept.
    needs: Need = Need.NOTHING
    takes_part: bool = False  # With its needs not met, it still judges the part that is known.
    is_local: bool = False  # It judges one action alone, so it holds in any shape of graph.
