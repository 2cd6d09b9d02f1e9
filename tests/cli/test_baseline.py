import json
import shutil
from pathlib import Path

import pytest

BROKEN = "$STEPS\napp = $BAD"
ANOTHER = """
$STEPS
@action(reads=[], writes=[])
def log(state):
    return state.update(logged=True)
app = $BUILDER.with_actions(log).with_transitions(*SKIPPING, ("reply", "log"))
app = app.with_entrypoint("classify")
"""
RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture
def recorded(project):
    project.write({"app.py": BROKEN})
    assert project.check("--write-baseline", "known.json").code == 0
    return project


def test_recorded_problems_are_left_out_and_counted(recorded):
    run = recorded.check("--baseline", "known.json")

    assert (run.code, run.rules) == (0, {"app.py:app": []})
    assert run.data["notes"] == ["The baseline known.json leaves out 1 known problem."]
    assert recorded.check().code == 1


def test_it_holds_the_fingerprints_of_the_report(recorded):
    (problem,) = recorded.check().data["apps"][0]["problems"]
    stored = json.loads(Path("known.json").read_text())

    assert stored["problems"][0].pop("apps") == ["app.py:app"]
    assert stored == json.loads((RELEASED / "baseline-1.json").read_text())
    assert stored["problems"][0]["fingerprint"] == problem["fingerprint"]


@pytest.mark.parametrize("names_apps", [True, False], ids=["with apps", "as released"])
@pytest.mark.parametrize("target", ["shop.py", "shop.py:app", "."])
def test_a_new_one_keeps_the_entries_of_an_app_that_was_not_checked(project, target, names_apps):
    """The problem lies in an action that both apps use, and only the studio still has it."""
    broken = "from steps import *\napp = $BAD.with_state(%s=1)"
    project.write({"steps.py": "$STEPS", "shop.py": broken % "till", "studio.py": broken % "kiln"})
    project.check("--write-baseline", "known.json")
    if not names_apps:
        stored = json.loads(Path("known.json").read_text())
        assert stored["problems"][0].pop("apps") == ["shop.py:app", "studio.py:app"]
        Path("known.json").write_text(json.dumps(stored))
    failing = "print(no_such_name)\n" * (target == ".") + broken % "kiln"
    project.write({"shop.py": "from steps import *\napp = $GOOD", "studio.py": failing})

    assert "mended" not in project.check(target, "--write-baseline", "known.json").out
    project.write({"studio.py": broken % "kiln"})

    assert project.check("--baseline", "known.json").code == 0


@pytest.mark.parametrize(
    "text, target",
    [("$STEPS\napp = $GOOD", "app.py"), ("$STEPS\nrenamed = $GOOD", "app.py"), (None, ".")],
    ids=["mended", "mended and renamed", "deleted"],
)
def test_a_new_one_drops_what_is_gone(recorded, text, target):
    recorded.write({"app.py": text or "", "other.py": "$STEPS\napp = $GOOD"})
    if text is None:
        Path("app.py").unlink()

    recorded.check(target, "--write-baseline", "known.json")

    assert json.loads(Path("known.json").read_text())["problems"] == []


def test_a_new_one_keeps_the_entries_of_another_app_in_the_file(recorded):
    recorded.write({"app.py": BROKEN + "\nother = $GOOD"})

    recorded.check("app.py:other", "--write-baseline", "known.json")

    assert recorded.check("--baseline", "known.json").code == 0


def test_a_new_problem_is_reported(recorded):
    recorded.write({"app.py": ANOTHER})

    run = recorded.check("--baseline", "known.json", "--fail-on", "warning")

    assert (run.code, run.rules) == (1, {"app.py:app": ["undeclared-write"]})


def test_it_survives_moved_lines_reformatting_and_another_checkout(recorded, monkeypatch):
    text = Path("app.py").read_text().replace('state["draft"]', "state[\n'draft'\n]")
    Path("app.py").write_text(f"# A heading.\n\n{text}")
    monkeypatch.chdir(shutil.copytree(recorded.folder, recorded.folder.parent / "elsewhere"))

    assert recorded.check("--baseline", "known.json").code == 0


def test_mended_problems_are_counted_but_not_those_of_files_left_unchecked(recorded):
    recorded.write({"other.py": "$STEPS\napp = $GOOD"})
    assert "mended" not in recorded.check("other.py", "--baseline", "known.json").out

    recorded.write({"app.py": "$STEPS\napp = $GOOD"})
    assert "1 more in it has been mended" in recorded.check("--baseline", "known.json").out


def test_the_setting_holds_from_a_subfolder_and_an_empty_flag_lifts_it(recorded, monkeypatch):
    recorded.write({"pyproject.toml": '[tool.burr-validate]\nbaseline = "known.json"', "a/b": ""})
    monkeypatch.chdir("a")

    assert (recorded.check().code, recorded.check("--baseline", "").code) == (0, 1)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_as_windows_saves_it(recorded, encoding):
    Path("known.json").write_text(Path("known.json").read_text(), encoding, newline="\r\n")

    assert recorded.check("--baseline", "known.json").code == 0


@pytest.mark.parametrize(
    "text, cause",
    [
        (None, "does not exist"),
        ("", "is empty"),
        ("{", "JSON syntax error at line 1"),
        ("{\n<<<<<<< HEAD\n", "line 2 starts an unresolved merge conflict"),
        ("[]", "`version`"),
        ('{"version": 2, "problems": []}', "version is 2"),
        ('{"version": 1}', "`problems`: field required"),
        ('{"version": 1, "problems": [3]}', "`problems.0`"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_baseline_is_refused_with_its_cause(project, text, cause):
    project.write({"app.py": BROKEN} | ({} if text is None else {"known.json": text}))

    run = project.check("--baseline", "known.json")

    assert (run.code, run.out) == (2, "")
    assert "known.json" in run.err and cause in run.err


def test_a_file_that_is_no_baseline_is_not_overwritten(project):
    project.write({"app.py": BROKEN})
    before = Path("app.py").read_bytes()

    assert project.check("--write-baseline", "app.py").code == 2
    assert Path("app.py").read_bytes() == before


def test_a_run_that_checks_nothing_keeps_the_old_baseline(recorded):
    before = Path("known.json").read_bytes()

    assert recorded.check("gone.py", "--write-baseline", "known.json").code == 2
    assert Path("known.json").read_bytes() == before
