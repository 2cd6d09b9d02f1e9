import asyncio
import itertools
import json
import pickle
import sqlite3
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from burr.core import State
from burr.core.persistence import InMemoryPersister, SQLitePersister
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver

from burr_validate import ApplicationBuilder, check
from burr_validate.frameworks.sqlite_file import SqliteFile
from burr_validate.saved.resuming import Resumer
from tests.saved.apps import (
    BURR,
    LANGGRAPH,
    NEEDS_TIER,
    RENAMED,
    SECRET,
    pause_burr,
    pause_langgraph,
    source,
)

RUNS = ["a", "b", "c", "d"]


def persister(path):
    store = SQLitePersister(str(path))
    store.initialize()
    return store


def saver(path):
    return SqliteSaver(sqlite3.connect(path, check_same_thread=False))


FRAMEWORKS = {
    "burr": (BURR, pause_burr, persister, InMemoryPersister),
    "langgraph": (LANGGRAPH, pause_langgraph, saver, InMemorySaver),
}


class Deploy:
    def __init__(self, framework, load, folder):
        self.template, self._pause, open_store, self.in_memory = FRAMEWORKS[framework]
        self._load, self.path = load, folder / "store" / "runs.db"
        self.path.parent.mkdir()
        self.store = open_store(self.path)
        self.connection = getattr(self.store, "conn", None) or self.store.connection
        self.pause(self.store)

    def pause(self, store):
        self._pause(self._load(source(self.template), "old"), store, RUNS, ["done"])

    def check(self, change=NEEDS_TIER, saved=None):
        new = self._load(source(self.template, change), "new")
        return check(new.make(), saved=self.path if saved is None else saved)


@pytest.fixture(params=FRAMEWORKS)
def deploy(request, load, tmp_path):
    made = Deploy(request.param, load, tmp_path)
    yield made
    made.connection.close()


@pytest.fixture
def burr(load, tmp_path):
    return Deploy("burr", load, tmp_path)


def test_one_problem_counts_the_runs_and_shows_the_way(deploy):
    report = deploy.check()

    (problem,) = report.problems
    assert (problem.rule, problem.severity) == ("stranded-run", "error")
    assert (problem.action, problem.keys, problem.path) == ("send", ("tier",), ("review", "send"))
    assert problem.message.startswith("4 saved runs (`a`, `b`, `c`, ...) cannot go on")
    assert "Checked 4 saved runs. Left out: 1 finished, and 0 of other graphs." in report.notes
    assert SECRET not in str(report)


def test_an_unchanged_graph_passes(deploy):
    assert deploy.check(change={}).problems == []


def test_a_renamed_resting_place(deploy):
    (problem,) = deploy.check(RENAMED).problems

    assert (problem.action, problem.severity) == ("review", "error")
    assert problem.location.line and "`review`" in problem.fix


def test_runs_that_are_alike_are_searched_once(deploy, monkeypatch):
    judged, judge = [], Resumer.judge
    monkeypatch.setattr(Resumer, "judge", lambda *args: judged.append(args) or judge(*args))

    deploy.check()

    assert len(judged) == 2


def test_a_live_store(deploy):
    deploy.pause(in_memory := deploy.in_memory())

    for store in (deploy.store, in_memory):
        assert deploy.check(saved=store).problems[0].message.startswith("4 saved runs")


def test_a_live_async_persister(burr):
    from burr.integrations.persisters.b_aiosqlite import AsyncSQLitePersister

    async def checked():
        async with await AsyncSQLitePersister.from_values(str(burr.path)) as store:
            return burr.check(saved=store)

    assert not asyncio.run(checked()).ok


@pytest.mark.parametrize("is_open", [True, False])
def test_no_file_is_made_or_changed(deploy, is_open):
    def files():
        """The connections of one process share the locks in the `-shm` file."""
        paths = deploy.path.parent.iterdir()
        return {path.name: path.name.endswith("-shm") or path.read_bytes() for path in paths}

    if not is_open:
        deploy.connection.close()
    before = files()

    assert not deploy.check().ok
    assert files() == before


def test_a_writer_is_not_blocked_while_runs_are_judged(burr, monkeypatch):
    judge, errors = Resumer.judge, []

    def write():
        with closing(sqlite3.connect(burr.path, timeout=0)) as connection, connection:
            errors.append(connection.execute("UPDATE burr_state SET created_at = 0").rowcount == 0)

    def judge_beside_a_writer(*args):
        (writer := threading.Thread(target=write)).start()
        writer.join()
        return judge(*args)

    monkeypatch.setattr(Resumer, "judge", judge_beside_a_writer)
    burr.check()

    assert errors == [False, False]


def test_a_corrupt_row_is_unchecked_and_the_others_are_checked(deploy):
    is_burr = deploy.template is BURR
    damage = (
        "burr_state SET state = '{' WHERE app_id"
        if is_burr
        else "checkpoints SET checkpoint = x'c1' WHERE thread_id"
    )
    with deploy.connection:
        deploy.connection.execute(f"UPDATE {damage} = 'b'")

    report = deploy.check()

    assert report.problems[0].message.startswith("3 saved runs (`a`, `c`, `d`)")
    assert ["`b`" in gap.reason for gap in report.unchecked] == [True]


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_nothing_is_imported_or_unpickled(deploy, tmp_path, monkeypatch):
    import ormsgpack

    monkeypatch.chdir(tmp_path)
    (tmp_path / "stored_module.py").write_text("class Ticket: pass")
    with deploy.connection as connection:
        if deploy.template is BURR:
            model = {"__burr_serde__": "pydantic", "__pydantic_class": "stored_module.Ticket"}
            pickled = {"__burr_serde__": "pickle", "value": pickle.dumps(Trap(), 0).decode()}
            connection.execute(
                "UPDATE burr_state SET state = ?", [json.dumps({"text": model, "x": pickled})]
            )
        else:
            ticket = ormsgpack.Ext(2, ormsgpack.packb(["stored_module", "Ticket", {}]))
            connection.execute("UPDATE writes SET value = ?", [ormsgpack.packb(ticket)])
            update = "UPDATE checkpoints SET type = 'pickle', checkpoint = ? WHERE thread_id = 'a'"
            connection.execute(update, [pickle.dumps(Trap())])

    assert not deploy.check().ok
    assert "stored_module" not in sys.modules and not Path("unpickled").exists()


def test_runs_of_another_graph_are_only_counted(burr):
    burr.store.save("", "other", 0, "fetch", State({"url": "", "page": ""}), "completed")

    report = burr.check(change={})

    assert report.problems == [] and "and 1 of other graphs" in report.notes[-1]


def test_a_store_with_runs_of_another_graph_alone_is_refused(burr):
    with burr.connection:
        burr.connection.execute("DELETE FROM burr_state")
    burr.store.save("", "other", 0, "fetch", State({"url": "", "page": ""}), "completed")

    with pytest.raises(ValueError, match="1 of another graph"):
        burr.check()


def test_a_store_with_no_readable_run_is_refused(deploy):
    spoil = "burr_state SET state" if deploy.template is BURR else "checkpoints SET checkpoint"
    with deploy.connection:
        deploy.connection.execute(f"UPDATE {spoil} = 'scrambled'")

    with pytest.raises(ValueError, match="5 that cannot be read"):
        deploy.check()


def test_a_store_with_no_runs_yet_passes_and_says_so(deploy):
    with deploy.connection:
        deploy.connection.execute(
            f"DELETE FROM {'burr_state' if deploy.template is BURR else 'checkpoints'}"
        )

    for report in (deploy.check(), deploy.check(saved=deploy.in_memory())):
        assert report.ok and "no saved runs yet" in report.notes[-1]


def test_a_tracker_is_not_taken_for_an_empty_store(burr, tmp_path):
    client = pytest.importorskip("burr.tracking.client", exc_type=ImportError)

    with pytest.raises(ValueError, match="is a tracker"):
        burr.check(saved=client.LocalTrackingClient("desk", storage_dir=str(tmp_path)))


def test_a_store_at_rest_is_read_whole_when_a_writer_comes_meanwhile(burr, monkeypatch):
    """As in a web service with a connection for each request, which leaves no log between them."""
    burr.connection.execute("PRAGMA journal_mode=WAL")
    burr.connection.close()
    rows, copies = SqliteFile.rows, itertools.count()

    def rows_after_a_write(self, query, parameters):
        with closing(sqlite3.connect(burr.path)) as connection, connection:
            for number in itertools.islice(copies, 300):
                connection.execute(
                    "INSERT INTO burr_state SELECT partition_key, ?, sequence_id, position, status,"
                    " state, created_at FROM burr_state WHERE app_id = 'done'",
                    [f"copy {number}"],
                )
        return rows(self, query, parameters)

    monkeypatch.setattr(SqliteFile, "rows", rows_after_a_write)

    (problem,) = burr.check().problems
    assert "4 saved runs" in problem.message


def test_a_run_that_may_have_finished_is_a_warning(burr):
    with burr.connection:
        burr.connection.execute("UPDATE burr_state SET position = 'post' WHERE position = 'send'")

    (problem,) = burr.check(change={}).problems

    assert (problem.action, problem.severity) == ("post", "warning")


def test_only_the_runs_whose_values_lead_to_the_read_are_counted(burr):
    burr.store.save("", "long", 0, "review", State({"text": "x" * 99}), "completed")

    (problem,) = burr.check(
        {**NEEDS_TIER, "sent": 'len(state["text"]) > 50 and state["tier"]'}
    ).problems

    assert problem.message.startswith("1 saved run (`long`)")


def test_a_nested_key_that_the_saved_value_lacks(burr):
    burr.store.save("", "old", 0, "review", State({"text": {"body": SECRET}}), "completed")
    burr.store.save("", "new", 0, "review", State({"text": {"title": ""}}), "completed")
    with burr.connection:
        burr.connection.execute("DELETE FROM burr_state WHERE length(app_id) = 1")

    problems = burr.check({"sent": 'state["text"]["title"]'}).problems

    assert [p.message[:19] for p in problems if p.rule == "stranded-run"] == ["1 saved run (`old`)"]


@pytest.mark.parametrize(
    "content, cause",
    [(None, "does not exist"), (b"", "no table"), (b"Dear diary" * 20, "not a database")],
)
def test_a_store_that_cannot_be_read_is_refused(deploy, tmp_path, content, cause):
    path = tmp_path / "other.db"
    if content is not None:
        path.write_bytes(content)

    with pytest.raises(ValueError, match=cause):
        deploy.check(saved=path)
    assert path.exists() == (content is not None)


def test_a_build_takes_no_store():
    with pytest.raises(TypeError, match="never looks at saved state"):
        ApplicationBuilder().with_validation(saved="runs.db")


@pytest.mark.slow
def test_postgres_with_burr(postgres, burr, load):
    import psycopg2
    from burr.integrations.persisters.b_psycopg2 import PostgreSQLPersister

    store = PostgreSQLPersister(psycopg2.connect(postgres))
    store.initialize()
    pause_burr(load(source(BURR)), store, RUNS, partition="shop")

    for saved in (postgres, store):
        assert burr.check(saved=saved).problems[0].message.startswith("4 saved runs")
    store.connection.close()


@pytest.mark.slow
def test_postgres_with_langgraph(postgres, load, tmp_path):
    from langgraph.checkpoint.postgres import PostgresSaver

    deploy = Deploy("langgraph", load, tmp_path)
    with PostgresSaver.from_conn_string(postgres) as store:
        store.setup()
        deploy.pause(store)

        for saved in (postgres, store):
            assert deploy.check(saved=saved).problems[0].message.startswith("4 saved runs")
        assert deploy.check(change={}, saved=postgres).problems == []


@pytest.fixture
def schema(postgres, request):
    """The URL of an empty schema."""
    import psycopg

    with psycopg.connect(postgres) as connection:
        connection.execute(f"CREATE SCHEMA {request.node.name}")
    return f"{postgres}?options=-csearch_path%3D{request.node.name}"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_saver_that_keeps_no_history(schema, load, tmp_path):
    shallow = pytest.importorskip("langgraph.checkpoint.postgres.shallow")

    deploy = Deploy("langgraph", load, tmp_path)
    with shallow.ShallowPostgresSaver.from_conn_string(schema) as store:
        store.setup()
        deploy.pause(store)

    assert deploy.check(saved=schema).problems[0].message.startswith("4 saved runs")
    unchanged = deploy.check(change={}, saved=schema)
    assert (unchanged.problems, unchanged.unchecked) == ([], [])


@pytest.mark.slow
def test_an_empty_schema_suggests_another(schema, burr):
    with pytest.raises(ValueError, match="has no table .* for another schema"):
        burr.check(saved=schema)


@pytest.mark.slow
def test_a_reader_without_the_right_is_told_so(schema, burr):
    import psycopg2
    from burr.integrations.persisters.b_psycopg2 import PostgreSQLPersister

    with closing(psycopg2.connect(schema)) as connection:
        store = PostgreSQLPersister(connection)
        store.initialize()
        connection.cursor().execute(
            "CREATE ROLE guest LOGIN PASSWORD 's3cr3t-word'; "
            "GRANT USAGE ON SCHEMA test_a_reader_without_the_right_is_told_so TO guest"
        )
        connection.commit()

    with pytest.raises(ValueError, match="permission denied"):
        burr.check(saved=schema.replace("runs:", "guest:"))


@pytest.mark.slow
@pytest.mark.parametrize("password", ["wr0ng-word", "wr0ng%zz", "wr0ng word"])
def test_a_password_is_never_shown(postgres, burr, password):
    with pytest.raises(ValueError, match="cannot be read") as refusal:
        burr.check(saved=postgres.replace("s3cr3t-word", password))

    assert "wr0ng" not in str(refusal.value)
