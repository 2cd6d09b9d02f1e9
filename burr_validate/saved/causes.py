"""Why a run is stranded, and the problem that says so for all runs with that cause."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic, Hop, Severity
from burr_validate.diagnostics.plain import counted
from burr_validate.diagnostics.span import Span
from burr_validate.rules.stranded_run import NAME

_MOST_IDS = 3
_LONGEST_ID = 80


class Why(enum.Enum):
    """The values are stored in snapshots."""

    GONE = "gone"
    FAILS = "fails"
    TYPE = "type"
    JOIN = "join"
    STOPS = "stops"
    PAUSES = "pauses"
    GATE = "gate"
    QUESTION = "question"


class Stranding(NamedTuple):
    why: Why
    problem: Diagnostic  # Its message is the cause alone.

    @property
    def mark(self) -> str:
        """What stays the same when the step at fault is only renamed."""
        return f"{self.why.value}:{','.join(self.problem.keys)}"


def stranding(
    why: Why,
    action: str,
    cause: str,
    fix: str,
    *,
    key: str | None = None,
    severity: Severity = "error",
    span: Span | None = None,
) -> Stranding:
    keys, hops = () if key is None else (key,), (Hop(action, "", span),)
    problem = Diagnostic(
        NAME, severity, cause, span, action, keys, fix, hops=hops, subject=why.value
    )
    return Stranding(why, problem)


@dataclass
class Tally:
    """A number of runs, and the ids of the first few."""

    count: int = 0
    ids: list[str] = field(default_factory=list)

    def add(self, count: int, ids: Sequence[str]) -> None:
        self.count += count
        self.ids = list(dict.fromkeys([*self.ids, *ids]))[:_MOST_IDS]

    def __str__(self) -> str:
        ids = ", ".join(f"`{each[:_LONGEST_ID]}`" for each in self.ids)
        return f"{counted(self.count, 'saved run')} ({ids}{', ...' * (self.count > len(self.ids))})"


class Causes:
    """One problem for each cause."""

    def __init__(self) -> None:
        self._found: dict[tuple[object, ...], tuple[Diagnostic, Tally]] = {}

    def add(self, strandings: Sequence[Stranding], count: int, ids: Sequence[str]) -> None:
        marked: dict[tuple[object, ...], Diagnostic] = {}
        for why, problem in sorted(strandings, key=lambda each: each.problem.kind != "error"):
            subject = Why.FAILS if why is Why.TYPE else why  # A misfit is why the key fails later.
            marked.setdefault((subject, problem.keys or problem.action), problem)
        for about, problem in marked.items():
            mark = *about, problem.kind, problem.subject
            self._found.setdefault(mark, (problem, Tally()))[1].add(count, ids)

    def of_store(self) -> list[Diagnostic]:
        return [_told(problem, str(tally)) for problem, tally in self._found.values()]

    def of_snapshot(self) -> list[Diagnostic]:
        return [
            _told(problem, f"a run that the snapshot's graph left {' or '.join(tally.ids)}")
            for problem, tally in self._found.values()
        ]


def _told(problem: Diagnostic, runs: str) -> Diagnostic:
    verb = "cannot" if problem.kind == "error" else "may not"
    return replace(problem, message=f"{runs} {verb} go on correctly: {problem.message}")
