"""`gate-auto-pass` and `gate-not-durable`, clause by clause, through `check`."""

import functools
import os
import sqlite3
from contextlib import closing

import pytest
from burr.core import Action, State, action
from burr.core.action import Input
from burr.core.persistence import InMemoryPersister, SQLitePersister
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import interrupt

from tests.contracts.workflows import Release, burr_gate, rules

TO_GATE = ("plan", "draft", "gate")
gate = action(reads=["urgent"], writes=["approved"])


@gate
def compares_its_input(state: State, answer: str) -> State:
    return state.update(approved=answer == "yes")


@gate
def branches_on_its_input(state: State, answer: str) -> State:
    if answer == "yes":
        return state.update(approved=True)
    return state.update(approved=False)


@gate
def has_an_optional_comment(state: State, answer: bool, comment: str = "") -> tuple[dict, State]:
    result = {"approved": bool(answer)}
    return result, state.update(**result)


@gate
async def awaits_its_input(state: State, answer: bool) -> State:
    return state.update(approved=answer)


class ClassGate(Action):
    reads = []
    writes = ["approved"]
    inputs = ["answer"]

    def run(self, state: State, answer: bool) -> dict:
        return {"approved": answer}

    def update(self, result: dict, state: State) -> State:
        return state.update(approved=result["approved"])


@gate
def has_a_default(state: State, answer: bool = True) -> State:
    return state.update(approved=answer)


@gate
def defaults_a_field(state: State, answer: dict) -> State:
    return state.update(approved=answer.get("approved", True))


@gate
def writes_a_constant(state: State) -> State:
    return state.update(approved=True)


@gate
def ignores_its_input(state: State, answer: bool) -> State:
    return state.update(approved=True)


@gate
def requires_another_input(state: State, comment: str, answer: bool = True) -> State:
    return state.update(approved=answer)


@gate
def replaces_its_input(state: State, answer: bool) -> State:
    answer = True
    return state.update(approved=answer)


@gate
def copies_state(state: State, answer: bool) -> State:
    return state.update(approved=state["urgent"])


@gate
def passes_when_urgent(state: State, answer: bool) -> State:
    if state["urgent"]:
        return state.update(approved=True)
    return state.update(approved=answer)


@gate
def passes_on_either(state: State, answer: bool) -> State:
    return state.update(approved=answer or state["urgent"])


@gate
def asks_the_environment(state: State) -> State:
    return state.update(approved="APPROVED" in os.environ)


@gate
def keeps_an_old_decision(state: State, answer: bool) -> State:
    if "approved" in state:
        return state
    return state.update(approved=answer)


def node_compares_the_answer(state: Release):
    answer = interrupt("Go on?")
    return {"approved": answer == "yes"}


def node_branches_on_the_answer(state: Release):
    if interrupt("Go on?") == "yes":
        return {"approved": True}
    return {"approved": False}


def node_takes_a_field(state: Release):
    return {"approved": bool(interrupt("Go on?")["approved"])}


async def node_is_async(state: Release):
    return {"approved": interrupt("Go on?")}


def ask(question):
    return interrupt(question)


def node_asks_through_a_helper(state: Release):
    return {"approved": ask("Go on?")}


def node_writes_a_constant(state: Release):
    return {"approved": True}


def node_ignores_the_answer(state: Release):
    interrupt("Go on?")
    return {"approved": True}


def node_takes_an_argument(state: Release, answer: bool = True):
    return {"approved": answer}


def node_defaults_a_field(state: Release):
    return {"approved": interrupt("Go on?").get("approved", True)}


def node_copies_state(state: Release):
    return {"approved": state["urgent"]}


def node_passes_when_urgent(state: Release):
    if state["urgent"]:
        return {"approved": True}
    return {"approved": interrupt("Go on?")}


def node_passes_on_either(state: Release):
    return {"approved": state["urgent"] or interrupt("Go on?")}


def node_never_writes(state: Release):
    interrupt("Go on?")
    return {}


def cases(framework, *bodies, **named):
    named = {**{body.__name__: body for body in bodies}, **named}
    return [pytest.param(framework, body, id=name) for name, body in named.items()]


FROM_OUTSIDE = cases(
    "burr",
    compares_its_input,
    branches_on_its_input,
    has_an_optional_comment,
    awaits_its_input,
    class_based=ClassGate(),
    input_action=Input("approved"),
) + cases(
    "langgraph",
    node_compares_the_answer,
    node_branches_on_the_answer,
    node_takes_a_field,
    node_is_async,
    node_asks_through_a_helper,
)
AUTOMATIC = cases(
    "burr",
    has_a_default,
    defaults_a_field,
    writes_a_constant,
    ignores_its_input,
    requires_another_input,
    replaces_its_input,
    copies_state,
    passes_when_urgent,
    passes_on_either,
    asks_the_environment,
    keeps_an_old_decision,
    bound=burr_gate.bind(answer=True),
) + cases(
    "langgraph",
    node_writes_a_constant,
    node_ignores_the_answer,
    node_takes_an_argument,
    node_defaults_a_field,
    node_copies_state,
    node_passes_when_urgent,
    node_passes_on_either,
    node_never_writes,
    node_bound=functools.partial(node_takes_an_argument, answer=True),
)


@pytest.mark.parametrize("either, body", FROM_OUTSIDE, indirect=["either"])
def test_a_decision_from_outside_is_accepted(either, body):
    assert either.problems(either.graph(gate=body)) == []


@pytest.mark.parametrize("either, body", AUTOMATIC, indirect=["either"])
def test_any_other_decision_is_an_auto_pass(either, body):
    (problem,) = either.problems(either.graph(gate=body))

    assert (problem.rule, problem.action) == ("gate-auto-pass", "gate")
    assert tuple(problem.path) == TO_GATE


UNREADABLE = cases(
    "burr", burr=gate(eval("lambda state, answer: state.update(approved=answer)"))
) + cases("langgraph", langgraph=eval("lambda state: {'approved': interrupt('Go on?')}"))


@pytest.mark.parametrize("either, body", UNREADABLE, indirect=["either"])
def test_a_gate_without_source_is_reported_as_not_proved(either, body):
    found = either.problems(either.graph(gate=body))

    assert "gate-auto-pass" in rules(found)
    assert all("could not be proved" in problem.message for problem in found)


def assert_not_durable(problems):
    assert [(p.rule, p.action, tuple(p.path)) for p in problems] == [
        ("gate-not-durable", "gate", TO_GATE)
    ]


def test_a_gate_with_no_store_is_not_durable(either):
    assert_not_durable(either.problems(either.graph(store=None)))


def test_a_contract_without_gates_needs_no_store(either):
    graph = either.graph({"plan": "draft", "draft": None}, store=None)

    assert either.problems(graph, steps=["plan", "draft"], gates={}) == []


class OwnPersister(InMemoryPersister):
    pass


class OwnSaver(InMemorySaver):
    pass


@pytest.mark.parametrize(
    "either, store",
    cases("burr", InMemoryPersister, OwnPersister) + cases("langgraph", InMemorySaver, OwnSaver),
    indirect=["either"],
)
def test_a_store_in_memory_is_not_durable(either, store):
    assert_not_durable(either.problems(either.graph(store=store())))


@pytest.mark.parametrize("database", [":memory:", ""])
def test_sqlite_without_a_lasting_file_is_not_durable(burr, langgraph, database):
    with SQLitePersister(database, connect_kwargs={"check_same_thread": False}) as persister:
        assert_not_durable(burr.problems(burr.graph(store=persister)))
    with closing(sqlite3.connect(database)) as connection:
        assert_not_durable(langgraph.problems(langgraph.graph(store=SqliteSaver(connection))))


def test_a_persister_that_only_loads_is_not_durable(burr):
    builder = burr.graph(store=None)
    builder.start = None  # `initialize_from` sets the entrypoint itself.
    builder.initialize_from(burr.sqlite(), True, default_state={}, default_entrypoint="plan")

    assert_not_durable(burr.problems(builder))


def test_a_built_burr_application_is_held_to_the_contract_like_its_builder(burr):
    assert burr.problems(burr.graph().build()) == []
    assert_not_durable(burr.problems(burr.graph(store=None).build()))


def test_an_uncompiled_graph_cannot_be_proved_durable(langgraph):
    found = langgraph.problems(langgraph.graph().builder)

    assert_not_durable(found)
    assert "could not be proved" in found[0].message
