"""Each change of a graph once. `scripts/deploys.py` runs more seeds."""

import pytest

from tests.saved.comparison import DEPLOYS, trial

SEEDS = [
    pytest.param(framework, seed, id=f"{framework}/{change}")
    for framework, deploys in DEPLOYS.items()
    for seed, change in enumerate(deploys.CHANGES)
]


@pytest.mark.parametrize("framework, seed", SEEDS)
def test_just_the_resumes_that_break_are_reported(framework, seed):
    outcome = trial(framework, seed)

    assert outcome.of_itself == []
    assert bool(outcome.saved) == outcome.is_broken
    assert outcome.against is None or bool(outcome.against) == outcome.is_broken
