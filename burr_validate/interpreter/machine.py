"""The interpreter, which runs a function on terms: its variables, its heap and the path so far.

Both sides of a branch are run, and their results are joined into choices. So the work grows with
the length of a body, not with its number of paths.
"""

import ast
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

from burr_validate.interpreter.findings import Extent, Findings
from burr_validate.interpreter.records import Record, View, blend
from burr_validate.model.span import Span
from burr_validate.model.workflow import Fault, Gap, Hazard
from burr_validate.syntax.files import SourceFile, Sources
from burr_validate.terms.logic import all_of, any_of, choose, negate
from burr_validate.terms.rewriting import compact
from burr_validate.terms.term import FALSE, LOCAL, LOST, NONE, TRUE, PathCondition, Term, leaf, lost

FUEL = 20_000  # Statements that one execution may run, those of helpers and loops included.
_LARGEST_LOCAL = 20_000
MUTATED = 0  # The heap cell that says what has become of state values changed in place.
_NOTHING_MUTATED = Record("dict", {}, View(), TRUE)

Cell = Record | Term
Heap = dict[int, Cell]


class PathEnds(Exception):
    """The path being run goes no further here: it returned, raised, or left a loop."""


class TooComplex(Exception):
    """The execution has spent its fuel."""


class Snapshot(NamedTuple):
    conditions: PathCondition
    variables: dict[str, Term]
    heap: Heap
    value: Term = NONE
    place: Span | None = None


class Frame:
    __slots__ = "variables file function parent returns loop outer yielded site unawaited".split()

    def __init__(
        self, file: SourceFile | None, function: FunctionType | None, parent: "Frame | None" = None
    ) -> None:
        self.variables: dict[str, Term] = {}
        self.file = file
        self.function = function  # Gives the globals and the closure.
        self.parent = parent  # The frame that defined this function, if we ran it.
        self.returns: list[Snapshot] = []
        self.loop: tuple[list[Snapshot], list[Snapshot]] = ([], [])  # Breaks and continues.
        self.outer: frozenset[str] = frozenset()  # Names declared `nonlocal`.
        self.yielded: Span | None = None
        self.site: Span | None = None  # In a library's function, the user's own call.
        self.unawaited: tuple[Hazard, ...] = ()  # Those of coroutines made since the last `await`.


class Handler(NamedTuple):
    errors: tuple[type, ...]
    caught: list[Snapshot]
    # The errors known to reach it: each with its path, and the faults that it keeps from counting.
    raised: list[tuple[type, PathCondition, Sequence[Hazard]]]


class TryBlock(NamedTuple):
    frame: Frame
    handlers: list[Handler]


class Call(NamedTuple):
    """The arguments of a call."""

    args: Sequence[Term]
    keywords: Record
    node: ast.AST | None = None
    complete: bool = True  # False after a `*` whose length is unknown.

    def get(self, position: int | None, name: str) -> Term | None:
        if position is not None and position < len(self.args):
            return self.args[position]
        return self.keywords.entries.get(name)

    def values(self) -> list[Term]:
        return [*self.args, *self.keywords.entries.values()]


NO_KEYWORDS = Record("dict")


class Overlay:
    """What a framework's own functions do. Each hook returns None for a call that is not its."""

    def call(self, m: "Interpreter", callee: Any, call: Call) -> Term | None:
        return None

    def method(self, m: "Interpreter", record: Record, name: str, call: Call) -> Term | None:
        return None

    def attribute(self, m: "Interpreter", record: Record, name: str) -> Term | None:
        return None

    # These three are asked before any part of the syntax is evaluated.

    def call_at(self, m: "Interpreter", node: ast.Call) -> Term | None:
        return None

    def attribute_at(self, m: "Interpreter", node: ast.Attribute) -> Term | None:
        return None

    def free_name(self, m: "Interpreter", name: str) -> Term | None:
        """A name that no running frame has, before it is looked for among the globals."""
        return None


class Checkpoint(NamedTuple):
    """A moment to which the interpreter can be rolled back."""

    path: Snapshot
    exits: int
    # Each list that takes in paths which leave the code being run, with its length.
    takers: list[tuple[list[Any], int]]
    findings: Extent


def _moved(name: str) -> Any:
    """A finding under its former name."""
    return property(
        lambda self: getattr(self.findings, name),
        lambda self, value: setattr(self.findings, name, value),
    )


class _Memo(dict[Any, Any]):
    """Sends the two findings that were once kept here to their homes."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(key) is tuple and key[0] == "read back":
            self._findings.read_back.add(key[1])
        super().__setitem__(key, value)

    def __contains__(self, key: Any) -> bool:
        if type(key) is tuple and key[0] == "read back":
            return key[1] in self._findings.read_back
        return super().__contains__(key)

    def setdefault(self, key: Any, value: Any = None) -> Any:
        if type(key) is tuple and key[0] == "changed":
            return self._findings.changed.setdefault(key[1], value)
        return super().setdefault(key, value)

    def get(self, key: Any, default: Any = None) -> Any:
        if type(key) is tuple and key[0] == "changed":
            return self._findings.changed.get(key[1])
        return super().get(key, default)


class Interpreter:
    def __init__(self, sources: Sources, overlay: Overlay) -> None:
        self.sources = sources
        self.overlay = overlay
        self.frame = Frame(None, None)
        self.heap: Heap = {MUTATED: _NOTHING_MUTATED}
        self.conditions: PathCondition = ()
        self.fuel = FUEL
        self.cells = 0
        self.attempts: list[TryBlock] = []
        self.handling: list[Handler] = []  # Those whose block is being run.
        self.active: list[Any] = []  # The functions being run.
        self.in_service = False  # Whether a helper is being run that is not given the state.
        # Paths that have left the code being run, each with the list that will take it in.
        # One that raises out of the whole step has none.
        self.exits: list[tuple[PathCondition, object]] = []
        self.findings = Findings()
        self.memo = _Memo(self.findings)
        self._answers: dict[tuple[Term, ...], Term] = {}

    hazards = _moved("hazards")
    gaps = _moved("gaps")
    updates = _moved("updates")
    used_updates = _moved("used_updates")
    raises = _moved("raises")
    escaped = _moved("escaped")
    interrupt = _moved("interrupt")

    # Expressions call functions, which run statements, which hold expressions. These close that
    # circle; `execution` fills them in.

    def run_body(self, node: Any) -> None:
        raise NotImplementedError

    def run_block(self, body: list[ast.stmt]) -> Term:
        raise NotImplementedError

    def invoke(self, callee: Term, call: Call) -> Term:
        raise NotImplementedError

    def place(self, node: ast.AST | None) -> Span | None:
        frame = self.frame
        return None if frame.file is None or node is None else frame.site or frame.file.locate(node)

    def gap(self, reason: str, node: ast.AST | None = None, fix: str = "") -> None:
        place = self.place(node)
        self.findings.gaps[
            Gap(f"{reason} (line {place.line})" if place else reason, place, fix)
        ] = None

    def hazard(
        self, fault: Fault, key: str, when: PathCondition, node: Any, detail: str = ""
    ) -> None:
        self.findings.hazards.append(
            Hazard(fault, key, self.conditions + when, self.place(node), detail)
        )

    def allocate(self, cell: Cell, heap: Heap | None = None) -> Term:
        self.cells += 1
        (self.heap if heap is None else heap)[self.cells] = cell
        return leaf("ref", self.cells, None, LOCAL)

    def snapshot(self, value: Term = NONE, place: Span | None = None) -> Snapshot:
        return tuple.__new__(
            Snapshot, (self.conditions, self.frame.variables, self.heap, value, place)
        )

    def resume(self, snapshot: Snapshot) -> Term:
        self.conditions, self.frame.variables, self.heap, value, _ = snapshot
        return value

    def checkpoint(self) -> Checkpoint:
        frame = self.frame
        takers: list[list[Any]] = [frame.returns, *frame.loop]
        for attempt in self.attempts:
            for handler in attempt.handlers:
                takers += (handler.caught, handler.raised)
        path = Snapshot(self.conditions, frame.variables.copy(), self.heap.copy())
        lengths = [(each, len(each)) for each in takers]
        return Checkpoint(path, len(self.exits), lengths, self.findings.extent())

    def roll_back(self, to: Checkpoint, keep_findings: bool = False) -> None:
        """Undoes all that has been run since, in the frame where the checkpoint was made."""
        self.conditions = to.path.conditions
        self.frame.variables, self.heap = to.path.variables.copy(), to.path.heap.copy()
        del self.exits[to.exits :]
        for taker, length in to.takers:
            del taker[length:]
        if not keep_findings:
            self.findings.forget(to.findings)

    def same_answer(self, question: tuple[Term, ...], answer: Term) -> Term:
        """The unknown that stands for what these terms make. The first answer is kept."""
        return self._answers.setdefault(question, answer)

    def leave(self, into: list[Snapshot], value: Term = NONE, place: Span | None = None) -> None:
        """Ends this path, to be taken up again by whoever owns the list."""
        into.append(self.snapshot(value, place))
        self.exits.append((self.conditions, into))
        raise PathEnds

    def decide(self, test: Term) -> Term:
        """The test, or its answer if the path has already given it."""
        if self.conditions and test.op != "const":
            if test in self.conditions:
                return TRUE
            if negate(test) in self.conditions:
                return FALSE
        return test

    def branch(self, test: Term, yes: Callable[[], Term], no: Callable[[], Term]) -> Term:
        """Runs both sides, and goes on with what they have in common."""
        test = self.decide(test)
        if test.op == "const":
            return yes() if test.tag else no()
        frame, conditions, mark = self.frame, self.conditions, len(self.exits)
        variables, heap = frame.variables, self.heap
        frame.variables, self.heap, self.conditions = (
            variables.copy(),
            heap.copy(),
            conditions + (test,),
        )
        try:
            first = self.snapshot(yes())
        except PathEnds:
            frame.variables, self.heap, self.conditions = (
                variables,
                heap,
                conditions + (negate(test),),
            )
            return no()
        frame.variables, self.heap, self.conditions = variables, heap, conditions + (negate(test),)
        try:
            second = self.snapshot(no())
        except PathEnds:
            return self.resume(first)
        value = self.resume(self.merge(first, second, lambda a, b: choose(test, a, b)))
        self.settle(conditions, mark)
        return value

    def each_case(self, value: Term, function: Callable[[Term], Term]) -> Term:
        """Runs a function on each value among which a term chooses."""
        if value.op != "ite":
            return function(value)
        test, yes, no = value.args
        return self.branch(
            test, lambda: self.each_case(yes, function), lambda: self.each_case(no, function)
        )

    def settle(self, conditions: PathCondition, mark: int, *taken: object) -> None:
        """After a block that began at `conditions`: the path is any that has not left it for good.

        A `raise` under a lost condition is assumed not to happen, or nothing after it could be
        proved.
        """
        exits = self.exits
        if len(exits) > mark:
            exits[mark:] = [each for each in exits[mark:] if not any(each[1] is t for t in taken)]
            for path, taker in exits[mark:]:
                left = all_of(path[_shared(path, conditions) :])
                if left is TRUE:  # Only a handler for an error that we do not foresee gets here.
                    conditions += (lost(bool),)
                elif left.op != "const" and (taker is not None or not left.flags & LOST):
                    conditions += (negate(left),)
        self.conditions = conditions

    def any_path(self, conditions: PathCondition, snapshots: Sequence[Snapshot]) -> PathCondition:
        """The condition of a place that these paths, which all began at `conditions`, lead to."""
        either = any_of(
            all_of(each.conditions[_shared(each.conditions, conditions) :]) for each in snapshots
        )
        return conditions + (either,)

    def join(self, snapshots: Sequence[Snapshot], depth: int = 0) -> Snapshot:
        """One snapshot for several that exclude each other. Raises PathEnds if there is none."""
        if not snapshots:
            raise PathEnds
        first = snapshots[0]
        if len(snapshots) == 1:
            return first
        depth = max(
            depth, min(_shared(first.conditions, other.conditions) for other in snapshots[1:])
        )
        if depth >= len(first.conditions):
            longer = [each for each in snapshots if len(each.conditions) > depth]
            return self.join([*longer, first], depth) if longer else first
        test = first.conditions[depth]
        yes = [each for each in snapshots if each.conditions[depth : depth + 1] == (test,)]
        no = [each for each in snapshots if each.conditions[depth : depth + 1] == (negate(test),)]
        if len(yes) + len(no) == len(snapshots):
            sides = self.join(yes, depth + 1), self.join(no, depth + 1)
        else:
            test, sides = all_of(first.conditions[depth:]), (first, self.join(snapshots[1:], depth))
        return self.merge(*sides, lambda a, b: choose(test, a, b))

    def merge(
        self, first: Snapshot, second: Snapshot, either: Callable[[Term, Term], Term]
    ) -> Snapshot:
        heap = {**second.heap, **first.heap}

        def pick(a: Term, b: Term) -> Term:
            if a is b:
                return a
            if a.op == b.op == "ref" and a != b:
                one, other = heap[a.tag], heap[b.tag]
                if isinstance(one, Record) and isinstance(other, Record):
                    if one.style == other.style == "immutable":
                        return self.allocate(blend(one, other, pick), heap)
            value = compact(either(a, b))
            if value.size > _LARGEST_LOCAL:
                raise TooComplex
            return value

        for number, cell in first.heap.items():
            rival = second.heap.get(number, cell)
            if rival is not cell:
                if isinstance(cell, Record) and isinstance(rival, Record):
                    heap[number] = blend(cell, rival, pick)
                elif isinstance(cell, Term) and isinstance(rival, Term):
                    heap[number] = pick(cell, rival)
        variables = dict(second.variables)
        for name, value in first.variables.items():
            variables[name] = pick(value, variables.get(name, value))
        return Snapshot(
            first.conditions, variables, heap, pick(first.value, second.value), first.place
        )

    def handler_for(self, error: type) -> tuple[TryBlock, Handler] | None:
        for attempt in reversed(self.attempts):
            for handler in attempt.handlers:
                if issubclass(error, handler.errors):
                    return attempt, handler
        return None

    def throw(self, error: type, when: Term, faults: Sequence[Hazard] = ()) -> bool:
        """Sends the paths on which `when` holds to their handler. False if there is none.

        `faults` are the causes of the error. They count if nothing catches it.
        """
        found = self.handler_for(error) if self.attempts else None
        if found:
            found[1].raised.append((error, self.conditions + (when,), faults))
            self.divert(*found, when)
        else:
            self.findings.hazards += faults
        return found is not None

    def divert(self, attempt: TryBlock, handler: Handler, when: Term) -> None:
        when = self.decide(when)
        if when is FALSE:
            return
        conditions = self.conditions if when is TRUE else self.conditions + (when,)
        handler.caught.append(
            Snapshot(conditions, attempt.frame.variables.copy(), self.heap.copy())
        )
        self.exits.append((conditions, handler.caught))
        if when is TRUE:
            raise PathEnds
        self.conditions += (negate(when),)

    def rule_out(self, when: Term) -> None:
        """Goes on without the paths on which `when` holds."""
        self.exits.append((self.conditions + (when,), None))
        self.conditions += (negate(when),)

    def fail(self) -> None:
        """Ends this path with an exception that the step does not catch."""
        self.findings.raises = True
        self.exits.append((self.conditions, None))
        raise PathEnds


def _shared(first: PathCondition, second: PathCondition) -> int:
    """The length of the start that two path conditions have in common."""
    for index, (one, other) in enumerate(zip(first, second)):
        if one is not other and one != other:
            return index
    return min(len(first), len(second))
