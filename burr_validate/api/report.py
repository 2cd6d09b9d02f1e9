"""The public face of an app's summary."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from burr_validate.diagnostics import plain
from burr_validate.diagnostics.diagnostic import Diagnostic, Hop, Severity, note
from burr_validate.diagnostics.span import Location, Span
from burr_validate.diagnostics.summary import AppSummary

if TYPE_CHECKING:
    import graphviz


@dataclass(frozen=True)
class Problem:
    """One mistake. `path` holds the action names from the entrypoint to the failure."""

    rule: str
    severity: Severity
    action: str
    keys: tuple[str, ...]
    message: str
    path: tuple[str, ...] = ()
    location: Location | None = None
    fix: str = ""
    _origin: Diagnostic = field(default=Diagnostic("", "error", ""), repr=False, compare=False)

    def __str__(self) -> str:
        return plain.problem_text(_diagnostic(self))


@dataclass(frozen=True)
class Unchecked:
    """An action that could not be read in full, or a failure that could not be proved."""

    action: str
    reason: str
    location: Location | None = None
    fix: str = ""  # What would get it checked.


@dataclass(frozen=True)
class Report:
    """The problems found, what could not be checked, and what was skipped or assumed."""

    problems: list[Problem] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _origin: AppSummary = field(default=AppSummary(), repr=False, compare=False)

    @property
    def ok(self) -> bool:
        """Whether there are no errors. Warnings do not count."""
        return all(problem.severity != "error" for problem in self.problems)

    def raise_for_errors(self) -> None:
        """Raises `GraphValidationError` with every error, if there is one."""
        errors = [problem for problem in self.problems if problem.severity == "error"]
        if errors:
            raise GraphValidationError(errors)

    def draw(self) -> "graphviz.Digraph":
        """The graph, with each problem's path marked."""
        from burr_validate.output.picture import picture

        return picture(_summary(self))

    def __str__(self) -> str:
        return plain.report_text(_summary(self))

    def _repr_html_(self) -> str:
        from burr_validate.output.html import report_html

        return report_html(_summary(self))


class GraphValidationError(ValueError):
    """A graph was refused. `problems` says why."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__(plain.refusal_text(map(_diagnostic, self.problems)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problems,)


def report_of(app: AppSummary) -> Report:
    gaps = [Unchecked(gap.action, gap.text, _start(gap), gap.fix) for gap in app.unchecked]
    return Report(list(map(problem_of, app.problems)), gaps, [each.text for each in app.notes], app)


def problem_of(found: Diagnostic) -> Problem:
    severity: Severity = "error" if found.kind == "error" else "warning"
    place = found.path, _start(found)
    return Problem(
        found.code, severity, found.action, found.keys, found.text, *place, found.fix, found
    )


def _start(diagnostic: Diagnostic) -> Location | None:
    return diagnostic.span.start if diagnostic.span else None


def _span(location: Location | None) -> Span | None:
    return Span(*location) if location else None


def _diagnostic(problem: Problem) -> Diagnostic:
    """A user may make or change a problem, so its public fields count before its origin."""
    origin = problem._origin
    return replace(
        origin,
        code=problem.rule,
        kind=problem.severity,
        message=problem.message,
        span=origin.span if _start(origin) == problem.location else _span(problem.location),
        action=problem.action,
        keys=problem.keys,
        fix=problem.fix,
        hops=origin.hops if origin.path == problem.path else tuple(map(Hop, problem.path)),
        arguments=(),
        option="",
    )


def _summary(report: Report) -> AppSummary:
    """Likewise, for a report whose lists the user has filtered."""
    gaps = (
        Diagnostic("", "unchecked", gap.reason, _span(gap.location), gap.action, fix=gap.fix)
        for gap in report.unchecked
    )
    notes = (note("", text) for text in report.notes)
    return replace(report._origin, diagnostics=(*map(_diagnostic, report.problems), *gaps, *notes))
