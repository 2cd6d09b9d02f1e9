"""No node writes "approved". The reviewer does, while the run waits at a static interrupt."""

from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph

EXPECTED = []
OPTIONS = {"initial_state_keys": []}


class Post(TypedDict):
    verdict: str
    live: bool


def after_review(state: Post):
    return "publish" if state["verdict"] == "approved" else END


def builder():
    graph = StateGraph(Post)
    graph.add_node("submit", lambda state: {"verdict": "pending"})
    graph.add_node("review", lambda state: None)
    graph.add_node("publish", lambda state: {"live": True})
    graph.add_edge(START, "submit").add_edge("submit", "review")
    graph.add_conditional_edges("review", after_review, ["publish", END])
    return graph.compile(checkpointer=InMemorySaver(), interrupt_before=["review"])


def demonstrate():
    graph, thread = builder(), {"configurable": {"thread_id": "1"}}
    graph.invoke({}, thread)
    graph.update_state(thread, {"verdict": "approved"})
    assert graph.invoke(None, thread)["live"]
