"""One Burr call whose inputs open more than one gate."""

import pytest
from burr.core import State, action

from burr_validate.api import report as public
from burr_validate.diagnostics.span import Span
from burr_validate.engine.checking import check_app
from burr_validate.model.scenario import Does, Method, RunCall
from tests.contracts.workflows import GATE, WIRING, If, saved

TWO = {**WIRING, "build": "gate_2", "gate_2": If("approved", "ship", "cancelled")}
CALL = Span(__file__, 7)


@action(reads=[], writes=["approved"])
def own_input(state: State, second: bool) -> State:
    return state.update(approved=second)


def report_of(burr, graph, does=Does.RUN, inputs=("answer",), **halts):
    call = RunCall(inputs=inputs, location=CALL, method=Method("run", does), **halts)
    gates = {
        each.name: GATE for each in graph.graph_builder.actions if each.name.startswith("gate")
    }
    app, _ = check_app(graph, {"contract": saved(burr.folder, gates=gates)}, [call])
    return public.report_of(app)


def opened(report):
    return [(p.action, p.location.line) for p in report.problems if p.rule == "gate-auto-pass"]


def test_one_call_that_opens_two_gates_is_an_auto_pass(burr):
    last, _, _ = burr.graph(TWO).build().run(halt_after=["ship"], inputs={"answer": True})
    assert last.name == "ship"

    assert opened(report_of(burr, burr.graph(TWO), halt_after=["ship"])) == [("gate_2", 7)]
    assert opened(report_of(burr, burr.graph(TWO), halt_before=["gate"])) == [("gate_2", 7)]
    both = {"inputs": ["answer", "second"], "halt_after": ["ship"]}
    assert opened(report_of(burr, burr.graph(TWO, gate_2=own_input), **both)) == [("gate_2", 7)]


@pytest.mark.parametrize(
    "call",
    [
        {"halt_before": ["gate", "gate_2"]},
        {"halt_before": ["build"]},
        {"halt_after": ["gate"]},
        {"halt_after": ["build"]},
        {"halt_after": ["ship"], "inputs": ["topic"]},
        {"halt_after": [], "does": Does.STEP},
    ],
)
def test_a_call_that_stops_between_the_gates_is_sound(burr, call):
    assert opened(report_of(burr, burr.graph(TWO), **call)) == []


def test_gates_with_inputs_of_their_own_or_on_other_branches_are_sound(burr):
    apart = {**TWO, "draft": If("urgent", "gate", "gate_2"), "build": "ship"}

    assert opened(report_of(burr, burr.graph(TWO, gate_2=own_input), halt_after=["ship"])) == []
    assert opened(report_of(burr, burr.graph(apart), halt_after=["ship"])) == []


def test_one_call_that_opens_a_gate_in_each_round_is_an_auto_pass(burr):
    graph = burr.graph({**WIRING, "build": If("urgent", "draft", "ship")})

    assert opened(report_of(burr, graph, halt_after=["ship"])) == [("gate", 7)]


def test_a_call_whose_halts_are_not_known_is_left_unchecked(burr):
    report = report_of(burr, burr.graph(TWO))

    assert opened(report) == []
    assert any("one call opens" in each.reason for each in report.unchecked)
