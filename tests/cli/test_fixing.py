import os
import stat
import textwrap
from pathlib import Path

import pytest

from burr_validate import check
from burr_validate.fixes.applying import NotFixed, by_file, rewrite_of
from burr_validate.workspace.checker import Checker

HEAD = "from burr.core import Action, ApplicationBuilder, State, action\n"
TAIL = """
app = ApplicationBuilder().with_actions(act={}).with_entrypoint("act").with_state(name="Ada", n=0)
"""
UNDECLARED = """
@action(reads=["n"], writes=[])
def act(state):
    return state.update(text=state["name"], size=1)
"""
DECLARED = UNDECLARED.replace('["n"], writes=[]', '["n", "name"], writes=["text", "size"]')


def source(body):
    body = textwrap.dedent(body)
    return HEAD + body + TAIL.format("Act()" if "class Act" in body else "act")


@pytest.fixture
def fixed(project):
    def fixed(body, *flags):
        project.write({"app.py": source(body)})
        project.check("--fix", *flags)
        return Path("app.py").read_text()

    return fixed


def test_it_declares_what_a_body_uses_and_then_has_nothing_to_do(project):
    project.write({"app.py": source(UNDECLARED)})

    run = project.check("--fix", "--fail-on", "warning")

    assert (run.code, run.data["notes"]) == (0, ["Fixed 3 problems in 1 file."])
    assert project.check("--fix").data["notes"] == ["Nothing was fixed."]
    assert Path("app.py").read_text() == source(DECLARED)
    assert project.new_files() == set()


@pytest.mark.parametrize(
    "before, after",
    [
        ("['n']", "['n', 'name']"),
        ('("n",)', '("n", "name",)'),
        ('[\n    "n",  # A count.\n]', '[\n    "n",  # A count.\n    "name",\n]'),
        ('[\n\t"n"  # A count.\n]', '[\n\t"n",  # A count.\n\t"name"\n]'),
        ('[\n    "n"\n]', '[\n    "n",\n    "name"\n]'),
        ("[]", '["name"]'),
    ],
)
def test_it_keeps_the_layout_of_the_list(fixed, before, after):
    body = '@action({}, [])\ndef act(state):\n    print("é", state["name"])\n    return state\n'

    assert fixed(body.format(before)) == source(body.format(after))


@pytest.mark.parametrize(
    "first, encoding, newline",
    [("", "utf-8-sig", "\r\n"), ("# coding: latin-1\n", "latin-1", "\n")],
)
def test_it_keeps_encoding_line_ends_and_mode(project, first, encoding, newline):
    def saved(body):
        text = first + source(body.replace("@action(", "@action(tags=['é'], "))
        return text.replace("\n", newline).encode(encoding)

    Path("app.py").write_bytes(saved(UNDECLARED))
    os.chmod("app.py", 0o750)

    project.check("--fix")

    assert Path("app.py").read_bytes() == saved(DECLARED)
    assert stat.S_IMODE(os.stat("app.py").st_mode) == 0o750


LEFT_ALONE = {
    "a likely typo in a write": "return state.update(nmae='Bo')",
    "a read that nothing sets": "return state.update(n=state['nmae'])",
    "a write that a return skips": "if flag: return state\n    return state.update(seen=1)",
    "a write that a constant chooses": "if DEBUG: state = state.update(seen=1)\n    return state",
    "a write in one arm": "return state.update(seen=1) if DEBUG else state",
    "a read that Burr would then refuse": "return state.update(n=state['name'] + state['gone'])",
}


@pytest.mark.parametrize("line", LEFT_ALONE.values(), ids=LEFT_ALONE)
def test_it_leaves_alone(fixed, line):
    body = f"DEBUG = True\n@action([], ['n'])\ndef act(state: State, flag: bool):\n    {line}\n"

    assert fixed(body) == source(body)


@pytest.mark.parametrize("wrong", ["tpi", "top", "TOTAL", "Total", "orderId"])
def test_a_likely_misspelling_is_not_declared(project, wrong):
    body = f"""
        @action(reads=[], writes=[])
        def act(state):
            return state.update({wrong}=1)
    """
    text = source(body).replace("n=0", "tip=0, total=0, order_id=0")
    project.write({"app.py": text})

    run = project.check("--fix")

    assert run.rules == {"app.py:app": ["undeclared-write"]}
    assert Path("app.py").read_text() == text


def test_a_hard_link_is_kept(project):
    project.write({"app.py": source(UNDECLARED)})
    os.link("app.py", "../linked.txt")

    project.check("--fix")

    assert Path("app.py").samefile("../linked.txt")
    assert Path("../linked.txt").read_text() == source(DECLARED)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_is_kept(project):
    project.write({"app.py": source(UNDECLARED)})
    os.chown("app.py", 4321, 4322)
    os.chmod("app.py", 0o664)

    project.check("--fix")

    status = os.stat("app.py")
    assert Path("app.py").read_text() == source(DECLARED)
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (4321, 4322, 0o664)


def test_a_write_on_both_branches_is_declared(fixed):
    body = """
        @action([], [{}])
        def act(state, flag: bool):
            if flag:
                return state.update(seen=1)
            return state.update(seen=2)
    """

    assert fixed(body.format("")) == source(body.format('"seen"'))


def test_a_class_is_shown_a_key_only_if_it_failed_without(fixed):
    body = """
        class Act(Action):
            writes = []

            @property
            def reads(self):
                return [{}]

            def run(self, state):
                return dict(name={})

            def update(self, result, state):
                return state
    """
    needed, asked = 'state["name"]', 'state.get("name")'

    assert fixed(body.format("", needed)) == source(body.format('"name"', needed))
    assert fixed(body.format("", asked)) == source(body.format("", asked))


@pytest.mark.parametrize(
    "body, wrong, right",
    [
        (
            "@action(['nmae'], [])\ndef act(state):\n    state['nmae']\n    return state",
            "nmae",
            "name",
        ),
        (
            "@action([], ['reply'])\ndef act(state):\n    return state.update(rply=1)",
            "rply",
            "reply",
        ),
        (
            "@action([], ['n'])\ndef act(state):\n    state.update(n=1)\n    return state",
            "  state.u",
            "  state = state.u",
        ),
    ],
)
def test_other_edits_need_unsafe_fixes(fixed, body, wrong, right):
    assert fixed(body) == source(body)
    assert fixed(body, "--unsafe-fixes") == source(body.replace(wrong, right))


SHARED = """
from burr.core import action

@action(reads=["glazename"], writes=["text"])
def label(state):
    return state.update(text=state["glazename"])
"""
SHARING = """
from burr.core import ApplicationBuilder
from actions import label
app = ApplicationBuilder().with_actions(label).with_entrypoint("label").with_state({}="celadon")
"""


@pytest.mark.parametrize("target", [".", "shop.py"])
@pytest.mark.parametrize(
    "studio, said",
    [
        (SHARING.format("glazename"), "would give studio.py:app a new"),
        ("print(no_such_name)" + SHARING.format("glazename"), "uses it, and could not be checked"),
        (SHARING.format("glaze_name"), "Fixed 1 problem"),
    ],
    ids=["harmed", "not checked", "helped"],
)
def test_a_fix_is_verified_on_each_app_that_uses_the_file(project, target, studio, said):
    shop = SHARING.format("glaze_name")
    project.write({"actions.py": SHARED, "shop.py": shop, "studio.py": studio})

    run = project.check(target, "--fix", "--unsafe-fixes")

    assert said in run.out
    assert (Path("actions.py").read_text() == SHARED) == ("Fixed" not in said)


def test_no_file_is_written_while_a_fix_is_verified(project, monkeypatch):
    project.write({"app.py": source(UNDECLARED)})
    check_project = Checker.check

    def interrupted(self, request, meanwhile, unsaved):
        if unsaved:
            raise KeyboardInterrupt
        return check_project(self, request, meanwhile, unsaved)

    monkeypatch.setattr(Checker, "check", interrupted)

    assert project.check("--fix").code == 130
    assert Path("app.py").read_text() == source(UNDECLARED)


def test_a_fix_that_would_harm_another_app_is_not_made(project):
    other = 'other = ApplicationBuilder().with_actions(act).with_entrypoint("act").with_state(n=0)'
    body = "@action(['n'], [])\ndef act(state):\n    state['n'] and state['name']\n    return state"
    project.write({"app.py": source(body) + other})

    run = project.check("--fix")

    assert Path("app.py").read_text() == source(body) + other
    assert "would give app.py:other a new" in run.data["notes"][-1]


def test_diff_shows_the_edits_and_changes_nothing(project):
    project.write({"app.py": source(UNDECLARED)})

    run = project.run("check", "--diff")

    changed = [line for line in run.out.splitlines() if line[0] in "+-"]
    old, new = (text.splitlines()[1] for text in (UNDECLARED, DECLARED))
    assert (run.code, changed) == (1, ["--- app.py", "+++ app.py", f"-{old}", f"+{new}"])
    assert Path("app.py").read_text() == source(UNDECLARED)


def test_a_file_outside_the_project_is_not_changed(project):
    project.write({"../steps.py": HEAD + UNDECLARED, "app.py": source("from steps import act")})
    os.symlink("../steps.py", "steps.py")

    run = project.check("app.py", "--fix")

    assert "outside the project" in run.data["notes"][-1]
    assert Path("steps.py").read_text() == HEAD + UNDECLARED


def test_a_file_that_changed_meanwhile_is_not_written(load, tmp_path):
    ((path, repairs),) = by_file(
        check(load(source(UNDECLARED)).app)._origin.problems, False
    ).items()
    rewrite = rewrite_of(path, repairs, [tmp_path])
    path.write_text("# Edited.\n" + source(UNDECLARED))

    for attempt in (rewrite.write, lambda: rewrite_of(path, repairs, [tmp_path])):
        with pytest.raises(NotFixed, match="has changed"):
            attempt()
    assert path.read_text().startswith("# Edited.")


def test_json_and_sarif_carry_the_edits(project):
    project.write({"app.py": source(UNDECLARED)})

    problems = project.check().data["apps"][0]["problems"]
    results = project.run("check", "--format", "sarif").data["runs"][0]["results"]

    (edit,) = next(each["edits"] for each in problems if each["rule"] == "undeclared-read")
    place = {"file": "app.py", "line": 3, "column": 19, "end_line": 3, "end_column": 19}
    assert edit == {**place, "text": ', "name"', "safe": True}
    fix = next(each["fixes"][0] for each in results if each["ruleId"] == "undeclared-read")
    region = {"startLine": 3, "startColumn": 19, "endLine": 3, "endColumn": 19}
    replacement = {"deletedRegion": region, "insertedContent": {"text": ', "name"'}}
    assert fix["artifactChanges"][0]["replacements"] == [replacement]
