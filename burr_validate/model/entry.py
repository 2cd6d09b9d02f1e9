"""Entries: the ways in which a run starts or resumes."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.span import Span
from burr_validate.terms.term import Term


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


class ResultRead(NamedTuple):
    """A key that the caller takes from the state that its call returns."""

    key: str
    location: Span
    required: bool = True  # False for `get`.
    always: bool = True  # False under a test of the result, which may tell whether it is there.


@dataclass(frozen=True, eq=False)
class Entry:
    """One way in. None means "not known", which is not the same as empty.

    A workflow is read for an entry that stands for several `calls`, each an entry of its own.
    """

    entrypoint: str | None = None  # In place of the graph's own.
    state: Mapping[str, Term] | None = None  # What the caller gives, beside the app's own state.
    inputs: Sequence[str] | None = None
    halt_before: Sequence[str] | None = None
    halt_after: Sequence[str] | None = None
    has_other_halts: bool = False  # A call that could not be read may stop it elsewhere.
    caller_writes: Sequence[str] | None = None  # The keys that a caller sets while it is paused.
    chooses_steps: bool = False  # The caller replaces the framework's choice of the next step.
    brings_store: bool = False  # A server, or the graph around it, gives the app its store.
    calls: Sequence["Entry"] = ()
    is_sample: bool = False  # Other runs start on other values, so it proves nothing about all.
    notes: Sequence[Diagnostic] = ()  # What could not be told about the callers.

    # Of one call:
    location: Span | None = None
    method: Method | None = None  # None if the entry is no real call.
    starts: bool | None = None  # Whether it starts a run, rather than going on with one.
    follows: Sequence["Entry"] = ()  # The calls that may have paused the run that it goes on with.
    fixed_inputs: bool = False  # Some input is a constant, which may decide where the run goes.
    thread: Term | None = None  # The saved run that its config names. NONE if it names none.
    must_be_async: bool = False  # The app was built for async calls alone.
    runs_others: bool = False  # It runs other graphs too, with the same arguments.
    is_for_variant: bool = False  # Its factory's arguments may wire the graph in another way.
    reads: Sequence[ResultRead] = ()

    @property
    def halts_known(self) -> bool:
        is_given = self.halt_before is not None or self.halt_after is not None
        return is_given and not self.has_other_halts

    @property
    def is_open(self) -> bool:
        """Whether it is a call of which the starting state, the halts or the inputs are unknown."""
        if self.method is None or self.method.does not in (Does.RUN, Does.STEP):
            return False
        if self.method.takes_state:
            return self.state is None and self.starts is not False
        return self.inputs is None or (self.method.does is Does.RUN and not self.halts_known)
