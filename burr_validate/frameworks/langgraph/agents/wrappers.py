"""Reads the middleware around a call of the model or of a tool.

Each wrapper is read once, with a handler that only notes how it is called. So the work grows with
the number of wrappers, and not with the ways through them all.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from langgraph.errors import GraphInterrupt
from langgraph.types import Command

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.langgraph.agents import middleware, requests
from burr_validate.frameworks.langgraph.agents.middleware import MESSAGES, RESPONSE, Hook
from burr_validate.frameworks.langgraph.agents.parts import NodeReading, forgive, given
from burr_validate.frameworks.langgraph.messages import is_message
from burr_validate.frameworks.langgraph.overlay import is_a
from burr_validate.frameworks.langgraph.returns import NodeOutcome, outcomes
from burr_validate.frameworks.langgraph.routing import frozen
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Execution,
    Interpreter,
    Kind,
    ModelledFunction,
    Record,
    Snapshot,
    Suspended,
    Swallow,
    content,
    definition,
    freeze,
    given_up,
    inherits,
    is_coroutine,
    may_raise,
    record_of,
    shadow,
    swallowers,
)
from burr_validate.model.workflow import Fault
from burr_validate.terms.logic import all_of, any_of, cases, choose, negate
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    LOST,
    NONE,
    TRUE,
    PathCondition,
    Term,
    live,
    lost,
    parts,
    symbol,
)

_LARGEST_GUARD = 80
_AWAIT = "write `return await handler(request)`"


class Handled(NamedTuple):
    """One call that a wrapper makes of its handler."""

    title: str  # The wrapper's.
    conditions: PathCondition
    place: Span | None
    changed: dict[str, Term]  # The fields of the request that the wrapper has replaced.


@dataclass
class Passage:
    """The way through the wrappers to the call itself."""

    conditions: PathCondition  # When the call is made.
    state: Record | None  # As the call is given it.
    is_caught: bool = False  # A wrapper makes something else of its failure.
    swallows: list[tuple[str, Swallow]] = field(default_factory=list)
    update: Record = Record("dict")  # What the wrappers write.
    writers: dict[str, str] = field(default_factory=dict)  # The user's wrapper that writes a key.
    jumps: list[NodeOutcome] = field(default_factory=list)
    handled: list[Handled] = field(default_factory=list)

    def write(self, name: str, value: Term, when: Term = TRUE, place: Span | None = None) -> None:
        value = shadow(choose(when, value, ABSENT), self.update.value(name))
        self.update = self.update.written({name: value}, place or self.update.places.get(name))

    def note_handlers(self, m: Interpreter, title: str) -> None:
        """Notes the `try` blocks from inside which the call is made."""
        self.is_caught |= m.handler_for(LookupError) is not None
        self.swallows += [(title, each) for each in swallowers(m, GraphInterrupt)]


class Wrapped(NamedTuple):
    """A kind of call that middleware wraps."""

    method: str  # The sync one of its pair.
    request: Callable[[Execution, Term], Term]  # Is given the state.
    response: Callable[[Interpreter], Term]
    answer: str  # What a wrapper must return, for messages.
    passed_on: Term  # The unknown by which a response is known to be the handler's own.
    shares_state: bool = False  # The call may assign in the very state that its wrappers hold.


def hooks_of(run: NodeReading, wrapped: Wrapped, chain: Iterable[Hook]) -> Iterator[Hook]:
    """The form of each wrapper that this run calls. Unlike a hook, it has no fallback."""
    for hook in chain:
        if hook.owner is None:
            yield hook
            continue
        names = wrapped.method, f"a{wrapped.method}"
        forms = [middleware.hook_named(hook.owner, name) for name in names]
        is_async = run.overlay.host.is_async
        if (chosen := forms[is_async] or forms[not is_async]) is None:
            continue
        if None in forms:
            has, lacks = names if forms[0] else names[::-1]
            fault = Fault.NEEDS_SYNC if forms[0] else Fault.NEEDS_ASYNC
            place = definition(run.execution.sources, chosen.function) if chosen.is_users else None
            detail = f"has `{has}` but no `{lacks}`"
            fix = f"give it `{lacks}` too" if chosen.is_users else ""
            run.refuse(fault, chosen.title, run.execution.conditions, place, detail, fix)
        yield chosen


def pass_through(
    run: NodeReading, wrapped: Wrapped, hooks: Sequence[Hook], passage: Passage
) -> Passage:
    findings, keys = run.execution.findings, run.overlay.host.keys
    for hook in hooks:
        if hook.is_users:
            before, is_caught = findings.extent(), passage.is_caught
            with run.part(hook.title, passage.conditions) as part:
                _Wrapper(run, part, wrapped, hook, passage).read()
            if is_caught:
                forgive(findings, before)
        elif hook.owner is not None:
            behaviour = middleware.behaviour_of(hook.owner)
            passage.is_caught |= behaviour.catches
            for name, value in middleware.own_keys(hook.owner, keys).items():
                passage.write(name, value, TRUE if behaviour.hooks_write else FALSE)
    return passage


class _Wrapper:
    def __init__(
        self, run: NodeReading, part: Execution, wrapped: Wrapped, hook: Hook, passage: Passage
    ) -> None:
        self._run, self._part, self._wrapped = run, part, wrapped
        self._hook, self._passage = hook, passage
        self._start = len(part.conditions)
        self._request = wrapped.request(part, given(part, passage.state))
        self._fields = dict((record_of(part, self._request) or NO_KEYWORDS).entries)
        self._called = part.allocate(FALSE).tag  # The cell that says whether the handler has run.
        self._states: list[Record | None] = []
        self._skips: list[Term] = []

    def read(self) -> None:
        part, hook, passage = self._part, self._hook, self._passage
        arguments = [self._request] + [live(ModelledFunction(self._handler))] * (not hook.is_prompt)
        known = len(self._run.overlay.commands)

        def read() -> None:
            ends = part.returns(hook.function, Call(arguments, NO_KEYWORDS))
            completes = all_of(part.conditions[self._start :])
            for end in part.at_each([] if hook.is_prompt else ends):
                self._run.keep_mutations(part)
                for when, value in cases(end.value, end.conditions):
                    self._returned(end._replace(conditions=when, value=value), known)
            for guard in (completes, negate(any_of(self._skips))):
                is_telling = guard.keys or not (guard.flags & LOST or guard.size > _LARGEST_GUARD)
                passage.conditions += (guard,) if is_telling and guard is not TRUE else ()

        if gap := given_up(read):
            part.findings.gaps[gap._replace(location=definition(part.sources, hook.function))] = (
                None
            )
            self._may_write(TRUE, known)
        if any(state != passage.state for state in self._states):
            is_one = all(state == self._states[0] for state in self._states)
            passage.state = self._states[0] if is_one else None

    def _handler(self, m: Interpreter, call: Call) -> Term:
        def handle(on_yield: object = None) -> Term:
            request = record_of(m, call.get(0, "request") or NONE)
            fields = request.entries if request else {"state": symbol(), "tool_call": symbol()}
            state = record_of(m, fields.get("state", NONE))
            is_again = bool(self._states) and fields.get("state") == self._fields["state"]
            self._states += [] if is_again else [state and frozen(m, state)]
            if self._wrapped.shares_state and state and state.view and fields["state"].op == "ref":
                names = state.view.visible or ()
                after = {
                    n: choose(lost(bool), symbol(), state.value(n)) for n in names if n != MESSAGES
                }
                m.heap[fields["state"].tag] = state.written(after, None)
            changed = {n: freeze(m, v) for n, v in fields.items() if v != self._fields.get(n)}
            title = self._hook.title
            self._passage.handled.append(Handled(title, m.conditions, m.place(call.node), changed))
            self._passage.note_handlers(m, title)
            m.heap[self._called] = TRUE
            may_raise(m)
            return self._wrapped.response(m)

        is_awaited = self._is_async
        return live(Suspended(m, Kind.COROUTINE, handle, call.node)) if is_awaited else handle()

    @property
    def _is_async(self) -> bool:
        hook = self._hook
        if hook.owner is None:
            return inspect.iscoroutinefunction(hook.method)
        other = middleware.hook_named(hook.owner, f"a{self._wrapped.method}")
        return other is not None and other.method == hook.method

    def _returned(self, end: Snapshot, known: int) -> None:
        part, value = self._part, end.value
        when, record = all_of(end.conditions[self._start :]), record_of(part, value)
        if refusal := self._refusal(content(part, value), record):
            detail = f"returns {refusal}, where the agent needs {self._wrapped.answer}"
            fix = _AWAIT if is_coroutine(value) else "return what `handler(request)` gives"
            self._run.refuse(Fault.INVALID_RETURN, "", end.conditions, end.place, detail, fix)
            return
        if record and inherits(record.cls, requests.EXTENDED_CLASS):
            for more, command in cases(record.value("command"), end.conditions):
                if command is not NONE:
                    self._command(end._replace(conditions=more, value=command), known)
            value = record.value("model_response")
            record = record_of(part, value)
        if record and inherits(record.cls, requests.RESPONSE_CLASS):
            for more, parsed in cases(freeze(part, record.value(RESPONSE)), (when,)):
                if parsed not in (NONE, self._wrapped.passed_on):
                    self._passage.write(RESPONSE, parsed, all_of(more), end.place)
        elif is_a(value, Command):
            if self._command(end, known):
                self._skips.append(when)
        elif value == self._wrapped.passed_on:
            return
        elif not is_message(freeze(part, value)):
            self._may_write(when, known)
            return
        called = part.heap[self._called]
        assert isinstance(called, Term)
        self._skips.append(all_of((when, negate(called))))

    def _refusal(self, value: Term, record: Record | None) -> str | None:
        if value is NONE:
            return "None"
        if is_coroutine(value):
            return "a coroutine that nothing awaits"
        if self._wrapped.method != "wrap_model_call":
            return None
        if record is not None and record.style == "dict":
            return "a dict"
        return "a `Command`" if is_a(value, Command) else "a text" if value.kind is str else None

    def _command(self, end: Snapshot, known: int) -> bool:
        """Whether it leaves the node some other way than the call would."""
        part, when = self._part, all_of(end.conditions[self._start :])
        if not is_a(end.value, Command):
            self._may_write(when, known)
            return False
        jumps = False
        for outcome in outcomes(part, end):
            updates = [frozen(part, record) for record in outcome.updates]
            if outcome.to_parent or any(choice.targets for choice in outcome.gotos):
                self._passage.jumps.append(outcome._replace(updates=updates))
                jumps = True
                continue
            for record in updates:  # Its unnamed keys are those of the handler's own command.
                for name, value in record.entries.items():
                    self._write(name, value, when, record.places.get(name) or end.place)
        return jumps

    def _write(self, name: Any, value: Term, when: Term, place: Span | None) -> None:
        if name not in self._run.overlay.host.keys:
            conditions = (*self._passage.conditions, when)
            detail = "LangGraph drops it"
            self._run.refuse(Fault.DROPPED_WRITE, "", conditions, place, detail, name=str(name))
        elif name != MESSAGES:
            is_theirs = self._wrapped.passed_on in parts(value)
            self._passage.write(name, symbol() if is_theirs else value, when, place)
            self._passage.writers[name] = self._hook.title

    def _may_write(self, when: Term, known: int) -> None:
        """What it returns is not known. That may be any command that it made, or its own keys."""
        keys = self._run.overlay.host.keys
        names = [*middleware.own_keys(self._hook.owner, keys)] if self._hook.owner else []
        names += [RESPONSE] * (self._wrapped.method == "wrap_model_call")
        for command in self._run.overlay.commands[known:]:
            names += command.args[1].fields
        for name in names:
            if name in keys and name != MESSAGES:
                self._passage.write(name, symbol(), when)
