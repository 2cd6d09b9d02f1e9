"""A support agent of 17 actions, with branches, loops and two gates, in both frameworks."""

import random
import sqlite3
from typing import TypedDict

from burr.core import ApplicationBuilder, State, action, expr, when
from burr.core.persistence import SQLitePersister
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, interrupt

PLAIN = "intake search find_order revise refund receipt decline close_account escalate".split()
PLAIN += ["compose", "redact", "send"]
EDGES = [
    ("intake", "classify"),
    ("find_order", "assess"),
    ("revise", "assess"),
    ("refund", "receipt"),
    *((name, "compose") for name in ("search", "receipt", "decline", "close_account")),
    ("compose", "redact"),
    ("redact", "send"),
    ("send", "follow_up"),
]
TOPICS = {"faq": "search", "refund": "find_order", "leave": "confirm"}


def guess(options):
    return random.choice(options)


@action(reads=[], writes=[])
def work(state: State) -> State:
    return state


@action(reads=[], writes=["topic"])
def classify(state: State) -> State:
    return state.update(topic=guess(["faq", "refund", "leave", "other"]))


@action(reads=["tries"], writes=["amount", "tries"])
def assess(state: State) -> State:
    return state.update(amount=random.randint(0, 500)).increment(tries=1)


@action(reads=["amount"], writes=["approved", "comment"])
def review(state: State, verdict: str, comment: str = "") -> State:
    return state.update(approved=verdict == "yes", comment=comment)


@action(reads=[], writes=["sure"])
def confirm(state: State, sure: bool) -> State:
    return state.update(sure=sure)


@action(reads=[], writes=["question"])
def follow_up(state: State, question: str) -> State:
    return state.update(question=question)


def burr_desk(folder, small_refunds="decline"):
    return (
        ApplicationBuilder()
        .with_actions(classify, assess, review, confirm, follow_up, **dict.fromkeys(PLAIN, work))
        .with_transitions(
            *EDGES,
            *(("classify", to, when(topic=topic)) for topic, to in TOPICS.items()),
            ("classify", "escalate"),
            ("assess", small_refunds, expr("amount < 5")),
            ("assess", "review"),
            ("review", "refund", when(approved=True)),
            ("review", "revise", expr("tries < 3")),
            ("review", "decline"),
            ("confirm", "close_account", when(sure=True)),
            ("confirm", "compose"),
            ("follow_up", "classify", expr("question != ''")),
        )
        .with_entrypoint("intake")
        .with_state(tries=0)
        .with_state_persister(SQLitePersister(str(folder / "desk.sqlite")))
    )


class Ticket(TypedDict, total=False):
    topic: str
    amount: int
    tries: int
    approved: bool
    sure: bool
    question: str


def review_node(state: Ticket):
    if interrupt({"amount": state["amount"]})["verdict"] == "yes":
        return Command(update={"approved": True}, goto="refund")
    return Command(update={"approved": False}, goto="revise" if state["tries"] < 3 else "decline")


def assess_node(state: Ticket):
    return {"amount": random.randint(0, 500), "tries": state.get("tries", 0) + 1}


def langgraph_desk(folder, small_refunds="decline"):
    graph = StateGraph(Ticket).add_edge(START, "intake")
    for name in PLAIN:
        graph.add_node(name, lambda state: {})
    graph.add_node("classify", lambda state: {"topic": guess(["faq", "refund", "leave", "other"])})
    graph.add_node("assess", assess_node).add_node("review", review_node)
    graph.add_node("confirm", lambda state: {"sure": interrupt("Close the account?")})
    graph.add_node("follow_up", lambda state: {"question": str(interrupt("Anything else?"))})
    for source, target in EDGES:
        graph.add_edge(source, target)
    graph.add_conditional_edges("classify", lambda s: TOPICS.get(s["topic"], "escalate"))
    graph.add_conditional_edges("assess", lambda s: small_refunds if s["amount"] < 5 else "review")
    graph.add_conditional_edges("confirm", lambda s: "close_account" if s["sure"] else "compose")
    graph.add_conditional_edges("follow_up", lambda s: "classify" if s["question"] else END)
    connection = sqlite3.connect(folder / "desk.sqlite", check_same_thread=False)
    return graph.compile(SqliteSaver(connection))
