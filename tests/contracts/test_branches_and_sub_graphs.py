"""Version 2 on LangGraph's parallel branches, sub-graphs, jumps and error handlers."""

import os
from typing import Literal

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt

from tests.contracts.workflows import If, Release, langgraph_gate, paths

PROTECTS = {"gates": {"gate": {"decision": "approved", "protects": ["refund"]}}}
REDACTS = {"requires": {"send": ["redact"]}}
OWES = {"leads_to": {"refund": ["receipt"]}}


def idle(state: Release):
    return {}


def wired(*chains, **bodies):
    """Each chain is a text of names joined by plain edges. The first starts the graph."""
    graph = StateGraph(Release).add_edge(START, chains[0].split()[0])
    for name in dict.fromkeys(" ".join(chains).split()):
        graph.add_node(name, bodies.get(name, langgraph_gate if name == "gate" else idle))
    for names in map(str.split, chains):
        for source, target in zip(names, names[1:]):
            graph.add_edge(source, target)
    return graph


@pytest.fixture
def found(langgraph):
    def found(graph, fields):
        saver = SqliteSaver(langgraph.connection)
        graph = graph.compile(saver) if isinstance(graph, StateGraph) else graph
        return [path for _, path in paths(langgraph.breaches(graph, **fields))]

    return found


def test_a_join_waits_for_all_its_branches_and_plain_edges_do_not(found):
    joined = wired("a clean redact", "a format", "send").add_edge(["redact", "format"], "send")

    assert found(joined, REDACTS) == []
    assert found(wired("a redact send", "a format send"), REDACTS) == []
    assert found(wired("a clean redact send", "a format send"), REDACTS) == ["a format send"]


@pytest.mark.parametrize("chains", [("a refund", "a receipt"), ("a receipt", "a refund")])
def test_a_step_that_runs_at_the_same_time_is_neither_before_nor_after(found, chains):
    assert found(wired(*chains), OWES) == ["a refund"]
    assert found(wired(*chains), {"requires": {"refund": ["receipt"]}}) == ["a refund"]


def test_a_later_step_of_another_branch_is_after(found):
    assert found(wired("a refund", "a wait receipt"), OWES) == []


def on_approval(target):
    return lambda state: target if state["approved"] else "__end__"


def test_branches_that_meet_at_different_times_run_an_action_twice(found):
    def graph(*chains):
        return wired("gate", *chains).add_conditional_edges("gate", on_approval("a"))

    assert found(graph("a b refund", "a c refund"), PROTECTS) == []
    assert found(graph("a b refund", "a refund"), PROTECTS) == ["gate a b refund"]


def test_a_join_does_not_wait_for_an_approval(found):
    graph = wired("a gate", "a stock", "refund").add_edge(["gate", "stock"], "refund")

    assert len(found(graph, PROTECTS)) == 1


def test_tasks_that_are_sent_at_once_share_an_approval(found):
    def each(state: Release):
        return [Send("refund", {}), Send("refund", {})] if state["approved"] else []

    def always(state: Release):
        return [Send("refund", {})]

    assert found(wired("gate", "refund").add_conditional_edges("gate", each), PROTECTS) == []
    assert found(wired("gate", "refund").add_conditional_edges("gate", always), PROTECTS)


def test_an_action_inside_a_sub_graph_is_protected_from_outside(langgraph, found):
    def graph(way, inner):
        return langgraph.graph({"gate": way, "pay": None}, pay=inner.compile())

    sound = If("approved", "pay", None)
    loops = wired("refund check").add_conditional_edges(
        "check", lambda state: "refund" if "AGAIN" in os.environ else "__end__"
    )
    assert found(graph(sound, wired("book refund")), PROTECTS) == []
    assert found(graph("pay", wired("book refund")), PROTECTS) == ["gate pay book refund"]
    assert found(graph(sound, loops), PROTECTS) == ["gate pay refund check refund"]


INNER_GATES = {
    "plain": {"prepare": "gate", "gate": None},
    "revises": {"gate": If("approved", None, "revise"), "revise": If("urgent", "gate", None)},
}


@pytest.mark.parametrize("name", INNER_GATES)
def test_a_gate_inside_a_sub_graph_protects_an_action_outside(langgraph, found, name):
    def graph(way):
        inner = langgraph.graph(INNER_GATES[name], store=None)
        return langgraph.graph({"review": way, "refund": None}, review=inner)

    assert found(graph(If("approved", "refund", None)), PROTECTS) == []
    assert found(graph("refund"), PROTECTS) == ["review refund"]


def test_a_sub_graph_that_can_skip_its_gate_hands_back_an_old_decision(langgraph, found):
    inner = langgraph.graph({"a": If("urgent", None, "gate"), "gate": None}, store=None)
    graph = langgraph.graph(
        {"review": If("approved", "refund", None), "refund": None}, review=inner
    )

    assert found(graph, PROTECTS) == ["review refund"]


def test_a_gate_may_jump_out_of_its_sub_graph(found):
    def jumps(state: Release):
        approved = interrupt("Refund?") is True
        goto = "refund" if approved else "decline"
        return Command(update={"approved": approved}, goto=goto, graph=Command.PARENT)

    def always(state: Release):
        return Command(update={"approved": interrupt("?")}, goto="refund", graph=Command.PARENT)

    def graph(body):
        return wired("review", "refund", "decline", review=wired("gate", gate=body).compile())

    assert found(graph(jumps), PROTECTS) == []
    assert found(graph(always), PROTECTS) == ["review refund"]


def test_order_holds_across_the_border_of_a_sub_graph(langgraph, found):
    def graph(**inner):
        return wired("refund middle send", middle=langgraph.graph(inner, store=None))

    both = {**REDACTS, **OWES}
    assert found(graph(receipt="redact", redact=If("urgent", "receipt", None)), both) == []
    assert (
        len(found(graph(a=If("urgent", "receipt", "redact"), receipt=None, redact=None), both)) == 2
    )
    nested = wired("outer", outer=wired("inner", inner=wired("send redact").compile()).compile())
    assert found(nested, REDACTS) == ["outer inner send"]


def test_a_step_that_fails_into_its_handler_has_not_been_passed(found):
    def go_on(state: Release) -> Command[Literal["send"]]:
        return Command(goto="send")

    def graph(handler):
        graph = wired("a", "send").add_node("redact", idle, error_handler=handler)
        return graph.add_edge("a", "redact").add_edge("redact", "send")

    assert found(graph(idle), REDACTS) == []
    assert len(found(graph(go_on), REDACTS)) == 1


@pytest.mark.parametrize("fields", [PROTECTS, {"requires": {"refund": ["gate"]}}, OWES])
def test_a_route_that_is_not_known_cannot_be_proved(langgraph, fields):
    graph = wired("a", "gate", "refund", "receipt")
    graph.add_conditional_edges("gate", on_approval("refund"))
    for source in ("a", "refund"):
        graph.add_conditional_edges(source, eval("lambda state: 'gate'", {}))

    (problem,) = langgraph.breaches(graph.compile(SqliteSaver(langgraph.connection)), **fields)

    assert "could not be proved" in problem.message
