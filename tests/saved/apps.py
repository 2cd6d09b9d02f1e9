"""An app on each framework, whose second version needs `tier`."""

BURR = """
from burr.core import ApplicationBuilder, action

@action(reads=[], writes=["text"])
def {review}(state, text: str):
    return state.update(text=text)

@action(reads=["text"{reads}], writes=["sent"])
def send(state):
    return state.update(sent={sent})

def make(store=None, run="new", partition=None):
    builder = ApplicationBuilder().with_actions({review}, send).with_identifiers(run, partition)
    builder.with_transitions(("{review}", "send")).with_entrypoint("{review}").with_state({seed})
    return builder.with_state_persister(store) if store else builder
"""
LANGGRAPH = """
from typing import TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

class State(TypedDict):
    text: str
    tier: str
    sent: str

def {review}(state):
    interrupt("Send it?")

def send(state):
    return dict(sent={sent})

def make(store=True):
    graph = StateGraph(State).add_sequence([{review}, send]).add_edge(START, "{review}")
    return graph.compile(checkpointer=store)
"""
SECRET = "my-saved-secret"
_FIRST = {"review": "review", "reads": "", "sent": 'state["text"]', "seed": ""}
NEEDS_TIER = {"reads": ', "tier"', "sent": 'state["text"] + state["tier"]', "seed": "tier='gold'"}
RENAMED = {"review": "approve"}


def source(template, change=()):
    return template.format(**{**_FIRST, **dict(change)})


def pause_burr(module, store, runs, finished=(), partition=None):
    for run in (*runs, *finished):
        halt = "send" if run in finished else "review"
        module.make(store, run, partition).build().run(halt_after=[halt], inputs={"text": SECRET})


def pause_langgraph(module, store, runs, finished=()):
    from langgraph.types import Command

    for run in (*runs, *finished):
        config = {"configurable": {"thread_id": run}}
        module.make(store).invoke({"text": SECRET}, config)
        if run in finished:
            module.make(store).invoke(Command(resume=True), config)
