"""What a run hands to the code around it, and what that code does with it."""

import enum
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from burr_validate.diagnostics.span import Span
from burr_validate.terms.term import TRUE, PathCondition, Term

if TYPE_CHECKING:
    from burr_validate.model.scenario import RunCall
    from burr_validate.model.workflow import Hazard, UnknownName, Workflow


class Occasion(enum.Enum):
    """When a value is handed over. That also says which state its terms speak of."""

    ALWAYS = "in every run"
    PERHAPS = "in runs that cannot be named, so that it proves nothing alone"
    STEP = "when a step has run; its terms speak of the state that the step was given"
    PAUSE = "when a step's body pauses; the same"
    STATE = "whenever the state has changed, or just after one step"
    HALT = "where the run stops between two steps"
    END = "when the call returns, at a halt or at the end of the run"


class Moment(NamedTuple):
    occasion: Occasion
    step: str | None = None  # By its id.
    when: PathCondition = ()


class NameSet(NamedTuple):
    """The names that a value is one of, or that a dict has for its keys."""

    noun: str
    known: Sequence[str]
    is_open: bool = False  # There are others, so only a near miss is a mistake.
    is_the_apps: bool = True  # Another app would have others.
    mistaken: Collection[str] = ()  # What a caller would look for if it took the dict for a state.


class Piece(NamedTuple):
    """A value that is handed over, or a part of one: a `term`, or a `kind` with its `parts`."""

    text: str  # What it is, for messages. With none, it has no say in whether a use works.
    term: Term | None = None
    kind: type | None = None
    parts: Mapping[Any, "Piece"] = {}  # By key, attribute or position.
    when: Term = TRUE  # When the dict around it has it.
    is_open: bool = False  # It may have other parts, or be of a subclass.
    is_state: bool = False  # Beside its parts, it has the keys of the state.
    visible: Collection[str] | None = None  # Those keys, if not all.
    names: NameSet | None = None
    fix: str = ""  # For code that takes it for something else.


class Delivery(NamedTuple):
    """One kind of result, chunk or event."""

    piece: Piece
    moment: Moment
    note: str = ""  # Why it has this shape.


class Misreading(NamedTuple):
    """A use of a piece that fails, or that cannot work, when the `moment` comes."""

    moment: Moment
    location: Span | None
    message: str
    fix: str
    note: str = ""
    raises: bool = True
    is_async: bool = False  # The mistake is in how it is awaited or iterated.
    tests: PathCondition = ()  # Those that the caller makes on its way there.


class StateRead(NamedTuple):
    """A hazard of the caller's, in the state that it is handed."""

    moment: Moment
    hazard: "Hazard"


class Consumption(NamedTuple):
    reads: Sequence[StateRead] = ()
    misreadings: Sequence[Misreading] = ()
    unknown_names: Sequence["UnknownName"] = ()
    last_steps: Collection[str] = ()  # The caller leaves its loop when one of these has run.
    is_used: bool = False  # Some use of a piece works.


class Consumer(Protocol):
    def __call__(self, workflow: "Workflow", call: "RunCall") -> Consumption:
        """Reads the code that is handed what a run of this workflow gives."""
