"""Every app in the pages gets the report that its markers state, and shows it in real runs."""

import pytest

from tests.apps.pages import all_apps


@pytest.mark.parametrize("app", all_apps(), ids=lambda app: app.id)
def test_app(app):
    from tests.apps.runner import run_app  # Collecting must not wait for the frameworks.

    outcome = run_app(app)

    if outcome.faults:
        pytest.fail(str(outcome), pytrace=False)
