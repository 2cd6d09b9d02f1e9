"""What small LangGraph apps may import: scripted models, and short ways to wire."""

import itertools

from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, StateGraph


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


class StrictModel(ScriptedModel):
    """Refuses a conversation in which a tool call has no answer, as the real services do."""

    def _generate(self, messages, *arguments, **options):
        calls = {call["id"] for each in messages for call in getattr(each, "tool_calls", ())}
        if calls - {getattr(each, "tool_call_id", None) for each in messages}:
            raise ValueError("a tool call has no answer")
        return super()._generate(messages, *arguments, **options)


def strict_model(*replies):
    return StrictModel(messages=model(*replies).messages)


def model(*replies):
    """A chat model that gives these replies in turn. A pair is a tool's name and its arguments."""

    def message(number, reply):
        if isinstance(reply, str):
            return AIMessage(reply)
        return AIMessage("", tool_calls=[{"name": reply[0], "args": reply[1], "id": str(number)}])

    return ScriptedModel(messages=itertools.starmap(message, enumerate(itertools.cycle(replies))))


def answers(*values):
    """A runnable that gives these values in turn, as a model with structured output would."""
    turns = itertools.cycle(values)
    return RunnableLambda(lambda _: next(turns))


def wire(schema, edges, *functions, schemas=None, **nodes):
    """A graph with plain edges, written as "START>a>b a>c". "a+b>c" is a join."""
    graph = StateGraph(schema, **(schemas or {}))
    for name, node in {**{each.__name__: each for each in functions}, **nodes}.items():
        graph.add_node(name, node)
    for chain in edges.replace("START", START).split():
        for source, target in itertools.pairwise(chain.split(">")):
            graph.add_edge(source.split("+") if "+" in source else source, target)
    return graph


def line(schema, *functions, schemas=None, **nodes):
    """A graph that runs its nodes one after the other."""
    names = ["START", *(each.__name__ for each in functions), *nodes]
    return wire(schema, ">".join(names), *functions, schemas=schemas, **nodes)


def side_by_side(schema, *functions):
    """A graph that starts all its nodes at once."""
    return wire(schema, " ".join(f"START>{each.__name__}" for each in functions), *functions)


def failing(functions, **state):
    """Those of the nodes that raise when they are given this state."""

    def fails(function):
        try:
            function(dict(state))
        except Exception:
            return True
        return False

    return list(filter(fails, functions))
