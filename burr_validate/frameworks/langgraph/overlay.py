"""What LangGraph's own functions do when a node calls them."""

import ast
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from langchain_core.messages import RemoveMessage
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langgraph.errors import GraphInterrupt
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Send, interrupt

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.answers import add_ask, ask
from burr_validate.frameworks.hooks.arguments import names_in
from burr_validate.frameworks.langgraph import runnables, runtime
from burr_validate.frameworks.langgraph.agents import middleware, offers, requests, toolset
from burr_validate.frameworks.langgraph.agents.closures import module_of
from burr_validate.frameworks.langgraph.agents.functional import is_entrypoint
from burr_validate.frameworks.langgraph.bindings import bare
from burr_validate.frameworks.langgraph.decisions import decisions_ask
from burr_validate.frameworks.langgraph.messages import histories
from burr_validate.frameworks.langgraph.schemas import Payload
from burr_validate.frameworks.langgraph.versions import Overwrite
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    InstanceOf,
    Interpreter,
    Lazy,
    Overlay,
    Record,
    Rows,
    arguments,
    carries_state,
    content,
    freeze,
    made,
    methods,
    record_of,
    samples,
    submitted,
    swallowers,
    wait_for,
    wrapped_by,
)
from burr_validate.model.workflow import Fault, Hazard
from burr_validate.terms.logic import all_of, choose, spread
from burr_validate.terms.shapes import own_attributes
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    NONE,
    Term,
    const,
    key,
    lift,
    live,
    lost,
    sequence,
    symbol,
)

_NOWHERE = sequence("tuple", ())
_SYNC = ("invoke", "stream", "batch")
_BATCHES = ("batch", "abatch")
_STREAMS = ("stream", "astream")
LET_IT_PASS = "catch narrower errors, or put `except GraphBubbleUp: raise` first"


class GraphCall(NamedTuple):
    """How a node runs a graph."""

    name: str = ""  # That of a sub-agent.
    place: Span | None = None
    is_async: bool | None = None  # None if it is run as the node itself is.
    inherits: Collection[str] = runtime.OPTIONS  # What it is given of the run around it.


# Gives the graph's result for an input, and whether it can call `interrupt`.
SubGraphCall = Callable[[Interpreter, Any, Term, GraphCall], tuple[Term, bool]]


def _as_asked(m: Interpreter, state: Term, call: Call) -> Term:
    """What `invoke` gives for a final state. Its options can change the form of that."""
    mode, version, names = (
        freeze(m, call.get(None, name) or NONE)
        for name in ("stream_mode", "version", "output_keys")
    )
    record = record_of(m, state)
    if record is None or not call.keywords.closed or mode not in (NONE, const("values")):
        return symbol()
    if names.op == "const" and names is not NONE:
        state = record.entries.get(names.tag) or symbol()
    elif names is not NONE:
        if (wanted := names_in(names)) is None or not record.entries.keys() >= {*wanted}:
            return symbol()
        entries = {name: record.entries[name] for name in wanted}
        state = m.allocate(record._replace(entries=entries, open=FALSE))
    return state if version in (NONE, const("v1")) else symbol()


def is_a(value: Term, cls: type) -> bool:
    return value.op == "object" and value.cls is cls


def _send(m: Interpreter, call: Call) -> Term:
    node, payload = call.get(0, "node") or lost(), call.get(1, "arg") or lost()
    record = record_of(m, payload)
    return made(Send, {"node": node, "arg": m.allocate(record) if record else payload})


def _overwrite(m: Interpreter, call: Call) -> Term:
    return made(Overwrite, {"value": call.get(0, "value") or lost()})


def _inherited_wrapper(m: Interpreter, call: Call) -> Term | None:
    """A library's wrapper, which the user's own extends, is taken to pass the call on."""
    request, handler = call.get(1, "request"), call.get(2, "handler")
    return request and handler and m.invoke(handler, Call([request], NO_KEYWORDS, call.node))


class Host(NamedTuple):
    """What an overlay needs from the graph that is being read."""

    keys: Collection[str]
    reducers: Collection[str]
    run_graph: SubGraphCall
    # Gives None for a runnable that is no tool node, or whose result is not followed.
    run_tools: Callable[[Interpreter, "LangGraphOverlay", Any, Term], Term | None]
    is_async: bool = False  # Which form is read of a hook or a tool that has both.
    # For a sub-agent, the tools of the agent around it, each by the identity of its function.
    outer_tools: Collection[int] = ()
    node: str = ""


class LangGraphOverlay(Overlay):
    """It serves one reading of one function, and notes what that does besides returning."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.pauses: list[Term] = []  # When each `interrupt` is reached.
        self.commands: list[Term] = []  # Each one that is made, returned or not.
        self.sent: dict[str, list[Term]] = {}  # When each key's messages are given to a model.
        self.offers: list[offers.Offer] = []  # The tools that the body binds to a model.
        self.mutated: set[str] = set()  # Keys whose value a tool or a wrapper changes in place.
        self.tasks: dict[str, Any] = {}  # The function of each task that it starts, by name.

    def models(self) -> Rows:
        return {
            Command: self._command,
            Send: _send,
            Overwrite: _overwrite,
            interrupt: self._interrupt,
            RemoveMessage: lambda m, call: lost(RemoveMessage),
            InstanceOf("langgraph.func:_TaskFunction"): Lazy(self._task),
            **runtime.ROWS,
            **requests.ROWS,
            **methods(BaseTool, "invoke ainvoke run arun", self._run_tool),
            **methods(Runnable, "invoke ainvoke stream astream batch abatch", self._run),
            **methods(middleware.BASE, middleware.NODE_HOOKS, self._inherited_hook),
            **methods(middleware.BASE, middleware.WRAPPERS, _inherited_wrapper),
        }

    def _command(self, m: Interpreter, call: Call) -> Term:
        if not call.keywords.closed:
            return lost()
        fields = {"graph": NONE, "update": NONE, "goto": _NOWHERE}
        command = made(Command, {n: call.get(None, n) or value for n, value in fields.items()})
        self.commands.append(freeze(m, command))
        return command

    def _task(self, m: Interpreter, call: Call) -> Term:
        """A call of a function that `@task` has decorated gives a future."""
        name = own_attributes(call.callee).get("__name__", "task")
        self.tasks[name] = wrapped_by(call.callee)
        pauses, future = len(self.pauses), submitted(m, live(self.tasks[name]), call, name)
        if len(self.pauses) > pauses:  # The pause is raised where the result is asked for.
            future.held.on_result = lambda m: self._pause(m, f"the task `{name}`")
        return future

    def _interrupt(self, m: Interpreter, call: Call) -> Term:
        m.findings.interrupt = m.findings.interrupt or m.place(call.node)
        self._pause(m, "`interrupt()`")
        payload = call.get(0, "value")
        return ask(m, symbol(None, Origin.DEMANDED), m.place(call.node), payload)

    def _inherited_hook(self, m: Interpreter, call: Call) -> Term | None:
        """The user's middleware calls the method of a library's that it extends."""
        if module_of(call.callee) == middleware.TYPES:
            return NONE
        hook = middleware.Hook(call.args[0].held, call.callee)
        if middleware.gated_tools(hook.owner):
            self.ask_for_decisions(m, m.place(call.node))
        return choose(
            symbol(bool), m.allocate(middleware.library_update(hook, self.host.keys)), NONE
        )

    def ask_for_decisions(self, m: Interpreter, place: Span | None) -> None:
        """The pause of LangChain's middleware for approvals."""
        m.findings.interrupt = m.findings.interrupt or place
        when = (*m.conditions, symbol(bool))
        self.pauses.append(all_of(when))
        add_ask(m, decisions_ask(when, place))

    def _run_tool(self, m: Interpreter, call: Call) -> Term | None:
        """A body calls a tool. That matters where the tool can steer the graph."""
        tool, given = toolset.tool_spec(call.args[0].held), record_of(
            m, call.get(1, "input") or NONE
        )
        if not tool.is_users or given is None or given.view is not None:
            return None
        is_call = "args" in given.entries and "type" in given.entries
        named = record_of(m, given.value("args")) if is_call else given
        if not (tool.may_steer or carries_state(m, call.args[1:])):
            return None
        is_async, passed = call.callee.__name__.startswith("a"), {}
        for name in tool.parameters(is_async):  # Its schema makes something else of a plain value.
            value = named.entries.get(name) if named else None
            passed[name] = value if value and carries_state(m, [value]) else symbol()
        result = m.invoke(
            live(tool.function(is_async)), Call([], Record("dict", passed), call.node)
        )
        if not is_call:
            return result
        return spread(wait_for(m, result), lambda each: each if is_a(each, Command) else symbol())

    def call_at(self, m: Interpreter, node: ast.Call) -> Term | None:
        self.offers += offers.bound_at(m, node)
        method = node.func
        if type(method) is ast.Attribute and method.attr in ("func", "coroutine"):
            if type(method.value) is ast.Name and toolset.is_tool(m.value_of(method.value).held):
                function = own_attributes(m.value_of(method.value).held).get(method.attr)
                return function and m.invoke(live(function), arguments(m, node))
        return None

    def _pause(self, m: Interpreter, cause: str) -> None:
        self.pauses.append(all_of(m.conditions))
        for place, when in swallowers(m, GraphInterrupt):
            detail = f"catches the pause of {cause}, and does not raise it again"
            m.findings.hazards.append(
                Hazard(Fault.SWALLOWED_INTERRUPT, "", when, place, detail, fix=LET_IT_PASS)
            )

    def _run(self, m: Interpreter, call: Call) -> Term | None:
        runnable, method = call.args[0].held, call.callee.__name__
        given = call.get(1, "inputs" if method in _BATCHES else "input")
        if given is None:
            return None
        if isinstance(graph := bare(runnable), CompiledStateGraph) or is_entrypoint(graph):
            return self._run_graph(m, graph, method, given, call)
        if method in _BATCHES:
            return None
        if result := self.host.run_tools(m, self, bare(runnable), given):
            return symbol() if method in _STREAMS else result
        if runnables.is_chat_model(runnable):
            self.send(m, given)
        elif (record := record_of(m, given)) and record.style == "dict":
            for name in runnables.placeholders(runnable):
                self.send(m, record.value(name))
        function = runnables.function_of(inner := bare(runnable))
        if function is not None and carries_state(m, [given]):
            given_to = runnables.call_of(m, inner, given)._replace(node=call.node)
            result = wait_for(m, m.invoke(lift(function), given_to))
            return symbol() if method in _STREAMS else result
        return None

    def _run_graph(self, m: Interpreter, graph: Any, method: str, given: Term, call: Call) -> Term:
        passed = {runtime.CONFIG: call.get(2, "config"), runtime.CONTEXT: call.get(None, "context")}
        inherits = [n for n in runtime.OPTIONS if passed.get(n) in (None, NONE, key(n))]
        how = GraphCall("", m.place(call.node), method not in _SYNC, inherits)

        def run(value: Term) -> Term:
            return self.run_graph(m, graph, value, how)

        if method not in _BATCHES:
            result = run(given)
            return symbol() if method in _STREAMS else _as_asked(m, result, call)
        for when, item in list(samples(m, content(m, given), ()))[:1]:
            m.branch(all_of(when), lambda: run(item), lambda: NONE)
        return symbol(list)

    def run_graph(self, m: Interpreter, graph: Any, given: Term, how: GraphCall) -> Term:
        result, pauses = self.host.run_graph(m, graph, given, how)
        if pauses:
            self._pause(m, "the graph that it runs")
        return result

    def send(self, m: Interpreter, messages: Term) -> None:
        """Notes that a model is given these messages."""
        for conditions, name in histories(freeze(m, messages), m.conditions):
            self.sent.setdefault(name, []).append(all_of(conditions))

    def method(self, m: Interpreter, record: Record, name: str, call: Call) -> Term | None:
        return requests.method(m, record, name, call)

    def attribute(self, m: Interpreter, record: Record, name: str) -> Term | None:
        """A state that is a dict has keys, and no attributes of those names."""
        view = record.view
        if view and (view.visible is not None or isinstance(view.special, Payload)):
            return None if hasattr(dict, name) else ABSENT
        return None
