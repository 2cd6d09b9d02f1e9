"""Code that reads results and answers pauses, against what it really does."""

import pytest

from tests.differential.comparison import TARGETS
from tests.differential.consumer_apps import survey


@pytest.mark.slow
@pytest.mark.parametrize("framework", TARGETS)
def test_the_command_agrees_with_real_consumers(framework, tmp_path):
    tally = survey(framework, range(12), tmp_path)

    assert tally.false_errors == []
    assert tally.found >= 3
