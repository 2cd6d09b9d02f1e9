"""Twelve branches run side by side, each with a retry loop over a key of its own."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph

OPTIONS = {"initial_state_keys": ["question"]}
NAMES = [f"reply{number}" for number in range(12)]
Replies = TypedDict("Replies", dict.fromkeys(["question", *NAMES], str))
ask = input


def add_branch(graph, name):
    graph.add_node(f"ask_{name}", lambda state: {name: ask(state["question"])})
    graph.add_node(f"check_{name}", lambda state: {name: ask(state[name])})
    graph.add_edge(START, f"ask_{name}").add_edge(f"ask_{name}", f"check_{name}")
    graph.add_conditional_edges(
        f"check_{name}", lambda state: END if state[name] else f"ask_{name}", [f"ask_{name}", END]
    )


def builder():
    graph = StateGraph(Replies)
    for name in NAMES:
        add_branch(graph, name)
    return graph
