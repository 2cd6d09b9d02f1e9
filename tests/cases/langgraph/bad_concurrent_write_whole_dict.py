"""A plain dict is one channel, so two parallel nodes clash even on different keys."""

import pytest
from langgraph.errors import InvalidUpdateError
from langgraph.graph import START, StateGraph

EXPECTED = [("concurrent-write", "weather", "__root__")]
OPTIONS = {"initial_state_keys": ["city"]}


def builder():
    graph = StateGraph(dict)
    graph.add_node("weather", lambda state: {"sky": "clear"})
    graph.add_node("traffic", lambda state: {"roads": "busy"})
    return graph.add_edge(START, "weather").add_edge(START, "traffic")


def demonstrate():
    with pytest.raises(InvalidUpdateError, match="__root__"):
        builder().compile().invoke({"city": "Oslo"})
