"""`protects`, `requires` and `leads_to` on branches and loops, in both frameworks."""

import pytest
from burr.core import State, action, when

from tests.contracts.workflows import If, Release, paths, rules

DESK = {
    "triage": If("urgent", "gate", "answer"),
    "gate": If("approved", "refund", "answer"),
    "refund": "receipt",
    "receipt": "answer",
    "answer": None,
}
PROTECTS = {"gate": {"decision": "approved", "protects": ["refund"]}}

SOUND = {
    "as written": {},
    "a rejection is revised": {"gate": If("approved", "refund", "revise"), "revise": "gate"},
    "a rejection asks again": {"gate": If("approved", "refund", "gate")},
    "a rejection ends the run": {"gate": If("approved", "refund", None)},
    "each round passes the gate": {"answer": "triage"},
    "the decision is tested later": {"gate": "log", "log": If("approved", "refund", "answer")},
    "a loop lies between": {
        "gate": If("approved", "log", "answer"),
        "log": If("urgent", "log", "refund"),
    },
}
BYPASSES = {
    "around": ({"triage": If("urgent", "gate", "refund")}, "triage refund"),
    "whatever the decision": ({"gate": "refund"}, "triage gate refund"),
    "on another key": ({"gate": If("urgent", "refund", "answer")}, "triage gate refund"),
    "after a rejection": (
        {"gate": If("approved", "refund", "revise"), "revise": If("urgent", "refund", "gate")},
        "triage gate revise refund",
    ),
    "twice": ({"refund": If("urgent", "refund", "receipt")}, "triage gate refund refund"),
    "on the last round's approval": (
        {"receipt": "log", "log": If("approved", "refund", "gate")},
        "triage gate refund receipt log refund",
    ),
}


@pytest.mark.parametrize("name", SOUND)
def test_an_action_that_always_follows_an_approval_is_protected(either, name):
    assert either.breaches(either.graph({**DESK, **SOUND[name]}), gates=PROTECTS) == []


@pytest.mark.parametrize("name", BYPASSES)
def test_any_other_run_of_it_is_a_bypass(either, name):
    change, path = BYPASSES[name]

    (problem,) = either.breaches(either.graph({**DESK, **change}), gates=PROTECTS)

    assert (problem.action, *paths([problem])[0]) == ("gate", "gate-bypass", path)
    assert ("twice" in problem.message) == (path.count("refund") == 2)
    assert "proved" not in problem.message


def test_one_approval_serves_each_protected_action_once_and_one_bypass_is_one_problem(either):
    gates = {"gate": {"decision": "approved", "protects": ["receipt", "refund"]}}

    assert either.breaches(either.graph(DESK), gates=gates) == []
    found = either.breaches(either.graph({**DESK, "gate": "refund"}), gates=gates)
    assert paths(found) == [("gate-bypass", "triage gate refund")]


@action(reads=[], writes=["approved"])
def burr_approves(state: State) -> State:
    return state.update(approved=True)


def node_approves(state: Release):
    return {"approved": True}


def test_a_decision_that_another_action_writes_is_no_approval(burr, langgraph):
    wiring = {**DESK, "gate": "log", "log": If("approved", "refund", "answer")}

    for each, body in ((burr, burr_approves), (langgraph, node_approves)):
        found = each.breaches(each.graph(wiring, log=body), gates=PROTECTS)
        assert paths(found) == [("gate-bypass", "triage gate log refund")]


def test_a_setting_does_not_close_a_way_around(burr):
    graph = burr.graph({**DESK, "triage": If("trusted", "refund", "gate")}).with_state(
        trusted=False
    )

    assert paths(burr.breaches(graph, gates=PROTECTS)) == [("gate-bypass", "triage refund")]


def test_a_decision_that_starts_false_does_close_one(burr):
    wiring = {**DESK, "triage": If("approved", "refund", "gate"), "gate": "triage"}

    assert burr.breaches(burr.graph(wiring).with_state(approved=False), gates=PROTECTS) == []
    assert burr.breaches(burr.graph(wiring).with_state(approved=True), gates=PROTECTS)


@action(reads=[], writes=["approved"])
def takes_anything(state: State, answer) -> State:
    return state.update(approved=answer)


def test_an_answer_that_is_neither_true_nor_false_must_not_pass(burr):
    graph = burr.graph({**DESK, "gate": None}, gate=takes_anything)
    graph.with_transitions(("gate", "answer", when(approved=False)), ("gate", "refund"))

    assert rules(burr.breaches(graph, gates=PROTECTS)) == ["gate-bypass"]


def test_on_reject_holds_as_it_did_where_it_is_given(either):
    gates = {"gate": {**PROTECTS["gate"], "on_reject": "answer"}}

    assert either.breaches(either.graph(DESK), gates=gates) == []
    for change in ("a rejection is revised", "each round passes the gate"):
        found = either.breaches(either.graph({**DESK, **SOUND[change]}), gates=gates)
        assert rules(found) == ["gate-bypass"]


def test_with_steps_a_rejection_may_go_back_but_not_on(either):
    fields = {"steps": ["draft", "gate", "ship"], "gates": {"gate": {"decision": "approved"}}}
    wiring = {"draft": "gate", "gate": If("approved", "ship", "draft"), "ship": None}

    assert either.breaches(either.graph(wiring), **fields) == []
    found = either.breaches(either.graph({**wiring, "gate": "ship"}), **fields)
    assert paths(found) == [("gate-bypass", "draft gate ship")]
    assert rules(either.breaches(either.graph({**wiring, "x": None}), **fields)) == [
        "contract-mismatch"
    ]


def test_a_gate_needs_a_durable_store_unless_it_says_otherwise(either):
    graph = either.graph(DESK, store=None)

    assert rules(either.breaches(graph, gates=PROTECTS)) == ["gate-not-durable"]
    assert either.breaches(graph, gates={"gate": {**PROTECTS["gate"], "durable": False}}) == []


@pytest.mark.parametrize(
    "fields, path",
    [
        ({"requires": {"receipt": ["triage", "gate", "refund"]}}, None),
        ({"requires": {"answer": ["gate"]}}, "triage answer"),
        ({"requires": {"refund": ["receipt"]}}, "triage gate refund"),
        ({"leads_to": {"refund": ["receipt", "answer"], "triage": ["answer"]}}, None),
        ({"leads_to": {"gate": ["receipt"]}}, "triage gate answer"),
        ({"leads_to": {"receipt": ["refund"]}}, "triage gate refund receipt answer"),
    ],
)
def test_what_must_come_before_and_after(either, fields, path):
    found = either.breaches(either.graph(DESK), **fields)

    assert paths(found) == [("contract-mismatch", path)] * bool(path)


def test_each_pass_must_be_followed_and_a_run_that_never_ends_owes_nothing(either):
    owed = {"leads_to": {"refund": ["receipt"]}}
    again = {**DESK, "triage": "gate", "refund": If("urgent", "receipt", "triage")}

    assert either.breaches(either.graph({**again, "answer": "triage"}), **owed) == []
    assert paths(either.breaches(either.graph(again), **owed)) == [
        ("contract-mismatch", "triage gate refund triage gate answer")
    ]


def test_a_path_whose_conditions_contradict_each_other_is_no_breach(either):
    wiring = {
        "gate": If("approved", "redact", "format"),
        "redact": "format",
        "format": If("approved", "send", None),
        "send": None,
    }
    fields = {"requires": {"send": ["redact"]}, "leads_to": {"redact": ["send"]}}

    assert either.breaches(either.graph(wiring), **fields) == []
    changed = either.graph({**wiring, "format": If("urgent", "send", None)})
    assert sorted(problem.action for problem in either.breaches(changed, **fields)) == [
        "redact",
        "send",
    ]


@pytest.mark.parametrize(
    "fields",
    [
        {"gates": {"gate": {"decision": "approved", "protects": ["refnud"]}}},
        {"requires": {"refnud": ["gate"]}},
        {"requires": {"receipt": ["refnud"]}},
        {"leads_to": {"refnud": ["receipt"], "gate": ["refnud"]}},
    ],
)
def test_a_name_that_the_graph_lacks_is_one_mismatch(either, fields):
    (problem,) = either.breaches(either.graph(DESK), **fields)

    assert (problem.rule, problem.action) == ("contract-mismatch", "refnud")
    assert problem.fix.endswith("did you mean `refund`?")


def test_without_an_entrypoint_nothing_is_proved(burr):
    graph = burr.graph(DESK).graph_builder.build()

    for fields in ({"requires": {"refund": ["gate"]}}, {"gates": PROTECTS}):
        found = burr.breaches(graph, **fields)
        assert found and all("could not be proved" in problem.message for problem in found)
