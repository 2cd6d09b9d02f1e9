"""The guard on Burr: every kind of action, by every way to run it."""

import asyncio
import copy
import subprocess
import sys
from typing import TypedDict

import pytest
from burr.core import ApplicationBuilder, GraphBuilder, Result, State, action
from burr.core.action import (
    Action,
    AsyncStreamingAction,
    Input,
    SingleStepAction,
    StreamingAction,
    streaming_action,
)
from burr.core.parallelism import MapStates
from burr.core.persistence import SQLLitePersister
from burr.integrations.pydantic import PydanticTypingSystem
from pydantic import BaseModel, Field

import burr_validate
from burr_validate import StateViolation, guard


class Shop(BaseModel):
    price: float = Field(default=1.0, gt=0)
    history: list[float] = []


class Loose(BaseModel):
    price: object = None
    history: list = []


class Declares:
    """Its `ask` gives the price, and may change the history in place."""

    reads, writes = ["history"], ["price"]

    def __init__(self, ask):
        super().__init__()
        self.ask = ask

    def update(self, result, state):
        return state.update(price=result["price"])


class TwoSteps(Declares, Action):
    def run(self, state):
        return {"price": self.ask(state)}


class AsyncTwoSteps(Declares, Action):
    async def run(self, state):
        return {"price": self.ask(state)}


class OneStep(Declares, SingleStepAction):
    def run_and_update(self, state):
        return {}, self.update({"price": self.ask(state)}, state)


class Streams(Declares, StreamingAction):
    def stream_run(self, state):
        yield {"price": "so far"}
        yield {"price": self.ask(state)}


class AsyncStreams(Declares, AsyncStreamingAction):
    async def stream_run(self, state):
        yield {"price": "so far"}
        yield {"price": self.ask(state)}


class Maps(Declares, MapStates):
    def action(self, state, inputs):
        return action(reads=[], writes=["raw"])(lambda state: state.update(raw=self.ask(state)))

    def states(self, state, context, inputs):
        yield state.update(part=1)

    def state_persister(self, **kwargs):
        return None

    def reduce(self, state, states):
        return state.update(price=next(states)["raw"])


def function(ask):
    @action(reads=["history"], writes=["price"])
    def research(state, source):
        return {}, state.update(price=source(state))

    return research.bind(source=ask)


def async_function(ask):
    @action(reads=["history"], writes=["price"])
    async def research(state):
        return state.update(price=ask(state))

    return research


def stream(ask):
    @streaming_action(reads=["history"], writes=["price"])
    def research(state):
        yield {"price": "so far"}, None
        yield {}, state.update(price=5.0)  # Burr would commit this one if an error came after it.
        yield {}, state.update(price=ask(state))

    return research


def async_stream(ask):
    @streaming_action(reads=["history"], writes=["price"])
    async def research(state):
        yield {"price": "so far"}, None
        yield {}, state.update(price=5.0)
        yield {}, state.update(price=ask(state))

    return research


def by_run(app):
    app.run(halt_after=["research"])


def by_arun(app):
    asyncio.run(app.arun(halt_after=["research"]))


def by_stream(app):
    return list(app.stream_result(halt_after=["research"])[1])


def by_astream(app):
    async def consume():
        return [item async for item in (await app.astream_result(halt_after=["research"]))[1]]

    return asyncio.run(consume())


every_way = pytest.mark.parametrize(
    "kind, go",
    [
        *[(k, go) for k in (function, TwoSteps, OneStep, Maps) for go in (by_run, by_arun)],
        *[(k, go) for k in (async_function, AsyncTwoSteps) for go in (by_arun, by_astream)],
        *[(k, go) for k in (stream, Streams) for go in (by_run, by_arun, by_stream)],
        *[(k, go) for k in (async_stream, AsyncStreams) for go in (by_arun, by_astream)],
    ],
)


def builder_of(research, cls=ApplicationBuilder, **state):
    return (
        cls()
        .with_actions(research=research, done=Result("price"))
        .with_transitions(("research", "done"))
        .with_entrypoint("research")
        .with_state(**{"price": 1.0, "history": [1.0], **state})
    )


def public(state):
    return {key: value for key, value in state.items() if not key.startswith("__")}


@pytest.fixture
def persister():
    with SQLLitePersister(":memory:", connect_kwargs={"check_same_thread": False}) as opened:
        opened.initialize()
        yield opened


def saved(persister, app):
    row = persister.load("shop", app.uid)
    return row["status"], public(row["state"])


def durable(builder, persister):
    guarded = guard(builder, Shop).with_identifiers(partition_key="shop")
    return guarded.with_state_persister(persister).build()


@every_way
def test_a_bad_write_is_kept_out_and_the_action_can_run_again(kind, go, persister):
    answers = iter(["$19.99", 20])
    app = durable(builder_of(kind(lambda state: next(answers))), persister)

    with pytest.raises(StateViolation, match=r"'\$19.99'.*float") as caught:
        go(app)

    assert (caught.value.action, caught.value.key) == ("research", "price")
    assert public(app.state) == {"price": 1.0, "history": [1.0]}
    assert saved(persister, app) == ("failed", public(app.state))
    go(app)
    assert repr(app.state["price"]) == "20" and type(app.state) is State


@every_way
@pytest.mark.parametrize("entry, price, key", [("?", 2.0, "history"), (2.0, "?", "price")])
def test_a_refused_step_takes_back_its_changes_in_place(kind, go, entry, price, key, persister):
    answers = iter([(entry, price), (3.0, 3.0)])

    def ask(state):
        entry, price = next(answers)
        state["history"].append(entry)
        return price

    app = durable(builder_of(kind(ask)), persister)

    with pytest.raises(StateViolation) as caught:
        go(app)

    assert caught.value.key == key
    assert saved(persister, app) == ("failed", {"price": 1.0, "history": [1.0]})
    go(app)
    assert public(app.state) == {"price": 3.0, "history": [1.0, 3.0]}


@pytest.mark.parametrize(
    "kind, go",
    [(stream, by_stream), (Streams, by_stream), (async_stream, by_astream)]
    + [(AsyncStreams, by_astream)],
)
def test_partial_results_stream_unchecked(kind, go):
    assert go(guard(builder_of(kind(lambda state: 2.0)), Shop).build()) == [{"price": "so far"}]


@pytest.mark.parametrize("price, kept", [(2.0, 2.0), ("?", 1.0)])
def test_the_state_of_a_stream_that_then_breaks_is_checked(price, kept):
    @streaming_action(reads=[], writes=["price"])
    def research(state):
        yield {}, state.update(price=price)
        raise ConnectionError

    app = guard(builder_of(research), Shop).build()

    if price == kept:
        by_stream(app)
    else:
        pytest.raises(StateViolation, by_stream, app)
    assert app.state["price"] == kept


@pytest.mark.parametrize("entry, history", [("?", [1.0]), (2.0, [1.0, 2.0])])
def test_an_action_that_raises_keeps_its_error_and_leaves_no_bad_value(entry, history):
    def ask(state):
        state["history"].append(entry)
        raise ConnectionError

    app = guard(builder_of(function(ask)), Shop).build()

    pytest.raises(ConnectionError, by_run, app)
    assert app.state["history"] == history


def stepped(body, writes=(), **state):
    research = action(reads=[], writes=list(writes))(lambda state: body(state))
    return guard(builder_of(research, **state), Shop).build().step()[2]


@pytest.mark.parametrize(
    "body, key",
    [
        (lambda state: state.update(price="2"), "price"),
        (lambda state: state.update(price=True), "price"),  # Equal to the 1.0 that it replaces.
        (lambda state: state.append(history="2"), "history"),
        (lambda state: state.update(colour="red"), "colour"),
        (lambda state: State({"price": -1}), "price"),
        (lambda state: (state.update().get_all()["history"].append("2"), state)[1], "history"),
    ],
)
def test_undeclared_writes_are_checked(body, key):
    with pytest.raises(StateViolation) as caught:
        stepped(body)

    assert caught.value.key == key


@pytest.mark.parametrize(
    "body",
    [
        lambda state: state,
        lambda state: state.update(**copy.deepcopy(state.get_all())),
        lambda state: copy.deepcopy(state),
        lambda state: state.wipe(delete=["history"]),
        lambda state: state.update(__scratch=1),
    ],
)
def test_what_the_action_did_not_change_is_not_its_fault(body):
    assert stepped(body, price=None, settings={"a": []})["price"] is None


def test_a_declared_write_is_checked_even_if_it_changes_nothing():
    with pytest.raises(StateViolation):
        stepped(lambda state: state.update(price=None), writes=["price"], price=None)


def test_a_list_that_the_action_keeps_hold_of_is_restored():
    history = [1.0]

    with pytest.raises(StateViolation):
        stepped(lambda state: (history.append("?"), state)[1], ["history"], history=history)

    assert history == [1.0]


def test_inputs_are_checked():
    app = guard(builder_of(Input("price")), Shop).build()

    pytest.raises(StateViolation, app.step, inputs={"price": "2"})
    assert app.run(halt_after=["done"], inputs={"price": 2})[1] == {"price": 2}


def test_a_typed_action_is_held_to_the_guards_schema():
    @action.pydantic(reads=[], writes=["price"])
    def research(state: Loose, price: object) -> Loose:
        state.price = price
        return state

    app = guard(builder_of(research).with_typing(PydanticTypingSystem(Shop))).build()

    pytest.raises(StateViolation, app.step, inputs={"price": -1})
    assert app.step(inputs={"price": 2})[2].data == Shop(price=2, history=[1.0])


def test_a_class_still_gets_its_context():
    class Research(Declares, Action):
        inputs = ["__context"]

        def run(self, state, __context):
            return {"price": len(__context.action_name)}

    assert guard(builder_of(Research(None)), Shop).build().step()[2]["price"] == len("research")


def test_a_new_application_resumes_at_the_refused_action(persister):
    def app_with(price):
        builder = (
            ApplicationBuilder()
            .with_actions(plan=Result(), research=function(lambda state: price))
            .with_transitions(("plan", "research"))
            .with_identifiers(app_id="one")
            .initialize_from(persister, True, {"history": []}, "plan")
        )
        return durable(builder, persister)

    pytest.raises(StateViolation, by_run, app_with("?"))

    ran, _, state = app_with(2.0).step()
    assert (ran.name, state["price"]) == ("research", 2.0)


def test_only_limits_the_guard():
    builder = builder_of(function(lambda state: "?"))

    assert guard(builder, Shop, only=["done"]).build().step()[2]["price"] == "?"
    pytest.raises(StateViolation, guard(builder, Shop, only=iter(["research"])).build().step)


def test_the_users_builder_is_left_alone():
    builder = builder_of(function(lambda state: "?"), burr_validate.ApplicationBuilder)
    builder.with_validation(halt_after=["done"])
    actions = list(builder.graph_builder.actions)

    guarded = guard(builder, Shop)
    guarded.with_actions(more=Result()).with_transitions(("done", "more"))
    guarded.with_hooks(object()).with_validation(halt_after=["more"])

    assert type(guarded) is burr_validate.ApplicationBuilder
    assert builder.graph_builder.actions == actions and builder.lifecycle_adapters == []
    assert len(builder.graph_builder.transitions) == 1
    assert builder.build().step()[2]["price"] == "?"


def test_actions_added_later_are_guarded():
    builder = builder_of(function(lambda state: "?"), lambda: guard(ApplicationBuilder(), Shop))

    pytest.raises(StateViolation, builder.build().step)


@pytest.mark.parametrize("cls", [GraphBuilder, burr_validate.GraphBuilder])
def test_a_graph_builder_can_be_guarded(cls):
    guarded = guard(cls().with_actions(research=Input("price")), Shop)
    app = ApplicationBuilder().with_graph(guarded.build()).with_entrypoint("research").build()

    assert type(guarded) is cls
    pytest.raises(StateViolation, app.step, inputs={"price": "2"})


@pytest.mark.parametrize("schemas", [(Shop, Loose), (Loose, Shop)])
@pytest.mark.parametrize("kind", [function, TwoSteps, stream, Streams])
def test_two_guards_both_hold(kind, schemas):
    builder = builder_of(kind(lambda state: state["history"].append("?") or 2.0))
    app = guard(guard(builder, schemas[0]), schemas[1]).build()

    pytest.raises(StateViolation, app.step)
    assert app.state["history"] == [1.0]


class Unresolved(TypedDict):
    price: "Money"  # noqa: F821


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda b: guard(b), ValueError, "needs a schema"),
        (lambda b: guard(b, dict), TypeError, "not the class dict"),
        (lambda b: guard(b, Shop()), TypeError, "not an object of type Shop"),
        (lambda b: guard(b, Unresolved), ValueError, "`Unresolved`.*'Money' is not defined"),
        (lambda b: guard(b, Shop, only=["reserch"]), ValueError, "`reserch`.*mean `research`"),
        (lambda b: guard(b, Shop, only="research"), TypeError, "not one string"),
        (lambda b: guard(b, Shop, only=[Result()]), TypeError, "as strings"),
        (lambda b: guard(b.build(), Shop), TypeError, r"before `build\(\)`"),
        (lambda b: guard(None, Shop), TypeError, "Burr builder or a LangGraph StateGraph"),
    ],
)
def test_a_wrong_call_is_refused_with_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(builder_of(Result()))


def test_guarding_burr_does_not_load_langgraph():
    script = (
        "import sys, typing, burr_validate as b\n"
        "b.guard(b.ApplicationBuilder(), typing.TypedDict('S', {'a': int}))\n"
        "sys.exit('langgraph' in sys.modules)"
    )

    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
