"""A `ToolNode` adds a message, unless the tool that it runs returns a command."""

from collections.abc import Callable, Collection
from types import FunctionType
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.types import Command, interrupt

from burr_validate.frameworks.langgraph import prebuilt, versions
from burr_validate.frameworks.langgraph.messages import may_answer
from burr_validate.frameworks.langgraph.overlay import LangGraphOverlay, is_a
from burr_validate.frameworks.langgraph.returns import NodeOutcome, outcomes
from burr_validate.frameworks.langgraph.routing import frozen
from burr_validate.interpreter.api import (
    BodyFindings,
    Call,
    Execution,
    Interpreter,
    Record,
    attempt,
    freeze,
    present,
    record_of,
    unknown_of,
)
from burr_validate.interpreter.wrappers import innermost
from burr_validate.model.workflow import FATAL_EARLY, Fault, Hazard
from burr_validate.project.files import library_of
from burr_validate.terms.logic import all_of, cases, negate
from burr_validate.terms.term import (
    ABSENT,
    NONE,
    TRUE,
    PathCondition,
    Term,
    run_constant,
    sequence,
    symbol,
)


def is_tool_node(runnable: Any) -> bool:
    return "tools_by_name" in dir(type(runnable)) or "tools_by_name" in vars(runnable)


def forgive(findings: BodyFindings, since: Any) -> None:
    """Forgets the failures that were found since then, as something catches them."""
    met = findings.hazards[since.hazards :]
    findings.forget_hazards(since)
    findings.hazards += [each for each in met if each.fault not in FATAL_EARLY]


def invoked_tools(m: Interpreter, overlay: LangGraphOverlay, node: Any, given: Term) -> Term | None:
    """What a tool node gives the function that invokes it, where no tool returns a command."""
    record = record_of(m, given)
    if record is None or not is_tool_node(node) or not isinstance(m, Execution):
        return None
    found: list[NodeOutcome] = []
    before = m.checkpoint()
    ToolReader(m, overlay, node, given).read((), found.append)
    if len(found) == 1 and found[0].place is None:
        return m.allocate(found[0].updates[0])
    m.roll_back(before)
    return None


class ToolReader:
    def __init__(
        self, execution: Execution, overlay: LangGraphOverlay, node: Any, state: Term | None
    ) -> None:
        """`state` is what the node can inject into its tools, if that is known."""
        self._execution = execution
        self._overlay = overlay
        self._node = node
        self._state = state
        self.settings = versions.tool_settings(node)

    def read(self, keys: Collection[str], take: Callable[[NodeOutcome], None]) -> None:
        execution, tools, findings = (
            self._execution,
            self._node.tools_by_name,
            self._execution.findings,
        )
        conditions = execution.conditions
        raised = findings.raises
        wrapped = Record("dict")
        if self.settings.wrapper is not None:
            wrapped = prebuilt.wrapped_updates(
                execution, self._overlay, self.settings.wrapper, self._state or symbol(), keys
            )
        only_commands = bool(tools)
        for number, (name, tool) in enumerate(tools.items(), 1):
            called = symbol(bool)
            with execution.aside((*conditions, called)):
                found, has_others = self._commands(name, tool)
                only_commands &= not has_others
                for each in found:
                    # The node is there to run a tool, and no other is left.
                    is_certain = number == len(tools) and only_commands
                    take(_certain(each, called) if is_certain else each)
            conditions += tuple(negate(all_of(e.conditions[len(conditions) :])) for e in found)
        findings.raises = raised or (findings.raises and self.settings.errors_escape)
        if not only_commands:
            message = {self.settings.messages_key: sequence("list", (unknown_of(ToolMessage),))}
            take(NodeOutcome(conditions, None, [wrapped.written(message, None)], [], is_bare=True))

    def _commands(self, name: str, tool: Any) -> tuple[list[NodeOutcome], bool]:
        """The commands that a tool returns, and whether it may return something else."""
        execution, findings = self._execution, self._execution.findings
        fields = vars(tool)
        function = fields.get("coroutine") if fields.get("func") is None else fields["func"]
        found: list[NodeOutcome] = []
        plain: list[Term] = []

        def read() -> None:
            for end in execution.at_each(execution.returns(function, self._arguments(name))):
                for when, value in cases(end.value, end.conditions):
                    if is_a(value, Command):
                        for each in outcomes(execution, end._replace(conditions=when, value=value)):
                            # They are applied later, when this return's heap is gone.
                            updates = [frozen(execution, record) for record in each.updates]
                            found.append(each._replace(updates=updates))
                        self._note_unanswered(name, value, when, end.place)
                    else:
                        plain.append(value)

        if not _may_matter(function):
            return [], True
        before = findings.extent()
        is_unread = attempt(read) is not None
        if is_unread or not found:
            findings.forget_gaps(before)
        if not self.settings.errors_escape:  # A failure becomes a message.
            forgive(findings, before)
        return found, is_unread or not found or bool(plain)

    def _note_unanswered(self, tool: str, command: Term, when: PathCondition, place: Any) -> None:
        execution, name = self._execution, self.settings.messages_key
        graph, update, _ = command.args
        record = record_of(execution, update)
        if graph is not NONE or record is None or record.style != "dict" or self.settings.wrapper:
            return
        for conditions, value in cases(freeze(execution, record.value(name)), when):
            if value is ABSENT or not may_answer(value):
                detail = f"runs the tool `{tool}`, whose `Command` holds no `ToolMessage`"
                execution.findings.hazards.append(
                    Hazard(Fault.UNANSWERED_CALL, name, conditions, place, detail)
                )

    def _arguments(self, tool: str) -> Call:
        """Those that are injected. The model gives the others."""
        execution, wanted = self._execution, versions.injections(self._node, tool)
        record = record_of(execution, self._state) if self._state else None
        given = {}
        if record is not None:
            for name, field in wanted.state.items():
                given[name] = present(record.value(field)) if field else execution.allocate(record)
            if wanted.runtime:
                fields = {"state": execution.allocate(record), "context": run_constant("context")}
                given[wanted.runtime] = execution.allocate(Record("model", fields))
        return Call([], Record("dict", given))


def _may_matter(function: Any) -> bool:
    """A library's tool is read only if it can steer the graph."""
    function = innermost(function)
    if type(function) is not FunctionType:
        return False
    names = function.__globals__
    is_steering = names.get("Command") is Command or names.get("interrupt") is interrupt
    return is_steering or not library_of(function.__code__.co_filename)


def _certain(outcome: NodeOutcome, called: Term) -> NodeOutcome:
    def without(conditions: PathCondition) -> PathCondition:
        return tuple(test for test in conditions if test != called and test is not TRUE)

    gotos = [each._replace(conditions=without(each.conditions)) for each in outcome.gotos]
    return outcome._replace(conditions=without(outcome.conditions), gotos=gotos)
