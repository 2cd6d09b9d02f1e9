"""A one-line node under LangSmith's decorator."""

from typing import TypedDict

from langgraph.graph import START, StateGraph
from langsmith import traceable


class Note(TypedDict):
    text: str


@traceable
def write(state: Note):
    return {"text": state["text"] + "!"}


def builder():
    return StateGraph(Note).add_node("write", write).add_edge(START, "write")
