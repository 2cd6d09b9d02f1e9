"""Small apps with a known truth. Each lists all its problems, and shows them on the framework."""

import importlib
from collections import Counter
from pathlib import Path

import pytest

from burr_validate import check

CASES = sorted(Path(__file__).parent.glob("cases/*/*.py"))


@pytest.mark.parametrize("file", CASES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_problems_match_what_the_framework_really_does(file):
    case = importlib.import_module(f"tests.cases.{file.parent.name}.{file.stem}")

    report = check(case.builder(), **getattr(case, "OPTIONS", {}))
    case.demonstrate()

    found = [(p.rule, p.action, key) for p in report.problems for key in p.keys or [None]]
    assert Counter(found) == Counter(case.EXPECTED), str(report)
    unchecked = {gap.action for gap in report.unchecked}
    assert unchecked == set(getattr(case, "UNCHECKED", ())), str(report)
