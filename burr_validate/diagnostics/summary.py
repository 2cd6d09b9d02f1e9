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
    def problems(self) -> list[Diagnostic]:
        return of_kind(self.diagnostics, "error", "warning")

    @property
    def errors(self) -> list[Diagnostic]:
        return of_kind(self.diagnostics, "error")

    @property
    def unchecked(self) -> list[Diagnostic]:
        return of_kind(self.diagnostics, "unchecked")

    @property
    def notes(self) -> list[Diagnostic]:
        return of_kind(self.diagnostics, "note", "detail")
