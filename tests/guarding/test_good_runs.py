"""The guard leaves a good LangGraph run as it is: its values, its reducers and its streams."""

import asyncio
import operator
import re
import threading
from typing import Annotated, Any, TypedDict

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, RemoveMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.types import Command, Send
from pydantic import Field

from burr_validate import StateViolation, guard

THREAD = {"configurable": {"thread_id": "1"}}


def writing(hint, *supersteps):
    """Each superstep is a list of updates to the key `v`, with a node for each."""
    graph, before = StateGraph(TypedDict("State", {"v": hint})), [START]
    for at, updates in enumerate(supersteps):
        names = [f"n{at}{number}" for number in range(len(updates))]
        for name, update in zip(names, updates):
            graph.add_node(name, lambda state, *, update=update: {"v": update})
            graph.add_edge(before[0], name)
        before = names
    return graph


def result(graph, **given):
    return guard(graph).compile().invoke(given)["v"]


class Usage:
    tokens = 0

    def __init__(self, lock=None):
        self.lock = lock


@pytest.mark.parametrize("lock", [None, threading.Lock()], ids=["copied", "cannot be copied"])
def test_a_reducer_that_changes_a_plain_object_counts_each_write_once(lock):
    def add(total, new):
        for model, tokens in new.items():
            total.setdefault(model, Usage(lock)).tokens += tokens
        return total

    hint = Annotated[dict, add]

    assert result(writing(hint, [{"m": 10}], [{"m": 10}]))["m"].tokens == 20
    with pytest.raises(StateViolation, match="`n10` wrote .* its reducer raised TypeError"):
        result(writing(hint, [{"m": 10}], [{"m": "10"}]))


def test_a_reducer_that_changes_its_update_does_so_once():
    def add(old, new):
        new.tokens += old.tokens
        return new

    first, second = Usage(), Usage()
    first.tokens = second.tokens = 10

    assert result(writing(Annotated[Usage, add], [first], [second])).tokens == 20


def test_no_copy_is_made_of_an_object_that_cleans_up_after_itself():
    closed = []

    class Folder:
        def __del__(self):
            closed.append(self)

    graph = writing(Annotated[list[Any], lambda old, new: [*old, *new]], [[Folder()]], [[1]])

    assert len(result(graph)) == 2 and not closed


@pytest.mark.parametrize("clear", [object(), Usage()], ids=["object", "instance"])
def test_a_reducer_still_knows_its_sentinel(clear):
    hint = Annotated[list[int], lambda old, new: [] if new is clear else old + new]

    assert result(writing(hint, [[1]], [clear], [[2]])) == [2]


def test_an_update_that_is_an_iterator_is_used_once_and_still_checked():
    hint = Annotated[list[int], lambda old, new: [*old, *new]]

    assert result(writing(hint, [iter([1, 2])])) == [1, 2]
    with pytest.raises(StateViolation):
        result(writing(hint, [iter(["1"])]))


def test_one_node_may_remove_the_message_that_another_adds_at_the_same_time():
    hint = Annotated[list, add_messages]

    assert result(writing(hint, [[AIMessage("x", id="1")], [RemoveMessage(id="1")]])) == []
    for updates in ([[RemoveMessage(id="1")]], [[AIMessage("x", id="2")], [RemoveMessage(id="1")]]):
        with pytest.raises(StateViolation, match="doesn't exist"):
            result(writing(hint, updates))


def test_a_bound_holds_for_what_parallel_writes_give_together():
    hint, saver = Annotated[int, Field(ge=0), operator.add], InMemorySaver()
    app = guard(writing(hint, [2, -3])).compile(saver)

    assert result(writing(hint, [5, -3])) == 2
    for thread, durability in (("2", "exit"), ("1", "sync")):
        with pytest.raises(StateViolation, match="`n01` .* making it -1"):
            app.invoke({}, {"configurable": {"thread_id": thread}}, durability=durability)
    assert all(each.checkpoint["channel_values"].get("v", 0) == 0 for each in saver.list(None))
    with pytest.raises(StateViolation, match="and those beside it"):
        app.invoke(None, app.get_state(THREAD).config)


def test_a_wrong_type_in_a_parallel_write_is_refused_at_once():
    saver = InMemorySaver()
    app = guard(writing(Annotated[list[int], operator.add], [[1], ["bad"]])).compile(saver)

    with pytest.raises(StateViolation, match="`n01`"):
        app.invoke({}, THREAD)
    writes = [write for each in saver.list(None) for write in each.pending_writes]
    assert ["bad"] not in [value for _, _, value in writes]


def chat():
    def model():
        return GenericFakeChatModel(messages=iter([AIMessage("one two", id="said")]))

    def said(text):
        return {"messages": [AIMessage(text, id=text)]}

    def talks(state):
        return {"messages": [model().invoke("hi")]}

    inner = StateGraph(MessagesState).add_node("inner", lambda s: said("inner"))
    chain = RunnableLambda(lambda s: "hi") | model() | RunnableLambda(lambda m: said(m.content))
    graph = StateGraph(MessagesState).add_edge(START, "talks")
    graph.add_sequence(
        [
            ("talks", talks),
            ("chain", chain),
            (
                "named",
                RunnableLambda(lambda s: said("first")).with_config(run_name="mine", tags=["a"]),
            ),
            ("sub", inner.add_edge(START, "inner").compile()),
            ("sends", lambda state: Command(goto=Send("sent", {"messages": []}))),
        ]
    )
    graph.add_conditional_edges("chain", lambda state: "__end__")
    return graph.add_node("sent", lambda state: said("sent"))


def without_ids(data):
    return re.sub(r"id='[\w-]{36,}'", "", repr(data))


def test_a_guarded_graph_gives_the_same_events():
    async def events(graph):
        stream = graph.compile().astream_events({"messages": []})
        return [(e["event"], e["name"], e["tags"], without_ids(e["data"])) async for e in stream]

    plain = asyncio.run(events(chat()))

    assert sorted(asyncio.run(events(guard(chat())))) == sorted(plain)
    assert any(event[0] == "on_chat_model_stream" for event in plain)


def test_a_guarded_graph_gives_the_same_stream():
    def stream(graph):
        modes = ["values", "updates", "messages"]
        chunks = graph.compile().stream({"messages": []}, stream_mode=modes, subgraphs=True)
        return [
            (len(place), mode, (data[0], sorted(data[1])) if mode == "messages" else data)
            for place, mode, data in chunks
        ]

    assert stream(guard(chat())) == stream(chat())
