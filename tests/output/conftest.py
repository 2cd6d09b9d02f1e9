"""Results written out in full, so that the formats are tested apart from the rules' wording."""

import pytest

from burr_validate.diagnostics.report import (
    Arrow,
    Evidence,
    GraphView,
    Hop,
    Problem,
    Report,
    Unchecked,
)
from burr_validate.diagnostics.results import AppResult, Failure, Results
from burr_validate.diagnostics.span import Location

SOURCE = """\
def classify(state, question):
    return state.update(kind=kind_of(question))


def compose(state):
    return state.update(draft="Hello")


def reply(state):
    return state.update(answer=state["draft"])
"""


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = tmp_path / "my app" / "support.py"
    file.parent.mkdir()
    file.write_text(SOURCE)
    (tmp_path / "broken.py").write_text("import absent\n")
    faq = 'kind == "faq"'
    skipped = Problem(
        "read-before-write",
        "error",
        "reply",
        ("draft",),
        "`reply` reads `draft` before it is written",
        ("classify", "reply"),
        Location(str(file), 10, 32),
        "write `draft` on this path, or set it in the initial state",
        Evidence(
            (
                Hop("classify", "", Location(str(file), 1)),
                Hop("reply", faq, Location(str(file), 9)),
            ),
            "only `compose` writes `draft`, and this path skips it",
            (Hop("compose", "", Location(str(file), 6, 12)),),
        ),
    )
    stray = Problem(
        "unreachable-action",
        "warning",
        "escalate",
        (),
        "nothing leads to `escalate`",
        fix="wire it",
    )
    sketch = GraphView(
        actions=("classify", "compose", "reply", "escalate"),
        arrows=(
            Arrow("classify", "reply", "urgent"),
            Arrow("classify", "reply", faq),
            Arrow("classify", "compose"),
            Arrow("compose", "reply"),
            Arrow("escalate", "reply"),
        ),
        entries=("classify",),
        halts=("reply",),
        unreachable=("escalate",),
    )
    gap = Unchecked("classify", "state is passed to `kind_of`, which has no source")
    report = Report([skipped, stray], [gap], ["`openai` was stubbed."], sketch)
    return Results(
        [AppResult("my app/support.py:builder", report), AppResult("clean:app", Report())],
        [Failure("broken.py", "No module named 'absent'", "try --stub-missing-imports")],
    )
