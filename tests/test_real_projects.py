"""scripts/real_projects.py, on tiny projects of our own."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from scripts.ecosystem import bugs, planting, summary, verdicts
from scripts.ecosystem.changes import changes
from scripts.ecosystem.mistakes import Kind, mistakes
from scripts.ecosystem.runs import Project, Run, adopt, check
from scripts.ecosystem.sandbox import Sandbox, SandboxError

SCRIPT = Path(__file__).parents[1] / "scripts" / "real_projects.py"
DESK = """\
from burr.core import ApplicationBuilder, action, when


@action(reads=[], writes=["topic"])
def sort(state, text):
    return state.update(
        topic="refund",
    )


@action(reads=["topic"], writes=[])
def answer(state):
    print("é", state["topic"])
    return state


def build():
    builder = ApplicationBuilder().with_actions(sort, answer).with_entrypoint("sort")
    return builder.with_transitions(("sort", "answer", when(topic="refund"))).build()


def main():
    build().run(halt_after=["answer"], inputs={"text": "hello"})
"""
NODES = """\
class State(TypedDict):
    topic: str
    notes: Annotated[list, operator.add]

def search(state):
    return {"notes": [state.get("topic")]}

def choose(state):
    return "again" if state["notes"] else END

def unused(state):
    return {"topic": state["never"]}
"""
GRAPH = """\
from .nodes import State, choose, search
graph = StateGraph(State)
graph.add_node(search)
graph.add_edge(START, "search")
graph.add_edge("search", END)
graph.add_conditional_edges("search", choose)
"""
CALLER = 'from shop.graph import graph\ngraph.invoke({"topic": 1})\nprompt.invoke({"tone": 1})\n'


def saved(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.py").parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.py").write_bytes(text.encode())
    return folder


def run_with(*problems, unchecked=(), failures=()):
    blank = dict(action="answer", keys=["topic"], path=[], file="app.py", line=3, fix="")
    app = {
        "target": "app.py:build",
        "actions": [{"name": "sort"}, {"name": "answer"}],
        "problems": [blank | dict(severity=s, rule=r, message="wrong") for s, r in problems],
        "unchecked": [{"action": name, "reason": "unread"} for name in unchecked],
        "notes": [],
    }
    failed = [{"target": "other.py", "cause": cause} for cause in failures]
    return Run(python="3.13", projects={"desk": Project(apps=[app], failures=failed)})


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    try:
        made = Sandbox(sys.executable)
        made.run(tmp_path_factory.mktemp("empty"), ["-c", ""], 60)
    except SandboxError as error:
        pytest.skip(f"needs bubblewrap with overlays: {error}")
    return made


@pytest.mark.parametrize("text", [DESK, "\ufeff" + DESK.replace("\n", "\r\n")])
def test_each_mistake_in_a_burr_app_changes_one_thing(text, tmp_path):
    found = mistakes(saved(tmp_path, app=text), ["app.py"])
    made = {each.kind: each.made().decode().replace("\r", "") for each in found}

    assert len(found) == len(made)
    assert made == {
        Kind.READ: DESK.replace('state["topic"]', 'state["toppic"]'),
        Kind.WRITE: DESK.replace(' topic="refund"', ' toppic="refund"'),
        Kind.LABEL: DESK.replace('when(topic="refund")', 'when(topic="refuund")'),
        Kind.INPUT: DESK.replace('"text"', '"texxt"'),
        Kind.NO_WRITE: DESK.replace('topic="refund",', ""),
        Kind.NO_EDGE: DESK.replace('("sort", "answer", when(topic="refund"))', ""),
    }


def test_mistakes_in_a_langgraph_app_are_made_only_in_code_that_it_uses(tmp_path):
    saved(tmp_path, **{"shop/graph": GRAPH, "shop/nodes": NODES, "main": CALLER})

    assert {(each.kind, each.before) for each in mistakes(tmp_path, ["shop/graph.py"])} == {
        (Kind.READ, b'"notes"'),
        (Kind.GET, b'"topic"'),
        (Kind.WRITE, b'"notes"'),
        (Kind.LABEL, b'"again"'),
        (Kind.INPUT, b'"topic"'),
        (Kind.NO_WRITE, b'"notes": [state.get("topic")]'),
        (Kind.NO_EDGE, b'graph.add_edge(START, "search")'),
        (Kind.NO_REDUCER, b"Annotated[list, operator.add]"),
    }


def test_the_seed_chooses_the_order_of_mistakes(tmp_path):
    checkout = saved(tmp_path / "desk", app=DESK)
    clean = run_with().projects["desk"]
    first, again, other = (
        [each.kind for each in planting.sample(checkout, clean, seed, list(Kind))]
        for seed in (0, 0, 1)
    )

    assert first == again
    assert sorted(first) == sorted(other)
    assert first != other


def test_a_comparison_lists_what_came_and_went():
    before = run_with(("error", "unset-key"), failures=["KeyError: 'KEY'"])
    after = run_with(("error", "unset-key"), ("warning", "dead-end"), unchecked=["sort"])

    assert list(changes(before, after)) == [
        "- desk: failure other.py: KeyError: 'KEY'",
        "+ desk: problem app.py:build: app.py:3: warning[dead-end] wrong",
        "+ desk: unchecked app.py:build: `sort`: unread",
    ]


def test_the_totals_count_causes_rules_and_actions_read_in_full():
    run = run_with(("error", "unset-key"), unchecked=["sort", "sort"], failures=["KeyError: 'K'"])
    total, cause, rule, *_ = (line.split() for line in summary.totals(run))

    assert total[4:10] == ["1", "1", "1", "0", "1/2", "50.0%"]
    assert (cause, rule) == (["1", "failure:", "KeyError"], ["1", "error[unset-key]"])


def test_an_error_stands_out_unless_it_is_known_to_be_true(tmp_path):
    table = tmp_path / "verdicts.tsv"
    table.write_text(
        "\ufeffproject\tfile\trule\taction\tkeys\tverdict\treason\r\n"
        "desk\tapp.py\tunset-key\tanswer\ttopic\ttrue\tNothing writes it.\r\n"
        "desk\tapp.py\tmissing-write\tanswer\ttopic\tfalse\tA helper writes it.\r\n",
        encoding="utf-8",
        newline="",
    )
    run = run_with(*(("error", rule) for rule in ("unset-key", "missing-write", "type-mismatch")))

    assert verdicts.Judged(run, verdicts.read(table)).doubtful_errors() == [
        "FALSE desk: app.py:3: error[missing-write] wrong",
        "NEW desk: app.py:3: error[type-mismatch] wrong",
    ]


def test_a_verdict_is_true_or_false(tmp_path):
    table = tmp_path / "verdicts.tsv"
    table.write_text(verdicts.TABLE.read_text() + "desk\tapp.py\tdead-end\tsort\t\tperhaps\t\n")

    with pytest.raises(OSError, match=f"tsv:{len(verdicts.read(verdicts.TABLE)) + 2}: a row needs"):
        verdicts.read(table)


@pytest.mark.slow
def test_a_project_gets_no_network_no_variables_and_no_lasting_write(
    sandbox, tmp_path, monkeypatch
):
    monkeypatch.setenv("DESK_KEY", "made up")
    probe = """
import json, os, socket, sys
open("left.txt", "w").close()
folders = [".", "/", sys.prefix, "/usr", "/dev/shm"]
refused = socket.socket().connect_ex(("127.0.0.1", int(sys.argv[1]))) != 0
writable = [folder for folder in folders if os.access(folder, os.W_OK)]
print(json.dumps([refused, "DESK_KEY" in os.environ, writable]))
"""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        done = sandbox.run(tmp_path, ["-c", probe, str(listener.getsockname()[1])], 60)

    assert json.loads(done.stdout) == [True, False, ["."]]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_command_that_gives_no_report_is_a_failure(sandbox, tmp_path):
    (failure,) = check(sandbox, tmp_path, ["--no-such-flag"]).failures

    assert "--no-such-flag" in failure.cause


@pytest.mark.slow
def test_the_baseline_and_the_fixes_are_tried_on_a_copy(sandbox, tmp_path):
    text = DESK.replace('writes=["topic"]', "writes=[]")
    done = adopt(sandbox, saved(tmp_path, app=text), [])

    assert (done.code, done.stdout) == (0, "problems in the baseline: 1; files fixed: 1\n")
    assert (tmp_path / "app.py").read_bytes() == text.encode()


@pytest.mark.slow
def test_the_script_checks_plants_and_saves(sandbox, tmp_path):
    app, run = saved(tmp_path / "all" / "desk", app=DESK) / "app.py", tmp_path / "run.json"
    flags = ["--python", sys.executable, "--plant", "--kind", "misspelt read", "--save", run]
    done = subprocess.run([sys.executable, SCRIPT, tmp_path / "all", *flags], capture_output=True)

    assert done.returncode == 0, done.stderr
    assert b'reported: misspelt read at app.py:13: "topic"' in done.stdout
    project = Run.model_validate_json(run.read_bytes()).projects["desk"]
    assert [(each.target, each.problems) for each in project.apps] == [("app.py:build", [])]
    assert "toppic" in project.planted[0].said[0]
    assert app.read_bytes() == DESK.encode()


def history(folder, *versions):
    """A repository with one commit for each version of app.py. Gives the last commit."""
    git = ["git", "-C", str(folder), "-c", "user.name=test", "-c", "user.email=test@example.com"]
    folder.mkdir()
    subprocess.run([*git, "init", "-q"], check=True)
    for text in versions:
        saved(folder, app=text)
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", "A version"], check=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


MISSPELT = DESK.replace('state["topic"]', 'state["toppic"]')


@pytest.mark.slow
@pytest.mark.parametrize(
    "before, after, words, said",
    [
        (MISSPELT, DESK, "other,toppic", "found: "),
        (MISSPELT, "\n\n" + MISSPELT, "toppic", "not gone at the fix: "),
        (MISSPELT, DESK, "top", "loaded: app.py:build"),
        (DESK + "\nbuild(", DESK, "toppic", "no app loaded"),
    ],
)
def test_a_bug_is_found_if_it_is_named_before_its_fix_only(
    sandbox, tmp_path, before, after, words, said
):
    fix = history(tmp_path / "our+desk", before, after)
    row = dict(repository="our/desk", target="app.py", kind="misspelt read", intent="no")
    bug = bugs.Bug(fix=fix, words=words, **row)

    score = bugs.score(sandbox, tmp_path / bug.checkout, bug, [])

    assert said in "\n".join(score.lines())
    assert bool(score.found) == (said == "found: ")
    assert (tmp_path / "our+desk" / "app.py").read_text() == after


def test_a_bad_row_of_bugs_is_refused_with_its_line(tmp_path):
    table = tmp_path / "bugs.tsv"
    rows = ["repository fix target kind intent words", "our/desk abcdef12 . typo maybe topic"]
    table.write_text("\ufeff" + "\r\n".join(rows).replace(" ", "\t"), encoding="utf-8")

    with pytest.raises(OSError, match="bugs.tsv:2: `intent`"):
        bugs.read(table)
