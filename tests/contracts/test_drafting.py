"""A draft has the gates of its graph, and the graph meets it."""

from inspect import isfunction

import pytest
from langgraph.graph import START, StateGraph

from burr_validate.contracts.loading import load_contract
from tests.apps.pages import all_apps
from tests.contracts import support_desk
from tests.contracts.workflows import (
    CONTRACT,
    WIRING,
    If,
    Release,
    breaches,
    drafted,
    langgraph_work,
    paths,
    saved,
)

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

    contract = drafted(graph, "release")

    assert contract == CONTRACT
    assert either.problems(graph, **contract) == []


def test_a_chain_is_drafted_in_order_without_gates(either):
    steps = [f"step_{number}" for number in range(12)]
    graph = either.graph(dict(zip(steps, [*steps[1:], None])), store=None)

    contract = drafted(graph, "chain")

    assert (contract["steps"], contract["gates"]) == (steps, {})
    assert either.problems(graph, **contract) == []


def test_a_chain_longer_than_the_recursion_limit_is_drafted(burr):
    steps = [f"step_{number}" for number in range(1100)]

    assert drafted(burr.graph(dict(zip(steps, [*steps[1:], None]))), "long")["steps"] == steps


def test_a_graph_with_branches_gets_version_2(either):
    wiring = {"plan": "pick", "pick": If("urgent", "fast", "slow"), "fast": "ship", "slow": "ship"}
    graph = either.graph({**wiring, "ship": None, "unused": None})

    contract = drafted(graph, "fork")

    requires = {"fast": ["pick"], "slow": ["pick"], "ship": ["pick"]}
    assert contract == {"version": 2, "name": "fork", "requires": requires}
    assert either.breaches(graph, **contract) == []


@pytest.mark.parametrize("framework", ["burr", "langgraph"])
def test_a_support_desk_meets_its_draft_which_catches_a_new_bypass(framework, tmp_path):
    build = getattr(support_desk, f"{framework}_desk")
    graph = build(tmp_path)

    contract = drafted(graph, "desk")

    assert contract["gates"] == {
        "review": {"decision": "approved", "protects": ["refund", "receipt"]},
        "confirm": {"decision": "sure", "protects": ["close_account"]},
    }
    assert contract["leads_to"]["refund"] == ["receipt"]
    assert contract["requires"]["send"] == ["redact"]
    assert breaches(graph, tmp_path, **contract) == []
    changed = breaches(build(tmp_path, small_refunds="refund"), tmp_path, **contract)
    assert paths(changed) == [("gate-bypass", "intake classify find_order assess refund")]


def test_a_gate_is_kept_where_its_store_is_not_durable_or_it_can_be_passed_by(either):
    graph = either.graph({**WIRING, "draft": If("urgent", "build", "gate")}, store=None)

    contract = drafted(graph)

    gate = {"decision": "approved", "on_reject": "cancelled", "durable": False}
    assert contract["gates"] == {"gate": gate}
    assert either.breaches(graph, **contract) == []


def test_a_gate_inside_a_sub_graph_is_seen(langgraph):
    inner = langgraph.graph({"prepare": "gate", "gate": None}, store=None)
    graph = langgraph.graph({"ask": If("approved", "ship", None), "ship": None}, ask=inner)

    assert drafted(graph)["gates"] == {"gate": {"decision": "approved", "protects": ["ship"]}}


def draft_breaches(app, folder):
    with app.imported() as module:
        graph = module.builder() if isfunction(vars(module).get("builder")) else module.graph
        options = getattr(module, "OPTIONS", {})
        return breaches(graph, folder, options, **drafted(graph, **options))


def test_small_apps_meet_their_drafts(tmp_path):
    apps = all_apps()
    sample = [*apps[::25], *(app for app in apps if app.page.stem == "interrupts")]

    assert [app.id for app in sample if draft_breaches(app, tmp_path)] == []


def test_a_sub_graph_is_one_step(langgraph):
    inner = StateGraph(Release).add_node("inner", langgraph_work).add_edge(START, "inner")
    graph = langgraph.graph(draft=inner.compile())

    assert drafted(graph, "release") == CONTRACT
    assert langgraph.problems(graph) == []


def test_an_error_handler_is_no_step(langgraph):
    graph = StateGraph(Release).add_node("plan", langgraph_work, error_handler=langgraph_work)
    graph.add_node("ship", langgraph_work).add_edge(START, "plan").add_edge("plan", "ship")

    contract = drafted(graph, "handled")

    assert contract["steps"] == ["plan", "ship"]
    assert langgraph.problems(graph, **contract) == []


def test_with_no_entrypoint_there_is_no_order_to_draft(burr):
    graph = burr.graph(WIRING).graph_builder.build()

    assert drafted(graph, "bare") == {"version": 2, "name": "bare"}


def test_a_draft_loads_whatever_its_names(burr, tmp_path):
    steps = ('say "hi"', "naïve\\step")

    contract = drafted(burr.graph(dict(zip(steps, [steps[1], None]))))

    assert load_contract(saved(tmp_path, **contract)).steps == steps
