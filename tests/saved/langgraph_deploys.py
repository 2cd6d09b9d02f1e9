"""Two versions of a LangGraph graph, and real runs that the first saves and the second resumes."""

import copy
import sqlite3
from dataclasses import dataclass, field

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

_THREAD = {"configurable": {"thread_id": "paused"}}


@dataclass
class Node:
    name: str
    writes: dict
    reads: list = field(default_factory=list)
    asks: list = field(default_factory=list)  # Keys that it reads with `get`.
    questions: list = field(default_factory=list)


@dataclass
class Graph:
    nodes: list
    pause: int
    keys: dict
    is_static: bool  # It pauses before the node, not inside it.
    is_model: bool = False
    given: dict = field(default_factory=lambda: {"topic": "owls"})
    sibling: Node | None = None  # It runs beside the pausing node, and a join waits for both.
    is_swapped: bool = False  # The join lists them in the other order.
    payload: list | None = None  # The pausing node is sent these keys.
    inner: str = ""  # The pausing node is a sub-graph, whose pausing node has this name.

    def source(self):
        nodes, rest = self.nodes, self.nodes[self.pause]
        names = ["__start__", *(node.name for node in nodes)]
        wiring = [f"g.add_edge({a!r}, {b!r})" for a, b in zip(names, names[1:])]
        adding = [f"g.add_node({node.name!r}, {node.name})" for node in nodes]
        before, after = names[self.pause], names[self.pause + 2]
        if self.sibling:
            ends = [rest.name, self.sibling.name][:: -1 if self.is_swapped else 1]
            wiring[self.pause + 1] = f"g.add_edge({ends}, {after!r})"
            wiring.append(f"g.add_edge({names[self.pause - 1]!r}, {self.sibling.name!r})")
            adding.append(f"g.add_node({self.sibling.name!r}, {self.sibling.name})")
        if self.payload is not None:
            send = f"Send({rest.name!r}, {dict.fromkeys(self.payload, 1)})"
            wiring[self.pause] = f"g.add_conditional_edges({before!r}, lambda state: [{send}])"
        if self.inner:
            inner = f"StateGraph(State).add_node({self.inner!r}, {rest.name})"
            inner += f".add_edge('__start__', {self.inner!r}).compile()"
            adding[self.pause] = f"g.add_node({rest.name!r}, {inner})"
        return _MODULE.format(
            base="BaseModel" if self.is_model else "TypedDict",
            keys="\n    ".join(f"{name}: {kind}" for name, kind in self.keys.items()),
            nodes="\n".join(map(self._node, filter(None, [*nodes, self.sibling]))),
            lines="\n    ".join([*adding, *wiring]),
            static=[rest.name] * self.is_static,
            given=self.given,
        )

    def _node(self, node):
        is_dict = not self.is_model or self.payload is not None and node is self.nodes[self.pause]
        lines = [f"state[{name!r}]" if is_dict else f"state.{name}" for name in node.reads]
        lines += [f"state.get({name!r})" for name in node.asks]
        lines += [f"assert interrupt({text!r}) == {text.upper()!r}" for text in node.questions]
        values = ", ".join(f"{name!r}: {value}" for name, value in node.writes.items())
        return f"def {node.name}(state):\n    " + "\n    ".join([*lines, f"return {{{values}}}"])


_MODULE = """
import operator
from typing import Annotated, TypedDict
from langgraph.graph import StateGraph
from langgraph.types import Send, interrupt
from pydantic import BaseModel
class State({base}):
    {keys}
{nodes}
GIVEN = {given}
OPTIONS = dict(initial_state_keys=list(GIVEN))
def builder(store):
    g = StateGraph(State)
    {lines}
    return g.compile(checkpointer=store, interrupt_before={static})
"""


def _first(rng, change):
    nodes = []
    for number in range(rng.randint(5, 8)):
        earlier = [name for node in nodes for name in node.writes]
        reads = rng.sample(earlier, min(len(earlier), rng.randint(0, 2)))
        nodes.append(Node(f"node{number}", {f"key{number}": "'text'"}, reads))
    nodes[0].writes["note"], nodes[-1].writes["finished"] = "'text'", "'yes'"
    is_model = change.startswith("model")
    names = ["topic", "answered", *(name for node in nodes for name in node.writes)]
    keys = dict.fromkeys(names, "str = ''" if is_model else "str")
    is_static = rng.random() < 0.5 and not change.startswith(("question", "inner"))
    graph = Graph(nodes, rng.randint(2, len(nodes) - 3), keys, is_static, is_model)
    rest = nodes[graph.pause]
    rest.questions, rest.writes["answered"] = ["go on?"] * (not is_static), "'yes'"
    if change.startswith("sibling"):
        graph.sibling, keys["beside"] = Node("beside", {"beside": "'text'"}), "str"
    elif change.startswith("sent"):
        graph.payload, rest.reads = ["item"], ["item"]
    elif change.startswith("inner"):
        graph.inner = "ask"
    return graph


def versions(rng, change):
    """The graph before and after the change."""
    old = _first(rng, change)
    new = copy.deepcopy(old)
    CHANGES[change](new, new.nodes[new.pause], rng.choice(new.nodes[new.pause + 1 :]))
    return old, new


def _rename(node):
    node.name += "_v2"


def _new_key(kind, reading="reads", is_given=True):
    def change(graph, rest, later):
        graph.keys["tier"] = kind
        getattr(later, reading).append("tier")
        graph.given.update({"tier": "gold"} if is_given else {})

    return change


def _inserted(offset, is_read):
    def change(graph, rest, later):
        graph.keys["tier"] = "str"
        graph.nodes.insert(graph.pause + offset, Node("rate", {"tier": "'gold'"}))
        graph.pause += offset == 0
        later.reads += ["tier"] * is_read

    return change


def _retyped(kind, is_written_later=False):
    def change(graph, rest, later):
        graph.keys["note"], graph.nodes[0].writes["note"] = kind, "['text']"
        later.writes.update({"note": "['more']"} if is_written_later else {})

    return change


def _key_removed(graph, rest, later):
    del graph.keys["note"], graph.nodes[0].writes["note"]
    for node in graph.nodes:
        node.reads = [name for name in node.reads if name != "note"]


def _payload_key(graph, rest, later):
    graph.payload.append("size")
    rest.reads.append("size")


def _nothing(graph, rest, later):
    pass


CHANGES = {
    "nothing": _nothing,
    "resting node renamed": lambda graph, rest, later: _rename(rest),
    "earlier node renamed": lambda graph, rest, later: _rename(graph.nodes[0]),
    "later node renamed": lambda graph, rest, later: _rename(later),
    "node inserted before": _inserted(0, is_read=False),
    "node and key inserted before": _inserted(0, is_read=True),
    "node and key inserted after": _inserted(1, is_read=True),
    "new key": _new_key("str"),
    "new key with get": _new_key("str", "asks"),
    "new key with a reducer": _new_key("Annotated[list, operator.add]", is_given=False),
    "key removed": _key_removed,
    "key retyped": _retyped("list"),
    "key given a reducer": _retyped("Annotated[list, operator.add]", is_written_later=True),
    "key given an idle reducer": _retyped("Annotated[list, operator.add]"),
    "model field with a default": _new_key("str = 'plain'"),
    "model field required": _new_key("str"),
    "model field retyped": _retyped("list = []"),
    "sibling kept": _nothing,
    "sibling renamed": lambda graph, rest, later: _rename(graph.sibling),
    "sibling listed first": lambda graph, rest, later: setattr(graph, "is_swapped", True),
    "sent node kept": _nothing,
    "sent node renamed": lambda graph, rest, later: _rename(rest),
    "sent node reads a new key": _payload_key,
    "question added before": lambda graph, rest, later: rest.questions.insert(0, "sure?"),
    "question added after": lambda graph, rest, later: rest.questions.append("sure?"),
    "question removed": lambda graph, rest, later: rest.questions.clear(),
    "inner graph kept": _nothing,
    "inner node renamed": lambda graph, rest, later: setattr(graph, "inner", "ask_v2"),
    "inner graph renamed": lambda graph, rest, later: _rename(rest),
}


def open_store(path):
    return SqliteSaver(sqlite3.connect(path, check_same_thread=False))


def target(module, store):
    return module.builder(store)


def pause(module, store):
    module.builder(store).invoke(module.GIVEN, _THREAD)


def resumes(module, store):
    """Whether the run gets through its pause and to its end."""
    graph = module.builder(store)
    asked = any(write[1] == "__interrupt__" for write in store.get_tuple(_THREAD).pending_writes)
    try:
        state = graph.invoke(Command(resume="GO ON?") if asked else None, _THREAD)
        if "__interrupt__" in state:
            state = graph.invoke(Command(resume="SURE?"), _THREAD)
    except (KeyError, TypeError, ValueError, AssertionError):
        return False
    return bool(state.get("finished") and state.get("answered"))


def close_store(store):
    store.conn.close()
