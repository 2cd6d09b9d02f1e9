"""The triage example: both graphs meet the contract, and the real server keeps its promises."""

import runpy
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path

import pytest

from burr_validate import check
from tests.contracts.triage_server import CONTRACT, EXAMPLE, FRAMEWORKS, STEPS, Server
from tests.contracts.workflows import drafted


def graph_of(framework, folder):
    builder = runpy.run_path(str(EXAMPLE / f"{framework}_graph.py"))["builder"]
    return builder(str(folder / "state.sqlite"))


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_graph_meets_the_contract_which_is_also_its_draft(framework, tmp_path):
    graph = graph_of(framework, tmp_path)

    report = check(graph, contract=EXAMPLE / "contract.json")

    assert (report.problems, report.unchecked) == ([], [])
    assert {"$schema": CONTRACT["$schema"], **drafted(graph, "triage")} == CONTRACT


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_stored_contract_of_version_1_keeps_its_meaning(framework, tmp_path):
    stored = Path(__file__).parent / "stored" / "version-1.json"
    swapped = tmp_path / "swapped.json"
    swapped.write_text(
        stored.read_text().replace('"intake"', '"x"').replace("context_load", "intake")
    )
    graph = graph_of(framework, tmp_path)

    assert check(graph, contract=stored).problems == []
    assert {p.rule for p in check(graph, contract=swapped).problems} == {"contract-mismatch"}


def test_one_approval_cannot_open_both_burr_gates_even_without_halts(tmp_path):
    app = graph_of("burr", tmp_path).build()

    with pytest.raises(ValueError, match="gate_2 is missing required inputs"):
        app.run(halt_after=["cancelled"], inputs={"report": "crash", "gate_1_approved": True})
    assert app.state["trail"] == STEPS[:-1]


@pytest.fixture(
    scope="module", params=[pytest.param(f, marks=pytest.mark.slow) for f in FRAMEWORKS]
)
def server(request, tmp_path_factory):
    server = Server(request.param, tmp_path_factory.mktemp(request.param))
    try:
        server.start()
        yield server
    finally:
        server.kill()


def test_the_server_is_bound_to_loopback(server):
    assert server.http.base_url.host == "127.0.0.1"


def test_each_gate_needs_its_own_approval(server):
    thread = server.new_thread()
    events = server.events(thread)

    for gate in ("gate_1", "gate_2"):
        assert next(events) == ("gate_waiting", gate)
        assert server.status(thread) == ("waiting_approval", gate)
        assert server.steps_run(thread) == STEPS[: STEPS.index(gate)]
        assert server.decide(thread, gate, "approve") == 200

    assert list(events) == [("run_completed", None)]
    assert server.status(thread) == ("completed", None)
    assert server.decide(thread, "gate_2", "reject") == 409


@pytest.mark.parametrize("gate", ["gate_1", "gate_2"])
def test_a_rejection_ends_in_cancelled(server, gate):
    thread = server.new_thread()
    if gate == "gate_2":
        server.decide(thread, "gate_1", "approve")

    assert server.decide(thread, gate, "reject") == 200

    assert server.decide(thread, gate, "approve") == 409
    assert server.status(thread) == ("cancelled", None)
    assert list(server.events(thread))[-2:] == [("gate_waiting", gate), ("run_rejected", gate)]
    assert server.steps_run(thread) == [*STEPS[: STEPS.index(gate) + 1], "cancelled"]


def test_a_decision_for_another_gate_or_a_second_one_gets_409(server):
    thread = server.new_thread()
    asked = ["gate_2", "intake", "gate_9", "gate_1", "gate_1"]

    assert [server.decide(thread, gate, "approve") for gate in asked] == [409, 409, 409, 200, 409]
    assert server.decide(thread, "gate_1", "reject") == 409
    assert server.status(thread) == ("waiting_approval", "gate_2")


def test_of_decisions_sent_together_exactly_one_counts(server):
    thread = server.new_thread()
    decisions = ["approve", "reject"] * 4

    with ThreadPoolExecutor(len(decisions)) as pool:
        codes = list(pool.map(lambda word: server.decide(thread, "gate_1", word), decisions))

    assert sorted(codes) == [200] + [409] * 7
    approved = decisions[codes.index(200)] == "approve"
    assert server.steps_run(thread) == (STEPS[:-1] if approved else [*STEPS[:6], "cancelled"])


def test_an_unknown_thread_gets_404(server):
    assert server.decide("nobody", "gate_1", "approve") == 404
    assert server.decide("nobody", "gate_1", "reject") == 404
    assert server.http.get("/threads/nobody").status_code == 404
    assert server.http.get("/threads/nobody/events").status_code == 404


def test_a_new_run_cannot_bring_its_own_approval(server):
    body = {"report": "x", "approved": True, "gate_1_approved": True}

    shown = server.http.post("/threads", json=body).json()

    assert (shown["status"], shown["gate_id"]) == ("waiting_approval", "gate_1")
    assert "approved" not in shown["state"]


def test_a_stream_carries_on_after_the_last_event_seen(server):
    thread = server.new_thread()
    server.decide(thread, "gate_1", "reject")

    assert list(server.events(thread, **{"Last-Event-ID": "6"})) == [("run_rejected", "gate_1")]


def forget_all_after_gate_1(server, thread):
    """Leaves the database as a kill just after the approval was saved would."""
    with closing(sqlite3.connect(server.database)) as database, database:
        if server.framework == "burr":
            database.execute(
                "DELETE FROM burr_state WHERE app_id = ? AND position IN (?, ?)",
                [thread, *STEPS[6:8]],
            )
        else:
            query = "SELECT checkpoint_id FROM checkpoints WHERE thread_id = ? ORDER BY 1 DESC"
            after_gate = database.execute(query, [thread]).fetchall()[2][0]
            for table, later in (("checkpoints", ">"), ("writes", ">=")):
                database.execute(
                    f"DELETE FROM {table} WHERE thread_id = ? AND checkpoint_id {later} ?",
                    [thread, after_gate],
                )


def test_a_killed_server_loses_no_step_and_runs_none_twice(server):
    at_first, at_second, between = (server.new_thread() for _ in range(3))
    server.decide(at_second, "gate_1", "approve")
    server.decide(between, "gate_1", "approve")

    server.kill()
    forget_all_after_gate_1(server, between)
    server.start()

    assert server.status(at_first) == ("waiting_approval", "gate_1")
    assert list(islice(server.events(at_first), 1)) == [("gate_waiting", "gate_1")]
    assert server.decide(at_first, "gate_1", "approve") == 200
    for thread in (at_first, at_second, between):
        assert server.decide(thread, "gate_1", "approve") == 409
        assert server.decide(thread, "gate_2", "approve") == 200
        shown = server.http.get(f"/threads/{thread}").json()
        assert (shown["status"], shown["state"]["trail"]) == ("completed", STEPS)
    assert server.steps_run(at_first) == server.steps_run(at_second) == STEPS
    assert server.steps_run(between) == [*STEPS[:8], *STEPS[6:]]  # Only what was not saved.
