"""The benchmark's slow apps are sound, and are read in full. Their times are measured there."""

from pathlib import Path

import pytest

from burr_validate import check

APPS = sorted((Path(__file__).parents[2] / "scripts/benchmarks/slow_apps").glob("[a-z]*.py"))


@pytest.mark.parametrize("file", APPS, ids=lambda file: file.stem)
def test_a_slow_app_is_clean(file, load):
    app = load(file.read_bytes())

    report = check(app.builder(), **getattr(app, "OPTIONS", {}))

    assert (report.problems, report.unchecked) == ([], [])
