"""What one run of the command found: the input of every format."""

from dataclasses import dataclass, field, replace

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.summary import AppSummary


@dataclass(frozen=True)
class Results:
    apps: list[AppSummary] = field(default_factory=list)
    failures: list[Diagnostic] = field(default_factory=list)
    notes: list[Diagnostic] = field(default_factory=list)  # Those that belong to no app.
    # Taken before any problem is left out, since a problem's like may be among those.
    fingerprints: dict[Diagnostic, str] = field(default_factory=dict)

    @property
    def problems(self) -> list[Diagnostic]:
        return [problem for app in self.apps for problem in app.problems]

    @property
    def with_symptoms(self) -> list[Diagnostic]:
        return [problem for app in self.apps for problem in app.with_symptoms]

    def noting(self, *notes: Diagnostic) -> "Results":
        return replace(self, notes=[*self.notes, *notes])
