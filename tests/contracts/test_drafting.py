"""A drafted contract loads, and an ordinary graph meets its own draft."""

import json

import pytest
from langgraph.graph import START, StateGraph

from burr_validate import Report, check
from burr_validate.contracts.drafting import draft
from burr_validate.contracts.loading import load_contract
from tests.contracts.workflows import CONTRACT, WIRING, If, Release, langgraph_work, rules

SHAPES = {
    "as written": WIRING,
    "added in another order": {"plan": None, **dict(reversed(WIRING.items()))},
    "with loops back": {
        **WIRING,
        "draft": If("urgent", "plan", "gate"),
        "build": If("urgent", "draft", "ship"),
    },
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_draft_of_a_gated_workflow_is_the_contract_that_it_meets(either, shape):
    graph = either.graph(SHAPES[shape])

    drafted = draft(check(graph), "release")

    assert drafted == CONTRACT
    assert either.problems(graph, **drafted) == []


def test_a_chain_is_drafted_in_order_without_gates(either):
    steps = [f"step_{number}" for number in range(12)]
    graph = either.graph(dict(zip(steps, [*steps[1:], None])), store=None)

    drafted = draft(check(graph), "chain")

    assert (drafted["steps"], drafted["gates"]) == (steps, {})
    assert either.problems(graph, **drafted) == []


def test_a_chain_longer_than_the_recursion_limit_is_drafted(burr):
    steps = [f"step_{number}" for number in range(1100)]

    assert draft(check(burr.graph(dict(zip(steps, [*steps[1:], None])))), "long")["steps"] == steps


def test_branches_stand_before_their_join_and_are_left_for_the_team_to_settle(either):
    wiring = {"plan": If("urgent", "fast", "slow"), "ship": None, "fast": "ship", "slow": "ship"}
    graph = either.graph({**wiring, "unused": None})

    drafted = draft(check(graph), "fork")

    first, *branches, join, unused = drafted["steps"]
    assert (first, set(branches), join, unused) == ("plan", {"fast", "slow"}, "ship", "unused")
    assert rules(either.problems(graph, **drafted)) == ["contract-mismatch"]


def test_a_sub_graph_is_one_step(langgraph):
    inner = StateGraph(Release).add_node("inner", langgraph_work).add_edge(START, "inner")
    graph = langgraph.graph(draft=inner.compile())

    assert draft(check(graph), "release") == CONTRACT
    assert langgraph.problems(graph) == []


def test_an_error_handler_is_no_step(langgraph):
    graph = StateGraph(Release).add_node("plan", langgraph_work, error_handler=langgraph_work)
    graph.add_node("ship", langgraph_work).add_edge(START, "plan").add_edge("plan", "ship")

    drafted = draft(check(graph), "handled")

    assert drafted["steps"] == ["plan", "ship"]
    assert langgraph.problems(graph, **drafted) == []


def test_a_graph_with_no_entrypoint_starts_where_nothing_leads(burr):
    graph = burr.graph({"ship": None, "build": "ship", "plan": "build"}).graph_builder.build()

    assert draft(check(graph), "bare")["steps"] == ["plan", "build", "ship"]


def test_a_draft_loads_whatever_its_names(burr, tmp_path):
    steps = ('say "hi"', "naïve\\step")
    path = tmp_path / "draft.json"

    path.write_text(json.dumps(draft(check(burr.graph(dict(zip(steps, [steps[1], None])))), "")))

    assert load_contract(path).steps == steps


def test_an_empty_graph_has_no_draft():
    with pytest.raises(ValueError, match="this graph has 0"):
        draft(Report(), "empty")
