import shutil
from pathlib import Path

import pytest

from burr_validate import ApplicationBuilder, GraphValidationError, check

UNREAD = """
$STEPS
exec("def hidden(state): return state")
app = ApplicationBuilder().with_actions(hidden=action([], [])(hidden)).with_entrypoint("hidden")
"""
LOOSE = """
from burr.core import action
@action(reads=[], writes=[])
def log(state):
    return state.update(logged=True)
"""


@pytest.mark.parametrize("level, code, found", [("error", 1, 1), ("warning", 0, 1), ("off", 0, 0)])
def test_a_rule_has_the_severity_that_it_is_given(project, level, code, found):
    project.write({"app.py": "$STEPS\napp = $BAD"})

    run = project.check("--severity", f"read-before-write={level}")

    assert run.code == code
    assert [each["severity"] for each in run.data["apps"][0]["problems"]] == [level] * found


def test_the_flag_wins_over_the_table_for_its_rule_alone(project):
    table = '[tool.burr-validate.severity]\nread-before-write = "warning"\ndead-end = "error"'
    project.write({"app.py": "$STEPS\napp = $BAD", "pyproject.toml": table})

    assert project.check("--severity", "dead-end=off").code == 0
    assert project.check("--severity", "read-before-write=error").code == 1


@pytest.mark.parametrize(
    "given, hint",
    [("dead-edn=off", "`dead-end`"), ("dead-end=warn", "`warning`"), ("dead-end", "RULE=error")],
)
def test_an_unknown_name_is_refused_with_the_nearest(project, given, hint):
    run = project.check("--severity", given)

    assert run.code == 2 and hint in run.err


def test_severity_in_python(load):
    builder = ApplicationBuilder().with_actions(load(LOOSE).log).with_entrypoint("log")

    assert check(builder, severity={"undeclared-write": "off"}).problems == []
    with pytest.raises(GraphValidationError):
        builder.with_validation(severity={"undeclared-write": "error"}).build(validate="deep")
    with pytest.raises(ValueError, match="`undeclared-write`"):
        check(builder, severity={"undeclared-writes": "off"})


@pytest.mark.parametrize("pattern", ["old/*", "old", "old/app.py", "**/old/*.py", "./old/**"])
def test_per_file_ignores(project, pattern):
    table = f'[tool.burr-validate.per-file-ignores]\n"{pattern}" = ["read-before-write"]'
    app = "$STEPS\napp = $BAD"
    project.write({"old/app.py": app, "new/app.py": app, "pyproject.toml": table})

    assert project.check().rules == {"new/app.py:app": ["read-before-write"], "old/app.py:app": []}


def test_per_file_ignores_with_an_unknown_rule(project):
    project.write({"pyproject.toml": '[tool.burr-validate.per-file-ignores]\n"a" = ["dead-edn"]'})

    assert "did you mean `dead-end`?" in project.check().err


def test_fail_on_unchecked_is_stricter_than_warning(project):
    project.write({"app.py": UNREAD, "loose.py": LOOSE + "$STEPS\napp = $GOOD.with_actions(log)"})

    assert project.check("app.py", "--fail-on", "warning").code == 0
    assert project.check("loose.py", "--fail-on", "unchecked").code == 1
    run = project.check("app.py", "--fail-on", "unchecked")
    (gap,) = run.data["apps"][0]["unchecked"]
    assert (run.code, gap["file"]) == (1, "app.py") and gap["line"]


def test_a_value_of_env_is_not_shown_when_it_is_refused(project):
    project.write({"pyproject.toml": '[tool.burr-validate]\nenv = {KEY = "sk-secret", PORT = 80}'})

    run = project.check()

    assert run.code == 2 and "`env`" in run.err and "sk-secret" not in run.err


def test_the_settings_and_comments_of_the_first_release_keep_their_meaning(project):
    released = Path(__file__).parents[1] / "released"
    shutil.copy(released / "settings-1.toml", "pyproject.toml")
    shutil.copy(released / "comments-1.txt", "app.py")

    run = project.check()

    assert (run.code, run.rules) == (1, {"app.py:make": ["unreachable-action"]})
