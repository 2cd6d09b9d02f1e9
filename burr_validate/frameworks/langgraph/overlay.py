"""What LangGraph's own functions do when a node calls them."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from langchain_core.messages import RemoveMessage
from langchain_core.runnables import Runnable

from burr_validate.frameworks.langgraph import runnables
from burr_validate.frameworks.langgraph.schemas import Payload
from burr_validate.frameworks.langgraph.versions import Overwrite
from burr_validate.interpreter.api import (
    Call,
    Interpreter,
    Overlay,
    Record,
    carries_state,
    made,
    record_of,
)
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, NONE, Term, lost, sequence, symbol
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Send, interrupt

_NOWHERE = sequence("tuple", ())
SubGraphCall = Callable[[Interpreter, Any, Term], Term]


def is_a(value: Term, cls: type) -> bool:
    return value.op == "object" and value.tag[0].held is cls


class LangGraphOverlay(Overlay):
    def __init__(self, call_sub_graph: SubGraphCall) -> None:
        self._call_sub_graph = call_sub_graph

    def call(self, m: Interpreter, callee: Any, call: Call) -> Term | None:
        if callee is Command:
            if not call.keywords.closed:
                return lost()
            fields = {"graph": NONE, "update": NONE, "goto": _NOWHERE}
            return made(Command, {n: call.get(None, n) or value for n, value in fields.items()})
        if callee is Send:
            node, payload = call.get(0, "node") or lost(), call.get(1, "arg") or lost()
            record = record_of(m, payload)
            return made(Send, {"node": node, "arg": m.allocate(record) if record else payload})
        if callee is Overwrite:
            return made(Overwrite, {"value": call.get(0, "value") or lost()})
        if callee is interrupt:
            m.findings.interrupt = m.findings.interrupt or m.place(call.node)
            return symbol(None, Origin.DEMANDED)
        if callee is RemoveMessage:
            return lost()
        if type(callee) is FunctionType and callee.__name__ in ("invoke", "ainvoke") and call.args:
            return self._invoke(m, call) if call.args[0].op == "live" else None
        return None

    def _invoke(self, m: Interpreter, call: Call) -> Term | None:
        runnable, given = call.args[0].tag.held, call.get(1, "input")
        if given is None or not issubclass(type(runnable), Runnable):
            return None
        if isinstance(graph := runnables.bare(runnable), CompiledStateGraph):
            return self._call_sub_graph(m, graph, given)
        if carries_state(m, [given]) and runnables.is_followed(runnable):
            return runnables.run(m, runnable, given, call.node)
        return None

    def attribute(self, m: Interpreter, record: Record, name: str) -> Term | None:
        """A state that is a dict has keys, and no attributes of those names."""
        view = record.view
        if view and (view.visible is not None or isinstance(view.special, Payload)):
            return None if hasattr(dict, name) else ABSENT
        return None
