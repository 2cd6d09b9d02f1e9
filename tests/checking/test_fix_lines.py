"""What a fix line tells the user to write, works."""

import operator
import re
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import END, START, StateGraph

from burr_validate import check


class Log(TypedDict):
    lines: Annotated[list, operator.add]
    rounds: int


def logging(value):
    return StateGraph(Log).add_node("note", lambda state: {"lines": value}).add_edge(START, "note")


@pytest.mark.parametrize(
    "value, added",
    [
        ("done", ["done"]),
        (3, [3]),
        (("a", "b"), ["a", "b"]),
        (frozenset("a"), ["a"]),
        (None, []),
        (AIMessage("hi"), [AIMessage("hi")]),
    ],
)
def test_what_cannot_be_added_to_a_list(value, added):
    (problem,) = check(logging(value)).problems
    mended = logging(eval(re.search("`(.*?)`", problem.fix)[1]))

    assert problem.rule == "type-mismatch"
    assert not check(mended).problems
    assert mended.compile().invoke({"lines": []})["lines"] == added


def test_a_router_is_not_told_to_return_its_update():
    def leave(state):
        state["rounds"] += 1
        return END

    (problem,) = check(logging([]).add_conditional_edges("note", leave)).problems

    assert "in a node" in problem.fix
