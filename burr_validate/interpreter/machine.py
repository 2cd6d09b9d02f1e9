"""The interpreter, which runs a function on terms."""

import ast
import contextlib
from collections.abc import Callable, Iterator, Sequence
from types import CodeType
from typing import Any, NamedTuple

from burr_validate.diagnostics.span import Span
from burr_validate.interpreter.findings import BodyFindings, Extent
from burr_validate.interpreter.frames import (
    NO_KEYWORDS,
    Call,
    Frame,
    Handler,
    Heap,
    Parked,
    PathEnds,
    Raised,
    Snapshot,
    TryBlock,
)
from burr_validate.interpreter.models import ModelTable
from burr_validate.interpreter.overlays import Modelled, ModelledFunction, Overlay, Watcher
from burr_validate.interpreter.paths import FUEL, MUTATED, Paths
from burr_validate.interpreter.records import Record
from burr_validate.model.workflow import Cause, Fault, Gap, Hazard
from burr_validate.project.files import Sources
from burr_validate.terms.logic import negate
from burr_validate.terms.operations import Operation
from burr_validate.terms.symbols import Source
from burr_validate.terms.term import FALSE, TRUE, PathCondition, Term, lost

__all__ = [
    "FUEL",
    "MUTATED",
    "NO_KEYWORDS",
    "Call",
    "Frame",
    "Interpreter",
    "Modelled",
    "ModelledFunction",
    "Overlay",
    "PathEnds",
    "Snapshot",
    "Watcher",
]

# Past this many ways into one handler, an operation that only may raise is taken not to.
_MOST_GUESSES = 12


class Checkpoint(NamedTuple):
    """A moment to which the interpreter can be rolled back."""

    path: Snapshot
    exits: int
    # Each list that takes in paths which leave the code being run, with its length.
    takers: list[tuple[list[Any], int]]
    findings: Extent


class Pending(NamedTuple):
    """Code that has been made and not yet run."""

    run: Callable[[], object]
    source: Source | None


class Remembered(NamedTuple):
    """What a helper gave, and where."""

    conditions: PathCondition
    heap: Heap
    result: Term


class SettingsRead:
    """The known values that the body has taken from outside itself."""

    def __init__(self) -> None:
        self.reads = 0
        self.values: dict[Term, bool] = {}  # Whether an object or a factory holds each.
        self.deciders: set[ast.AST | None] = set()  # The functions in which one has decided a test.


class Helpers:
    """What is known of the functions that have been called."""

    def __init__(self) -> None:
        self.active: list[CodeType | ast.AST] = []  # Those being run.
        self.calls: dict[CodeType, int] = {}
        self.results: dict[tuple[object, ...], Remembered] = {}
        self.too_long: set[CodeType] = set()
        self.spent = 0  # The fuel that went into those that were not given the state.


class Interpreter(Paths):
    libraries = ModelTable()  # `execution` fills it in.

    def __init__(self, sources: Sources, overlay: Overlay) -> None:
        super().__init__()
        self.sources = sources
        self.overlay = overlay
        self.watcher: Watcher | None = None
        self.models = ModelTable(overlay.models(), parent=self.libraries)
        self.findings = BodyFindings()
        self.attempts: list[TryBlock] = []
        self.handling: list[Handler] = []  # Those whose block is being run.
        self.catchers: dict[Term, Handler] = {}  # By the error that each was given.
        self.unimported: dict[Term, str] = {}  # The dotted path that each unknown stands for.
        self.parked: list[Parked] = []
        self.helpers = Helpers()
        self.in_service = False  # Whether a helper is being run that is not given the state.
        self.has_lazy_values = False
        self.pending: dict[object, Pending] = {}
        self.unformatted: dict[str, Hazard] = {}  # Texts that are wrong if a model gets them.
        # What outlives the step, and has been changed by it: a container, the source of an unknown
        # one, or a live object with the name of an attribute.
        self.changed_outside: set[object] = set()
        self.settings = SettingsRead()
        self._doubt: Term | None = None
        self._answers: dict[tuple[Term, ...], Term] = {}

    # Expressions call functions, which run statements, which hold expressions. These close that
    # circle; `execution` fills them in.

    def run_body(self, node: Any) -> None:
        raise NotImplementedError

    def run_block(self, body: list[ast.stmt]) -> Term:
        raise NotImplementedError

    def value_of(self, node: ast.expr) -> Term:
        raise NotImplementedError

    def invoke(self, callee: Term, call: Call) -> Term:
        raise NotImplementedError

    def hand_over(self, call: Call) -> Call:
        """The arguments as unread code gets them. It runs their generators and coroutines."""
        raise NotImplementedError

    def watch(
        self, operation: Operation, value: Term, at: ast.AST | None, operand: Term | None = None
    ) -> Term:
        """Tells the watcher, if there is one, and gives the value back."""
        if self.watcher is not None:
            self.watcher.see(self, operation, value, operand, at)
        return value

    def place(self, node: ast.AST | None) -> Span | None:
        frame = self.frame
        return None if frame.file is None or node is None else frame.site or frame.file.locate(node)

    def source(self, node: ast.AST | None) -> Source | None:
        """How a message names what comes from this syntax. A definition goes by its name."""
        if node is None or self.frame.file is None or self.frame.site:
            return None
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            node = ast.copy_location(ast.Name(node.name), node)
        return Source(node, self.frame.file.path)

    def gap(self, reason: str, node: ast.AST | None = None, fix: str = "") -> None:
        place = self.place(node)
        text = f"{reason} (line {place.line})" if place else reason
        self.findings.gaps[Gap(text, place, fix)] = None

    def refuse_syntax(self, node: ast.AST) -> None:
        reason = f"it uses syntax that is not understood: {type(node).__name__}"
        self.gap(reason, node, "upgrade burr-validate, which is older than this Python")

    def hazard(
        self, fault: Fault, key: str, when: PathCondition, node: Any, detail: str = ""
    ) -> None:
        hazard = Hazard(fault, key, self.conditions + when, self.place(node), detail)
        self.note([hazard])

    def note(self, hazards: Sequence[Hazard]) -> None:
        """Keeps faults that raise nothing."""
        self.findings.hazards += self._as_met(hazards)

    def _as_met(self, faults: Sequence[Hazard]) -> Sequence[Hazard]:
        if self._doubt is None:
            return faults
        doubt, cause = self._doubt, Cause.PERHAPS
        return [each._replace(when=(*each.when, doubt), cause=cause) for each in faults]

    @contextlib.contextmanager
    def doubting(self, source: Source | None) -> Iterator[Term]:
        """The code that is run meanwhile may never be, so its faults prove nothing."""
        outer, self._doubt = self._doubt, lost(bool, source)
        try:
            yield self._doubt
        finally:
            self._doubt = outer

    def perhaps(self, run: Callable[[], Term], source: Source | None = None) -> Term:
        """Runs code that may or may not run. What it changes is lost."""
        conditions, mark = self.conditions, len(self.exits)
        with self.doubting(source) as runs:
            value = self.branch(runs, run, lambda: lost(None, source))
        del self.exits[mark:]
        self.conditions = conditions
        return value

    def checkpoint(self) -> Checkpoint:
        takers: list[list[Any]] = [self.frame.returns, *self.frame.loop]
        for attempt in self.attempts:
            for handler in attempt.handlers:
                takers += (handler.caught, handler.raised)
        lengths = [(each, len(each)) for each in takers]
        return Checkpoint(self.copy(), len(self.exits), lengths, self.findings.extent())

    def roll_back(self, to: Checkpoint, keep_findings: bool = False) -> None:
        """Undoes all that has been run since, in the frame where the checkpoint was made."""
        self.resume_copy(to.path)
        del self.exits[to.exits :]
        for taker, length in to.takers:
            del taker[length:]
        if not keep_findings:
            self.findings.forget(to.findings)

    def same_answer(self, question: tuple[Term, ...], answer: Term) -> Term:
        """The unknown that stands for what these terms make. The first answer is kept."""
        return self._answers.setdefault(question, answer)

    def known_answer(self, question: tuple[Term, ...]) -> Term | None:
        return self._answers.get(question)

    def handler_for(self, error: type) -> tuple[TryBlock, Handler] | None:
        for attempt in reversed(self.attempts):
            for handler in attempt.handlers:
                if handler.catches(error):
                    return attempt, handler
        return None

    def throw(self, error: type, when: Term, faults: Sequence[Hazard] = ()) -> bool:
        """Sends the paths on which `when` holds to their handler. False if there is none.

        `faults` are the causes of the error. They count if nothing catches it.
        """
        found = self.handler_for(error) if self.attempts else None
        faults = self._as_met(faults)
        if found is None:
            self.findings.hazards += faults
        elif (when := self.decide(when)) is not FALSE:
            found[1].raised.append(Raised(error, self.conditions + (when,), faults))
            self._send(*found, when)
        return found is not None

    def divert(self, attempt: TryBlock, handler: Handler, when: Term) -> None:
        """Sends a handler the paths on which an operation raises something that it may catch."""
        when = self.decide(when)
        if when is TRUE or (when is not FALSE and len(handler.caught) < _MOST_GUESSES):
            self._send(attempt, handler, when)

    def _send(self, attempt: TryBlock, handler: Handler, when: Term) -> None:
        self.spend(1)
        conditions = self.conditions if when is TRUE else self.conditions + (when,)
        variables, heap = attempt.frame.variables, self.heap.copy()
        for each in self.parked:
            if each.has_turn:
                heap[each.cell] = Record("dict", each.frame.variables.copy())
            elif each.frame is attempt.frame and isinstance(cell := heap[each.cell], Record):
                variables = dict(cell.entries)
        handler.caught.append(Snapshot(conditions, variables.copy(), heap))
        self.exits.append((conditions, handler.caught))
        if when is TRUE:
            raise PathEnds
        self.conditions += (negate(when),)

    def fail(self) -> None:
        """Ends this path with an exception that the step does not catch."""
        self.findings.raises = True
        self.exits.append((self.conditions, None))
        raise PathEnds
