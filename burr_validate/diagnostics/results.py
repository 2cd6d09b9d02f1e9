"""What one run of the command found: the input of every format."""

from dataclasses import dataclass, field

from burr_validate.diagnostics.report import Problem, Report


@dataclass(frozen=True)
class AppResult:
    """An app, by the name that the user would give it, and its report."""

    target: str
    report: Report


@dataclass(frozen=True)
class Failure:
    """A target that could not be checked: why, and what to try."""

    target: str
    cause: str
    hint: str


@dataclass(frozen=True)
class Results:
    apps: list[AppResult] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # Those that belong to no app.
    # Taken before any problem is left out, since a problem's like may be among those.
    fingerprints: dict[Problem, str] = field(default_factory=dict)

    @property
    def problems(self) -> list[Problem]:
        return [problem for app in self.apps for problem in app.report.problems]
