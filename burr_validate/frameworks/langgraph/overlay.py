"""What LangGraph's own functions do when a node calls them."""

import operator
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from langchain_core.messages import RemoveMessage
from langchain_core.runnables import Runnable, RunnableLambda, RunnableSequence
from langgraph.config import get_stream_writer
from langgraph.errors import GraphInterrupt
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Send, interrupt

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.langgraph import chains, middleware, runnables
from burr_validate.frameworks.langgraph.bindings import bare
from burr_validate.frameworks.langgraph.messages import histories
from burr_validate.frameworks.langgraph.schemas import Payload
from burr_validate.frameworks.langgraph.versions import Overwrite
from burr_validate.interpreter.api import (
    Call,
    InstanceOf,
    Interpreter,
    Lazy,
    Overlay,
    Record,
    Rows,
    carries_state,
    content,
    freeze,
    made,
    methods,
    record_of,
    samples,
    submitted,
    swallowers,
)
from burr_validate.interpreter.wrappers import wrapped_by
from burr_validate.model.workflow import Fault, Hazard
from burr_validate.terms.logic import all_of, choose
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, NONE, Term, live, lost, sequence, symbol

_NOWHERE = sequence("tuple", ())
_SYNC = ("invoke", "stream", "batch")
_BATCHES = ("batch", "abatch")
_STREAMS = ("stream", "astream")
_LET_IT_PASS = "catch narrower errors, or put `except GraphBubbleUp: raise` first"
# Runs a graph on an input. The span is that of the call, if it is a sync one.
SubGraphCall = Callable[[Interpreter, Any, Term, Span | None], tuple[Term, bool]]


def is_a(value: Term, cls: type) -> bool:
    return value.op == "object" and value.cls is cls


def _send(m: Interpreter, call: Call) -> Term:
    node, payload = call.get(0, "node") or lost(), call.get(1, "arg") or lost()
    record = record_of(m, payload)
    return made(Send, {"node": node, "arg": m.allocate(record) if record else payload})


def _overwrite(m: Interpreter, call: Call) -> Term:
    return made(Overwrite, {"value": call.get(0, "value") or lost()})


def _task(m: Interpreter, call: Call) -> Term:
    """A call of a function that `@task` has decorated gives a future."""
    return submitted(m, live(wrapped_by(call.callee)), call)


class Host(NamedTuple):
    """What an overlay needs from the graph that is being read."""

    keys: Collection[str]
    run_graph: SubGraphCall
    # Gives None for a runnable that is no tool node, or whose result is not followed.
    run_tools: Callable[[Interpreter, "LangGraphOverlay", Any, Term], Term | None]


class LangGraphOverlay(Overlay):
    """It serves one reading of one function, and notes what that does besides returning."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.pauses: list[Term] = []  # When each `interrupt` is reached.
        self.commands: list[Term] = []  # Each one that is made, returned or not.
        self.sent: dict[str, list[Term]] = {}  # When each key's messages are given to a model.

    def models(self) -> Rows:
        return {
            Command: self._command,
            Send: _send,
            Overwrite: _overwrite,
            interrupt: self._interrupt,
            RemoveMessage: lambda m, call: lost(),
            RunnableLambda: chains.of_function,
            RunnableSequence: chains.piped,
            operator.or_: chains.piped,
            get_stream_writer: lambda m, call: live(runnables.pass_on),
            runnables.pass_on: lambda m, call: symbol(),
            InstanceOf("langgraph.func:_TaskFunction"): Lazy(_task),
            **methods(Runnable, "invoke ainvoke stream astream batch abatch", self._run),
            **methods(middleware.BASE, middleware.HOOKS, self._inherited_hook),
        }

    def _command(self, m: Interpreter, call: Call) -> Term:
        if not call.keywords.closed:
            return lost()
        fields = {"graph": NONE, "update": NONE, "goto": _NOWHERE}
        command = made(Command, {n: call.get(None, n) or value for n, value in fields.items()})
        self.commands.append(freeze(m, command))
        return command

    def _interrupt(self, m: Interpreter, call: Call) -> Term:
        m.findings.interrupt = m.findings.interrupt or m.place(call.node)
        self._pause(m, "`interrupt()`")
        return symbol(None, Origin.DEMANDED)

    def _inherited_hook(self, m: Interpreter, call: Call) -> Term | None:
        """The user's middleware calls the method of a library's that it extends."""
        if not carries_state(m, call.values()):
            return None
        state = record_of(m, call.get(1, "state") or NONE)
        if state is None or state.view is None:  # It is given a request.
            return symbol()
        update = m.allocate(middleware.named_keys(m, call.callee, self._host.keys))
        return choose(symbol(bool), update, NONE)

    def _pause(self, m: Interpreter, cause: str) -> None:
        self.pauses.append(all_of(m.conditions))
        for place, when in swallowers(m, GraphInterrupt):
            detail = f"catches the pause of {cause}, and does not raise it again"
            m.findings.hazards.append(
                Hazard(Fault.SWALLOWED_INTERRUPT, "", when, place, detail, fix=_LET_IT_PASS)
            )

    def _run(self, m: Interpreter, call: Call) -> Term | None:
        runnable, method = call.args[0].held, call.callee.__name__
        given = call.get(1, "inputs" if method in _BATCHES else "input")
        if given is None:
            return None
        if isinstance(graph := bare(runnable), CompiledStateGraph):
            return self._run_graph(m, graph, method, given, call)
        if method in _BATCHES:
            return None
        if result := self._host.run_tools(m, self, bare(runnable), given):
            return symbol() if method in _STREAMS else result
        if runnables.is_chat_model(runnable):
            self.send(m, given)
        elif (record := record_of(m, given)) and record.style == "dict":
            for name in runnables.placeholders(runnable):
                self.send(m, record.value(name))
        if carries_state(m, [given]) and runnables.is_followed(runnable):
            result = runnables.run(m, runnable, given, call.node)
            return symbol() if method in _STREAMS else result
        return None

    def _run_graph(self, m: Interpreter, graph: Any, method: str, given: Term, call: Call) -> Term:
        sync_call = m.place(call.node) if method in _SYNC else None

        def run(value: Term) -> Term:
            result, pauses = self._host.run_graph(m, graph, value, sync_call)
            if pauses:
                self._pause(m, "the graph that it runs")
            return result

        if method not in _BATCHES:
            result = run(given)
            return symbol() if method in _STREAMS else result
        for when, item in list(samples(m, content(m, given), ()))[:1]:
            m.branch(all_of(when), lambda: run(item), lambda: NONE)
        return symbol(list)

    def send(self, m: Interpreter, messages: Term) -> None:
        """Notes that a model is given these messages."""
        for conditions, name in histories(freeze(m, messages), m.conditions):
            self.sent.setdefault(name, []).append(all_of(conditions))

    def method(self, m: Interpreter, record: Record, name: str, call: Call) -> Term | None:
        return chains.method(m, record, name, call)

    def attribute(self, m: Interpreter, record: Record, name: str) -> Term | None:
        """A state that is a dict has keys, and no attributes of those names."""
        view = record.view
        if view and (view.visible is not None or isinstance(view.special, Payload)):
            return None if hasattr(dict, name) else ABSENT
        return None
