"""Apps that pass nested values on, and are called from another module."""

import pytest

from tests.differential.called_apps import generate
from tests.differential.called_comparison import fails, survey
from tests.differential.comparison import TARGETS, imported
from tests.differential.truth import OracleError


@pytest.mark.parametrize("framework", TARGETS)
def test_only_an_app_with_a_slip_fails_and_most_of_those_do(framework, tmp_path):
    slipped = []
    for seed in range(16):
        made = generate(framework, seed, f"app_{seed}")
        with imported(made.app, tmp_path / f"app_{seed}.py"):
            with imported(made.caller, tmp_path / f"caller_{seed}.py") as caller:
                if made.key is None:
                    assert not fails(caller, None)
                else:
                    slipped.append(fails(caller, made.key))

    assert 5 < len(slipped) < 16
    assert sum(slipped) > 0.7 * len(slipped)


def test_a_failure_that_the_slip_does_not_explain_is_no_truth(tmp_path):
    source = 'def handle_0(text, rush):\n    return {}["reply"]'
    with imported(source, tmp_path / "caller.py") as caller, pytest.raises(OracleError):
        fails(caller, "extra")


@pytest.mark.slow
@pytest.mark.parametrize("framework", TARGETS)
def test_the_command_agrees_with_real_calls(framework, tmp_path):
    tally = survey(framework, range(10), tmp_path)

    assert tally.false_errors == []
    assert tally.found >= 4
    assert tally.share_found >= 0.8, tally.missed
