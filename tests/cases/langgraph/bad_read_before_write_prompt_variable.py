"""The node hands its state to a chain whose prompt needs `critique`. Only the next node writes
that, so the first round raises KeyError inside the prompt."""

from typing import TypedDict

import pytest
from langchain_core.language_models.fake_chat_models import FakeListChatModel
from langchain_core.prompts import PromptTemplate
from langgraph.graph import END, START, StateGraph

EXPECTED = [("read-before-write", "write", "critique")]
OPTIONS = {"initial_state_keys": ["topic"]}

model = FakeListChatModel(responses=["An essay", "fine"])
writer = PromptTemplate.from_template("Write about {topic}. Mind this: {critique}") | model


class Essay(TypedDict):
    topic: str
    draft: str
    critique: str


def write(state: Essay):
    return {"draft": writer.invoke(state).content}


def reflect(state: Essay):
    return {"critique": model.invoke(state["draft"]).content}


def builder():
    graph = StateGraph(Essay).add_sequence([write, reflect]).add_edge(START, "write")
    return graph.add_conditional_edges(
        "reflect", lambda state: END if state["critique"] == "fine" else "write"
    )


def demonstrate():
    with pytest.raises(KeyError, match="critique"):
        builder().compile().invoke({"topic": "owls"})
