"""Each project on a page in this folder is reported as it says, and really runs as it says."""

from pathlib import Path

import pytest

from tests.cli.conftest import project  # noqa: F401
from tests.projects.runner import assert_report, assert_truth, cases_of, preload_for

pytestmark = pytest.mark.slow

MISSED = pytest.mark.xfail(reason="no rule finds it", raises=AssertionError, strict=True)
CASES = [
    pytest.param(case, id=f"{page.stem}/{case.name}", marks=[MISSED] * ("missed" in case.expected))
    for page in sorted(Path(__file__).parent.glob("*.md"))
    for case in cases_of(page)
]


@pytest.mark.parametrize("case", CASES)
def test_project(project, case):  # noqa: F811
    preload_for(case)
    project.write(case.files)

    assert_report(project, case)
    assert_truth(project.folder, case)
