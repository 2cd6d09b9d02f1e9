"""Reads one node, or one router, of a LangGraph graph."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.effects import Effects, yields
from burr_validate.frameworks.langgraph import chats, runnables, runtime
from burr_validate.frameworks.langgraph.agents.offers import Offer, bound_before
from burr_validate.frameworks.langgraph.agents.parts import NodeReading, forgive
from burr_validate.frameworks.langgraph.agents.reader import AgentReader, hook_at
from burr_validate.frameworks.langgraph.messages import is_stored
from burr_validate.frameworks.langgraph.overlay import Host, LangGraphOverlay
from burr_validate.frameworks.langgraph.parameters import unfilled
from burr_validate.frameworks.langgraph.returns import (
    NodeOutcome,
    handed_back,
    last_yielded,
    outcomes,
)
from burr_validate.frameworks.langgraph.routing import Choice, Target, choices, frozen
from burr_validate.frameworks.langgraph.schemas import Payload, Schemas
from burr_validate.frameworks.langgraph.updates import Updates
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Execution,
    Record,
    Snapshot,
    definition,
    given_up,
    mutations,
)
from burr_validate.model.workflow import Fault, Gap, Hazard, Step
from burr_validate.project.files import Sources, Unreadable, library_of
from burr_validate.terms.algebra import mutated
from burr_validate.terms.logic import any_of, negate
from burr_validate.terms.stand_in import StandIn, kind_of_object
from burr_validate.terms.term import FALSE, NONE, TRUE, PathCondition, Term, key, symbol


class Leaving(NamedTuple):
    """A command for the graph around this one."""

    choice: Choice
    updates: dict[str, Term]


class NodeBody(NamedTuple):
    """What a node's body says beside its effect on the state."""

    gotos: Sequence[Choice] = ()
    exits: Sequence[Leaving] = ()
    raw: Mapping[str, Sequence[Term]] = {}  # What it returns for each key, in a plain dict.
    pauses: Term = FALSE  # When it calls `interrupt`.
    offers: Sequence[Offer] = ()


def _function(runnable: Any, is_async: bool) -> Any:
    hook = hook_at(runnable, is_async)
    return hook.function if hook else runnables.function_of(runnable)


def _returns(execution: Execution, runnable: Any, given: Term, is_async: bool) -> list[Snapshot]:
    if (function := _function(runnable, is_async)) is not None:
        if issubclass(type(function), StandIn):
            raise Unreadable("it comes from a package or a value that was not available")
        call = runnables.call_of(execution, runnable, given)
        if (hook := hook_at(runnable, is_async)) and hook.is_decorated:
            call = Call([given, runtime.argument(execution, "runtime")], NO_KEYWORDS)
        # Only an `async def` is awaited. What a plain function returns is taken as it is.
        ends = execution.returns(function, call, awaited=False)
        if not yields(function):
            return ends
        return [e._replace(value=last_yielded(execution, e.value)) for e in execution.at_each(ends)]
    if not runnables.is_followed(runnable):
        raise Unreadable(f"it is {kind_of_object(runnable)}, which has no source to read")
    return [execution.snapshot(runnables.run(execution, runnable, given))]


def _unread(runnable: Any, gap: Gap) -> Gap:
    """The gap, with the fix that suits this kind of node."""
    if issubclass(type(runnables.function_of(runnable)), StandIn):
        return gap._replace(fix="install what the report names as stubbed")
    if runnables.function_of(runnable) is None and not runnables.is_followed(runnable):
        return gap._replace(fix="call it from a function that names the keys to read and write")
    return gap


class NodeReader:
    def __init__(self, sources: Sources, schemas: Schemas, host: Host) -> None:
        self._sources = sources
        self._schemas = schemas
        self._host = host
        self.agent = AgentReader(schemas.graph)

    def _start(self, step: Step) -> tuple[Effects, LangGraphOverlay]:
        overlay = LangGraphOverlay(self._host._replace(node=step.name))
        return Effects(Execution(self._sources, overlay)), overlay

    def _on_entry(self, runnable: Any, state: Record | None, place: Span | None) -> list[Hazard]:
        """What can go wrong before the function's body runs."""
        built = self._schemas.entry_hazards(state)
        return [each._replace(location=each.location or place) for each in built] + unfilled(
            runnable, place
        )

    def node(self, step: Step, runnable: Any, state: Record | None) -> NodeBody:
        effects, overlay = self._start(step)
        execution, schemas = effects.execution, self._schemas
        options = runnables.alternatives(runnable)
        first = options[0]
        step.location = definition(self._sources, runnables.function_of(first))
        step.is_async = runnables.is_async(first)
        on_entry = self._on_entry(first, state, step.location)
        execution.findings.hazards += on_entry
        given = symbol() if state is None else execution.allocate(state)
        updates = Updates(effects, schemas, given)
        gotos: list[Choice] = []
        exits: list[Leaving] = []

        def take(outcome: NodeOutcome) -> None:
            updates.apply(outcome)
            if not outcome.to_parent:
                gotos.extend(outcome.gotos or [Choice(outcome.conditions, [], None)])
                return
            values = {n: v for r in outcome.updates for n, v in handed_back(execution, r).items()}
            exits.extend(Leaving(choice, values) for choice in outcome.gotos)

        is_sent = state and state.view and isinstance(state.view.special, Payload)
        seen = None if is_sent else state and frozen(execution, state)

        def read() -> None:
            findings = execution.findings
            failed: PathCondition = ()
            step.location = definition(self._sources, _function(first, self._host.is_async))
            for number, each in enumerate(options, 1):
                fails = symbol(bool) if number < len(options) else FALSE
                before, shown = findings.extent(), given
                when = failed if fails is FALSE else (*failed, negate(fails))
                with execution.aside(when) if options[1:] else nullcontext():
                    if failed and state and (name := runnable.exception_key):
                        shown = execution.allocate(state.written({name: symbol(Exception)}, None))
                    self._read(NodeReading(step, execution, overlay, seen, take), each, shown)
                if fails is not FALSE:  # Its failures lead to the next one.
                    forgive(findings, before)
                    failed += (fails,)
            updates.note_discards()
            effects.finish(step)

        if gap := given_up(read):
            step.gaps = [*execution.findings.gaps, _unread(first, gap)][:1]
            step.unread, step.open, step.hazards = True, TRUE, on_entry
            return NodeBody()
        step.chats = [*step.chats, *chats.sends(overlay.sent)]
        step.hazards = self._possible(step.hazards)
        for name in sorted(overlay.mutated | execution.findings.changed.keys() & runtime.OPTIONS):
            step.changes = {**step.changes, name: mutated(step.after(name) or key(name), True)}
        offers = [*overlay.offers, *bound_before(runnables.function_of(first))]
        return NodeBody(gotos, exits, updates.raw, any_of(overlay.pauses), offers)

    def _read(self, run: NodeReading, runnable: Any, given: Term) -> None:
        execution, schemas = run.execution, self._schemas
        if self.agent.read(run, runnable, given):
            return
        for end in execution.at_each(_returns(execution, runnable, given, self._host.is_async)):
            if is_stored(end.value, schemas.message_lists) and "content" not in schemas.channels:
                end = end._replace(value=NONE)  # None of its fields is a key.
            for outcome in outcomes(execution, end, schemas.is_root):
                run.take(outcome)

    def place(self, router: Any) -> Span | None:
        """Where the user wrote a router."""
        found = definition(self._sources, runnables.function_of(router))
        return None if found is None or library_of(found.file) else found

    def router(
        self, step: Step, runnable: Any, state: Record | None
    ) -> tuple[list[Choice], list[Hazard]]:
        """The choices of a router after this step, and what can go wrong in it."""
        effects, _ = self._start(step)
        execution, findings = effects.execution, effects.execution.findings
        place = definition(self._sources, runnables.function_of(runnable))
        found: list[Choice] = []

        def read() -> None:
            findings.hazards += self._on_entry(runnable, state, place)
            given = symbol() if state is None else execution.allocate(state)
            updates = Updates(effects, self._schemas, given)
            for end in execution.at_each(_returns(execution, runnable, given, False)):
                found.extend(choices(execution, end.value, end.conditions, end.place))
                if not self._schemas.is_root:
                    updates.note_assignments(end.conditions)
                for name in mutations(execution).entries:
                    step.changes = {**step.changes, name: mutated(step.after(name) or key(name))}
            updates.note_discards()

        failure = given_up(read)
        for gap in [_unread(runnable, failure)] if failure else findings.gaps:
            gap = gap._replace(reason=f"its router is not read in full: {gap.reason}")
            step.gaps = [*step.gaps, gap._replace(location=gap.location or place)]
        step.raises |= findings.raises
        step.configured |= findings.is_configured
        step.other_labels |= findings.other_labels
        step.escapes |= findings.escaped
        step.interrupt = step.interrupt or findings.interrupt
        step.is_async |= runnables.is_async(runnable)
        if failure:
            return [Choice((), [Target(symbol())], None)], []
        return found, self._possible(findings.hazards)

    def _possible(self, hazards: Sequence[Hazard]) -> list[Hazard]:
        """A list that `add_messages` keeps is never None."""
        lists = self._schemas.message_lists
        return [
            each for each in hazards if each.fault is not Fault.NONE_USE or each.key not in lists
        ]
