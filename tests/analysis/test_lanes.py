"""Branches that take turns give the same answers as branches that run in step."""

import operator
import random
from typing import Annotated, TypedDict

import pytest
from langgraph.graph import END, START, StateGraph

from burr_validate import check
from burr_validate.analysis import lanes

MEETINGS = ["none", "join", "deferred", "edges"]
SHAPES = ["straight", "choice", "retry", "may stop"]
SLIPS = [None, "skips its write", "reads the next lane", "shares a key"]


def ask():
    return input()


def writer(name):
    return lambda state: {name: ask(), "log": [name]}


def reader(*names):
    return lambda state: {"log": [state[name] for name in names]}


def router(name, yes, no):
    return lambda state: yes if state[name] == "yes" else no


def add_lane(graph, n, shape, slip):
    """It goes from `first{n}` to `last{n}`, and leaves its result in `out{n}`."""
    first, left, right, last = (f"{word}{n}" for word in ("first", "left", "right", "last"))
    result = "out0" if slip == "shares a key" else f"out{n}"
    graph.add_node(first, writer(f"flag{n}")).add_edge(START, first)
    graph.add_node(left, writer(result)).add_edge(left, last)
    graph.add_node(last, reader("out0" if slip == "reads the next lane" else f"flag{n}"))
    if shape == "straight":
        graph.add_edge(first, left)
        return
    other = {"choice": right, "retry": first, "may stop": END}[shape]
    graph.add_conditional_edges(first, router(f"flag{n}", left, other), [left, other])
    if shape == "choice":
        graph.add_node(right, (lambda state: {}) if slip == "skips its write" else writer(result))
        graph.add_edge(right, last)


def fanned_out(shapes, meeting, slip=None):
    """The slip is in the last lane."""
    numbers = range(len(shapes))
    keys = {f"{word}{n}": str for word in ("flag", "out") for n in numbers}
    graph = StateGraph(TypedDict("Keys", {**keys, "log": Annotated[list, operator.add]}))
    for n, shape in enumerate(shapes):
        add_lane(graph, n, shape, slip if n == numbers[-1] else None)
    if meeting != "none":
        graph.add_node("merge", reader(*(f"out{n}" for n in numbers)), defer=meeting == "deferred")
        lasts = [f"last{n}" for n in numbers]
        for source in [lasts] if meeting == "join" else lasts:
            graph.add_edge(source, "merge")
    return graph


def claims(graph):
    report = check(graph, initial_state_keys=[])
    assert report.unchecked == []
    return {(each.rule, each.action, each.keys) for each in report.problems}


@pytest.mark.parametrize("seed", range(48))
def test_taking_turns_changes_no_answer(seed, monkeypatch):
    dice = random.Random(seed)
    graph = fanned_out(dice.choices(SHAPES, k=3), MEETINGS[seed % 4], SLIPS[seed // 4 % 4])
    monkeypatch.setattr(lanes, "_FEW_WAYS", 10**9)
    in_step = claims(graph)
    monkeypatch.setattr(lanes, "_FEW_WAYS", 0)

    assert claims(graph) == in_step


@pytest.mark.parametrize(
    "shape, meeting",
    [
        *(("choice", meeting) for meeting in MEETINGS),
        *(("retry", meeting) for meeting in ("none", "join", "deferred")),
        ("may stop", "join"),
    ],
)
def test_twenty_sound_branches_are_checked_in_full(shape, meeting):
    assert claims(fanned_out([shape] * 20, meeting)) == set()


@pytest.mark.parametrize("meeting", MEETINGS[1:])
def test_a_slip_in_the_last_of_twenty_branches_is_found(meeting, monkeypatch):
    graph = fanned_out(["choice"] * 20, meeting, "skips its write")
    monkeypatch.setattr("builtins.input", lambda: "no")
    with pytest.raises(KeyError, match="out19"):
        graph.compile().invoke({"log": []})
    monkeypatch.undo()

    (problem,) = check(graph, initial_state_keys=[]).problems

    assert (problem.rule, problem.keys) == ("read-before-write", ("out19",))
    assert problem.path[0].startswith("first") and len(problem.path) == 4
