"""What LangGraph's own functions do when a node calls them."""

from collections.abc import Callable
from typing import Any

from langchain_core.messages import RemoveMessage
from langgraph.graph.state import CompiledStateGraph
from langgraph.pregel import Pregel
from langgraph.types import Command, Overwrite, Send, interrupt

from burr_validate.model.terms import NONE, Term, murky, outside, sequence
from burr_validate.model.workflow import DEMANDED
from burr_validate.source.machine import Call, Dialect, Machine
from burr_validate.source.values import made, record_of

_NOWHERE = sequence("tuple", ())
SubGraphCall = Callable[[Machine, Any, Term], Term]


def is_a(value: Term, cls: type) -> bool:
    return value.op == "object" and value.tag[0].held is cls


class LangGraphDialect(Dialect):
    def __init__(self, call_sub_graph: SubGraphCall) -> None:
        self._call_sub_graph = call_sub_graph

    def call(self, m: Machine, callee: Any, call: Call) -> Term | None:
        if callee is Command:
            if not call.keywords.closed:
                return murky()
            fields = {"graph": NONE, "update": NONE, "goto": _NOWHERE}
            return made(Command, {n: call.get(None, n) or value for n, value in fields.items()})
        if callee is Send:
            node, payload = call.get(0, "node") or murky(), call.get(1, "arg") or murky()
            record = record_of(m, payload)
            return made(Send, {"node": node, "arg": m.allocate(record) if record else payload})
        if callee is Overwrite:
            return made(Overwrite, {"value": call.get(0, "value") or murky()})
        if callee is interrupt:
            m.interrupt = m.interrupt or m.place(call.node)
            return outside(None, DEMANDED)
        if callee is RemoveMessage:
            return murky()
        if (callee is Pregel.invoke or callee is Pregel.ainvoke) and call.args[0].op == "live":
            graph, given = call.args[0].tag.held, call.get(1, "input")
            if isinstance(graph, CompiledStateGraph) and given:
                return self._call_sub_graph(m, graph, given)
        return None
