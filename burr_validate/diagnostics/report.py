"""What a check finds."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from burr_validate.diagnostics.span import Edit, Location, Span

if TYPE_CHECKING:
    import graphviz

Severity = Literal["error", "warning"]


class Hop(NamedTuple):
    """An action on a problem's path, with the condition that led to it ("" if there is none)."""

    action: str
    condition: str = ""
    location: Span | None = None


class Respelling(NamedTuple):
    """A name in the problem's span that is a near miss of a known one."""

    wrong: str
    right: str


class Repair(NamedTuple):
    """Edits that mend a problem. Safe ones cannot change a run that works."""

    edits: tuple[Edit, ...]
    is_safe: bool
    digest: str  # Of the text that they were made for.


class Evidence(NamedTuple):
    """What the output formats show beyond a problem's public fields."""

    hops: tuple[Hop, ...] = ()
    note: str = ""
    others: tuple[Hop, ...] = ()  # Further actions involved, such as the writers that it skips.
    span: Span | None = None
    respelling: Respelling | None = None
    subject: str = ""  # What tells it from its like in one action, such as a transition's target.
    source: str = ""  # The line that it is reported at.
    repair: Repair | None = None


class Arrow(NamedTuple):
    source: str
    target: str
    condition: str = ""


class GraphView(NamedTuple):
    """The shape of the checked graph, sub-graphs included, for the picture."""

    actions: tuple[str, ...] = ()
    arrows: tuple[Arrow, ...] = ()
    entries: tuple[str, ...] = ()
    halts: tuple[str, ...] = ()
    unreachable: tuple[str, ...] = ()
    inner: tuple[str, ...] = ()  # Actions of sub-graphs, and those that the framework adds.
    gates: tuple[tuple[str, str, str], ...] = ()  # Each an action, its decision and its way out.
    draft: str = ""  # A first contract as JSON, if one was asked for.
    snapshot: str = ""  # Likewise.


class Coverage(NamedTuple):
    """What a check looked at."""

    framework: str = ""
    actions: tuple[Hop, ...] = ()
    calls: tuple[tuple[Span, bool], ...] = ()  # Each with whether its halts or keys are known.
    seconds: float = 0  # Of processor time.
    caller_seconds: float = 0
    mismatch: str | None = None  # Why the store or snapshot is not this app's, if one was given.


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
    _evidence: Evidence = field(default=Evidence(), repr=False, compare=False)

    def __str__(self) -> str:
        from burr_validate.diagnostics.plain import problem_text

        return problem_text(self)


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
    _view: GraphView = field(default=GraphView(), repr=False, compare=False)
    _coverage: Coverage = field(default=Coverage(), repr=False, compare=False)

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

        return picture(self)

    def __str__(self) -> str:
        from burr_validate.diagnostics.plain import report_text

        return report_text(self)

    def _repr_html_(self) -> str:
        from burr_validate.output.html import report_html

        return report_html(self)


class GraphValidationError(ValueError):
    """A graph was refused. `problems` says why."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        from burr_validate.diagnostics.plain import refusal_text

        self.problems = list(problems)
        super().__init__(refusal_text(self.problems))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problems,)
