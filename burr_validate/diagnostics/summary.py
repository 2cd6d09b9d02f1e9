"""All that a check of one app leaves behind. It is plain data, so it can be sent and cached."""

from dataclasses import dataclass
from typing import NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic, Hop, of_kind
from burr_validate.diagnostics.graph import GraphView
from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.uses import AppUses


class Coverage(NamedTuple):
    """What a check looked at."""

    actions: tuple[Hop, ...] = ()
    calls: tuple[tuple[Span, bool], ...] = ()  # Each with whether its halts or keys are known.
    seconds: float = 0  # Of processor time.
    caller_seconds: float = 0
    read_in_full: int = 0  # How many of the actions.
    rules_off: tuple[str, ...] = ()  # Switched off, or lacking what they need, wholly or in part.

    @property
    def judged_calls(self) -> set[Span]:
        return {span for span, is_known in self.calls if is_known}


@dataclass(frozen=True)
class AppSummary:
    target: str = ""  # The name that the user would give it.
    framework: str = ""
    diagnostics: tuple[Diagnostic, ...] = ()
    uses: AppUses = AppUses()
    coverage: Coverage = Coverage()
    graph: GraphView = GraphView()
    document: str = ""  # A first contract or a snapshot, as JSON, if one was asked for.

    @property
    def with_symptoms(self) -> list[Diagnostic]:
        """A symptom is kept in the data, so that it shows if the user hides only its cause."""
        return of_kind(self.diagnostics, "error", "warning")

    @property
    def problems(self) -> list[Diagnostic]:
        """Without those that a problem at least as grave explains."""
        found = self.with_symptoms
        causes = [each for each in found if each.effects]
        grave = of_kind(causes, "error")
        return [it for it in found if not it.causes_among(grave if it.kind == "error" else causes)]

    @property
    def errors(self) -> list[Diagnostic]:
        return of_kind(self.problems, "error")

    @property
    def unchecked(self) -> list[Diagnostic]:
        return of_kind(self.diagnostics, "unchecked")

    @property
    def notes(self) -> list[Diagnostic]:
        return of_kind(self.diagnostics, "note", "detail")
