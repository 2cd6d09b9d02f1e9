"""Compares what `check` says of generated apps with what the real framework does."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import burr_validate
from burr_validate import Report
from tests.differential.truth import Fault, Truth

# The least share of real failures that `check` must find.
TARGETS = {"burr": 0.98, "langgraph": 0.95}


@contextmanager
def imported(source: str, file: Path) -> Iterator[ModuleType]:
    """The source, saved as the file and imported from it."""
    file.write_text(source, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(file.stem, file)
    module = sys.modules[file.stem] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(source, file, "exec"), vars(module))
        yield module
    finally:
        del sys.modules[file.stem]


def source_of(framework: str, seed: int) -> str:
    return import_module(f"tests.differential.{framework}_apps").generate(seed)


def truth_of(framework: str, module: ModuleType) -> Truth:
    return import_module(f"tests.differential.{framework}_oracle").truth_of(module)


def examine(framework: str, seed: int, folder: Path) -> tuple[Truth, Report]:
    with imported(source_of(framework, seed), folder / f"{framework}_app_{seed}.py") as module:
        try:
            report = burr_validate.check(module.builder(), **module.OPTIONS)
            return truth_of(framework, module), report
        except Exception as error:
            error.add_note(f"in the {framework} app of seed {seed}")
            raise


class Finding(NamedTuple):
    seed: int
    action: str
    key: str | None
    rule: str = ""

    def __str__(self) -> str:
        action = f" action {self.action}," if self.action else ""
        return f"seed {self.seed}:{action} key {self.key} {self.rule}".rstrip()


@dataclass
class Tally:
    apps: int = 0
    failing_apps: int = 0
    found: int = 0
    missed: list[Finding] = field(default_factory=list)
    false_errors: list[Finding] = field(default_factory=list)

    def add(self, seed: int, truth: Truth, report: Report) -> None:
        errors = {
            (problem.action, key): problem.rule
            for problem in report.problems
            if problem.severity == "error"
            for key in problem.keys or [None]
        }
        self.count(seed, truth.failures, errors)

    def count(self, seed: int, failures: set[Fault], errors: dict[Fault, str]) -> None:
        """`errors` gives the rule of each."""
        self.apps += 1
        self.failing_apps += bool(failures)
        self.found += len(failures & errors.keys())
        self.missed += [Finding(seed, *fault) for fault in sorted(failures - errors.keys())]
        self.false_errors += [
            Finding(seed, *fault, rule) for fault, rule in errors.items() if fault not in failures
        ]

    @property
    def share_found(self) -> float:
        return self.found / (self.found + len(self.missed)) if self.missed else 1.0
