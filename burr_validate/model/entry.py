"""Entries: the ways in which a run starts or resumes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from burr_validate.model.span import Span
from burr_validate.terms.term import Term


@dataclass(frozen=True, eq=False)
class Entry:
    """One way in. None means "not known", which is not the same as empty."""

    entrypoint: str | None = None  # In place of the graph's own.
    state: Mapping[str, Term] | None = None  # What the caller gives, beside the app's own state.
    inputs: Sequence[str] | None = None
    halt_before: Sequence[str] | None = None
    halt_after: Sequence[str] | None = None
    caller_writes: Sequence[str] | None = None  # The keys that a caller sets while it is paused.
    location: Span | None = None  # The call.

    @property
    def halts_known(self) -> bool:
        return self.halt_before is not None or self.halt_after is not None
