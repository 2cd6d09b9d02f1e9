"""The runner fails an app whose markers or runs are wrong, and names the line of the page."""

import pytest

from tests.apps.pages import read_page

MARKER = "# error: unset-key greet name"
PAGE = """\
# Greetings

## no name

```python
from burr.core import action
from tests.apps.burr_kit import chain
@action(reads=["name"], writes=[])
def greet(state):
    print(state["name"])  {marker}
    return state
graph = chain(greet)
{more}
```
"""


@pytest.fixture
def page(tmp_path):
    (tmp_path / "burr").mkdir()
    return tmp_path / "burr" / "page.md"


def outcome_of(page, marker=MARKER, more=""):
    from tests.apps.runner import run_app

    page.write_text(PAGE.format(marker=marker, more=more))
    (app,) = read_page(page)
    return run_app(app)


@pytest.mark.parametrize(
    "marker, more",
    [(MARKER, ""), (f"{MARKER} via greet", ""), ("", MARKER), (MARKER, "# maybe-unchecked: greet")],
)
def test_true_markers_pass(page, marker, more):
    outcome = outcome_of(page, marker, more)

    assert outcome.faults == []
    assert "page.md:10:" in outcome.report


@pytest.mark.parametrize(
    "marker, more, fault",
    [
        ("", "", "10: reported, but not marked"),
        ("# warning: unset-key greet name", "", "10: marked, but not reported"),
        ("# error: dead-end greet name", "", "10: marked, but not reported"),
        ("# error: unset-key other name", "", "10: marked, but not reported"),
        ("# error: unset-key greet", "", "10: marked, but not reported"),
        (f"{MARKER} via other greet", "", "10: marked, but not reported"),
        ("", f"pass  {MARKER}", "13: marked, but not reported"),
        (MARKER, MARKER, "13: marked, but not reported"),
        (MARKER, "# unchecked: greet", "13: marked, but not reported"),
        (
            "",
            "graph = chain(action([], [])(eval('lambda state: state')))",
            "3: reported, but not marked: # unchecked",
        ),
        (
            "",
            "from tests.apps.burr_kit import llm\n"
            "graph = chain(action([], [])(lambda state: [llm.flaky(), state][1]))",
            "3: runs fail in",
        ),
    ],
)
def test_a_difference_is_named_with_its_line(page, marker, more, fault):
    assert f"page.md:{fault}" in outcome_of(page, marker, more).faults[0]


@pytest.mark.parametrize(
    "more, line",
    [
        ("def demonstrate():\n    assert False", 14),
        ("def demonstrate(runs):\n    assert not runs[0].error", 14),
        ("def demonstrate(runs):\n    return False", 3),
    ],
)
def test_a_demonstration_can_fail(page, more, line):
    with pytest.raises(AssertionError) as raised:
        outcome_of(page, more=more)

    assert f"page.md:{line}: in the app 'no name'" in raised.value.__notes__[0]


@pytest.mark.parametrize(
    "text, complaint",
    [
        ("```python\n```", "1: expected a python block under"),
        ("## a\n```py\n```", "2: expected a python block"),
        ("## a\n```python\n", "2: the block is never closed"),
        ("## a\n```python\n```\n## a", "4: another app is called 'a'"),
        ("## a\n```python\n```\n### b\n```python\n```", "5: 'a' has two blocks"),
        ("## a\n```python helper.py\n```", "1: 'a' has no main block"),
        ("## a\n```python\n# error: dead-end\n```", "3: bad marker"),
    ],
)
def test_a_slip_in_a_page_is_refused(page, text, complaint):
    page.write_text(text)

    with pytest.raises(ValueError, match=f"page.md:{complaint}"):
        [app.markers for app in read_page(page)]
