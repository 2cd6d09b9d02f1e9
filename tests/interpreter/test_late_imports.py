"""A body imports a helper as it runs. The check reads the helper, and imports nothing."""

import sys

import pytest

from burr_validate import check

FILES = {
    "late/__init__.py": "from .texts import text\n",
    "late/picking.py": "def pick(state, key):\n    return state[key]\n",
    "late/texts.py": """from __future__ import annotations
from .picking import pick
KEY = "doc"
FIELDS = ["doc"]
FIELDS.clear()
def text(state, *, key=None):
    return pick(state, key or KEY)
def fields(state):
    return [state[name] for name in FIELDS]
""",
}
APP = """
from burr.core import ApplicationBuilder, action

@action(reads=["doc"], writes=["out"])
def act(state):
    {statement}
    return state.update(out={call})

builder = ApplicationBuilder().with_actions(act).with_entrypoint("act")
"""


@pytest.fixture(autouse=True)
def package(tmp_path):
    (tmp_path / "late").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    yield
    for name in ("late", "late.picking", "late.texts"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    "statement, call",
    [
        ("from late.texts import text", "text(state)"),
        ("from late import text", "text(state)"),
        ("from late import texts", "texts.text(state)"),
        ("import late.texts as texts", "texts.text(state)"),
    ],
)
def test_a_failing_read_is_found_in_a_module_that_is_not_imported(load, statement, call):
    app = load(APP.format(statement=statement, call=call))
    report = check(app.builder)
    assert [(p.rule, p.location.line) for p in report.problems] == [("unset-key", 2)]
    assert not report.unchecked and "late" not in sys.modules
    with pytest.raises(KeyError):
        app.builder.build().step()


def test_a_literal_that_the_module_changes_is_not_taken_as_written(load):
    app = load(APP.format(statement="from late.texts import fields", call="fields(state)"))
    report = check(app.builder)
    assert all(each.severity == "warning" for each in report.problems)
    assert [each.action for each in report.unchecked] == ["act"]
    assert app.builder.build().step()[2]["out"] == []
