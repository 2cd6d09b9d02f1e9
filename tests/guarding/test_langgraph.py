"""The guard on LangGraph: every way to write, with reducers, checkpoints and sub-graphs."""

import asyncio
import dataclasses
import operator
from typing import Annotated, Any, NotRequired, TypedDict

import pytest
from langchain_core.messages import AIMessage, AnyMessage, RemoveMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.channels import Topic
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Overwrite, RetryPolicy, Send, interrupt
from pydantic import BaseModel, Field, field_validator

from burr_validate import StateViolation, guard

THREAD = {"configurable": {"thread_id": "1"}}
History = Annotated[list[float], Field(max_length=3), operator.add]


class Shop(TypedDict):
    topic: str
    price: NotRequired[float]
    history: History
    sizes: list[int]


class ShopModel(BaseModel):
    topic: str = ""
    price: float | None = None
    history: History = []


@dataclasses.dataclass
class ShopData:
    topic: str = ""
    price: float | None = None
    history: History = dataclasses.field(default_factory=list)


def graph_of(node, schema=Shop, name="research", **options):
    return StateGraph(schema).add_node(name, node, **options).add_edge(START, name)


def refusal(app, given, config=THREAD):
    with pytest.raises(StateViolation) as caught:
        app.invoke(given, config, durability="sync" if app.checkpointer else None)
    return caught.value.action, caught.value.key


def stored(saver):
    """Every checkpoint and pending write, of sub-graphs too, apart from the errors' messages."""
    return repr(
        [
            (saved.checkpoint, [write for write in saved.pending_writes if write[1] != "__error__"])
            for saved in saver.list(None)
        ]
    )


def by_invoke(app, given):
    return app.invoke(given, THREAD)


def by_ainvoke(app, given):
    return asyncio.run(app.ainvoke(given, THREAD))


def by_events(app, given):
    async def consume():
        return [event async for event in app.astream_events(given, THREAD)][-1]["data"]["output"]

    return asyncio.run(consume())


def plain(answer):
    return lambda state: answer()


def coroutine(answer):
    async def research(state, config, runtime):
        return answer()

    return research


def generator(answer):
    async def research(state):
        yield answer()

    return research


def chain(answer):
    return RunnableLambda(lambda state: None) | RunnableLambda(plain(answer))


def subgraph(answer):
    return graph_of(plain(answer)).compile()


def retried_subgraph(answer):
    return subgraph(answer).with_retry(stop_after_attempt=1)


def deep_subgraph(answer):
    return graph_of(subgraph(answer).with_config(tags=["a"]), name="middle").compile()


@pytest.mark.parametrize(
    "kind, go",
    [
        (kind, go)
        for kind in (plain, coroutine, generator, chain, subgraph, retried_subgraph, deep_subgraph)
        for go in (by_invoke, by_ainvoke, by_events)
        if go is not by_invoke or kind not in (coroutine, generator)
    ],
)
def test_a_bad_write_is_kept_out_and_the_run_resumes(kind, go):
    answers, saver = iter(["$19.99", 20]), InMemorySaver()
    name = "outer" if "subgraph" in kind.__name__ else "research"
    app = guard(graph_of(kind(lambda: {"price": next(answers)}), name=name)).compile(saver)

    with pytest.raises(StateViolation, match=r"'\$19.99'.*float") as caught:
        go(app, {"topic": "tea"})

    assert (caught.value.action, caught.value.key) == ("research", "price")
    assert "tea" in stored(saver) and "$19.99" not in stored(saver)
    assert repr(go(app, None)["price"]) == "20"


@pytest.mark.parametrize("schema", [Shop, ShopModel, ShopData])
@pytest.mark.parametrize(
    "output, key",
    [
        ({"price": "2"}, "price"),
        ({"prise": 2}, "prise"),
        (Command(update={"price": "2"}), "price"),
        (Command(update=[("prise", 2)]), "prise"),
        (Command(update=ShopData(price="2")), "price"),
        ([Command(update={"price": 2}), {"topic": 1}], "topic"),
        (ShopModel.model_construct(price="2"), "price"),
        (ShopData(price="2"), "price"),
        ({"history": ["2"]}, "history"),
        ({"history": 2.0}, "history"),
        ({"history": [2.0, 3.0, 4.0]}, "history"),
        ([Command(update={"history": [2.0, 3.0]}), Command(update={"history": [4.0]})], "history"),
        ({"history": Overwrite(["2"])}, "history"),
        ({"history": {"__overwrite__": ["2"]}}, "history"),
    ],
)
def test_each_form_of_output_is_checked(schema, output, key):
    app = guard(graph_of(lambda state: output, schema)).compile()

    assert refusal(app, {"topic": "tea", "history": [1.0]}) == ("research", key)


@pytest.mark.parametrize("schema", [Shop, ShopModel, ShopData])
@pytest.mark.parametrize(
    "node",
    [
        lambda state: None,
        lambda state: state,
        lambda state: {"price": 2, "history": [2.0, 3.0]},
        lambda state: {"history": Overwrite([1.0, 2.0, 3.0])},
        lambda state: [Command(update={"price": 2}), Command(update={"history": [2.0]})],
        lambda state: Command(goto="__end__"),
    ],
)
def test_a_good_run_gives_what_the_plain_graph_gives(schema, node):
    graph, given = graph_of(node, schema), {"topic": "tea", "history": [1.0]}

    assert repr(guard(graph).compile().invoke(given)) == repr(graph.compile().invoke(given))


def test_a_placeholder_may_be_passed_on_but_not_written():
    given = {"topic": "tea", "price": None}
    passes_on = guard(graph_of(lambda state: {**state, "topic": "coffee"})).compile()
    writes = guard(graph_of(lambda state: {"price": None})).compile()

    assert passes_on.invoke(given)["topic"] == "coffee"
    assert refusal(writes, given) == ("research", "price")


def test_a_reducer_that_works_in_place_takes_effect_once():
    reset = []

    def extend(old, new):
        return [] if new is reset else operator.iadd(old, [new])

    class Log(TypedDict):
        lines: Annotated[list[str], extend]
        events: Annotated[list[int], Topic(int, accumulate=True)]

    def app_with(**update):
        return guard(graph_of(lambda state: update, Log)).compile()

    assert app_with(lines="b", events=1).invoke({"lines": "a"})["lines"] == ["a", "b"]
    assert app_with(lines=reset).invoke({"lines": "a"})["lines"] == []
    assert refusal(app_with(lines=1), {"lines": "a"}) == ("research", "lines")
    assert refusal(app_with(events="1"), {"lines": "a"}) == ("research", "events")


class Chat(BaseModel):
    messages: Annotated[list[AnyMessage], add_messages]


@pytest.mark.parametrize("schema", [MessagesState, Chat])
def test_messages_are_checked_as_their_reducer_leaves_them(schema):
    @tool
    def price() -> float:
        """The price."""
        return 2.0

    call = AIMessage("", tool_calls=[{"name": "price", "args": {}, "id": "1"}], id="call")
    graph = StateGraph(schema).add_edge(START, "ask")
    graph.add_sequence(
        [
            ("ask", lambda state: {"messages": call}),
            ("tools", ToolNode([price])),
            ("answer", lambda state: {"messages": [RemoveMessage("call"), ("ai", "two")]}),
        ]
    )
    bad = graph_of(lambda state: {"messages": 42}, schema)

    messages = guard(graph).compile().invoke({"messages": ["how much?"]})["messages"]

    assert [message.content for message in messages] == ["how much?", "2.0", "two"]
    assert refusal(guard(bad).compile(), {"messages": []}) == ("research", "messages")


@pytest.mark.parametrize("returned", [[], ["sizes"], ["topic", "sizes", "history"]])
def test_a_bad_change_in_place_is_taken_back(returned):
    answers, saver = iter(["large", 2]), InMemorySaver()

    def research(state):
        state["sizes"].append(next(answers))
        return {key: state[key] for key in returned}

    app = guard(graph_of(research)).compile(saver)
    given = {"topic": "tea", "sizes": [1]}

    assert refusal(app, given) == ("research", "sizes")
    assert given["sizes"] == [1] and "large" not in stored(saver)
    assert app.invoke(None, THREAD)["sizes"] == [1, 2]


def test_the_graphs_own_model_may_convert_since_each_node_gets_it_built():
    class Priced(BaseModel):
        price: float = Field(default=1, gt=0)

        @field_validator("price", mode="before")
        @classmethod
        def without_sign(cls, price):
            return float(str(price).lstrip("$"))

    def app_with(price):
        return guard(graph_of(lambda state: {"price": price}, Priced)).compile()

    assert app_with("$2").invoke({}) == {"price": "$2"}
    assert refusal(app_with("$-2"), {}) == ("research", "price")


def test_the_default_schema_unites_all_of_the_graphs():
    class Private(TypedDict):
        draft: str
        remaining_steps: RemainingSteps

    def write(state: Private):
        return {**state, "topic": state["draft"]}

    def app_with(draft):
        guarded = guard(graph_of(lambda state: {"draft": draft}))
        return guarded.add_node(write).add_edge("research", "write").compile()

    assert app_with("tea").invoke({})["topic"] == "tea"
    assert refusal(app_with(1), {}) == ("research", "draft")


@pytest.mark.parametrize("size, refused", [(2.0, False), ("2", True)])
def test_the_target_of_a_send_is_checked_against_the_real_state(size, refused):
    graph = graph_of(lambda state: Command(goto=[Send("weigh", {"size": size})]))
    app = guard(graph.add_node("weigh", lambda job: {"history": [job["size"]]})).compile()

    assert refusal(app, {"history": [1.0] * 3}) == ("weigh", "history")
    if refused:
        assert refusal(app, {}) == ("weigh", "history")
    else:
        assert app.invoke({})["history"] == [2.0]


@pytest.mark.parametrize("price, outcome", [(2, None), ("?", ("weigh", "price"))])
def test_a_payload_that_is_handed_back_becomes_a_write(price, outcome):
    graph = graph_of(lambda state: Command(goto=Send("weigh", {"price": price, "job": 1})))
    app = guard(graph.add_node("weigh", lambda job: job)).compile()

    assert refusal(app, {}) == outcome if outcome else app.invoke({})["price"] == 2


@pytest.mark.parametrize("given", [{}, {"sizes": [1]}])
def test_a_changed_state_model_is_checked(given):
    class Sizes(BaseModel):
        sizes: list[int] = []

    def research(state):
        state.sizes.append("large")
        return state

    assert refusal(guard(graph_of(research, Sizes)).compile(), given) == ("research", "sizes")


class Inner(TypedDict):
    topic: str
    notes: list[str]


@pytest.mark.parametrize(
    "bad, key", [({"price": "?"}, "price"), ({"history": [7.5] * 3}, "history"), ({"x": 1}, "x")]
)
def test_a_command_to_the_parent_is_held_to_the_parents_schema(bad, key):
    updates, saver = iter([bad, {"price": 2}]), InMemorySaver()
    inner = graph_of(lambda state: Command(update=next(updates), graph=Command.PARENT), Inner)
    app = guard(graph_of(inner.compile(), name="outer")).compile(saver)

    assert refusal(app, {"history": [1.0]}) == ("research", key)
    assert repr(bad[key]) not in stored(saver) or key == "x"
    assert app.invoke(None, THREAD)["price"] == 2


def test_a_command_from_a_graph_that_a_node_calls_blames_that_node():
    inner = graph_of(lambda state: Command(update={"price": "?"}, graph=Command.PARENT), Inner)
    compiled = inner.compile()
    app = guard(graph_of(lambda state: compiled.invoke(state), name="outer")).compile()

    assert refusal(app, {}) == ("outer", "price")


class Strict(BaseModel):
    topic: str = Field(max_length=3)
    history: list[float]


@pytest.mark.parametrize("outer, schema", [(Shop, Strict), (Strict, None)])
def test_a_subgraph_has_its_own_keys_and_its_parents_limits(outer, schema):
    def app_with(**update):
        inner = graph_of(lambda state: update, Inner).compile()
        return guard(graph_of(inner, outer, name="outer"), schema).compile()

    given = {"topic": "", "history": []}
    assert app_with(topic="tea", notes=["a"]).invoke(given)["topic"] == "tea"
    assert refusal(app_with(notes=[1]), given) == ("research", "notes")
    assert refusal(app_with(topic="coffee"), given) == ("research", "topic")


def test_a_subgraph_still_pauses_and_shows_its_state():
    inner = graph_of(lambda state: {"price": interrupt("price?")})
    compiled = inner.compile(interrupt_before=["research"])
    app = guard(graph_of(compiled, name="outer")).compile(InMemorySaver())

    app.invoke({"topic": "tea"}, THREAD)

    assert app.get_state(THREAD, subgraphs=True).tasks[0].state.next == ("research",)
    assert "outer:research" in app.get_graph(xray=True).nodes
    assert app.invoke(None, THREAD)["__interrupt__"][0].value == "price?"
    assert app.invoke(Command(resume=2), THREAD)["price"] == 2


@pytest.mark.parametrize(
    "only, blamed", [(["research"], "research"), (["outer"], "research"), (["last"], "last")]
)
def test_only_reaches_into_subgraphs(only, blamed):
    graph = graph_of(subgraph(lambda: {"price": "?"}), name="outer")
    graph.add_node("last", lambda state: {"topic": 1}).add_edge("outer", "last")

    assert refusal(guard(graph, only=only).compile(), {})[0] == blamed


def test_a_state_that_is_one_dict_takes_a_schema():
    def research(state):
        state["price"] = state["answer"]
        return state

    app = guard(graph_of(research, dict), Shop).compile()
    given = {"answer": "?"}

    assert app.invoke({"answer": 2}) == {"answer": 2, "price": 2}
    assert refusal(app, given) == ("research", "price") and given == {"answer": "?"}


def test_a_retry_policy_and_an_error_handler_see_the_violation():
    answers = iter(["?", 2])
    policy = RetryPolicy(retry_on=StateViolation, initial_interval=0, jitter=False)
    retried = graph_of(lambda state: {"price": next(answers)}, retry_policy=policy)
    handled = graph_of(lambda state: {"price": "?"}, error_handler=lambda state: {"price": 0})
    by_default = graph_of(lambda state: {"price": "?"})
    by_default.set_node_defaults(error_handler=lambda state: {"topic": 0})

    assert guard(retried).compile().invoke({})["price"] == 2
    assert guard(handled).compile().invoke({})["price"] == 0
    assert refusal(guard(by_default).compile(), {})[1] == "topic"


def test_timeouts_are_allowed_where_they_were():
    guard(graph_of(coroutine(dict), timeout=5)).compile()
    guard(graph_of(subgraph(dict), timeout=5)).compile()

    with pytest.raises(ValueError, match="only supported for async"):
        guard(graph_of(plain(dict), timeout=5)).compile()


def test_the_users_graph_is_left_alone():
    inner = subgraph(lambda: {"price": "?"})
    graph = graph_of(inner, name="outer", metadata={"a": 1}, defer=True)
    spec = graph.nodes["outer"]

    guarded = guard(graph)
    twin = dataclasses.replace(guarded.nodes["outer"], runnable=inner)
    guarded.add_node("more", plain(dict)).add_conditional_edges("outer", lambda state: "more")
    guarded.set_node_defaults(retry_policy=RetryPolicy()).compile()

    assert type(guarded) is StateGraph and twin == spec and spec.runnable is inner
    assert (list(graph.nodes), dict(graph.branches), graph.compiled) == (["outer"], {}, False)
    assert graph.compile().invoke({})["price"] == "?" and spec.retry_policy is None


def test_a_guarded_subgraph_can_be_guarded_again():
    class Anything(TypedDict):
        price: Any

    inner = guard(graph_of(lambda state: {"price": "?"}, Anything)).compile()

    assert refusal(guard(guard(graph_of(inner, name="outer"))).compile(), {})[0] == "research"


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda: guard(StateGraph(dict)), ValueError, "needs a schema"),
        (lambda: guard(StateGraph(Annotated[list, operator.add]), Shop), ValueError, "one value"),
        (lambda: guard(graph_of(plain(dict)), only=["reserch"]), ValueError, "mean `research`"),
        (lambda: guard(subgraph(dict)), TypeError, r"before .*`compile\(\)`"),
    ],
)
def test_a_wrong_call_is_refused_with_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()
