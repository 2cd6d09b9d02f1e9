"""Reads one node, or one router, of a LangGraph graph."""

from typing import Any, NamedTuple

from burr_validate.frameworks.effects import Effects
from burr_validate.frameworks.langgraph.routing import Choice, Target, choices
from burr_validate.frameworks.langgraph.runnables import call_of, function_of, is_followed, run
from burr_validate.frameworks.langgraph.schemas import Payload, Schemas
from burr_validate.frameworks.langgraph.tools import read_tools
from burr_validate.frameworks.langgraph.updates import NodeOutcome, Updates, handed_back, outcomes
from burr_validate.interpreter.api import (
    Execution,
    Overlay,
    Record,
    Snapshot,
    attempt,
    definition,
    mutated,
)
from burr_validate.interpreter.libraries.models import entry_hazards
from burr_validate.model.span import Span
from burr_validate.model.workflow import Fault, Gap, Hazard, Step
from burr_validate.syntax.files import Sources, Unreadable
from burr_validate.terms.algebra import touched
from burr_validate.terms.term import TRUE, Term, key, symbol


class Leaving(NamedTuple):
    """A command for the graph around this one."""

    choice: Choice
    updates: dict[str, Term]


class Body(NamedTuple):
    """Where a node's own commands lead."""

    gotos: list[Choice]
    exits: list[Leaving]


def _returns(execution: Execution, runnable: Any, given: Term) -> list[Snapshot]:
    if (function := function_of(runnable)) is not None:
        return execution.returns(function, call_of(runnable, given))
    if not is_followed(runnable):
        raise Unreadable(f"it is a {type(runnable).__name__}, which has no source to read")
    return [execution.snapshot(run(execution, runnable, given))]


def _required(state: Record | None, place: Span | None) -> list[Hazard]:
    """A model is built before the function is called, so its required fields are reads."""
    if state is None or state.view is None or state.style != "model":
        return []
    hazards = [each for each in entry_hazards(state.cls, place) if each.fault is Fault.ABSENT_READ]
    return [each for each in hazards if each.key not in state.view.special]


class NodeReader:
    def __init__(self, sources: Sources, overlay: Overlay, schemas: Schemas) -> None:
        self._sources = sources
        self._overlay = overlay
        self._schemas = schemas

    def node(self, step: Step, runnable: Any, state: Record | None) -> Body:
        effects = Effects(Execution(self._sources, self._overlay))
        execution, body, function = effects.execution, Body([], []), function_of(runnable)
        step.location = definition(self._sources, function) if function else None

        def read() -> None:
            execution.findings.hazards += _required(state, step.location)
            given = symbol() if state is None else execution.allocate(state)
            updates = Updates(effects, self._schemas, given)

            def take(outcome: NodeOutcome) -> None:
                updates.apply(outcome)
                if not outcome.to_parent:
                    body.gotos.extend(outcome.gotos or [Choice(outcome.conditions, [], None)])
                    return
                values = {
                    n: v for r in outcome.updates for n, v in handed_back(execution, r).items()
                }
                body.exits.extend(Leaving(choice, values) for choice in outcome.gotos)

            if hasattr(runnable, "tools_by_name"):
                is_sent = state and state.view and isinstance(state.view.special, Payload)
                read_tools(execution, runnable, None if is_sent else given, take)
            else:
                for end in execution.at_each(_returns(execution, runnable, given)):
                    for outcome in outcomes(execution, end):
                        take(outcome)
            updates.note_discards()
            effects.finish(step)

        if reason := attempt(read):
            step.gaps, step.unread, step.loose = (
                [*execution.findings.gaps, Gap(reason)][:1],
                True,
                TRUE,
            )
            step.hazards = _required(state, step.location)
            return Body([], [])
        return body

    def router(
        self, step: Step, runnable: Any, state: Record | None
    ) -> tuple[list[Choice], list[Hazard]]:
        """The choices of a router after this step, and what can go wrong in it."""
        effects = Effects(Execution(self._sources, self._overlay))
        execution, function = effects.execution, function_of(runnable)
        found: list[Choice] = []

        def read() -> None:
            if state is not None and state.style == "model":
                execution.findings.hazards += _required(state, definition(self._sources, function))
            given = symbol() if state is None else execution.allocate(state)
            updates = Updates(effects, self._schemas, given)
            for end in execution.at_each(_returns(execution, runnable, given)):
                found.extend(choices(execution, end.value, end.conditions, end.place))
                if not self._schemas.is_root:
                    updates.note_assignments(end.conditions, {})
                for name in mutated(execution).entries:
                    step.changes = {**step.changes, name: touched(step.after(name) or key(name))}
            updates.note_discards()

        reason = attempt(read)
        reasons = [Gap(reason)] if reason else execution.findings.gaps
        step.gaps = [
            *step.gaps,
            *(
                each._replace(reason=f"its router is not read in full: {each.reason}")
                for each in reasons
            ),
        ]
        step.raises |= execution.findings.raises
        step.escapes |= execution.findings.escaped
        step.interrupt = step.interrupt or execution.findings.interrupt
        return (
            ([Choice((), [Target(symbol())], None)], [])
            if reason
            else (found, execution.findings.hazards)
        )
