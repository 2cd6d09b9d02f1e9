"""The formats, and the sub-commands beside `check`."""

import json
import os
import shlex
from pathlib import Path

import pytest
import yaml

APP = "$STEPS\napp = $BAD.build()"
HOSTILE = 'a"b\n::error::<b>[/x] 100%\x1b[31m'


def test_text_shows_the_place_the_source_the_path_and_the_fix(project):
    project.write({"app.py": APP})

    run = project.run("check", ".")

    assert (run.code, run.err) == (1, "")
    for part in ("app.py:", "read-before-write", 'state["draft"]', "classify -[", "fix:"):
        assert part in run.out
    assert "\x1b" not in run.out


def test_a_terminal_gets_a_progress_bar(project, monkeypatch):
    pty = pytest.importorskip("pty")
    project.write({"app.py": APP})
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty()

    run = project.shell("check", "--format=json", stderr=theirs)

    assert run.rules == {"app.py:app": ["read-before-write"]}
    os.set_blocking(ours, False)
    assert b"Checking" in os.read(ours, 4096)
    os.close(ours), os.close(theirs)


def test_hostile_names_stay_text_in_every_format(project):
    source = f"""
        $STEPS
        NAME = {HOSTILE!r}
        @action(reads=[NAME], writes=[])
        def step(state):
            return state.update(**{{}}) if state[NAME] else state
        app = ApplicationBuilder().with_actions(**{{NAME: step}}).with_entrypoint(NAME)
    """
    project.write({"app.py": source, "fails.py": f"raise ValueError({HOSTILE!r})"})
    runs = {
        format: project.run("check", "app.py", "fails.py", "--format", format)
        for format in ("text", "github", "sarif", "json")
    }

    (problem,) = runs["json"].data["apps"][0]["problems"]
    assert (problem["action"], problem["keys"]) == (HOSTILE, [HOSTILE])
    assert runs["sarif"].data["runs"][0]["results"][0]["ruleId"] == "unset-key"
    assert sum(line.startswith("::error") for line in runs["github"].out.splitlines()) == 2
    assert not any(line.lstrip().startswith("::") for line in runs["text"].out.splitlines())
    assert all(run.code == 2 and "\x1b" not in run.out for run in runs.values())


def test_version_does_not_import_burr(project):
    run = project.shell("--version", python=["-X", "importtime"])

    imported = {line.rpartition("|")[2].strip() for line in run.err.splitlines()}
    assert run.out.startswith("burr-validate 0.")
    assert "argparse" in imported and not imported & {"burr", "rich", "pydantic"}


def test_explain_prints_a_rule_or_lists_them(project):
    from burr_validate.rules.catalog import NAMES, rule_named

    assert rule_named("dead-end").doc in project.run("explain", "dead-end").out
    assert [line.split()[0] for line in project.run("explain").out.splitlines()] == sorted(NAMES)


def test_draw_writes_the_picture_of_one_app(project):
    project.write({"app.py": APP + "\nother = $GOOD.build()"})

    assert project.run("draw", "app.py:app", "-o", "graph.dot").code == 0
    assert "compose" in Path("graph.dot").read_text(encoding="utf-8")
    for arguments, named in [
        ("app.py -o x.dot", "app.py:other"),
        ("app.py:app -o x.gif", "svg"),
        ("app.py:gone -o x.dot", "`gone`"),
    ]:
        run = project.run("draw", *arguments.split())
        assert run.code == 2 and named in run.err
    assert project.new_files() == {"graph.dot"}


def test_a_drafted_contract_holds_until_the_graph_changes(project, monkeypatch):
    settings = "[tool.burr-validate]\ncontract = 'desk.json'"
    project.write({"src/desk.py": "$STEPS\napp = $GOOD.build()", "pyproject.toml": settings})

    drafted = project.run("contract", "src/desk.py")
    assert (drafted.data["name"], drafted.data["steps"]) == (
        "desk",
        ["classify", "compose", "reply"],
    )
    project.write({"desk.json": drafted.out, "src/other.json": json.dumps({"version": 9})})
    monkeypatch.chdir("src")
    assert project.check("desk.py").rules == {"desk.py:app": []}

    project.write({"src/desk.py": APP})
    assert "contract-mismatch" in project.check("desk.py").rules["desk.py:app"]
    refused = project.check("desk.py", "--contract", "other.json")
    assert refused.code == 2 and "other.json" in refused.err


def test_the_pre_commit_hook_checks_the_project(project):
    (hook,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    project.write({"app.py": APP})
    program, *arguments = shlex.split(hook["entry"])

    run = project.run(*arguments)

    assert (program, hook["pass_filenames"], run.code) == ("burr-validate", False, 1)
