"""A `ToolNode` adds a message, unless the tool that it runs returns a command."""

from collections.abc import Sequence
from typing import Any

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.langgraph import runtime, versions
from burr_validate.frameworks.langgraph.agents import delegation, middleware, mistakes, requests
from burr_validate.frameworks.langgraph.agents.parts import NodeReading, forgive
from burr_validate.frameworks.langgraph.agents.spec import AgentSpec, chain_of, tool_wrapper
from burr_validate.frameworks.langgraph.agents.tool_bodies import ToolBody, answered
from burr_validate.frameworks.langgraph.agents.toolset import ToolSpec, is_tool_node, tools_of
from burr_validate.frameworks.langgraph.agents.wrappers import (
    Passage,
    Wrapped,
    hooks_of,
    pass_through,
)
from burr_validate.frameworks.langgraph.overlay import LET_IT_PASS, LangGraphOverlay
from burr_validate.frameworks.langgraph.returns import NodeOutcome
from burr_validate.frameworks.langgraph.routing import frozen
from burr_validate.interpreter.api import (
    Execution,
    Interpreter,
    Record,
    definition,
    innermost,
    record_of,
)
from burr_validate.model.workflow import Chat, Fault, Hazard, Step, Tool
from burr_validate.terms.algebra import equal
from burr_validate.terms.logic import all_of, negate
from burr_validate.terms.names import RunConstant
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import TRUE, PathCondition, Term, const, lost, mapping, symbol

# A tool that a sub-agent inherits may ask for, or write, what only the agent around it has.
_OF_OTHERS = (Fault.OPTIONAL_READ, Fault.HIDDEN_OPTIONAL_READ, Fault.DROPPED_WRITE)


def invoked_tools(m: Interpreter, overlay: LangGraphOverlay, node: Any, state: Term) -> Term | None:
    """What a tool node gives the function that invokes it, where no tool returns a command."""
    record = record_of(m, state)
    if record is None or not is_tool_node(node) or not isinstance(m, Execution):
        return None
    found: list[NodeOutcome] = []
    before = m.checkpoint()
    ToolReader(NodeReading(Step(""), m, overlay, frozen(m, record), found.append), node).read()
    if len(found) == 1 and found[0].place is None:
        return m.allocate(found[0].updates[0])
    m.roll_back(before)
    return None


class ToolReader:
    def __init__(
        self,
        run: NodeReading,
        node: Any,
        agent: AgentSpec | None = None,
        narrowing: Sequence[Term] = (),
    ) -> None:
        """`narrowing` holds the terms by which middleware chooses the tools to offer the model."""
        self._narrowing = narrowing
        self._run, self._node, self._agent = run, node, agent
        self._host, self._findings = run.overlay.host, run.execution.findings
        self._settings = versions.tool_settings(node)
        self._tools = tools_of(node)
        self._name = symbol(str, Origin.REPLY)  # Of the tool that the model calls.
        self._passage = Passage(run.execution.conditions, run.state)
        self._is_wrapped = False  # By the user's own code, which may change a call and its answer.

    def read(self) -> None:
        run, passage, findings = self._run, self._passage, self._findings
        run.step.chats = [Chat(self._settings.messages_key, settles=TRUE)]
        run.step.tools = [Tool(tool.name, self._place(tool)) for tool in self._tools]
        before, conditions = findings.extent(), run.execution.conditions
        passage.note_handlers(run.execution, "")
        self._wrap()
        for jump in passage.jumps:
            run.take(jump)
        inner, writes = passage.conditions, []
        only_commands = bool(self._tools) and inner == conditions
        conditions += tuple(negate(all_of(e.conditions[len(conditions) :])) for e in passage.jumps)
        for number, tool in enumerate(self._tools, 1):
            called = equal(self._name, const(tool.name)) if self._is_wrapped else symbol(bool)
            known = len(findings.hazards)
            with run.part(tool.title, (*inner, called)) as part:
                found, has_others = self._commands(part, tool)
                only_commands &= not has_others
                for each in found:
                    # The node is there to run a tool, and no other is left.
                    is_certain = number == len(self._tools) and only_commands
                    run.take(self._with_wrappers(_certain(each, called) if is_certain else each))
            if self._is_shared(tool):
                findings.hazards[known:] = [
                    e for e in findings.hazards[known:] if e.fault not in _OF_OTHERS
                ]
            writes += [(tool, each) for each in found if tool.is_users]
            others = tuple(negate(all_of(each.conditions[len(inner) :])) for each in found)
            inner, conditions = inner + others, conditions + others
        if not only_commands:
            run.take(
                answered(self._settings.messages_key, conditions, passage.update)._replace(
                    is_bare=True
                )
            )
        if not self._settings.errors_escape:  # A failure becomes a message.
            forgive(findings, before)
            findings.raises = before.raises
        mistakes.note_shadowed(run, self._node)
        mistakes.note_rivals(run, self._tools, [] if self._narrowing else writes, passage)

    def _place(self, tool: ToolSpec) -> Span | None:
        function = tool.function(self._host.is_async)
        return definition(self._run.execution.sources, function) if tool.is_users else None

    def _wrap(self) -> None:
        call = mapping({"name": self._name, "args": symbol(dict, Origin.REPLY), "id": symbol(str)})
        answer = symbol()

        def request(part: Execution, state: Term) -> Term:
            fields = {**call.fields, "type": const("tool_call")}
            known = {"state": state, "runtime": runtime.tool_runtime(part, state)}
            known["tool_call"] = part.allocate(Record("dict", fields, escaped=True))
            return requests.request(part, requests.TOOL_REQUEST, known)

        what = "a `ToolMessage` or a `Command`"
        wrapped = Wrapped("wrap_tool_call", request, lambda m: answer, what, answer)
        chain = chain_of(tool_wrapper(self._node, self._host.is_async))
        hooks = list(hooks_of(self._run, wrapped, chain))
        self._is_wrapped = any(hook.is_users for hook in hooks)
        if self._is_wrapped and any(tool.is_users and tool.takes_state for tool in self._tools):
            wrapped = wrapped._replace(shares_state=True)
        pass_through(self._run, wrapped, hooks, self._passage)

    def _with_wrappers(self, outcome: NodeOutcome) -> NodeOutcome:
        added = self._passage.update
        taken = {name for record in outcome.updates for name in record.entries}
        entries = {name: value for name, value in added.entries.items() if name not in taken}
        if outcome.to_parent or not entries:
            return outcome
        return outcome._replace(updates=[*outcome.updates, added._replace(entries=entries)])

    def _commands(self, part: Execution, tool: ToolSpec) -> tuple[list[NodeOutcome], bool]:
        """The commands that a tool returns, and whether it may return something else."""
        before, pauses = self._findings.extent(), len(self._run.overlay.pauses)
        self._note_missing_form(part, tool)
        key, state = self._settings.messages_key, self._passage.state
        found: list[NodeOutcome] = []
        has_others = True
        if delegation.delegates(tool):
            if not self._is_shared(tool):
                found = [
                    answered(key, *each)
                    for each in delegation.delegate(self._run, part, tool, state)
                ]
        elif owner := self._library_owner(tool):
            # One of its tools stands for them all.
            is_first = tool.live is middleware.attribute_of(owner, "tools")[0]
            if is_first and (keys := middleware.own_keys(owner, self._host.keys)):
                found = [answered(key, part.conditions, Record("dict", keys))]
        elif tool.is_users or tool.may_steer:
            found, has_others = self._returns(part, tool)
        if any(not isinstance(name, RunConstant) for term in self._narrowing for name in term.keys):
            met = self._findings.hazards[before.hazards :]
            self._findings.hazards[before.hazards :] = map(_if_offered, met)
        if self._passage.is_caught:
            forgive(self._findings, before)
            self._findings.raises = before.raises
        for pause in self._run.overlay.pauses[pauses:]:
            for title, (place, when) in self._passage.swallows:
                detail = f"catches the pause of `interrupt()` in {tool.title}, so nobody is asked"
                title = title or f"`{self._host.node}`"
                self._run.refuse(
                    Fault.SWALLOWED_INTERRUPT, title, (*when, pause), place, detail, LET_IT_PASS
                )
        return found, has_others

    def _note_missing_form(self, part: Execution, tool: ToolSpec) -> None:
        if (tool.sync is None) != (tool.awaited is None) and not tool.is_made_up:
            fault, detail = Fault.NEEDS_ASYNC, "has only an async form"
            if tool.awaited is None:
                fault, detail = Fault.NEEDS_SYNC, "has an `_arun` that only raises"
            self._run.refuse(fault, tool.title, part.conditions, self._place(tool), detail)

    def _library_owner(self, tool: ToolSpec) -> Any:
        """The library's middleware that brings this tool."""
        for owner in self._agent.middleware if self._agent and not tool.is_users else ():
            if any(each is tool.live for each in middleware.attribute_of(owner, "tools", ())):
                return owner
        return None

    def _returns(self, part: Execution, tool: ToolSpec) -> tuple[list[NodeOutcome], bool]:
        if self._is_shared(tool) and not (tool.may_steer or tool.takes_state):
            return [], True  # It has been read for the agent around this one.
        body = ToolBody(self._run, part, tool, self._passage.state, self._settings.messages_key)
        mistakes.note_unfilled(self._run, part, body.parameters, self._place(tool), self._may_fill)
        return body.read(self._is_wrapped)

    def _is_shared(self, tool: ToolSpec) -> bool:
        return id(innermost(tool.function(False))) in self._host.outer_tools

    @property
    def _may_fill(self) -> bool | None:
        """Whether the user's code sees each call before its tool does. None if not known."""
        if self._is_wrapped:
            return True
        return None if self._agent is None else mistakes.edits_calls(self._agent)


def _if_offered(hazard: Hazard) -> Hazard:
    """The tool may be offered only in the states that suit it."""
    is_of_state = any(not isinstance(name, RunConstant) for t in hazard.when for name in t.keys)
    return hazard._replace(when=(lost(bool), *hazard.when)) if is_of_state else hazard


def _certain(outcome: NodeOutcome, called: Term) -> NodeOutcome:
    def without(conditions: Sequence[Term]) -> PathCondition:
        return tuple(test for test in conditions if test != called and test is not TRUE)

    gotos = [each._replace(conditions=without(each.conditions)) for each in outcome.gotos]
    return outcome._replace(conditions=without(outcome.conditions), gotos=gotos)
