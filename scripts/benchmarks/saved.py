"""100,000 saved runs, against a bare read and decode of their latest rows."""

import json
import sqlite3
import tempfile
import tracemalloc
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, TypedDict

from benchmarks.timing import Figure, best_times
from burr.core import ApplicationBuilder, action, default, expr
from burr.core.persistence import SQLitePersister
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

from burr_validate import check

RUNS = 100_000


def values(number: int) -> dict[str, Any]:
    """Each run has its own text and amount, and the graph tests the amount."""
    chat = [{"role": "user", "content": f"Message {turn} of run {number}"} for turn in range(4)]
    return {"text": f"Order {number}", "amount": number, "chat": chat}


@action(reads=[], writes=["text", "amount", "chat"])
def request(state, number: int):
    return state.update(**values(number))


@action(reads=["text", "tier"], writes=["sent"])
def audit(state):
    return state.update(sent=state["text"] + state["tier"])


@action(reads=["text"], writes=["sent"])
def send(state):
    return state.update(sent=state["text"])


def on_burr(path: Path) -> tuple[object, Callable[[sqlite3.Connection], None]]:
    with SQLitePersister(str(path)) as store:
        store.initialize()
        rows = (
            ("", f"run-{n}", step, "request", json.dumps(values(n)), "completed")
            for n in range(RUNS)
            for step in range(2)
        )
        columns = "partition_key, app_id, sequence_id, position, state, status"
        with store.connection as connection:
            connection.executemany(f"INSERT INTO burr_state ({columns}) VALUES (?,?,?,?,?,?)", rows)
    builder = ApplicationBuilder().with_actions(request, audit, send).with_state(tier="gold")
    builder.with_transitions(
        ("request", "audit", expr("amount > 500")), ("request", "send", default)
    )

    def bare(connection: sqlite3.Connection) -> None:
        query = (
            "SELECT partition_key, app_id, MAX(sequence_id), state FROM burr_state GROUP BY 1, 2"
        )
        for row in connection.execute(query):
            json.loads(row[3])

    return builder.with_entrypoint("request"), bare


class Order(TypedDict):
    text: str
    amount: int
    chat: list[dict[str, str]]
    tier: str
    sent: str


def review(state: Order) -> dict[str, str]:
    return {"sent": state["tier"] if state["amount"] > 500 else state["text"]}


def on_langgraph(path: Path) -> tuple[object, Callable[[sqlite3.Connection], None]]:
    with SqliteSaver.from_conn_string(str(path)) as store:
        builder = StateGraph(Order).add_node(review).add_edge(START, "review")
        config = {"configurable": {"thread_id": "run-0"}}
        builder.compile(store, interrupt_before=["review"]).invoke(values(0), config)
        checkpoint = store.get_tuple(config).checkpoint

        def saved(number: int) -> tuple[str, bytes]:
            channels = {**checkpoint["channel_values"], **values(number)}
            return store.serde.dumps_typed({**checkpoint, "channel_values": channels})

        rows = ((f"run-{n}", f"{step}", *saved(n)) for n in range(1, RUNS) for step in range(2))
        columns = "thread_id, checkpoint_id, type, checkpoint"
        with store.conn as connection:
            connection.executemany(f"INSERT INTO checkpoints ({columns}) VALUES (?,?,?,?)", rows)

    def bare(connection: sqlite3.Connection) -> None:
        query = "SELECT MAX(checkpoint_id), type, checkpoint FROM checkpoints "
        query += "GROUP BY thread_id, checkpoint_ns"
        for row in connection.execute(query):
            store.serde.loads_typed(row[1:])

    return builder.compile(checkpointer=True, interrupt_before=["review"]), bare


def run() -> list[Figure]:
    figures = []
    for name, prepare in (("Burr", on_burr), ("LangGraph", on_langgraph)):
        with tempfile.TemporaryDirectory() as folder:
            target, bare = prepare(path := Path(folder, "runs.db"))

            def read() -> None:
                with closing(sqlite3.connect(path)) as connection:
                    bare(connection)

            def checked() -> None:
                (problem,) = check(target, saved=path).problems
                assert problem.message.startswith(f"{RUNS - 501} saved runs"), problem.message

            ours, theirs = best_times(checked, read, rounds=3)
            tracemalloc.start()
            checked()
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
        figures += [
            Figure(f"{name}: {RUNS:,} runs / a bare read and decode", ours / theirs, 3),
            Figure(f"{name}: their check", ours, None, "s"),
            Figure(f"{name}: its peak of allocated memory", peak, 300, "MB"),
        ]
    return figures
