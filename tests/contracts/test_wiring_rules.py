"""`contract-mismatch` and `gate-bypass`, clause by clause, through `check`."""

import os
from typing import Literal

import pytest
from burr.core import Condition, State, action, default, expr, when
from langgraph.types import Command, Send, interrupt

from burr_validate import check
from tests.contracts.workflows import CONTRACT, GATE, WIRING, If, Release, rules

TO_GATE = ("plan", "draft", "gate")
TWO_GATES = {
    "steps": [*CONTRACT["steps"], "gate_2"],
    "gates": {"gate": GATE, "gate_2": GATE},
}

ALLOWED = {
    "as written": {},
    "a loop back before the gate": {"draft": If("urgent", "plan", "gate")},
    "a loop back after the gate": {"ship": If("urgent", "build", None)},
    "a loop back across the gate": {"build": If("urgent", "draft", "ship")},
    "a step that repeats": {"draft": If("urgent", "draft", "gate")},
    "an early end": {"plan": If("urgent", "draft", None)},
    "an early cancellation": {"plan": If("urgent", "draft", "cancelled")},
}


@pytest.mark.parametrize("name", ALLOWED)
def test_a_graph_that_meets_its_contract_is_silent(either, name):
    assert either.problems(either.graph({**WIRING, **ALLOWED[name]})) == []


def test_without_a_contract_the_rules_are_silent(either):
    graph = either.graph({**WIRING, "draft": If("urgent", "build", "gate")}, store=None)

    assert rules(either.problems(graph)) == ["gate-bypass", "gate-not-durable"]
    assert check(graph).ok


def test_a_bad_contract_stops_the_check(either):
    with pytest.raises(ValueError, match=r"contract\.json.*`gate` is not one of the `steps`"):
        either.problems(either.graph(), steps=["plan"])


def test_an_action_outside_the_contract_is_a_mismatch(either):
    (problem,) = either.problems(either.graph({**WIRING, "plan": "extra", "extra": "draft"}))

    assert (problem.rule, problem.action) == ("contract-mismatch", "extra")
    assert tuple(problem.path) == ("plan", "extra")


def test_an_unreachable_action_outside_the_contract_is_a_mismatch(either):
    (problem,) = either.problems(either.graph({**WIRING, "extra": None}))

    assert (problem.rule, problem.action) == ("contract-mismatch", "extra")


@pytest.mark.parametrize("position", [0, 2, 5])
def test_a_step_with_no_action_is_one_mismatch(either, position):
    steps = [*CONTRACT["steps"][:position], "audit", *CONTRACT["steps"][position:]]

    (problem,) = either.problems(either.graph(), steps=steps)

    assert problem.rule == "contract-mismatch" and "`audit`" in problem.message


def test_a_gate_with_no_action_is_a_mismatch(either):
    wiring = {"plan": "draft", "draft": "build", "build": "ship", "ship": None, "cancelled": None}

    found = either.problems(either.graph(wiring))

    assert any(p.rule == "contract-mismatch" and "`gate`" in p.message for p in found)


def test_an_on_reject_with_no_action_is_a_mismatch(either):
    wiring = {**WIRING, "gate": If("approved", "build", None)}
    del wiring["cancelled"]

    found = either.problems(either.graph(wiring))

    assert any(p.rule == "contract-mismatch" and "`cancelled`" in p.message for p in found)


MISMATCHES = {
    "a skipped step": ({"plan": If("urgent", "gate", "draft")}, ("plan", "gate")),
    "a skipped step after the gate": (
        {"gate": If("approved", "ship", "cancelled"), "ship": If("urgent", "build", None)},
        (*TO_GATE, "ship"),
    ),
}


@pytest.mark.parametrize("name", MISMATCHES)
def test_a_step_reached_without_the_one_before_is_a_mismatch(either, name):
    change, path = MISMATCHES[name]

    found = either.problems(either.graph({**WIRING, **change}))

    assert [(p.rule, tuple(p.path)) for p in found] == [("contract-mismatch", path)]


def test_steps_in_another_order_are_a_mismatch(either):
    found = either.problems(either.graph(), steps=["plan", "draft", "gate", "ship", "build"])

    assert [(p.rule, tuple(p.path)) for p in found] == [("contract-mismatch", (*TO_GATE, "build"))]


def test_starting_at_the_second_step_is_a_mismatch(either):
    found = either.problems(either.graph({"draft": None, **WIRING}))

    assert ("contract-mismatch", ("draft",)) in [(p.rule, tuple(p.path)) for p in found]


BYPASSES = {
    "around the gate": ({"draft": If("urgent", "build", "gate")}, ("plan", "draft", "build")),
    "from far before it": ({"plan": If("urgent", "build", "draft")}, ("plan", "build")),
    "whatever the decision": ({"gate": "build"}, (*TO_GATE, "build")),
    "on the opposite decision": (
        {"gate": If("approved", "cancelled", "build")},
        (*TO_GATE, "build"),
    ),
    "on another key": ({"gate": If("urgent", "build", "cancelled")}, (*TO_GATE, "build")),
    "through the rejection": ({"cancelled": "build"}, (*TO_GATE, "cancelled", "build")),
}


@pytest.mark.parametrize("name", BYPASSES)
def test_reaching_a_later_step_unapproved_is_a_bypass_and_no_mismatch(either, name):
    change, path = BYPASSES[name]

    found = either.problems(either.graph({**WIRING, **change}))

    assert rules(found) == ["gate-bypass"]
    assert any(tuple(problem.path) in (path, path[:4]) for problem in found)


def test_a_jump_over_the_gate_and_the_next_step_is_a_bypass(either):
    found = either.problems(either.graph({**WIRING, "draft": If("urgent", "ship", "gate")}))

    assert [(p.rule, tuple(p.path)) for p in found] == [("gate-bypass", ("plan", "draft", "ship"))]


def test_starting_after_the_gate_is_a_bypass(either):
    assert "gate-bypass" in rules(either.problems(either.graph({"build": None, **WIRING})))


BAD_REJECTIONS = {
    "ends the run": {"gate": If("approved", "build", None)},
    "goes back": {"gate": If("approved", "build", "draft")},
    "asks again": {"gate": If("approved", "build", "gate")},
    "leads to an action that goes on": {"cancelled": "plan"},
    "leads to an action that may go on": {"cancelled": If("urgent", "plan", None)},
}


@pytest.mark.parametrize("name", BAD_REJECTIONS)
def test_a_rejection_must_lead_to_a_terminal_on_reject(either, name):
    found = either.problems(either.graph({**WIRING, **BAD_REJECTIONS[name]}))

    assert rules(found) == ["gate-bypass"]
    assert all("cancelled" in p.message and tuple(p.path[:3]) == TO_GATE for p in found)


@pytest.mark.parametrize(
    "last, expected", [(If("approved", None, "cancelled"), []), (None, ["gate-bypass"])]
)
def test_a_gate_that_is_the_last_step_must_still_lead_to_on_reject(either, last, expected):
    graph = either.graph({**WIRING, "ship": "gate_2", "gate_2": last})

    assert rules(either.problems(graph, **TWO_GATES)) == expected


def test_the_first_gates_approval_is_no_way_around_the_second(either):
    wiring = {**WIRING, "build": "gate_2", "gate_2": If("approved", "ship", "cancelled")}
    contract = {**TWO_GATES, "steps": [*TO_GATE, "build", "gate_2", "ship"]}
    shortcut = {**wiring, "build": If("approved", "ship", "gate_2")}

    assert either.problems(either.graph(wiring), **contract) == []
    found = either.problems(either.graph(shortcut), **contract)
    assert ("gate-bypass", (*TO_GATE, "build", "ship")) in [(p.rule, tuple(p.path)) for p in found]


def burr_routed(burr, *ways):
    builder = burr.graph({**WIRING, "gate": None})
    return builder.with_transitions(*[("gate", target, test) for target, test in ways])


@pytest.mark.parametrize(
    "ways",
    [
        [("build", expr("approved")), ("cancelled", default)],
        [("build", when(approved=True)), ("cancelled", when(approved=False))],
        [("cancelled", expr("not approved")), ("build", default)],
        [("cancelled", when(approved=False)), ("build", default)],
        [("build", Condition.lmda(lambda s: s["approved"], ["approved"])), ("cancelled", default)],
    ],
    ids=["expr", "both values", "rejection first", "false first", "lambda"],
)
def test_burr_conditions_that_demand_approval(burr, ways):
    assert burr.problems(burr_routed(burr, *ways)) == []


@pytest.mark.parametrize(
    "test",
    [expr("approved or urgent"), when(approved=True) | when(urgent=True), expr("approved != None")],
    ids=["or", "|", "not None"],
)
def test_burr_conditions_that_let_a_rejection_through(burr, test):
    graph = burr_routed(burr, ("build", test), ("cancelled", default))

    assert rules(burr.problems(graph)) == ["gate-bypass"]


@action(reads=[], writes=["approved"])
def burr_clear(state: State) -> State:
    return state.update(approved=False)


def langgraph_clear(state: Release):
    return {"approved": False}


def test_a_later_step_may_clear_the_decision_once_it_has_been_used(burr, langgraph):
    assert burr.problems(burr.graph(build=burr_clear)) == []
    assert langgraph.problems(langgraph.graph(build=langgraph_clear)) == []


def gate_with_goto(state: Release) -> Command[Literal["build", "cancelled"]]:
    approved = interrupt("Go on?")
    return Command(update={"approved": approved}, goto="build" if approved else "cancelled")


def gate_with_branches(state: Release) -> Command[Literal["build", "cancelled"]]:
    if interrupt("Go on?"):
        return Command(update={"approved": True}, goto="build")
    return Command(update={"approved": False}, goto="cancelled")


def gate_that_always_goes_on(state: Release) -> Command[Literal["build", "cancelled"]]:
    return Command(update={"approved": interrupt("Go on?")}, goto="build")


def draft_that_jumps(state: Release):
    return Command(goto="build") if "URGENT" in os.environ else {}


def draft_that_sends(state: Release):
    return Command(goto=Send("build", {}))


@pytest.mark.parametrize(
    "change, bodies, expected",
    [
        ({"gate": []}, {"gate": gate_with_goto}, []),
        ({"gate": []}, {"gate": gate_with_branches}, []),
        ({"gate": []}, {"gate": gate_that_always_goes_on}, ["gate-bypass"]),
        ({"gate": "build"}, {"gate": gate_with_goto}, ["gate-bypass"]),
        ({"draft": ["gate", "build"]}, {}, ["gate-bypass"]),
        ({}, {"draft": draft_that_jumps}, ["gate-bypass"]),
        ({}, {"draft": draft_that_sends}, ["gate-bypass"]),
    ],
    ids=["goto", "branches", "one goto", "edge beside goto", "fan-out", "jump", "send"],
)
def test_langgraph_commands_and_parallel_edges(langgraph, change, bodies, expected):
    assert rules(langgraph.problems(langgraph.graph({**WIRING, **change}, **bodies))) == expected


def without_source(code):
    return eval(code, {})


def test_a_burr_condition_that_cannot_be_read_cannot_be_proved(burr):
    test = Condition.lmda(without_source("lambda state: state['approved']"), ["approved"])

    found = burr.problems(burr_routed(burr, ("build", test), ("cancelled", default)))

    assert rules(found) == ["gate-bypass"]
    assert all("could not be proved" in problem.message for problem in found)


@pytest.mark.parametrize("source, ends", [("gate", ["build", "cancelled"]), ("draft", None)])
def test_a_langgraph_router_that_cannot_be_read_cannot_be_proved(langgraph, source, ends):
    sound = langgraph.graph({**WIRING, source: []})
    router = without_source("lambda state: 'build' if state.get('approved') else 'cancelled'")
    sound.builder.compiled = False  # Or LangGraph warns that the edge comes too late for `sound`.
    graph = sound.builder.add_conditional_edges(source, router, ends).compile(sound.checkpointer)

    found = [problem for problem in langgraph.problems(graph) if problem.rule == "gate-bypass"]

    assert found and all("could not be proved" in problem.message for problem in found)
