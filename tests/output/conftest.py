"""Results written out in full, so that the formats are tested apart from the rules' wording."""

import pytest

from burr_validate.diagnostics.diagnostic import Diagnostic, Effect, Hop, not_checked, note
from burr_validate.diagnostics.graph import ActionView, Arrow, GraphView
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.summary import AppSummary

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
    skipped = Diagnostic(
        "read-before-write",
        "error",
        "`reply` reads `draft` before it is written",
        Span(str(file), 10, 32),
        "reply",
        ("draft",),
        "write `draft` on this path, or set it in the initial state",
        "only `compose` writes `draft`, and this path skips it",
        hops=(Hop("classify", "", Span(str(file), 1)), Hop("reply", faq, Span(str(file), 9))),
        premises=(Effect("unwritten", "draft"),),
        related=(Hop("compose", "", Span(str(file), 6, 12)),),
    )
    stray = Diagnostic(
        "unreachable-action",
        "warning",
        "nothing leads to `escalate`",
        None,
        "escalate",
        (),
        "wire it",
    )
    sketch = GraphView(
        actions=(
            ActionView("classify", writes=("kind",)),
            ActionView("compose", writes=("draft",)),
            ActionView("reply", ("draft",), ("answer",), pauses=("after",)),
            ActionView("escalate", is_unreachable=True),
        ),
        arrows=(
            Arrow("", "classify"),
            Arrow("classify", "reply", "urgent", "choice"),
            Arrow("classify", "reply", faq, "choice"),
            Arrow("classify", "compose"),
            Arrow("compose", "reply"),
            Arrow("escalate", "reply"),
        ),
    )
    reason = "state is passed to `kind_of`, which has no source"
    gap = Diagnostic("unread", "unchecked", reason, action="classify")
    found = skipped, stray, gap, note("stubbed-import", "{names} was stubbed.", ["openai"])
    return Results(
        [AppSummary("my app/support.py:builder", "", found, graph=sketch), AppSummary("clean:app")],
        [not_checked("broken.py", "No module named 'absent'", "try --stub-missing-imports")],
    )
