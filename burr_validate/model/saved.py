"""A run at rest, as a store or a snapshot describes it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from burr_validate.model.scenario import Scenario


class Unknown(NamedTuple):
    """A value of which at most the type is known."""

    kind: type | None = None


class Instance(NamedTuple):
    """An object that was stored under the name of its class. That class is never imported."""

    module: str
    name: str
    fields: Mapping[str, Any] | None = None
    argument: Any = Unknown()  # What its class was called with, if not with fields.


class Packed:
    """A stored object that is decoded only if something looks into it."""

    __slots__ = ()

    def opened(self) -> Any:
        raise NotImplementedError


class Either(NamedTuple):
    """Any of these values. A snapshot stands for many runs."""

    options: Sequence[Any]


class Arrival(NamedTuple):
    """The sources that have reached a join."""

    join: str  # As the store names it.
    target: str
    arrived: frozenset[str]


class Tracked(NamedTuple):
    """A part of the graph of which the store keeps a version."""

    kind: Literal["key", "node", "join"]
    name: str


class Reuse(NamedTuple):
    """A call that starts a new turn on a finished run's thread."""

    is_sure: bool  # It names this very thread. Otherwise it may be given any.
    given: frozenset[str]  # The keys of its input.


class Place(NamedTuple):
    """Where a run rests. With neither `at`, `after` nor `arrivals`, it has finished."""

    at: tuple[str, ...] = ()  # The steps that run next.
    after: str | None = None  # The step whose transitions say what runs next.
    ran: frozenset[str] = frozenset()  # The steps that have run, as far as the store says.
    arrivals: tuple[Arrival, ...] = ()
    done: frozenset[str] | None = frozenset()  # Those of `at` that have finished. None: some have.
    arriving: tuple[Arrival, ...] = ()  # The joins that those have reached.
    unseen: frozenset[Tracked] = frozenset()  # What has changed since the run was last resumed.
    reuse: Reuse | None = None


class Question(NamedTuple):
    """What a step was asking when it paused: the value itself, or a digest of its source."""

    number: int  # How many answers the step had been given.
    value: Any = Unknown()
    digest: str = ""


class SavedRun(NamedTuple):
    id: str
    place: Place
    state: Mapping[str, Any]
    payloads: Sequence[tuple[str, Any]] = ()  # Each with the step that it is sent to.
    pending: Mapping[str, Any] = {}  # What the steps that are done have written.
    questions: Sequence[Question] = ()
    inner: Mapping[str, "SavedRun"] = {}  # The runs inside its sub-graphs, by their step.
    unsaved: Sequence[str] = ()  # Keys that have been written, whose values the row lacks.
    history: Callable[[], Collection[str]] | None = None  # Asks the store for `place.ran`.


class CorruptRun(NamedTuple):
    id: str
    cause: str


@dataclass(frozen=True, eq=False)
class SavedScenario(Scenario):
    """The scenario of a run that goes on from where it was saved."""

    after: str | None = None
