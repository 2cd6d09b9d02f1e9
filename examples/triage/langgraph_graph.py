"""The triage workflow in LangGraph. The steps only write a line of text, so it runs offline."""

import operator
import sqlite3
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import interrupt

DATABASE = str(Path(__file__).with_name("langgraph.sqlite"))


class Ticket(TypedDict):
    report: str


class Triage(Ticket):
    context: str
    kind: str
    evidence: str
    cause: str
    approved: bool
    patch: str
    verdict: str
    trail: Annotated[list[str], operator.add]


def intake(state: Triage) -> dict:
    return {"report": state["report"].strip(), "trail": ["intake"]}


def context_load(state: Triage) -> dict:
    return {"context": f"changes near: {state['report']}", "trail": ["context_load"]}


def classification(state: Triage) -> dict:
    kind = "crash" if "crash" in state["report"].lower() else "defect"
    return {"kind": kind, "trail": ["classification"]}


def evidence_collection(state: Triage) -> dict:
    evidence = f"logs of the {state['kind']}, and {state['context']}"
    return {"evidence": evidence, "trail": ["evidence_collection"]}


def root_cause_analysis(state: Triage) -> dict:
    return {"cause": f"found in {state['evidence']}", "trail": ["root_cause_analysis"]}


# On resume LangGraph runs the node again from its first line, so a gate does no other work.
def gate_1(state: Triage) -> dict:
    return {"approved": interrupt(state["cause"]), "trail": ["gate_1"]}


def test_first_fix(state: Triage) -> dict:
    patch = f"a failing test, then a fix for what was {state['cause']}"
    return {"patch": patch, "trail": ["test_first_fix"]}


def validation(state: Triage) -> dict:
    return {"verdict": f"tests pass with {state['patch']}", "trail": ["validation"]}


def gate_2(state: Triage) -> dict:
    return {"approved": interrupt(state["verdict"]), "trail": ["gate_2"]}


def cancelled(state: Triage) -> dict:
    return {"trail": ["cancelled"]}


def decision(state: Triage) -> str:
    return "approve" if state["approved"] is True else "reject"


def builder(database: str = DATABASE) -> CompiledStateGraph:
    """The workflow, with every thread's checkpoints in the database."""
    graph = StateGraph(Triage, input_schema=Ticket)
    graph.add_sequence(
        [intake, context_load, classification, evidence_collection, root_cause_analysis, gate_1]
    )
    graph.add_sequence([test_first_fix, validation, gate_2])
    graph.add_node(cancelled)
    graph.add_edge(START, "intake")
    graph.add_conditional_edges(
        "gate_1", decision, {"approve": "test_first_fix", "reject": "cancelled"}
    )
    graph.add_conditional_edges("gate_2", decision, {"approve": END, "reject": "cancelled"})
    graph.add_edge("cancelled", END)
    connection = sqlite3.connect(database, check_same_thread=False)
    return graph.compile(checkpointer=SqliteSaver(connection))
