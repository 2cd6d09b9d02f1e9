"""Checks a generated program, runs it on the real framework, and compares the two."""

import traceback
import warnings
from enum import StrEnum
from itertools import count, product
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from burr_validate import Report, check
from tests.differential.comparison import imported
from tests.differential.truth import quiet
from tests.fuzzing.programs import Program, Unsound

TEXTS = ("abc", "", "12")


class Outcome(StrEnum):
    PASSED = "sound, and passed"
    SOUND_UNCHECKED = "sound, and unchecked"
    REPORTED = "fails, and reported"
    FAILS_UNCHECKED = "fails, and unchecked"
    DISCARDED = "discarded"
    FALSE_ERROR = "false error"
    SILENT_PASS = "silent pass"
    CRASH = "crash of the check"


FAULTS = (Outcome.FALSE_ERROR, Outcome.SILENT_PASS, Outcome.CRASH)


class Verdict(NamedTuple):
    outcome: Outcome
    detail: str = ""


class Judge:
    def __init__(self, folder: Path) -> None:
        self._files = (folder / f"fuzzed_{number}.py" for number in count())

    def __call__(self, program: Program) -> Verdict:
        try:
            with (
                quiet(),
                warnings.catch_warnings(action="ignore"),
                imported(program.source(), next(self._files)) as module,
            ):
                try:
                    report = check(module.builder(), **module.OPTIONS)
                except Exception as error:
                    return Verdict(Outcome.CRASH, repr(error))
                return compare(program.hazard.key, first_failure(program, module), report)
        except Unsound as error:
            return Verdict(Outcome.DISCARDED, repr(error.__cause__))


def first_failure(program: Program, module: ModuleType) -> Exception | None:
    """Runs the app with every input that its body can tell apart."""
    body, failures = program.body(), []
    flags, texts = (True, False)[: 1 + ("flag" in body)], TEXTS if "text" in body else TEXTS[:1]
    for flag, text in product(flags, texts):
        try:
            module.run(flag=flag, text=text)
        except Exception as error:
            if not _is_about(program.hazard.key, error):
                raise Unsound from error
            failures.append(error)
    return failures[0] if failures else None


def compare(key: str, failure: Exception | None, report: Report) -> Verdict:
    if failure is None:
        if errors := [problem for problem in report.problems if problem.severity == "error"]:
            return Verdict(Outcome.FALSE_ERROR, f"{errors[0].rule}: {errors[0].message}")
        if report.unchecked:
            return Verdict(Outcome.SOUND_UNCHECKED, report.unchecked[0].reason)
        return Verdict(Outcome.PASSED)
    if any(key in problem.keys for problem in report.problems):
        return Verdict(Outcome.REPORTED)
    if report.unchecked:
        return Verdict(Outcome.FAILS_UNCHECKED, report.unchecked[0].reason)
    return Verdict(Outcome.SILENT_PASS, repr(failure)[:100])


def _is_about(key: str, error: BaseException) -> bool:
    if isinstance(error, ExceptionGroup):
        return _is_about(key, error.exceptions[0])
    if isinstance(error, RuntimeError) and error.__cause__:
        return _is_about(key, error.__cause__)
    if key == "blank":
        return isinstance(error, TypeError | AttributeError) and "NoneType" in str(error)
    if key == "made" and isinstance(error, KeyError):  # As opposed to a second `del` in the body.
        return _innermost(error) == "finish"
    return isinstance(error, KeyError | ValueError) and key in str(error)


def _innermost(error: BaseException) -> str:
    return traceback.extract_tb(error.__traceback__)[-1].name
