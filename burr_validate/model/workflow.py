"""A workflow: its steps, what each does to the state, and where a run goes next."""

import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.span import Span
from burr_validate.model.answers import Ask
from burr_validate.model.consumers import Consumer
from burr_validate.model.scenario import Scenario
from burr_validate.model.semantics import Semantics
from burr_validate.support.spelling import Speller
from burr_validate.terms.logic import choose
from burr_validate.terms.names import RunConstant, ScopedName
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    TRUE,
    PathCondition,
    Term,
    constant_value,
    key,
    lost,
    symbol,
)


class Fault(enum.Enum):
    """What goes wrong at a hazard."""

    ABSENT_READ = "a required key is not there"
    NONE_USE = "a key's value is None where that fails"
    HIDDEN_READ = "the framework does not show the step this key"
    MISREAD = "the state does not allow this way of reading, as a dict allows no dot"
    UNDECLARED_READ = "a key is read without a declaration, which works"
    OPTIONAL_READ = "a key is asked for with `get`, or under a catch-all, and may not be there"
    HIDDEN_OPTIONAL_READ = "the same, of a key that the framework does not show the step"
    SKIPPED_WRITE = "a declared write is not there after the step"
    REFUSED_WRITE = "the framework raises on this write"
    DROPPED_WRITE = "the framework drops this write"
    UNDECLARED_WRITE = "a key is written without a declaration, which works"
    DISCARDED = "an update is thrown away"
    DISCARDED_AND_REDONE = "an update is thrown away, and the key is written anyway"
    INVALID_RETURN = "the framework refuses what the body returns"
    INVALID_UPDATE = "the state refuses a call that would update it"
    MISSING_FIELD = "a key or attribute is read that a state value does not have"
    NONE_FIELD = "a field of a state value, or of a reply, is None where that fails"
    UNFILLED_PARAMETER = "nothing gives a parameter its argument"
    SWALLOWED_INTERRUPT = "a handler catches the pause, and does not raise it again"
    UNANSWERED_CALL = "a tool's command holds no message that answers the tool's call"
    UNKNOWN_TOOL = "a model is offered a tool that nothing runs"
    IGNORED_JUMP = "a hook asks for a jump that it has not declared"
    RIVAL_TOOLS = "tools that a model may call in one turn write a key which takes one value"
    NEEDS_ASYNC = "a tool or a wrapper has no form that a sync run can call"
    NEEDS_SYNC = "a tool or a wrapper has no form that an async run can call"
    FUTURE_AS_VALUE = "a task's future is used as if it were the task's result"
    UNFILLED_VARIABLE = "a template raises, since nothing gives one of its variables a value"
    BLANK_VARIABLE = "the same, where the template renders the variable as nothing"
    LITERAL_VARIABLE = "a name in braces reaches a model as it is written"
    BROKEN_TEMPLATE = "a template raises whatever it is given"
    CLASH = "two steps that run at once write a key which takes one value"
    UNDONE_TRIM = "a write means to shorten a list, and the reducer undoes that"
    ECHO = "a value is handed back to a reducer that adds it again"

    __hash__ = object.__hash__  # Enum's own is written in Python, and slow.


# Faults that end the run: those in the body, then those that show when the step returns.
FATAL_EARLY = frozenset(
    {
        Fault.ABSENT_READ,
        Fault.NONE_USE,
        Fault.HIDDEN_READ,
        Fault.MISREAD,
        Fault.MISSING_FIELD,
        Fault.NONE_FIELD,
        Fault.INVALID_UPDATE,
        Fault.UNFILLED_PARAMETER,
    }
)
FATAL = FATAL_EARLY | {Fault.SKIPPED_WRITE, Fault.REFUSED_WRITE, Fault.INVALID_RETURN, Fault.CLASH}


class Cause(enum.Enum):
    """What meets a hazard."""

    BODY = "the user's code"
    ENTRY = "the framework, which checks all such keys at once before it calls the user's code"
    TASK = "the user's code, in the state that a sub-graph ended with"
    CAUGHT = "the user's code, under a handler that catches every error"
    PERHAPS = "the user's code, which may never be run"
    CALLER = "the code that runs the app, in the state that its call returns"


class Hazard(NamedTuple):
    """A fault that happens whenever `when` holds."""

    fault: Fault
    key: str
    when: PathCondition
    location: Span | None
    detail: str = ""  # For messages only.
    cause: Cause = Cause.BODY
    fix: str = ""  # Where the place that finds the hazard knows better than its rule.
    probe: Term | None = None  # For a field: the test that the value lacks it, unsimplified.
    within: str = ""  # The tool or the middleware that meets it, as a message names that.


class Gap(NamedTuple):
    """Something in a step that could not be read."""

    reason: str
    location: Span | None = None
    fix: str = ""  # What would get it checked.


class Write(NamedTuple):
    """A value that a step hands to the framework, before any reducer."""

    key: str
    value: Term
    when: PathCondition
    location: Span | None
    replaces: bool = False  # It goes around the key's reducer.


class Exit(NamedTuple):
    """A jump out of a sub-graph, in the parent's names and keys."""

    targets: tuple[str, ...]
    updates: Mapping[str, Term]


class Route(NamedTuple):
    """One way on from a step. With no targets, the branch ends."""

    targets: tuple[str, ...]
    test: Term = TRUE
    label: str = ""
    location: Span | None = None
    reads: Sequence[str] = ()  # As declared.
    hazards: Sequence[Hazard] = ()  # Met when the test is tried.
    payloads: Sequence[Mapping[str, Term]] = ()  # Private keys, written for the targets.
    unknown: str | None = None  # The name asked for, where no such route exists.
    exit: Exit | None = None
    falls_off: bool = False  # The name asked for is None, as when a router returns nothing.
    ends: bool = False  # It names the end of the run.
    refusal: str = ""  # Why `unknown` is no route, if not for its name: the rest of a sentence.
    fix: str = ""  # For that refusal.


class Fork(NamedTuple):
    """A choice of at most one route. A step follows all its forks at once."""

    routes: Sequence[Route]
    ordered: bool = False  # The first route that holds is taken. Else they exclude each other.
    after: bool = True  # Its terms speak of the state after the step's own changes.
    hazards: Sequence[Hazard] = ()
    drawn: bool = False  # The user listed these routes, so each is meant to be taken.
    # An edge is always followed. The step's own body chooses a jump.
    kind: Literal["transition", "edge", "jump", "failure"] = "transition"
    unlisted: Term = FALSE  # When it takes a label from the state that none of its routes has.


class Chat(NamedTuple):
    """What a step does with the chat messages in one key. Each term says when it does so."""

    key: str
    sends: Term = FALSE  # It gives them all to a model.
    calls: Term = FALSE  # It leaves a message that calls a tool.
    settles: Term = FALSE  # It may answer, or remove, such a call.


class Child(NamedTuple):
    """A sub-graph. Its initial values are terms over the state that its step was given."""

    workflow: "Workflow"
    when: PathCondition = ()
    outputs: Sequence[str] | None = None  # Keys handed back; None if the step's body does that.
    call: Span | None = None  # Where its step runs it.
    is_async: bool | None = None  # None if it is run in the same way as its step.
    name: str = ""  # That of a sub-agent.
    result: Mapping[str, Term] = {}  # What the step's body is given for each key.


class Tool(NamedTuple):
    """A function that a step may run: a tool that a model calls, or a task."""

    name: str
    location: Span | None = None  # None for a library's.


class RunOptions(NamedTuple):
    """What a run is known to be given beside its state, such as a config."""

    values: Mapping[str, Term]
    remedies: Mapping[str, tuple[str, str]]  # For one that is None: why, and the fix.
    call: Span | None = None
    misplaced: Sequence[str] = ()  # The options that the call puts where they do nothing.
    resumes: bool = False  # They hold only from a pause on, since no store keeps them.
    added: Sequence[str] = ()  # The names in them that the framework puts there, not the call.


@dataclass(slots=True, eq=False)
class Step:
    """An action or node. Unless said otherwise, terms speak of the state that it is given."""

    name: str
    location: Span | None = None
    reads: Sequence[str] = ()  # As declared.
    declared_writes: Sequence[str] = ()
    inputs: Sequence[str] = ()  # Those that the caller must pass.
    optional_inputs: Sequence[str] | None = ()  # None if it takes any.
    hazards: Sequence[Hazard] = ()
    writes: Sequence[Write] = ()
    changes: Mapping[str, Term] = field(default_factory=dict)
    clears: Term = FALSE  # When keys that are not in `changes` are deleted.
    open: Term = FALSE  # When keys that are not in `changes` may be written.
    spares: tuple[str, ...] = ()  # How the keys start that neither of those two touches.
    completes: Term = TRUE  # When the body does not raise.
    forks: Sequence[Fork] = ()
    may_reach: Sequence[str] = ()  # Steps that it may lead to, in ways that no fork shows.
    children: Sequence[Child] = ()
    gaps: Sequence[Gap] = ()  # Why it could not be read in full.
    unread: bool = False  # Nothing is known but its declarations.
    raises: bool = False
    configured: bool = False  # A setting decides which way its body, or a router after it, goes.
    other_labels: frozenset[str] = frozenset()  # The texts that the other ways name.
    escapes: frozenset[str] = frozenset()  # Keys that unread code gets, presumably to read.
    interrupt: Span | None = None  # Where its body pauses the run.
    pauses_inside: bool = False  # It is a sub-graph with a static interrupt.
    deferred: bool = False
    parallel: bool = False  # It runs sub-graphs of its own, on states that it makes.
    internal: bool = False  # The framework added it.
    final: bool = False  # The run ends after it, wherever its forks lead.
    finishes: bool = False  # It has an edge to the end of the run.
    is_async: bool = False  # A sync call cannot run it.
    chats: Sequence[Chat] = ()
    tools: Sequence[Tool] = ()
    asks: Sequence[Ask] = ()
    results: Sequence[Term] = ()  # What an action may give beside its state.

    def after(self, name: str) -> Term | None:
        """The key's value after this step, or None if the step leaves it alone."""
        change = self.changes.get(name)
        if change is not None or (self.clears is FALSE and self.open is FALSE):
            return change
        if isinstance(name, ScopedName) or name.startswith(self.spares):
            return None
        kept = choose(self.clears, ABSENT, key(name))
        return choose(self.open, choose(lost(bool), lost(), kept), kept)


class Expectation(NamedTuple):
    """The type that the schema, or one reader, declares for a key."""

    text: str
    rejects: Callable[[Term], str | None]  # Describes a value that cannot be of this type.
    reader: str | None = None  # Holds only where the value reaches this step.
    writer: str | None = None  # Holds only for what this step writes.
    enforced: bool = True
    fix: Callable[[Term], str] | None = None  # For a rejected value, if a type is not the cure.


class Unsaveable(NamedTuple):
    """What a store does with a value of a class that it cannot save."""

    text: str  # The rest of a sentence about the store.
    fix: str
    raises: bool


class UnknownName(NamedTuple):
    """A place that names a step, a tool or an agent that the app does not have."""

    name: str
    noun: str  # What it should be the name of, such as "node" or "tool".
    known: Sequence[str]  # All that it could have named.
    claim: str  # How a sentence starts that goes on with the noun, such as "`interrupt_on` names".
    effect: str  # What comes of it, such as "so the tool runs with no approval".
    location: Span | None = None
    is_grave: bool = False  # It raises, or leaves a gate open.
    step: str = ""  # The step in which it lies, if any.


class StoreFault(NamedTuple):
    """Why a store can serve no run."""

    detail: str
    fix: str
    location: Span | None = None


class Halt(NamedTuple):
    given: str  # As the user wrote it.
    steps: tuple[str, ...]
    before: bool
    static: bool = False  # Part of the graph, rather than an argument of a run.
    location: Span | None = None


class Join(NamedTuple):
    sources: frozenset[str]
    target: str
    arrived: frozenset[str] = frozenset()  # The sources that have run before the run starts.


Store = Literal["none", "memory", "durable", "unknown"]


@dataclass(slots=True, eq=False)
class Workflow:
    steps: dict[str, Step]  # By id, which is the name unless one node is run in several ways.
    start: Step | None  # Does nothing but fork to the first steps. None if they are not known.
    initial: Mapping[str, Term] = field(default_factory=dict)
    others: Literal["absent", "unknown", "inherited"] = "absent"  # Keys that are not in `initial`.
    halts: Sequence[Halt] = ()
    tags: Sequence[str] = ()  # What else a halt could have named.
    halts_known: bool = False
    inputs: Sequence[str] | None = None
    joins: Sequence[Join] = ()
    reducers: Mapping[str, Callable[[Term, Term], Term]] = field(default_factory=dict)
    adding: frozenset[str] = frozenset()  # Keys whose reducer adds, and so repeats what it holds.
    expectations: Mapping[str, Sequence[Expectation]] = field(default_factory=dict)
    known_keys: Sequence[str] = ()  # Every key that a schema names.
    input_keys: Sequence[str] | None = None  # Those that a caller can pass in. None means any.
    output_keys: Sequence[str] | None = None  # Those that a caller is given. None means any.
    conversations: frozenset[str] = frozenset()  # Keys that hold a list of chat messages.
    unsaved: frozenset[str] = frozenset()  # Keys that no store is given.
    store: Store = "unknown"
    sync_only_store: str = ""  # The class of a store that an async call cannot use.
    async_only_store: str = ""
    store_fault: StoreFault | None = None
    unsaveable: Callable[[str, type], Unsaveable | None] | None = None  # For a key and a class.
    resumes_need_store: bool = False
    options: Sequence[RunOptions] = ()
    semantics: Semantics = Semantics()
    notes: Sequence[Diagnostic] = ()
    unknown_names: Sequence[UnknownName] = ()
    consumers: Sequence[Consumer] = ()  # The hooks that are handed each step.
    scenario: Scenario = Scenario()  # How its run starts.
    origin: object = None  # The live graph.
    location: Span | None = None  # Where the graph is put together.
    resumed: bool = False  # Its run starts in the middle.
    usual_start: Step | None = None  # Of a resumed run: where a first run would start.

    def start_at(self, entrypoint: str, noun: str) -> None:
        """`noun` is the framework's word for a step."""
        if entrypoint not in self.steps:
            hint = Speller(self.steps).hint(entrypoint)
            raise ValueError(f"the entrypoint {entrypoint!r} is no {noun} of the graph{hint}")
        self.start = Step("", forks=(Fork((Route((entrypoint,)),)),))

    def resume(
        self, at: Sequence[str] = (), after: str | None = None, arrived: Sequence[Join] = ()
    ) -> None:
        """Makes the run start in the middle, on the values in `initial`.

        It starts with the steps `at`, side by side, and with those to which the forks of the step
        `after` lead. Each join in `arrived` replaces the one with the same sources and target.
        To give a step its payload, add the `PayloadKey`s to `initial`. Steps that only a first
        run reaches are not judged. Call it on a `dataclasses.replace` copy to keep the original.
        """
        forks = [Fork((Route(tuple(at)),))] if at else []
        start = Step("", forks=forks)
        if after is not None:
            last = self.steps[after]
            forks += [fork._replace(drawn=False) for fork in last.forks]
            start.location, start.may_reach = last.location, last.may_reach
        partly = {join[:2]: join for join in arrived}
        self.joins = [partly.get(join[:2], join) for join in self.joins]
        self.usual_start = self.usual_start if self.resumed else self.start
        self.start, self.resumed = start, True

    def initial_value(self, name: str) -> Term:
        value = self.initial.get(name)
        if value is not None:
            return value
        if self.others == "inherited":
            return key(name)
        if isinstance(name, RunConstant):
            return constant_value(name)
        return symbol() if self.others == "unknown" else ABSENT
