"""The judges are tried on apps whose truth is plain to see."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from burr_validate import Problem, Report
from tests.differential.comparison import Finding, Tally, imported, source_of, truth_of
from tests.differential.truth import OracleError, Truth

BURR = """
from burr.core import ApplicationBuilder, State, action, expr

@action(reads=[], writes={writes})
def first(state: State, agreed: bool):
    return {update}

@action(reads=["draft", "score", "attempts"], writes=[])
def second(state: State):
    {use}
    return state

def builder():
    return (
        ApplicationBuilder()
        .with_actions(first, second)
        .with_transitions(("first", "second", expr("{condition}")), ("second", "first"))
        .with_state({state})
        .with_entrypoint("first")
    )
"""
PLAIN = {"writes": [], "update": "state", "use": "pass", "condition": "True", "state": ""}
SOMETIMES = 'state.update(draft="x", approved=True) if agreed else state'
COUNT = "state.increment(attempts=1)"

LANGGRAPH = """
from typing import TypedDict
from langgraph.graph import START, StateGraph

OPTIONS = {{"initial_state_keys": ["rush"]}}

class State(TypedDict):
    rush: bool
    draft_1: str
    score_2: int

def left(state: State):
    return {left}

def right(state: State):
    return {right}

def builder():
    graph = StateGraph(State).add_node(right).add_node(left)
    return graph.add_edge(START, "left").add_edge({before_right!r}, "right")
"""


def burr_truth(folder, **parts):
    with imported(BURR.format(**PLAIN | parts), folder / "tiny_burr_app.py") as module:
        return truth_of("burr", module)


@pytest.mark.parametrize(
    "parts, failures",
    [
        (dict(update=SOMETIMES, use='state["draft"]'), {("second", "draft")}),
        (dict(update=SOMETIMES, writes=["draft"]), {("first", "draft")}),
        (dict(update=SOMETIMES, condition="approved"), {("first", "approved")}),
        (
            dict(
                update=SOMETIMES, use='state["draft"]', condition="approved", state="approved=False"
            ),
            set(),
        ),
        (dict(use='state["draft"].upper()', state="draft=None"), {("second", "draft")}),
        (dict(condition="score > 5", state="score=None"), {("first", "score")}),
        (
            dict(update=COUNT, use='state["attempts"] >= 3 and state["draft"]'),
            {("second", "draft")},
        ),
        (dict(update=COUNT, use='state["attempts"] < 1 and state["draft"]'), set()),
    ],
)
def test_burr_is_stepped_to_every_first_failure(parts, failures, tmp_path):
    assert burr_truth(tmp_path, **parts).failures == failures


def test_a_second_key_that_one_action_lacks_is_no_first_failure(tmp_path):
    truth = burr_truth(tmp_path, use='state["draft"], state["score"]')

    assert truth.failures == {("second", "draft")}


def test_a_failure_of_another_kind_is_not_passed_over(tmp_path):
    with pytest.raises(OracleError, match="ZeroDivisionError"):
        burr_truth(tmp_path, use="1 / 0")


@pytest.mark.parametrize(
    "left, right, before_right, failures",
    [
        ('{"draft_1": "x"}', '{"draft_1": state["draft_1"]}', "left", set()),
        ('{"draft_1": "x"}', '{"score_2": state["draft_1"]}', "__start__", {("right", "draft_1")}),
        ('{"draft_1": "x"}', '{"draft_1": "y"}', "__start__", {("right", "draft_1")}),
        ('{"draft_1": "x"} if state["rush"] else {}', '{"score_2": state["draft_1"]}', "left",
         {("right", "draft_1")}),
        ('{"rush": state["score_2"]}', '{"score_2": state["draft_1"]}', "left",
         {("left", "score_2")}),
        ('{"rush": state["score_2"]}', '{"score_2": state["draft_1"]}', "__start__",
         {("left", "score_2"), ("right", "draft_1")}),
    ],
)  # fmt: skip
def test_langgraph_is_run_to_every_first_failure(left, right, before_right, failures, tmp_path):
    source = LANGGRAPH.format(left=left, right=right, before_right=before_right)
    with imported(source, tmp_path / "tiny_graph.py") as module:
        assert truth_of("langgraph", module).failures == failures


def test_the_tally_tells_found_from_missed_from_false():
    truth = Truth(failures={("a", "x"), ("b", "x")})
    problems = [
        Problem("read-before-write", "error", "a", ("x", "z"), ""),
        Problem("unset-key", "warning", "b", ("x",), ""),
        Problem("endless-loop", "error", "c", (), ""),
    ]
    tally = Tally()

    tally.add(7, truth, Report(problems))

    assert tally.share_found == 0.5
    assert tally.missed == [Finding(7, "b", "x")]
    assert tally.false_errors == [
        Finding(7, "a", "z", "read-before-write"),
        Finding(7, "c", None, "endless-loop"),
    ]


def test_a_seed_gives_the_same_app_in_every_process():
    code = """
        from tests.differential.comparison import source_of
        print([source_of(name, seed) for name in ("burr", "langgraph") for seed in range(30)])
    """
    elsewhere = subprocess.check_output(
        [sys.executable, "-c", dedent(code)],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "PYTHONHASHSEED": "1"},
        text=True,
    )

    here = [source_of(name, seed) for name in ("burr", "langgraph") for seed in range(30)]
    assert elsewhere.strip() == str(here)
    assert len(set(here)) == 60
