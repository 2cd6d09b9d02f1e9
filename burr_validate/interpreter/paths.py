"""The path being run: its condition, its heap, and how paths part and meet again.

Both sides of a branch are run, and their results are joined into choices. So the work grows with
the length of a body, not with its number of paths.
"""

from collections.abc import Callable, Sequence

from burr_validate.diagnostics.span import Span
from burr_validate.interpreter.frames import Cell, Frame, Heap, PathEnds, Snapshot
from burr_validate.interpreter.records import Record, View, blend
from burr_validate.support.budget import Budget, OutOfBudget
from burr_validate.terms.logic import all_of, any_of, choose, negate, one_of
from burr_validate.terms.rewriting import compact
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    LOCAL,
    LOST,
    NONE,
    TRUE,
    PathCondition,
    Term,
    leaf,
    leaves,
    lost,
)

# The work that one execution may do. A statement costs one, and so does each of these.
FUEL = 30_000
EXACT_FUEL = 20_000  # After so much, it lets go of large values and conditions, to get to the end.
_JOINED_CELLS = 80  # Variables and cells of two paths that are joined.
_JOINED_SIZE = 40  # Parts of the terms that a join makes.
_COMPACTED_SIZE = 10  # Parts of those that it puts in order.
_TESTED_SIZE = 400  # Parts of the conditions that are put together.

_SMALL = 60
_WORTH_COMPACTING = 600
_LARGEST_CHOICE = 2_000
_LARGEST_LOCAL = 20_000
MUTATED = 0  # The heap cell that says what has become of state values changed in place.
SHARED = -1  # The heap cell of the variables that several frames assign.
_FIRST_CELLS: dict[int, Cell] = {MUTATED: Record("dict", {}, View(), TRUE), SHARED: Record("dict")}


class Paths:
    def __init__(self) -> None:
        self.frame = Frame(None, None)
        self.heap = Heap.of(_FIRST_CELLS, {})
        self.conditions: PathCondition = ()
        self.budget = Budget(FUEL)
        self.spend = self.budget.spend
        self.is_rough = False  # Whether it has let go of any.
        # Paths that have left the code being run, each with the list that will take it in.
        # One that raises out of the whole step has none.
        self.exits: list[tuple[PathCondition, object]] = []

    def allocate(self, cell: Cell, heap: Heap | None = None) -> Term:
        heap = self.heap if heap is None else heap
        number = len(heap.allocated) + 1
        heap.allocated[number] = heap[number] = cell
        return leaf("ref", number, None, LOCAL)

    def snapshot(self, value: Term = NONE, place: Span | None = None) -> Snapshot:
        return tuple.__new__(
            Snapshot, (self.conditions, self.frame.variables, self.heap, value, place)
        )

    def copy(self) -> Snapshot:
        """A snapshot that stays as it is while the path goes on."""
        return Snapshot(self.conditions, self.frame.variables.copy(), self.heap.copy())

    def resume(self, snapshot: Snapshot) -> Term:
        self.conditions, self.frame.variables, self.heap, value, _ = snapshot
        return value

    def resume_copy(self, snapshot: Snapshot) -> None:
        self.conditions = snapshot.conditions
        self.frame.variables, self.heap = snapshot.variables.copy(), snapshot.heap.copy()

    def leave(self, into: list[Snapshot], value: Term = NONE, place: Span | None = None) -> None:
        """Ends this path, to be taken up again by whoever owns the list."""
        into.append(self.snapshot(value, place))
        self.exits.append((self.conditions, into))
        raise PathEnds

    def rule_out(self, when: Term) -> None:
        """Goes on without the paths on which `when` holds."""
        if when is not FALSE:
            self.exits.append((self.conditions + (when,), None))
            self.conditions += (negate(when),)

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
        frame.variables, self.heap = variables.copy(), heap.copy()
        self.conditions = conditions + (test,)
        try:
            first = self.snapshot(yes())
        except PathEnds:
            frame.variables, self.heap = variables, heap
            self.conditions = conditions + (negate(test),)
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
        self.spend(1)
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
            if taken:
                gone = set(map(id, taken))
                exits[mark:] = [each for each in exits[mark:] if id(each[1]) not in gone]
            start, size = conditions, 0
            # Those that left before need not be named again in the condition of a later one.
            stayed: set[int] = set()
            for path, taker in exits[mark:]:
                tests = [test for test in path[_shared(path, start) :] if not _in(test, stayed)]
                tested = sum(test.size for test in tests)
                if self._lets_go(tested):
                    tests, tested = [lost(bool)], 0
                left = all_of(tests)
                self.spend(tested // _TESTED_SIZE)
                size += len(path)
                if left is TRUE:  # Only a handler for an error that we do not foresee gets here.
                    conditions += (lost(bool),)
                elif left.op != "const" and (taker is not None or not left.flags & LOST):
                    conditions += (negate(left),)
                    stayed.add(id(left))
            self.spend(size // _JOINED_CELLS)
        self.conditions = conditions

    def any_path(self, conditions: PathCondition, snapshots: Sequence[Snapshot]) -> PathCondition:
        """The condition of a place that these paths, which all began at `conditions`, lead to."""
        either = any_of(
            all_of(each.conditions[_shared(each.conditions, conditions) :]) for each in snapshots
        )
        self.spend(sum(t.size for each in snapshots for t in each.conditions) // _TESTED_SIZE)
        return conditions + (either,)

    def join(self, snapshots: Sequence[Snapshot], depth: int = 0) -> Snapshot:
        """One snapshot for several that exclude each other. Raises PathEnds if there is none."""
        if not snapshots:
            raise PathEnds
        first = snapshots[0]
        if len(snapshots) == 1 or all(_is_alike(first, each) for each in snapshots[1:]):
            return first
        self.spend(len(snapshots) // 8)
        depth = min(_shared(first.conditions, other.conditions, depth) for other in snapshots[1:])
        if depth >= len(first.conditions):
            longer = [each for each in snapshots if len(each.conditions) > depth]
            return self.join([*longer, first], depth) if longer else first
        test = first.conditions[depth]
        holds, fails = (test,), (negate(test),)
        yes = [each for each in snapshots if each.conditions[depth : depth + 1] == holds]
        no = [each for each in snapshots if each.conditions[depth : depth + 1] == fails]
        if len(yes) + len(no) == len(snapshots):
            sides = self.join(yes, depth + 1), self.join(no, depth + 1)
        else:
            self.spend(sum(each.size for each in first.conditions[depth:]) // _TESTED_SIZE)
            test, sides = all_of(first.conditions[depth:]), (first, self.join(snapshots[1:], depth))
        return self.merge(*sides, lambda a, b: choose(test, a, b))

    def merge(
        self, first: Snapshot, second: Snapshot, either: Callable[[Term, Term], Term]
    ) -> Snapshot:
        heap = Heap.of(second.heap, self.heap.allocated)
        heap.update(first.heap)
        self.budget.allows((len(heap) + len(first.variables)) // _JOINED_CELLS)

        def pick(a: Term, b: Term) -> Term:
            if a is b:
                return a
            if a.op == b.op == "ref" and a != b:
                one, other = heap[a.tag], heap[b.tag]
                if isinstance(one, Record) and isinstance(other, Record):
                    if one.style == other.style == "immutable":
                        return self.allocate(blend(one, other, pick), heap)
            value = either(a, b)
            return value if value.size <= _SMALL else self._tidy(value)

        for number, cell in first.heap.items():
            rival = second.heap.get(number, cell)
            if rival is not cell:
                if isinstance(cell, Record) and isinstance(rival, Record):
                    heap[number] = blend(cell, rival, pick)
                elif isinstance(cell, Term) and isinstance(rival, Term):
                    heap[number] = pick(cell, rival)
        variables = dict(second.variables)
        for name, value in first.variables.items():
            if (other := variables.get(name, value)) is not value:
                value = pick(value, other)
            variables[name] = value
        return Snapshot(
            first.conditions, variables, heap, pick(first.value, second.value), first.place
        )

    def _lets_go(self, size: int) -> bool:
        self.is_rough |= (is_too_large := size > _SMALL and self.budget.spent > EXACT_FUEL)
        return is_too_large

    def _tidy(self, value: Term) -> Term:
        """Keeps a choice small. At worst we keep its values, and lose what decides among them."""
        if self._lets_go(value.size):
            options = dict.fromkeys(leaves(value))
            kept = [each for each in options if each is ABSENT or each.flags & LOCAL]
            others = [lost(value.kind)] * (len(kept) < len(options))
            return one_of([*kept, *others], lambda: lost(bool))
        self.spend(value.size // _JOINED_SIZE)
        if value.size <= _WORTH_COMPACTING and (value.keys or not value.flags & LOST):
            self.spend(value.size // _COMPACTED_SIZE)
            return compact(value)
        if value.size > _LARGEST_CHOICE and value.flags & LOCAL:
            value = one_of(dict.fromkeys(leaves(value)), lambda: lost(bool))
        if value.size > _LARGEST_LOCAL:
            raise OutOfBudget
        return value


def _in(test: Term, left: set[int]) -> bool:
    return test.op == "not" and id(test.args[0]) in left


def _is_alike(first: Snapshot, second: Snapshot) -> bool:
    """Whether two paths differ in nothing but their conditions."""
    return (
        first.value == second.value
        and first.variables == second.variables
        and first.heap == second.heap
    )


def _shared(first: PathCondition, second: PathCondition, known: int = 0) -> int:
    """The length of the start that two path conditions have in common: at least `known`."""
    length = min(len(first), len(second))
    for index in range(known, length):
        if first[index] is not second[index] and first[index] != second[index]:
            return index
    return max(length, known)
