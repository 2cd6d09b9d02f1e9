import asyncio
import sys
from pathlib import Path

import pytest
from lsprotocol import types

pytestmark = pytest.mark.slow

ACTIONS = """\
from burr.core import action

@action(reads=[], writes=["kind"])
def classify(state, kind):
    return state.update(kind=kind)

@action(reads=[], writes=["draft"])
def compose(state):
    return state.update(draft="Hello")

@action(reads=["draft"], writes=["sent"])
def reply(state):
    return state.update(sent=["\N{OWL}", state["draft"]])
"""
APP = """\
from burr.core import ApplicationBuilder, when
from actions import classify, compose, reply

builder = ApplicationBuilder().with_actions(classify, compose, reply).with_entrypoint("classify")
app = builder.with_transitions(("classify", "compose"), ("compose", "reply")).build()
"""
FILES = {"actions.py": ACTIONS, "app.py": APP}
SHORT_CUT = "with_transitions(", 'with_transitions(("classify", "reply", when(kind="faq")), '


def test_unsaved_text_breaks_another_file_and_mends_it(editor):
    editor = editor(FILES)
    editor.open("app.py")
    assert editor.codes("app.py") == editor.codes("actions.py") == []

    editor.type("app.py", *SHORT_CUT)

    (found,) = editor.diagnostics("actions.py")
    assert (found.code, found.severity) == ("read-before-write", types.DiagnosticSeverity.Error)
    assert editor.split("actions.py", found.range)[1] == 'state["draft"]'
    assert [each.message for each in found.related_information][:2] == [
        "Step 1 of the path: classify",
        'Step 2 of the path: reply, when kind == "faq"',
    ]
    assert Path("app.py").read_text() == APP

    editor.close("app.py")
    assert editor.codes("actions.py") == []


def test_a_file_that_does_not_parse_keeps_the_last_results(editor):
    editor = editor({**FILES, "app.py": APP.replace(*SHORT_CUT)})
    editor.open("actions.py")
    editor.open("app.py")

    editor.type("actions.py", "def compose(state):", "def compose(state")
    assert editor.codes("actions.py") == ["read-before-write"]
    assert editor.codes("app.py") == []

    editor.type("actions.py", "def compose(state", "def compose(state):")
    editor.type("app.py", *reversed(SHORT_CUT))
    assert editor.codes("actions.py") == []


def test_a_newer_edit_cancels_an_older_check(editor):
    """The older one would not end within the client's patience."""
    editor = editor(FILES, "--timeout", "600")
    editor.open("app.py")
    assert editor.codes("actions.py") == []

    editor.type("app.py", "builder =", "while True: pass\nbuilder =")
    editor.wait(lambda: asyncio.sleep(1))  # Time for that check to start.
    editor.type("app.py", "while True: pass\n", "")
    editor.type("app.py", *SHORT_CUT)

    assert editor.codes("actions.py") == ["read-before-write"]


def test_a_fix_is_a_code_action(editor):
    editor = editor(FILES)
    editor.open("actions.py", ACTIONS.replace("\n", "\r\n"))
    editor.type("actions.py", 'draft="Hello"', 'draft="Hello", tone="warm"')
    assert not editor.actions("actions.py", "def classify")

    (action,) = editor.actions("actions.py", "tone=")
    editor.apply(action.edit)

    assert action.is_preferred and action.diagnostics[0].code == "undeclared-write"
    assert 'writes=["draft", "tone"])\r\n' in editor.text("actions.py")


def test_a_file_that_fails_says_so_and_does_no_harm(editor):
    editor = editor({**FILES, "orders.csv": "vase,2"})
    editor.open("app.py")

    harm = 'import os; os.remove("orders.csv"); print("noise"); no_such_name\n'
    editor.type("app.py", "builder =", f"{harm}builder =")

    (found,) = editor.diagnostics("app.py")
    assert found.code == "not-checked" and "no_such_name" in found.message
    assert Path("orders.csv").exists()


def test_the_settings_hold_and_are_read_again(editor, project):
    editor = editor({**FILES, "app.py": APP.replace(*SHORT_CUT)})
    saved = types.DidSaveTextDocumentParams(editor.document("pyproject.toml"))
    assert editor.codes("actions.py") == ["read-before-write"]

    project.check("--write-baseline", "known.json")
    project.write({"pyproject.toml": '[tool.burr-validate]\nbaseline = "known.json"'})
    editor.client.text_document_did_save(saved)
    assert editor.codes("actions.py") == []

    project.write({"pyproject.toml": "[tool.burr-validate]\nbaselin = 1"})
    editor.client.text_document_did_save(saved)
    editor.codes("actions.py")
    assert "did you mean `baseline`" in editor.client.messages[-1].message


def test_without_the_extra_the_command_says_what_to_install(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygls", None)

    run = project.run("server")

    assert run.code == 2 and "burr-validate[server]" in run.err
