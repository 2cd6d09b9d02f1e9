"""What a rule says about itself, beside its name and its documentation."""

import enum
from typing import Literal, NamedTuple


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
    KEYS = enum.auto()  # Which keys a run starts with.


class Traits(NamedTuple):
    kind: Subject = Subject.OTHER
    rank: int = 0  # Of two rules of one kind, the lower rank names the cause, and is kept.
    needs: Need = Need.NOTHING
    wants: Need = Need.NOTHING  # Without this, it judges only the part that is known.
    shows_one_run: bool = False  # One run proves it, so the values of one call are enough.
    spares_tests: bool = False  # A test may stop early on purpose, so there it is a warning.
    finds_unused: bool = False  # No mistake if another shape of the app uses it.
    is_of_values: bool = False  # A saved run that fails alike, on the same key, is not told too.
    # The edit that mends it: a key in one of an action's two lists, or a result that is kept.
    mended_by: Literal["reads", "writes", "keeping"] | None = None
    is_local: bool = False  # It judges one action alone, so it holds in any shape of graph.
