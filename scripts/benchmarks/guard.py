"""What the state guard adds to a step that writes one key, or adds a message to a history."""

import operator
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import Annotated, Any, TypedDict

from benchmarks.timing import Figure, best_times
from burr.core import Application, ApplicationBuilder, State, action
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langgraph.graph import START, StateGraph, add_messages
from pydantic import create_model

from burr_validate import guard


@action(reads=["count"], writes=["count"])
def tick(state: State) -> State:
    return state.update(count=state["count"] + 1)


def _builder(keys: int) -> tuple[ApplicationBuilder, Any]:
    """A loop over a state in which every other key holds a list, and its schema."""
    values = {f"key_{i}": [i, i + 1] if i % 2 else i for i in range(keys - 1)} | {"count": 0}
    fields: dict[str, Any] = {
        key: (list[int] if isinstance(value, list) else int, ...) for key, value in values.items()
    }
    builder = (
        ApplicationBuilder()
        .with_actions(tick)
        .with_transitions(("tick", "tick"))
        .with_entrypoint("tick")
        .with_state(**values)
    )
    return builder, create_model("Counter", **fields)


def _steps(app: Application, count: int) -> None:
    for _ in range(count):
        app.step()


def _jobs(keys: int, steps: int) -> list[Callable[[], None]]:
    builder, schema = _builder(keys)
    return [partial(_steps, each.build(), steps) for each in (builder, guard(builder, schema))]


def _chat(role: str, text: str) -> dict[str, str]:
    return {"role": role, "content": text}


def _langchain(role: str, text: str) -> AnyMessage:
    return (HumanMessage if role == "user" else AIMessage)(text)


_Message = Callable[[str, str], Any]
_KINDS: dict[str, tuple[_Message, Any, Any]] = {
    "dicts": (_chat, dict[str, str], operator.add),
    "LangChain messages": (_langchain, AnyMessage, add_messages),
}
_MESSAGES = 1_000


def _history(message: _Message) -> list[Any]:
    return [message("assistant" if i % 2 else "user", f"text {i}") for i in range(_MESSAGES)]


def _burr_chats(message: _Message, item: Any, reducer: Any) -> list[Callable[[], object]]:
    @action(reads=["messages"], writes=["messages"])
    def reply(state: State) -> State:
        return state.append(messages=message("assistant", f"{len(state['messages'])} so far"))

    builder = ApplicationBuilder().with_actions(reply).with_transitions(("reply", "reply"))
    builder.with_entrypoint("reply").with_state(messages=_history(message))
    schema = create_model("Chat", messages=(list[item], ...))
    return [each.build().step for each in (builder, guard(builder, schema))]


def _langgraph_chats(message: _Message, item: Any, reducer: Any) -> list[Callable[[], object]]:
    def reply(state: Any) -> dict[str, Any]:
        return {"messages": [message("assistant", f"{len(state['messages'])} so far")]}

    graph = StateGraph(TypedDict("Chat", {"messages": Annotated[list[item], reducer]}))
    graph.add_node("reply", reply).add_edge(START, "reply").add_edge("reply", "reply")
    runs = [
        each.compile().stream({"messages": _history(message)}, {"recursion_limit": _MESSAGES})
        for each in (graph, guard(graph))
    ]
    return [lambda run=run: list(islice(run, 4)) for run in runs]


def run() -> list[Figure]:
    figures = []
    # Many short rounds, so that on a busy machine some of them run undisturbed.
    for keys, steps in ((10, 15), (1_000, 2)):
        plain, guarded = best_times(*_jobs(keys, steps), rounds=50)
        name = f"guarded Burr step against a plain one, {keys:,} keys"
        figures.append(Figure(name, guarded / plain, limit=1.25))
    # LangGraph's own step does not look at the old messages. To catch a change in place the guard
    # must, which no step of a quarter more can pay for, so those figures have no limit.
    frameworks = ("Burr", _burr_chats, 1.25), ("LangGraph", _langgraph_chats, None)
    for framework, chats, limit in frameworks:
        for kind, parts in _KINDS.items():
            plain, guarded = best_times(*chats(*parts), rounds=20)
            name = f"guarded {framework} step that adds one to {_MESSAGES:,} {kind}"
            figures.append(Figure(name, guarded / plain, limit))
    return figures
