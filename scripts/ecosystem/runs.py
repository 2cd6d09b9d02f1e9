"""A run: what the command said of each project. It is saved as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from .mistakes import Kind
from .sandbox import Finished, Sandbox

COMMAND = ("-I", "-m", "burr_validate", "check", "--stub-missing-imports", "--format", "json")
LIMIT_SECONDS = 1800


class Problem(BaseModel):
    rule: str
    severity: str
    action: str | None
    keys: list[str]
    message: str
    path: list[str]
    file: str | None
    line: int | None
    fix: str | None

    @property
    def portable_file(self) -> str:
        """A library's file is named the same in every environment."""
        return (self.file or "").rpartition("/site-packages/")[2]

    def __str__(self) -> str:
        return f"{self.portable_file}:{self.line}: {self.severity}[{self.rule}] {self.message}"


class Unchecked(BaseModel):
    action: str | None
    reason: str


class Action(BaseModel):
    name: str
    file: str | None = None
    line: int | None = None


class Entry(BaseModel):
    known: bool


class App(BaseModel):
    target: str
    problems: list[Problem]
    unchecked: list[Unchecked]
    notes: list[str]
    # An older release does not report these.
    framework: str | None = None
    actions: list[Action] | None = None
    entries: list[Entry] | None = None
    seconds: float | None = None
    caller_seconds: float = 0

    @property
    def read_in_full(self) -> int:
        unchecked = {gap.action for gap in self.unchecked}
        return sum(action.name not in unchecked for action in self.actions or ())


class Failure(BaseModel):
    target: str
    cause: str


class Outcome(StrEnum):
    REPORTED = "reported"  # As a new problem.
    REFUSED = "refused"  # The app no longer builds, which the command reports as a failure.
    UNCHECKED = "unchecked"
    MISSED = "missed"


class Planted(BaseModel):
    kind: Kind
    file: str
    line: int
    before: str
    outcome: Outcome
    said: list[str]

    def __str__(self) -> str:
        return f"{self.outcome}: {self.kind} at {self.file}:{self.line}: {self.before}"


class Project(BaseModel):
    apps: list[App]
    failures: list[Failure]
    seconds: float = 0
    processor_seconds: float = 0
    planted: list[Planted] = []
    adoption_failed: bool = False

    def problems(self) -> Iterator[tuple[App, Problem]]:
        return ((app, problem) for app in self.apps for problem in app.problems)


class Run(BaseModel):
    version: Literal[1] = 1
    python: str
    projects: dict[str, Project] = {}


def check(
    sandbox: Sandbox,
    checkout: Path,
    flags: Sequence[str] = (),
    edits: Mapping[str, bytes] | None = None,
    targets: Sequence[str] = (".",),
) -> Project:
    """Runs the command on one checkout. If it gives no report, that is the project's failure."""
    done = sandbox.run(checkout, [*COMMAND, *targets, *flags], LIMIT_SECONDS, edits)
    try:
        project = Project.model_validate_json(done.stdout)
    except ValidationError as error:
        said = done.stderr.strip()[-2000:] or str(error)
        project = Project(apps=[], failures=[Failure(target=".", cause=f"No report: {said}")])
    project.seconds, project.processor_seconds = done.seconds, done.processor_seconds
    return project


def adopt(sandbox: Sandbox, checkout: Path, flags: Sequence[str]) -> Finished:
    """Tries a baseline and the fixes on one checkout."""
    program = Path(__file__).with_name("adoption.py").read_text("utf-8")
    return sandbox.run(checkout, ["-I", "-c", program, *COMMAND, ".", *flags], 4 * LIMIT_SECONDS)
