"""How a further try at loading a file differs from the first."""

from typing import NamedTuple

from burr_validate.loading.examples import Example
from burr_validate.loading.lacks import Lack, Position


class Weak(NamedTuple):
    """An expression or statement of the user's that has failed for want of something."""

    place: Position
    node: str  # Its class in `ast`. A statement and its expression can have one place.
    error: str  # The class of what it raised. Any other still gets through.
    lack: Lack
    unset: tuple[str, ...] = ()  # The variables that a guard found empty. They get the stand-in.


class Remedies(NamedTuple):
    """Any try that has these, even empty ones, also has its network closed."""

    variables: frozenset[str] = frozenset()  # These are made up.
    weak: frozenset[Weak] = frozenset()
    lent: frozenset[str] = frozenset()  # Missing modules whose stubs a library is given too.
    imported_first: frozenset[str] = frozenset()  # The project's own way into a cycle of imports.
    examples: frozenset[Example] = frozenset()
    fills_settings: bool = False
    sees_handled: bool = False  # Watches for an error that the user's code swallows.

    def joined(self, other: "Remedies") -> "Remedies":
        return Remedies(
            self.variables | other.variables,
            self.weak | other.weak,
            self.lent | other.lent,
            self.imported_first | other.imported_first,
            self.examples | other.examples,
            self.fills_settings or other.fills_settings,
            self.sees_handled or other.sees_handled,
        )


class Cure(NamedTuple):
    """What may get a load past one failure."""

    remedies: Remedies
    is_guess: bool = False  # Some of its variables may not be needed.


class StartOver(Exception):
    """The next try needs a new process, since a library remembers the last one."""

    def __init__(self, remedies: Remedies) -> None:
        self.remedies = remedies
