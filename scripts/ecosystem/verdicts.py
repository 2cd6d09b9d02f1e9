"""Holds a run's problems against the table of those that have been read and judged."""

import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .runs import Problem, Run
from .summary import share

TABLE = Path(__file__).with_name("verdicts.tsv")


class Subject(NamedTuple):
    """What a verdict is on. Several apps may share it, and it outlasts a change of wording."""

    project: str
    file: str
    rule: str
    action: str
    keys: str

    @classmethod
    def of(cls, project: str, problem: Problem) -> "Subject":
        keys = ",".join(sorted(problem.keys))
        return cls(project, problem.portable_file, problem.rule, problem.action or "", keys)


def read(table: Path) -> dict[Subject, bool]:
    """Whether each problem in the table is true."""
    verdicts = {}
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        for row in rows:
            if row.get("verdict") not in ("true", "false") or not row.keys() >= {*Subject._fields}:
                raise OSError(
                    f"{table}:{rows.line_num}: a row needs {', '.join(Subject._fields)}"
                    " and a verdict of `true` or `false`"
                )
            verdicts[Subject(*(row[name] for name in Subject._fields))] = row["verdict"] == "true"
    return verdicts


class Judged:
    def __init__(self, run: Run, verdicts: dict[Subject, bool]) -> None:
        self._verdicts = verdicts
        self._problems = {
            (problem.severity, Subject.of(name, problem)): problem
            for name, project in run.projects.items()
            for _, problem in project.problems()
        }

    def doubtful_errors(self) -> list[str]:
        """The errors that are false, or that have no verdict yet."""
        return [
            f"{'FALSE' if subject in self._verdicts else 'NEW'} {subject.project}: {problem}"
            for (severity, subject), problem in self._problems.items()
            if severity == "error" and not self._verdicts.get(subject)
        ]

    def totals(self) -> Iterator[str]:
        for severity in ("error", "warning"):
            counts = Counter(self._verdicts.get(s) for of, s in self._problems if of == severity)
            yield (
                f"Distinct {severity}s: {counts.total()}, of which {counts[None]} have no verdict."
                f" False, of those judged: {share(counts[False], counts[False] + counts[True])}."
            )
