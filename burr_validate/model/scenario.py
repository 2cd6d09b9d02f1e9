"""Scenarios: how a run starts, and the calls that drive it."""

import enum
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.span import Span
from burr_validate.model.consumers import Consumer
from burr_validate.terms.term import FALSE, NONE, Term, is_ground

if TYPE_CHECKING:
    from burr_validate.model.workflow import UnknownName


class Does(enum.Enum):
    """What a call does with the app."""

    RUN = "runs it to a halt or to its end"
    STEP = "runs one step"
    READ_SAVED = "asks the store for a run's state"
    WRITE_SAVED = "changes a run's state in the store"


class Method(NamedTuple):
    name: str
    does: Does = Does.RUN
    is_async: bool = False
    yields: bool = False  # The caller takes the steps one by one, and may stop at any.
    takes_state: bool = False  # It is given a starting state, rather than halts and inputs.


class Mismatch(NamedTuple):
    """Why a method does not take the arguments that it is given."""

    message: str
    fix: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Supplied:
    """What callers give a run. None means "not known", which is not the same as empty."""

    state: Mapping[str, Term] | None = None  # Beside the app's own state.
    inputs: Sequence[str] | None = None
    halt_before: Sequence[str] | None = None
    halt_after: Sequence[str] | None = None
    caller_writes: Sequence[str] | None = None  # The keys that a caller sets while it is paused.
    chooses_steps: bool = False  # The caller replaces the framework's choice of the next step.
    brings_store: bool = False  # A server, or the graph around it, gives the app its store.
    is_served: bool = False  # A server runs the app, by async calls that are not in sight.
    notes: Sequence[Diagnostic] = ()  # What could not be told about the callers.

    @property
    def halts_known(self) -> bool:
        return self.halt_before is not None or self.halt_after is not None


@dataclass(frozen=True, eq=False, kw_only=True)
class RunCall(Supplied):
    """One call of an app. With no `method` it stands for calls that are not in sight."""

    method: Method | None = None
    location: Span | None = None
    resume: Term | None = None  # Its answer to a pause, if it gives one.
    input_values: Mapping[str, Term] = field(default_factory=dict)
    skips_step: bool = False  # It writes as a step of its choice, which then counts as done.
    mismatch: Mismatch | None = None
    unknown_names: Sequence["UnknownName"] = ()  # Among its arguments.
    fixed_inputs: bool = False  # Some input is a constant, which may decide where the run goes.

    # Each of these is NONE where the call gives none, and None where that cannot be told.
    config: Term | None = None  # As it is passed.
    context: Term | None = None
    thread: Term | None = None  # The saved run that its config names.
    has_null_thread: Term = FALSE  # When it names None as its thread.
    has_fresh_thread: bool = False  # The code has just made up the thread's id.
    # What steps find under `configurable`, with what is bound to the app. None if not known.
    configurable: Mapping[str, Term] | None = None

    starts: bool | None = None  # Whether it starts a run, rather than going on with one.
    follows: Sequence["RunCall"] = ()  # The other calls that may come before it on its thread.
    previous: "RunCall | None" = None  # The one of those that is sure to come just before it.
    repeats: bool = False  # It follows itself on its thread, as in a loop or in a handler.
    # The keys for which it brings again what an earlier turn had, and whether as plain data.
    resent: Mapping[str, bool] = field(default_factory=dict)
    ignored: Sequence[str] = ()  # Keys that it gives anew, where a saved state takes their place.
    is_on_empty_thread: bool = False  # No call in sight can have come before it there.

    is_nested: bool = False  # A step or a tool makes it, so it inherits the config of that run.
    must_be_async: bool = False  # The app was built for async calls alone.
    runs_others: bool = False  # It runs other graphs too, with the same arguments.
    is_for_variant: bool = False  # Its factory's arguments may wire the graph in another way.
    is_doubtful: bool = False  # It may run another app, so only its own code is judged.
    consumer: Consumer | None = None  # The code that is handed its result.

    @property
    def runs(self) -> bool:
        return self.method is None or self.method.does in (Does.RUN, Does.STEP)

    @property
    def is_known_start(self) -> bool:
        """Whether it is sure to start a run of this very graph, on keys that are known."""
        return bool(
            self.method and self.starts and self.state is not None and not self.is_for_variant
        )

    @property
    def is_open(self) -> bool:
        """Whether it is a call of which the starting state, the halts or the inputs are unknown."""
        if self.method is None or not self.runs:
            return False
        if self.method.takes_state:
            return self.state is None and self.starts is not False
        return self.inputs is None or (self.method.does is Does.RUN and not self.halts_known)

    def without_config(self) -> "RunCall":
        """The call, where what it leaves out of its config may come from elsewhere."""
        thread, context = (None if each is NONE else each for each in (self.thread, self.context))
        return replace(self, thread=thread, context=context, configurable=None)

    def at(self, location: Span | None) -> "RunCall":
        names = [each._replace(location=location) for each in self.unknown_names]
        return replace(self, location=location, unknown_names=names)

    @property
    def fingerprint(self) -> Hashable:
        """Equal for calls that the rules would judge alike, if they passed the same values."""
        names = (self.state, self.configurable)
        return (
            (self.method, self.starts, self.brings_store, self.chooses_steps, self.mismatch),
            tuple(each.name for each in self.unknown_names),
            (self.thread is NONE, self.context is NONE, self.inputs, self.caller_writes),
            tuple(None if each is None else frozenset(each) for each in names),
            tuple((each.halt_before, each.halt_after) for each in (self, *self.follows)),
        )

    @property
    def state_fingerprint(self) -> Hashable:
        """Equal for calls that pass the same keys and the same constants."""
        if self.state is None:
            return None
        return frozenset(
            (n, value if is_ground(value) else None) for n, value in self.state.items()
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Scenario(Supplied):
    """A start, and the calls that drive the runs from it, in the order in which they are met."""

    entrypoint: str | None = None  # In place of the graph's own.
    calls: Sequence[RunCall] = ()
    doubtful_calls: Sequence[RunCall] = ()
    has_other_halts: bool = False  # A call that could not be read may stop it elsewhere.
    is_sample: bool = False  # Other runs start on other values, so it proves nothing about all.

    @property
    def halts_known(self) -> bool:
        return super().halts_known and not self.has_other_halts
