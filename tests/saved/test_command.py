import contextlib
import json
import runpy
from pathlib import Path

import jsonschema
import pytest
from burr.core.persistence import SQLitePersister
from langgraph.checkpoint.sqlite import SqliteSaver

from burr_validate.saved.document import SnapshotDocument
from tests.saved.apps import BURR, LANGGRAPH, NEEDS_TIER, SECRET, pause_burr, source

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "docs" / "snapshot.schema.json").read_text())


@pytest.fixture
def paused(project, load):
    store = SQLitePersister("runs.db")
    store.initialize()
    pause_burr(load(source(BURR)), store, ["a"])
    store.connection.close()
    project.write({"app.py": source(BURR, NEEDS_TIER)})
    return project


def test_the_flag_and_the_setting(paused):
    run = paused.check("--saved", "runs.db")
    assert (run.code, run.rules) == (1, {"app.py:make": ["stranded-run"]})
    assert SECRET not in run.out

    paused.write({"pyproject.toml": '[tool.burr-validate]\nsaved = "runs.db"'})
    assert (paused.check().code, paused.check("--no-saved").code) == (1, 0)


@pytest.mark.parametrize("flag", ["--saved", "--against", "--contract"])
@pytest.mark.parametrize("value", ["", " "])
def test_an_empty_flag_is_no_pass(paused, flag, value):
    run = paused.check(flag, value)

    assert run.code == 2 and f"{flag}: it is empty" in run.err


def test_no_against_lifts_the_setting(paused):
    paused.write({"pyproject.toml": '[tool.burr-validate]\nagainst = "gone.json"'})

    assert (paused.check().code, paused.check("--no-against").code) == (2, 0)


def test_a_store_need_fit_only_one_app(paused):
    paused.write({"graph.py": source(LANGGRAPH)})

    assert paused.check("--saved", "runs.db").code == 1
    run = paused.check("graph.py", "--saved", "runs.db")
    assert run.code == 2 and "no tables that a LangGraph checkpointer wrote" in run.out


@pytest.mark.parametrize("saved", ["gone.db", "redis://me:hunter2@127.0.0.1/0"])
def test_a_store_that_cannot_be_read(paused, saved):
    run = paused.check("--saved", saved)

    assert run.code == 2 and "cannot be read" in run.out and "hunter2" not in run.out + run.err


@pytest.mark.parametrize("template", [BURR, LANGGRAPH], ids=["burr", "langgraph"])
def test_a_snapshot_passes_its_own_graph_and_refuses_a_later_one(project, template):
    project.write({"app.py": source(template, {"seed": f"key={SECRET!r}"})})
    text = project.run("snapshot", "app.py", "--initial-key", "text").out
    project.write({"old.json": text})
    jsonschema.validate(json.loads(text), SCHEMA)
    assert SECRET not in text
    assert project.check("--against", "old.json").rules == {"app.py:make": []}

    project.write({"app.py": source(template, NEEDS_TIER)})
    run = project.check("--against", "old.json")
    new_input = ["missing-input"] * (template is LANGGRAPH)
    assert (run.code, run.rules) == (1, {"app.py:make": ["stranded-run", *new_input]})


def test_a_snapshot_of_version_1_stays_as_it_is(project):
    project.write({"app.py": source(BURR)})
    released = ROOT / "tests" / "released" / "snapshot-1.json"

    assert project.run("snapshot", "app.py").out == released.read_text()
    project.write({"app.py": source(BURR, NEEDS_TIER)})
    assert project.check("--against", str(released)).code == 1


def test_a_new_input_of_a_first_run_is_a_warning(project):
    project.write({"app.py": source(BURR).replace("text: str", "text: str, author: str")})

    run = project.check("--against", str(ROOT / "tests" / "released" / "snapshot-1.json"))

    (problem,) = run.data["apps"][0]["problems"]
    assert (run.code, problem["rule"], problem["keys"]) == (0, "missing-input", ["author"])


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "is empty"),
        ("{,}", "line 1, column 2"),
        ('{"version": 2}', "version is 2"),
        (
            '{"version": 1, "framework": "burr", "steps": {}, "inputs": 3}',
            "`places`: field required",
        ),
    ],
)
def test_a_bad_snapshot_is_refused(project, text, cause):
    project.write({"old.json": text})

    run = project.check("--against", "old.json")

    assert run.code == 2 and "old.json is not a usable snapshot" in run.err and cause in run.err


def test_the_published_schema_is_the_one_in_use():
    assert SCHEMA == SnapshotDocument.model_json_schema(), "run scripts/snapshot_schema.py"


def test_the_example_is_refused_then_mended_and_resumed(capsys):
    runpy.run_path(str(ROOT / "examples" / "deploy.py"), run_name="__main__")

    out = capsys.readouterr().out
    assert out.count("error[stranded-run]") == 1 and "No problems." in out
    assert out.endswith("Refunded 120 EUR for order-2.\n")


DIARY = """
import operator, uuid
from typing import Annotated, TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from pydantic import BaseModel

class Diary({base}):
    entry: str
    {field}

def note(state):
    return {{"notes": {value}}}

def make(store=None):
    builder = StateGraph(Diary).add_node(note).add_edge(START, "note")
    return builder.compile(store or InMemorySaver())

graph = make()

def main(owner):
    graph.invoke({{"entry": "rain", {more}}}, {{"configurable": {{"thread_id": {thread}}}}})
"""
ADDED = dict(base="TypedDict", field="notes: Annotated[str, operator.add]", value='"rain"')
ADDED_LIST = dict(ADDED, field="notes: Annotated[list, operator.add]", value='["rain"]')
KEPT = dict(base="BaseModel", field='notes: str = ""', value='"rain"')
KEPT_LIST = dict(KEPT, field="notes: list = []", value='["rain"]')


@pytest.mark.parametrize(
    "old, new, thread, more, severity",
    [
        (ADDED, ADDED_LIST, '"mine"', "", "error"),
        (KEPT, KEPT_LIST, '"mine"', "", "error"),
        (KEPT, KEPT_LIST, "owner", "", "warning"),
        (KEPT, KEPT_LIST, '"mine"', '"notes": []', None),
        (KEPT, KEPT_LIST, "str(uuid.uuid4())", "", None),
        (KEPT, KEPT, '"mine"', "", None),
    ],
)
def test_a_finished_thread_that_is_used_again(project, load, old, new, thread, more, severity):
    def deploy(version, name, store, **changed):
        text = DIARY.format(**{**version, "thread": thread, "more": more, **changed})
        project.write({"app.py": text})
        module = load(text, name)
        module.graph = module.make(store)
        return module

    with SqliteSaver.from_conn_string("runs.db") as store:
        deploy(old, "old", store, more="").main("mine")
        Path("released.json").write_text(project.run("snapshot", "app.py:graph").out)
        module = deploy(new, "new", store)

        for flags in (["--saved", "runs.db"], ["--against", "released.json"]):
            (app,) = project.check("app.py:graph", *flags).data["apps"]
            found = [(each["severity"], each["rule"], *each["keys"]) for each in app["problems"]]
            assert found == ([(severity, "stranded-run", "notes")] if severity else []), flags
        with pytest.raises((TypeError, ValueError)) if severity else contextlib.nullcontext():
            module.main("mine")


def test_the_command_reaches_postgres_and_the_projects_code_does_not(project, load, postgres):
    from burr.integrations.persisters.b_psycopg2 import PostgreSQLPersister
    from psycopg2 import connect

    store = PostgreSQLPersister(connect(postgres), "guarded_runs")
    store.initialize()
    pause_burr(load(source(BURR)), store, ["a"], partition="shop")
    meddling = f"""
import contextlib, gc, os, psycopg, stat
with contextlib.suppress(psycopg.OperationalError):
    psycopg.connect({postgres!r}, autocommit=True).execute("DROP TABLE guarded_runs")
assert not any(type(each) is psycopg.Connection and not each.closed for each in gc.get_objects())
held = [f"/dev/fd/{{number}}" for number in os.listdir("/dev/fd")]
assert not any(stat.S_ISSOCK(os.stat(each).st_mode) for each in held if os.path.exists(each))
"""
    project.write({"app.py": meddling + source(BURR, NEEDS_TIER)})

    with contextlib.closing(store.connection):
        run = project.check("--saved", postgres)
        store.connection.rollback()
        store.connection.cursor().execute("DROP TABLE guarded_runs; COMMIT")

    assert run.rules == {"app.py:make": ["stranded-run"]}
