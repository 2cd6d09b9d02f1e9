"""Reads the body of one tool: what it is given, and the commands that it returns."""

from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.types import Command

from burr_validate.frameworks.effects import differences
from burr_validate.frameworks.langgraph import runtime
from burr_validate.frameworks.langgraph.agents.parts import NodeReading, given
from burr_validate.frameworks.langgraph.agents.toolset import ToolParameter, ToolSpec
from burr_validate.frameworks.langgraph.messages import may_answer
from burr_validate.frameworks.langgraph.overlay import is_a
from burr_validate.frameworks.langgraph.returns import NodeOutcome, outcomes
from burr_validate.frameworks.langgraph.routing import frozen
from burr_validate.interpreter.api import (
    Call,
    Execution,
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
from burr_validate.model.workflow import Fault
from burr_validate.terms.logic import cases
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, NONE, TRUE, PathCondition, Term, sequence, symbol


def answered(key: str, conditions: PathCondition, update: Record) -> NodeOutcome:
    """An update, with the message that answers the call."""
    answer = {key: sequence("list", (unknown_of(ToolMessage),))}
    return NodeOutcome(conditions, None, [update.written(answer, None)], [])


class ToolBody:
    def __init__(
        self, run: NodeReading, part: Execution, tool: ToolSpec, state: Record | None, key: str
    ) -> None:
        """`key` holds the messages."""
        self._run, self._part, self._tool, self._state, self._key = run, part, tool, state, key
        self._function = tool.function(run.overlay.host.is_async)
        self._place = definition(part.sources, self._function) if tool.is_users else None
        self._given = given(part, state)
        self.parameters = tool.parameters(run.overlay.host.is_async)

    def read(self, is_wrapped: bool) -> tuple[list[NodeOutcome], bool]:
        """The commands that it returns, and whether it may return something else.

        If it `is_wrapped`, the user's own code sees the state after it.
        """
        part, findings = self._part, self._part.findings
        before, conditions = findings.extent(), part.conditions
        found: list[NodeOutcome] = []
        plain: list[Term] = []

        def read() -> None:
            for end in part.at_each(part.returns(self._function, self._arguments())):
                known = len(found)
                for when, value in cases(end.value, end.conditions):
                    if _has_command(part, value) or _may_be_command(self._function, value):
                        found.extend(self._outcomes(end._replace(conditions=when, value=value)))
                    else:
                        plain.append(value)
                self._run.keep_mutations(part)
                if not is_wrapped:
                    self._note_discards(end, found[known:])

        gap = given_up(read)
        if not self._tool.is_users:  # What a library does for its own ends is not the app's.
            findings.forget_hazards(before)
            findings.forget_gaps(before)
            found = [_unplaced(each) for each in found]
        elif gap and self._tool.may_steer and "raises on every path" not in gap.reason:
            findings.gaps[gap._replace(location=self._place)] = None
            found = [answered(self._key, conditions, Record("dict", open=TRUE))]
        elif not found:
            findings.forget_gaps(before)
        return found, gap is not None or not found or bool(plain)

    def _arguments(self) -> Call:
        part, found = self._part, {}
        for name, parameter in self.parameters.items():
            if parameter.source == "state":
                found[name] = self._injected(parameter) if parameter.key else self._given
            elif parameter.source == "runtime":
                found[name] = runtime.tool_runtime(part, self._given)
            elif parameter.source in ("store", "config"):
                found[name] = runtime.argument(part, parameter.source)
            elif parameter.source == "model":
                found[name] = unknown_of(parameter.annotation, Origin.REPLY)
            else:
                found[name] = symbol()
        return Call([], Record("dict", found))

    def _injected(self, parameter: ToolParameter) -> Term:
        if self._state is None:
            return symbol()
        if not parameter.is_required:
            return or_default(self._state.value(parameter.key), symbol())
        hazards = self._part.findings.hazards
        known = len(hazards)
        value = lookup(self._part, self._state, parameter.key, None)
        hazards[known:] = [each._replace(location=self._place) for each in hazards[known:]]
        return value

    def _outcomes(self, end: Snapshot) -> Iterator[NodeOutcome]:
        part = self._part
        if items := None if is_a(end.value, Command) else known_items(part, end.value):
            commands = [each for _, each in items if is_a(each, Command)]
            if len(items) == len(commands) == 1:
                self._note_unanswered(end._replace(value=commands[0]))
            end = end._replace(value=sequence("list", tuple(commands)))
        elif is_a(end.value, Command):
            self._note_unanswered(end)
        for each in outcomes(part, end):
            # They are applied later, when this return's heap is gone.
            updates = [frozen(part, record) for record in each.updates]
            if items and not each.to_parent and not any(self._key in r.entries for r in updates):
                updates += answered(self._key, (), Record("dict")).updates
            yield each._replace(updates=updates)

    def _note_unanswered(self, end: Snapshot) -> None:
        name, (graph, update, _) = self._key, end.value.args
        record = record_of(self._part, update)
        if graph is not NONE or record is None or record.style != "dict":
            return
        for conditions, value in cases(freeze(self._part, record.value(name)), end.conditions):
            if value is ABSENT or not may_answer(value):
                detail = "returns a `Command` that holds no `ToolMessage`"
                self._run.refuse(
                    Fault.UNANSWERED_CALL, "", conditions, end.place, detail, name=name
                )

    def _note_discards(self, end: Snapshot, returned: Sequence[NodeOutcome]) -> None:
        """What it assigns in the state that it is given is lost, unless a command holds that."""
        part, own = self._part, record_of(self._part, self._given)
        records = [record for outcome in returned for record in outcome.updates]
        if own is None or self._state is None or part.findings.gaps:
            return
        for name, value in own.entries.items():
            is_kept = any(name in record.entries or not record.closed for record in records)
            if not is_kept and name not in part.findings.read_back:
                for when in differences(
                    freeze(part, value), self._state.value(name), end.conditions
                ):
                    fix = "return it in `Command(update=...)`, with the tool's message"
                    place = own.places.get(name)
                    self._run.refuse(Fault.DISCARDED, "", when, place, "", fix, str(name))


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
