"""Apps that get a second turn, against what that turn really does."""

import pytest

from tests.differential.comparison import TARGETS
from tests.differential.turn_apps import survey


@pytest.mark.slow
@pytest.mark.parametrize("framework", TARGETS)
def test_the_command_agrees_with_real_second_turns(framework, tmp_path):
    tally = survey(framework, range(12), tmp_path)

    assert tally.false_errors == []
    assert tally.found >= 3
