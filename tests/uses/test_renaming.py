"""A rename is refused, or leaves an app that runs on the real framework just as it did."""

import pytest

from tests.apps.pages import all_apps
from tests.uses.renaming import Original, renames, with_kit

# Each has one graph, and the runner makes its runs.
APPS = [app for app in all_apps() if "def demonstrate()" not in app.blocks["app"].source]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("framework", ["burr", "langgraph"])
def test_each_name_of_a_sample_of_the_apps(framework):
    made = 0
    for app in [with_kit(app) for app in APPS if app.framework == framework][::12]:
        try:
            original = Original(app)
        except pytest.skip.Exception:  # It needs another release of its framework.
            continue
        for use, changed in renames(app) if original.is_repeatable else ():
            if not isinstance(changed, Exception):
                assert original.differences(use, changed) == [], (app.id, use.name)
                made += 1
    assert made > 80
