"""One small gated workflow, built in either framework from a table of its wiring."""

import json
import os
import sqlite3
from typing import NamedTuple, TypedDict

from burr.core import ApplicationBuilder, State, action, default, when
from burr.core.persistence import SQLitePersister
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import interrupt

from burr_validate import check
from burr_validate.config.options import Draft


class If(NamedTuple):
    """A fork on a key. A target of None ends the run."""

    key: str
    then: str | None
    otherwise: str | None


WIRING = {
    "plan": "draft",
    "draft": "gate",
    "gate": If("approved", "build", "cancelled"),
    "build": "ship",
    "ship": None,
    "cancelled": None,
}
GATE = {"decision": "approved", "on_reject": "cancelled"}
CONTRACT = {
    "version": 1,
    "name": "release",
    "steps": ["plan", "draft", "gate", "build", "ship"],
    "gates": {"gate": GATE},
}
RULES = {"contract-mismatch", "gate-bypass", "gate-auto-pass", "gate-not-durable"}
SQLITE = object()


class Workflows:
    """Every action but the gates sets `urgent` from outside, so that a fork can go either way."""

    def __init__(self, folder):
        self.folder = folder
        self.connection = sqlite3.connect(folder / "state.sqlite", check_same_thread=False)

    def problems(self, graph, **fields):
        """What the contract, with these fields changed, adds to the report."""
        return self.breaches(graph, **{**CONTRACT, **fields})

    def breaches(self, graph, **fields):
        """What a contract of version 2 with just these fields adds to the report."""
        return breaches(graph, self.folder, **fields)


def saved(folder, **fields):
    path = folder / "contract.json"
    path.write_text(json.dumps({"version": 2, "name": "desk", **fields}))
    return path


def breaches(graph, folder, options={}, **fields):
    report = check(graph, contract=saved(folder, **fields), **options)
    found = [problem for problem in report.problems if problem.rule in RULES]
    assert all(problem.severity == "error" for problem in found)
    return found


def drafted(graph, name="release", **options):
    return {
        **json.loads(check(graph, contract=Draft.WANTED, **options)._origin.document),
        "name": name,
    }


def paths(problems):
    return [(problem.rule, " ".join(problem.path)) for problem in problems]


@action(reads=[], writes=["urgent"])
def burr_work(state: State) -> State:
    return state.update(urgent="URGENT" in os.environ)


@action(reads=[], writes=["approved"])
def burr_gate(state: State, answer: bool) -> State:
    return state.update(approved=answer)


class Burr(Workflows):
    def sqlite(self):
        persister = SQLitePersister(
            str(self.folder / "state.sqlite"), connect_kwargs={"check_same_thread": False}
        )
        persister.initialize()
        return persister

    def graph(self, wiring=WIRING, store=SQLITE, **bodies):
        builder = ApplicationBuilder().with_entrypoint(next(iter(wiring)))
        for name in wiring:
            usual = burr_gate if name.startswith("gate") else burr_work
            builder.with_actions(**{name: bodies.get(name, usual)})
        for name, way in wiring.items():
            ways = [(way, default)]
            if isinstance(way, If):
                taken = when(**{way.key: True})
                ways = [(way.then, taken), (way.otherwise, default if way.then else ~taken)]
            builder.with_transitions(*[(name, to, test) for to, test in ways if to])
        store = self.sqlite() if store is SQLITE else store
        return builder.with_state_persister(store) if store else builder


class Release(TypedDict):
    urgent: bool
    approved: bool


def langgraph_work(state: Release):
    return {"urgent": "URGENT" in os.environ}


def langgraph_gate(state: Release):
    return {"approved": interrupt("Go on?")}


def fork_on(key):
    def fork(state: Release):
        return "then" if state[key] else "otherwise"

    return fork


class LangGraph(Workflows):
    def graph(self, wiring=WIRING, store=SQLITE, **bodies):
        graph = StateGraph(Release).add_edge(START, next(iter(wiring)))
        for name, way in wiring.items():
            usual = langgraph_gate if name.startswith("gate") else langgraph_work
            graph.add_node(name, bodies.get(name, usual))
            if isinstance(way, If):
                ends = {"then": way.then or END, "otherwise": way.otherwise or END}
                graph.add_conditional_edges(name, fork_on(way.key), ends)
            else:
                for target in way if isinstance(way, list) else [way or END]:
                    graph.add_edge(name, target)
        return graph.compile(SqliteSaver(self.connection) if store is SQLITE else store)


def rules(problems):
    return sorted({problem.rule for problem in problems})
