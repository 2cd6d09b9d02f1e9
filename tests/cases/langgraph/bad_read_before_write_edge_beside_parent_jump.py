"""A jump to the parent leaves the sub-graph early, but does not cancel the plain edge out of it.
So `send` runs beside `escalate`, and no reply has been written."""

from typing import TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.types import Command

EXPECTED = [("read-before-write", "send", "reply")]
OPTIONS = {"initial_state_keys": ["request"]}


class Desk(TypedDict):
    request: str
    reply: str
    sent: str
    escalated: bool


def answer(state: Desk):
    if "lawyer" in state["request"]:
        return Command(graph=Command.PARENT, goto="escalate")
    return {"reply": "See the help centre"}


def builder():
    bot = StateGraph(Desk).add_node(answer).add_edge(START, "answer").compile()
    graph = StateGraph(Desk).add_node("bot", bot)
    graph.add_node("escalate", lambda state: {"escalated": True})
    graph.add_node("send", lambda state: {"sent": state["reply"]})
    return graph.add_edge(START, "bot").add_edge("bot", "send")


def demonstrate():
    app = builder().compile()
    assert app.invoke({"request": "opening hours"})["sent"] == "See the help centre"
    with pytest.raises(KeyError, match="reply"):
        app.invoke({"request": "my lawyer will call"})
