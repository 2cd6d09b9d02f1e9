"""Writes a first LangGraph module for a contract."""

import keyword
import re
from collections.abc import Iterator, Sequence

from burr_validate.frameworks.scaffolding import EmptyAction, lines, literal

_MODULE = '''\
"""A workflow that meets its contract. Fill in the steps, and add their keys to the state.

Run this file to start. While the run waits at a gate, run it again with `approve` or `reject`.
"""

import sqlite3
import sys
from pathlib import Path
from typing import TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command{interrupt}

NAME = {name}
DATABASE = str(Path(__file__).with_suffix(".sqlite"))


{state}


{functions}


def builder(database: str = DATABASE) -> CompiledStateGraph:
    """The workflow, with every thread's checkpoints in the database."""
    graph = StateGraph(WorkflowState)
{wiring}
    connection = sqlite3.connect(database, check_same_thread=False)
    return graph.compile(checkpointer=SqliteSaver(connection))


def advance(approved: bool | None = None, thread_id: str = "1") -> str | None:
    """Runs to the next gate, and gives its name. An answer serves only the gate that waits."""
    graph, config = builder(), {{"configurable": {{"thread_id": thread_id}}}}
    saved = graph.get_state(config)
    if saved.created_at is None:
        graph.invoke({{}}, config)
    elif saved.interrupts and approved is not None:
        graph.invoke(Command(resume={{saved.interrupts[0].id: approved}}), config)
    else:
        graph.invoke(None, config)
    return next((task.name for task in graph.get_state(config).tasks if task.interrupts), None)


if __name__ == "__main__":
    answers = {{"": None, "approve": True, "reject": False}}
    if (answer := " ".join(sys.argv[1:])) not in answers:
        sys.exit(f"usage: python {{sys.argv[0]}} [approve | reject]")
    waiting = advance(answers[answer])
    print(f"{{NAME!r}} waits at {{waiting!r}}" if waiting else f"{{NAME!r}} has ended")
'''
_STEP = """\
def {function}(state: WorkflowState) -> WorkflowState:
    return {{}}"""
_GATE = """\
def {function}(state: WorkflowState) -> WorkflowState:
    # On resume, LangGraph runs this node again from its first line.
    return {{{decision}: interrupt({name}) is True}}"""

TAKEN = frozenset(
    "advance answer answers builder connection database graph interrupt sqlite3 sys waiting".split()
)
_RESERVED_KEYS = ("checkpoint_id", "checkpoint_map", "checkpoint_ns", "configurable")


def refusals(stubs: Sequence[EmptyAction]) -> list[str]:
    names = [stub.name for stub in stubs]
    keys = dict.fromkeys(stub.decision for stub in stubs if stub.decision)
    return [
        *(f"LangGraph allows no `:` or `|` in the name `{n}`" for n in names if {*n} & {":", "|"}),
        *(
            f"LangGraph keeps the name `{name}` for itself"
            for name in (*names, *keys)
            if name in _RESERVED_KEYS or re.match(r"__(.+__$|pregel_)|branch:to:", name)
        ),
    ]


def module(name: str, stubs: Sequence[EmptyAction]) -> str:
    keys = list(dict.fromkeys(stub.decision for stub in stubs if stub.decision))
    return _MODULE.format(
        interrupt=", interrupt" * bool(keys),
        name=literal(name),
        state=_state(keys),
        functions="\n\n\n".join(map(_function, stubs)),
        wiring=lines(list(_wiring(stubs)), 4),
    )


def _state(keys: Sequence[str]) -> str:
    if all(re.fullmatch(r"[a-z]\w*", key, re.ASCII) and not keyword.iskeyword(key) for key in keys):
        fields = [f"{key}: bool" for key in keys] or ["notes: str  # A state needs a key."]
        return f"class WorkflowState(TypedDict, total=False):\n{lines(fields, 4)}"
    listed = ", ".join(f"{literal(key)}: bool" for key in keys)
    return f'WorkflowState = TypedDict("WorkflowState", {{{listed}}}, total=False)'


def _function(stub: EmptyAction) -> str:
    if stub.decision is None:
        return _STEP.format(function=stub.function)
    decision, name = literal(stub.decision), literal(stub.name)
    return _GATE.format(function=stub.function, decision=decision, name=name)


def _wiring(stubs: Sequence[EmptyAction]) -> Iterator[str]:
    yield from (f"graph.add_node({literal(stub.name)}, {stub.function})" for stub in stubs)
    yield f"graph.add_edge(START, {literal(stubs[0].name)})"
    for stub in stubs:
        following, on_reject = (
            literal(to) if to else "END" for to in (stub.following, stub.on_reject)
        )
        if stub.decision is None:
            yield f"graph.add_edge({literal(stub.name)}, {following})"
            continue
        yield "graph.add_conditional_edges("
        yield f"    {literal(stub.name)},"
        yield f'    lambda state: "approve" if state[{literal(stub.decision)}] else "reject",'
        yield f'    {{"approve": {following}, "reject": {on_reject}}},'
        yield ")"
