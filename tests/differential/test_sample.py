"""A quick sample of what scripts/differential.py runs in full."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.differential.comparison import TARGETS, Tally, examine

SCRIPT = Path(__file__).parents[2] / "scripts" / "differential.py"


@pytest.mark.parametrize("framework, apps", [("burr", 200), ("langgraph", 60)])
def test_check_agrees_with_real_runs(framework, apps, tmp_path):
    tally = Tally()
    for seed in range(apps):
        tally.add(seed, *examine(framework, seed, tmp_path))

    assert 0.3 < tally.failing_apps / apps < 0.7
    assert tally.false_errors == []
    assert tally.share_found >= TARGETS[framework], tally.missed


def test_the_script_shows_an_app_with_its_truth_and_its_report():
    shown = subprocess.run([sys.executable, SCRIPT, "--show", "2"], capture_output=True, text=True)

    assert shown.returncode == 0, shown.stdout + shown.stderr
    assert "def builder():" in shown.stdout
    assert "Real runs first fail at: [('compose', 'summary')]" in shown.stdout
    assert "error[read-before-write]" in shown.stdout
