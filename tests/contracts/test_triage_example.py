"""The triage example: both graphs meet the contract, and the real server keeps its promises."""

import json
import re
import runpy
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path

import httpx
import pytest

from burr_validate import check
from tests.contracts.workflows import drafted

EXAMPLE = Path(__file__).parents[2] / "examples" / "triage"
CONTRACT = json.loads((EXAMPLE / "contract.json").read_text())
STEPS = CONTRACT["steps"]
FRAMEWORKS = ["burr", "langgraph"]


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


class Server:
    """The example's own command, in a process of its own."""

    def __init__(self, framework, folder):
        self.framework = framework
        self.database = folder / "state.sqlite"
        self.log = folder / "server.log"
        self.log.touch()

    def start(self):
        earlier = len(self.log.read_text())
        options = ["--framework", self.framework, "--database", self.database, "--port", "0"]
        with self.log.open("a") as log:
            command = [sys.executable, EXAMPLE / "server.py", *options]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        self.http = httpx.Client(trust_env=False, timeout=60)
        deadline = time.monotonic() + 120
        while not (found := re.search(r"running on (\S+) ", self.log.read_text()[earlier:])):
            assert self.process.poll() is None and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.05)
        self.http.base_url = found[1]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.http.close()

    def new_thread(self):
        response = self.http.post("/threads", json={"report": "Export crashes"})
        assert response.status_code == 201
        return response.json()["thread_id"]

    def decide(self, thread, gate, decision):
        return self.http.post(f"/threads/{thread}/gates/{gate}/{decision}").status_code

    def status(self, thread):
        shown = self.http.get(f"/threads/{thread}").json()
        return shown["status"], shown["gate_id"]

    def events(self, thread, **headers):
        """Each event but `step_completed`, with its gate, as it arrives."""
        with self.http.stream("GET", f"/threads/{thread}/events", headers=headers) as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            for line in response.iter_lines():
                if line.startswith("event: "):
                    event = line.removeprefix("event: ")
                elif line.startswith("data: ") and event != "step_completed":
                    yield event, json.loads(line.removeprefix("data: ")).get("gate_id")

    def steps_run(self, thread):
        """From the log of every process so far, since saved state would hide a repeated step."""
        return re.findall(rf"{thread} ran (\w+)", self.log.read_text())


@pytest.fixture(scope="module", params=FRAMEWORKS)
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
