"""Reads one node, or one router, of a LangGraph graph."""

from collections.abc import Callable
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableLambda
from langchain_core.runnables.base import RunnableBindingBase
from langgraph._internal._runnable import RunnableCallable
from langgraph.types import Command

from burr_validate.frontends.effects import Effects
from burr_validate.frontends.langgraph.dialect import is_a
from burr_validate.frontends.langgraph.routing import Choice, Target, choices
from burr_validate.frontends.langgraph.schemas import Schemas
from burr_validate.frontends.langgraph.updates import Outcome, Updates, handed_back, outcomes
from burr_validate.frontends.models import entry_hazards
from burr_validate.model.algebra import touched
from burr_validate.model.location import Location
from burr_validate.model.logic import all_of, cases, negate
from burr_validate.model.terms import TRUE, Term, ambient, key, outside, sequence
from burr_validate.model.workflow import Fault, Hazard, Step
from burr_validate.source.files import Sources, Unreadable
from burr_validate.source.machine import NO_KEYWORDS, Call, Dialect
from burr_validate.source.reading import Reader, attempt, definition
from burr_validate.source.records import Record
from burr_validate.source.values import mutated

# What LangGraph passes by name. These two are the same all through a run.
_STEADY = ("config", "runtime")


class Leaving(NamedTuple):
    """A command for the graph around this one."""

    choice: Choice
    updates: dict[str, Term]


class Body(NamedTuple):
    """Where a node's own commands lead."""

    gotos: list[Choice]
    exits: list[Leaving]


def bare(runnable: Any) -> Any:
    """A runnable without the wrappers that leave its input and output alone."""
    while True:
        inner = runnable.__dict__.get("_unguarded")
        if inner is None and isinstance(runnable, RunnableBindingBase):
            inner = runnable.bound
        if inner is None:
            return runnable
        runnable = inner


def function_of(runnable: Any) -> Any:
    if type(runnable) in (RunnableCallable, RunnableLambda):
        return getattr(runnable, "func", None) or getattr(runnable, "afunc", None)
    return None


def _call(reader: Reader, runnable: Any, state: Record | None) -> tuple[Term, Call]:
    given = outside() if state is None else reader.allocate(state)
    names = getattr(runnable, "func_accepts", ())
    if not names:
        return given, Call([given], NO_KEYWORDS)
    extras = {name: ambient(name) if name in _STEADY else outside() for name in names}
    return given, Call([given], Record("dict", extras))


def _required(state: Record | None, place: Location | None) -> list[Hazard]:
    """A model is built before the function is called, so its required fields are reads."""
    if state is None or state.view is None or state.style != "model":
        return []
    hazards = [each for each in entry_hazards(state.cls, place) if each.fault is Fault.ABSENT_READ]
    return [each for each in hazards if each.key not in state.view.special]


class NodeReader:
    def __init__(self, sources: Sources, dialect: Dialect, schemas: Schemas) -> None:
        self._sources = sources
        self._dialect = dialect
        self._schemas = schemas

    def node(self, step: Step, runnable: Any, state: Record | None) -> Body:
        effects = Effects(Reader(self._sources, self._dialect))
        reader, body, function = effects.reader, Body([], []), function_of(runnable)
        step.location = definition(self._sources, function) if function else None

        def read() -> None:
            reader.hazards += _required(state, step.location)
            given, call = _call(reader, runnable, state)
            updates = Updates(effects, self._schemas, given)

            def take(outcome: Outcome) -> None:
                updates.apply(outcome)
                if not outcome.to_parent:
                    body.gotos.extend(outcome.gotos or [Choice(outcome.guard, [], None)])
                    return
                values = {n: v for r in outcome.updates for n, v in handed_back(reader, r).items()}
                body.exits.extend(Leaving(choice, values) for choice in outcome.gotos)

            if hasattr(runnable, "tools_by_name"):
                self._tools(reader, runnable, take)
            elif function is None:
                raise Unreadable(f"it is a {type(runnable).__name__}, which has no source to read")
            else:
                for end in reader.at_each(reader.returns(function, call)):
                    for outcome in outcomes(reader, end):
                        take(outcome)
            updates.note_discards()
            effects.finish(step)

        if reason := attempt(read):
            step.gaps, step.unread, step.loose = [*reader.gaps, reason][:1], True, TRUE
            step.hazards = _required(state, step.location)
            return Body([], [])
        return body

    def _tools(self, reader: Reader, node: Any, take: Callable[[Outcome], None]) -> None:
        """A `ToolNode` adds a message, unless the tool that it runs returns a command."""
        guard: tuple[Term, ...] = ()
        for tool in node.tools_by_name.values():
            function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
            found: list[Outcome] = []
            called = outside(bool)

            def read() -> None:
                reader.guard = (*guard, called)
                for end in reader.at_each(reader.returns(function, Call([], NO_KEYWORDS))):
                    for when, value in cases(end.value, end.guard):
                        if is_a(value, Command):
                            found.extend(outcomes(reader, end._replace(guard=when, value=value)))
                            take(found[-1])

            known_gaps, heap = dict(reader.gaps), reader.heap.copy()
            if function is None or attempt(read) or not found:
                reader.gaps = known_gaps
            reader.heap = heap
            guard += tuple(negate(all_of(each.guard[len(guard) :])) for each in found)
        reader.guard, reader.raises = (), False
        message = Record("dict", {node._messages_key: sequence("list", (outside(),))})
        take(Outcome(guard, None, [message], []))

    def router(
        self, step: Step, runnable: Any, state: Record | None
    ) -> tuple[list[Choice], list[Hazard]]:
        """The choices of a router after this step, and what can go wrong in it."""
        effects = Effects(Reader(self._sources, self._dialect))
        reader, function = effects.reader, function_of(runnable)
        found: list[Choice] = []

        def read() -> None:
            if function is None:
                raise Unreadable(f"it is a {type(runnable).__name__}, which has no source to read")
            if state is not None and state.style == "model":
                reader.hazards += _required(state, definition(self._sources, function))
            given, call = _call(reader, runnable, state)
            updates = Updates(effects, self._schemas, given)
            for end in reader.at_each(reader.returns(function, call)):
                found.extend(choices(reader, end.value, end.guard, end.place))
                if not self._schemas.is_root:
                    updates.note_assignments(end.guard, {})
                for name in mutated(reader).entries:
                    step.changes = {**step.changes, name: touched(step.after(name) or key(name))}
            updates.note_discards()

        reason = attempt(read)
        reasons = [reason] if reason else reader.gaps
        step.gaps = [*step.gaps, *(f"its router is not read in full: {each}" for each in reasons)]
        step.raises |= reader.raises
        step.interrupt = step.interrupt or reader.interrupt
        return ([Choice((), [Target(outside())], None)], []) if reason else (found, reader.hazards)
