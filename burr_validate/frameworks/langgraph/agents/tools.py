"""A `ToolNode` adds a message, unless the tool that it runs returns a command."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.types import Command

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.langgraph import runtime, versions
from burr_validate.frameworks.langgraph.agents import delegation, middleware, mistakes, requests
from burr_validate.frameworks.langgraph.agents.parts import NodeReading, forgive, given
from burr_validate.frameworks.langgraph.agents.spec import AgentSpec, chain_of, tool_wrapper
from burr_validate.frameworks.langgraph.agents.toolset import (
    ToolParameter,
    ToolSpec,
    is_tool_node,
    tools_of,
)
from burr_validate.frameworks.langgraph.agents.wrappers import (
    Passage,
    Wrapped,
    hooks_of,
    pass_through,
)
from burr_validate.frameworks.langgraph.messages import may_answer
from burr_validate.frameworks.langgraph.overlay import LET_IT_PASS, LangGraphOverlay, is_a
from burr_validate.frameworks.langgraph.returns import NodeOutcome, outcomes
from burr_validate.frameworks.langgraph.routing import frozen
from burr_validate.interpreter.api import (
    Call,
    Execution,
    Interpreter,
    Record,
    Snapshot,
    annotation_of,
    definition,
    freeze,
    given_up,
    innermost,
    known_items,
    lookup,
    or_default,
    record_of,
    unknown_of,
)
from burr_validate.model.workflow import Chat, Fault, Hazard, Step, Tool
from burr_validate.terms.algebra import equal
from burr_validate.terms.logic import all_of, cases, negate
from burr_validate.terms.names import RunConstant
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import (
    ABSENT,
    NONE,
    TRUE,
    PathCondition,
    Term,
    const,
    lost,
    mapping,
    sequence,
    symbol,
)

_OPTIONAL = (Fault.OPTIONAL_READ, Fault.HIDDEN_OPTIONAL_READ)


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
            with run.part(tool.title, (*inner, called)) as part:
                found, has_others = self._commands(part, tool)
                only_commands &= not has_others
                for each in found:
                    # The node is there to run a tool, and no other is left.
                    is_certain = number == len(self._tools) and only_commands
                    run.take(self._with_wrappers(_certain(each, called) if is_certain else each))
            writes += [(tool, each) for each in found if tool.is_users]
            others = tuple(negate(all_of(each.conditions[len(inner) :])) for each in found)
            inner, conditions = inner + others, conditions + others
        if not only_commands:
            answer = {self._settings.messages_key: sequence("list", (unknown_of(ToolMessage),))}
            run.take(
                NodeOutcome(
                    conditions, None, [passage.update.written(answer, None)], [], is_bare=True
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
        is_shared = id(innermost(tool.function(False))) in self._host.outer_tools
        if delegation.delegates(tool):
            results = (
                () if is_shared else delegation.delegate(self._run, part, tool, self._passage.state)
            )
            found, has_others = [self._answered(*each) for each in results], True
        elif owner := self._library_owner(tool):
            keys = middleware.own_keys(owner, self._host.keys)
            found = [self._answered(part.conditions, Record("dict", keys))] if keys else []
            has_others = not keys
        elif tool.is_users or tool.may_steer:
            found, has_others = self._returns(part, tool)
        else:
            found, has_others = [], True
        if is_shared:  # It may well ask for what only the agent around this one has.
            met = self._findings.hazards[before.hazards :]
            self._findings.hazards[before.hazards :] = [e for e in met if e.fault not in _OPTIONAL]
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

    def _answered(self, conditions: PathCondition, update: Record) -> NodeOutcome:
        answer = {self._settings.messages_key: sequence("list", (unknown_of(ToolMessage),))}
        return NodeOutcome(conditions, None, [update.written(answer, None)], [])

    def _returns(self, part: Execution, tool: ToolSpec) -> tuple[list[NodeOutcome], bool]:
        findings, function = self._findings, tool.function(self._host.is_async)
        parameters = tool.parameters(self._host.is_async)
        before, conditions = findings.extent(), part.conditions
        found: list[NodeOutcome] = []
        plain: list[Term] = []

        def read() -> None:
            call = self._arguments(part, tool, parameters)
            for end in part.at_each(part.returns(function, call)):
                for when, value in cases(end.value, end.conditions):
                    if _has_command(part, value) or _may_be_command(function, value):
                        found.extend(
                            self._outcomes(part, end._replace(conditions=when, value=value))
                        )
                    else:
                        plain.append(value)

        gap = given_up(read)
        if not tool.is_users:  # What a library does for its own ends is no mistake of the app.
            findings.forget_hazards(before)
            findings.forget_gaps(before)
            found = [_unplaced(each) for each in found]
        elif gap and tool.may_steer and "raises on every path" not in gap.reason:
            findings.gaps[gap._replace(location=self._place(tool))] = None
            found = [self._answered(conditions, Record("dict", open=TRUE))]
        elif not found:
            findings.forget_gaps(before)
        return found, gap is not None or not found or bool(plain)

    def _outcomes(self, part: Execution, end: Snapshot) -> list[NodeOutcome]:
        name, found = self._settings.messages_key, []
        if items := None if is_a(end.value, Command) else known_items(part, end.value):
            commands = [each for _, each in items if is_a(each, Command)]
            end = end._replace(value=sequence("list", tuple(commands)))
        elif is_a(end.value, Command):
            self._note_unanswered(part, end)
        for each in outcomes(part, end):
            # They are applied later, when this return's heap is gone.
            updates = [frozen(part, record) for record in each.updates]
            if items and not each.to_parent and not any(name in r.entries for r in updates):
                updates += self._answered((), Record("dict")).updates
            found.append(each._replace(updates=updates))
        return found

    def _note_unanswered(self, part: Execution, end: Snapshot) -> None:
        name, (graph, update, _) = self._settings.messages_key, end.value.args
        record = record_of(part, update)
        if graph is not NONE or record is None or record.style != "dict":
            return
        for conditions, value in cases(freeze(part, record.value(name)), end.conditions):
            if value is ABSENT or not may_answer(value):
                detail = "returns a `Command` that holds no `ToolMessage`"
                self._run.refuse(Fault.UNANSWERED_CALL, "", conditions, end.place, detail, key=name)

    def _arguments(self, part: Execution, tool: ToolSpec, wanted: dict[str, ToolParameter]) -> Call:
        state, found = self._passage.state, {}
        for name, parameter in wanted.items():
            if parameter.source == "state" and parameter.key and state:
                found[name] = self._injected(part, tool, state, parameter)
            elif parameter.source == "state":
                found[name] = symbol() if parameter.key else given(part, state)
            elif parameter.source == "runtime":
                found[name] = runtime.tool_runtime(part, given(part, state))
            elif parameter.source in ("store", "config"):
                found[name] = runtime.argument(part, parameter.source)
            elif parameter.source == "model":
                found[name] = unknown_of(parameter.annotation, Origin.REPLY)
            else:
                found[name] = symbol()
        mistakes.note_unfilled(self._run, part, tool, wanted, self._place(tool), self._may_fill)
        return Call([], Record("dict", found))

    def _injected(
        self, part: Execution, tool: ToolSpec, state: Record, parameter: ToolParameter
    ) -> Term:
        if not parameter.is_required:
            return or_default(state.value(parameter.key), symbol())
        before = self._findings.extent()
        value = lookup(part, state, parameter.key, None)
        met = self._findings.hazards[before.hazards :]
        place = self._place(tool)
        self._findings.hazards[before.hazards :] = [each._replace(location=place) for each in met]
        return value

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


def _has_command(part: Execution, value: Term) -> bool:
    if is_a(value, Command):
        return True
    items = known_items(part, value) if record_of(part, value) is None else None
    return any(is_a(each, Command) for _, each in items or ())


def _may_be_command(function: Any, value: Term) -> bool:
    """Whether it is an unknown that the tool says is a command."""
    declared = annotation_of(innermost(function), "return")
    is_declared = getattr(declared, "__origin__", declared) is Command
    return is_declared and value.op in ("symbol", "call", "lost")


def _unplaced(outcome: NodeOutcome) -> NodeOutcome:
    gotos = [each._replace(place=None) for each in outcome.gotos]
    updates = [each._replace(places={}) for each in outcome.updates]
    return outcome._replace(place=None, gotos=gotos, updates=updates)


def _certain(outcome: NodeOutcome, called: Term) -> NodeOutcome:
    def without(conditions: Sequence[Term]) -> PathCondition:
        return tuple(test for test in conditions if test != called and test is not TRUE)

    gotos = [each._replace(conditions=without(each.conditions)) for each in outcome.gotos]
    return outcome._replace(conditions=without(outcome.conditions), gotos=gotos)
