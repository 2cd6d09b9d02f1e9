"""The search for a witness: a run that reaches a superstep with some conditions true.

It goes backwards, breadth first, and carries conditions on the state. At first it carries only
those on the keys of its goal, so unrelated flags do not multiply. If even that finds nothing, no
run does. A path that it finds is replayed with every condition; if the replay fails, the keys that
were to blame are carried too, and the search starts again.
"""

import heapq
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from burr_validate.analysis.preconditions import Tests, WeakestPreconditions, on_absent_keys
from burr_validate.analysis.ranges import ValueRanges
from burr_validate.analysis.solver import Precondition, Solver
from burr_validate.analysis.supersteps import Edge, Superstep, Supersteps
from burr_validate.analysis.theory import Answer
from burr_validate.model.workflow import Workflow
from burr_validate.terms.logic import conjuncts
from burr_validate.terms.names import ScopedName
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import FALSE, TRUE, PathCondition, Term

# The budget, in edges followed and conditions solved: a fixed part, and a part for each superstep.
ONE_SEARCH = (8_000, 10)
ALL_SEARCHES = (100_000, 100)
_ROUNDS = 6
_SHORTCUT_STEPS = 16
_MOST_COMPARED = 60  # Earlier states at a superstep, of which one may make a new one needless.


class Witness(NamedTuple):
    answer: Answer
    edges: tuple[Edge, ...] = ()
    superstep: Superstep | None = None
    outer: "Witness | None" = None  # How the run reached this sub-graph.
    spent: bool = False

    @property
    def pauses(self) -> bool:
        return any(edge.pauses for edge in self.edges) or bool(self.outer and self.outer.pauses)


NOT_FOUND = Witness(Answer.UNSAT)
SPENT = Witness(Answer.UNKNOWN, spent=True)


class Limits(NamedTuple):
    survive: bool = True  # The run has not already failed.
    pause: bool = True  # It may pass a halt.
    avoid: Collection[Superstep] = ()


class _State(NamedTuple):
    superstep: Superstep
    tests: Tests  # On the state that the superstep is given.
    exact: bool
    edge: Edge | None  # The way on towards the goal.
    rest: "_State | None"

    def path(self) -> tuple[tuple[Edge, ...], Superstep]:
        edges, state = [], self
        while state.edge and state.rest:
            edges.append(state.edge)
            state = state.rest
        return tuple(edges), state.superstep


class _OutOfBudget(Exception):
    pass


class Search:
    def __init__(
        self,
        workflow: Workflow,
        supersteps: Supersteps,
        ranges: ValueRanges,
        solver: Solver,
        outer: Callable[[PathCondition, Limits], Witness] | None,
    ) -> None:
        self._workflow = workflow
        self._stages = supersteps
        self._ranges = ranges
        self._solver = solver
        self._outer = outer
        self._total = ALL_SEARCHES[0] + ALL_SEARCHES[1] * len(supersteps.all)
        self._left = 0
        self._paid = 0  # The solver's work that the budget has been charged for.
        self._weakest = WeakestPreconditions(ranges, solver)
        self._edge_preconditions: dict[Edge, list[Precondition]] = {}
        self.survival: dict[Superstep, list[Term]] = {}  # What holds if a superstep does not fail.

    def find(
        self, supersteps: Sequence[Superstep], goal: PathCondition, limits: Limits = Limits()
    ) -> Witness:
        starts = [
            _State(superstep, tests, exact, None, None)
            for tests, exact in self._weakest.narrow({}, self._solver.preconditions(goal), None)
            for superstep in supersteps
        ]
        if not starts or self._never(starts, limits):
            return NOT_FOUND
        tracked = {name for state in starts for test in state.tests for name in test.keys}
        try:
            self._refill()
            for _ in range(_ROUNDS):
                found = self._explore(starts, tracked, limits)
                if found.answer is Answer.UNSAT:
                    return found
                self._weakest.blamed = set()
                replayed = self._replay(starts, found, limits)
                if replayed.answer >= found.answer:
                    return replayed
                more = self._weakest.blamed - tracked
                tracked |= more or {
                    k for edge in found.edges for t in edge.conditions for k in t.keys
                }
        except _OutOfBudget:
            pass
        try:
            self._refill()
            return self._explore(starts, None, limits)
        except _OutOfBudget:
            return SPENT

    def _refill(self) -> None:
        self._paid = self._solver.work
        self._left = ONE_SEARCH[0] + ONE_SEARCH[1] * len(self._stages.all)

    def _explore(self, starts: list[_State], tracked: set[str] | None, limits: Limits) -> Witness:
        """With every key tracked, it heads straight for the start instead of going by layers."""
        order = itertools.count()
        queue = [(0, next(order), state) for state in starts]
        seen: dict[Superstep, list[tuple[frozenset[Term], bool]]] = {}
        exactly: set[tuple[Superstep, frozenset[Term], bool]] = set()
        result = NOT_FOUND
        while queue:
            rank, _, state = heapq.heappop(queue)
            if not state.exact and result is not NOT_FOUND:
                continue
            if not state.superstep.depth:
                found = self._accept(state, limits)
                if found.answer is Answer.SAT:
                    return found
                result = found if found.answer is Answer.UNKNOWN else result
                continue
            for edge in state.superstep.incoming:
                source = edge.source
                if (edge.pauses and not limits.pause) or source in limits.avoid:
                    continue
                for tests, exact in self._before(edge, state.tests, tracked, limits.survive):
                    exact &= state.exact
                    these, earlier = frozenset(tests), seen.setdefault(source, [])
                    if (source, these, exact) in exactly or any(
                        old <= these and (sure or not exact)
                        for old, sure in earlier[:_MOST_COMPARED]
                    ):
                        continue
                    exactly.add((source, these, exact))
                    earlier.append((these, exact))
                    priority = source.depth if tracked is None else rank + 1
                    heapq.heappush(
                        queue, (priority, next(order), _State(source, tests, exact, edge, state))
                    )
        return result

    def _accept(self, state: _State, limits: Limits) -> Witness:
        """Whether the initial state passes the tests."""
        initial = {name: self._workflow.initial_value(name) for t in state.tests for name in t.keys}
        if limits.survive and (failed := on_absent_keys(state.tests, initial)):
            self._weakest.blame(failed)
            return NOT_FOUND
        tests = tuple(substitute(test, initial.get) for test in state.tests)
        outer = self._outer(tests, limits) if self._outer else None
        answer = outer.answer if outer else self._solver.answer(tests)
        if answer is not Answer.SAT:
            wrong = [old for old, new in zip(state.tests, tests) if new is FALSE]
            self._weakest.blame(
                wrong or [old for old, new in zip(state.tests, tests) if new is not TRUE]
            )
        if answer is Answer.UNSAT:
            return NOT_FOUND
        return Witness(answer if state.exact else Answer.UNKNOWN, *state.path(), outer)

    def _replay(self, starts: list[_State], found: Witness, limits: Limits) -> Witness:
        """The same path with every condition. An unproved path need only stay possible."""
        sure = found.answer is Answer.SAT
        states = [
            each for each in starts if each.superstep is found.superstep and each.exact >= sure
        ]
        # The last state is the one that asks least.
        for edge in reversed(found.edges):
            states = [
                _State(edge.source, tests, exact and state.exact, edge, state)
                for state in states[-1:]
                for tests, exact in self._before(edge, state.tests, None, limits.survive, False)
                if exact or not sure
            ]
        results = [self._accept(state, limits) for state in states]
        return max(results, key=lambda each: each.answer, default=NOT_FOUND)

    def _before(
        self, edge: Edge, tests: Tests, tracked: set[str] | None, survive: bool, split: bool = True
    ) -> Iterator[tuple[Tests, bool]]:
        """What must hold before the edge's source, for the tests to hold after the edge."""
        cost = 1 + len(tests) // 25 + self._solver.work - self._paid
        self._paid = self._solver.work
        self._left -= cost
        self._total -= cost
        if self._left < 0 or self._total < 0:
            raise _OutOfBudget
        kept, moved = self._weakest.move(tests, edge.after, edge.source, edge.payload)
        if kept is None:
            return iter(())
        survival = self.survival.get(edge.source, ()) if survive else ()
        if survival or any(test.flags for test in moved):
            preconditions = self._solver.preconditions([*moved, *edge.conditions, *survival])
            if not preconditions or not preconditions[0].exact:
                self._weakest.blame([test for test in tests if test not in kept])
        else:
            if edge not in self._edge_preconditions:
                self._edge_preconditions[edge] = self._solver.preconditions(edge.conditions)
            preconditions = self._edge_preconditions[edge]
            if moved:
                preconditions = [
                    Precondition((*conjuncts(moved), *d.tests), d.exact) for d in preconditions
                ]
        if tracked is not None and moved:
            tracked = tracked.union(*(test.keys for test in moved))
        return self._weakest.narrow(kept, preconditions, tracked, split)

    def _never(self, starts: list[_State], limits: Limits) -> bool:
        """Whether the goal is out of reach even if steps could run in any order.

        This clears a key that is always written together with its flag, without a walk back to
        the start for each such read.
        """
        pending = list({frozenset(state.tests): state.tests for state in starts}.values())
        known, steps = [frozenset(tests) for tests in pending], 0
        while pending:
            tests = pending.pop()
            names = sorted({name for test in tests for name in test.keys})
            initial = {name: self._workflow.initial_value(name) for name in names}
            if any(isinstance(name, ScopedName) for name in names):
                return False
            if not (limits.survive and on_absent_keys(tests, initial)):
                if self._solver.possible([substitute(test, initial.get) for test in tests]):
                    return False
            changers = [self._ranges.changers.get(name, ()) for name in names]
            if sum(map(len, changers)) + len(self._ranges.havocking) > _SHORTCUT_STEPS:
                return False
            for step in dict.fromkeys(itertools.chain(*changers, self._ranges.havocking)):
                for superstep in self._stages.of.get(step, ()):
                    if (steps := steps + 1) > _SHORTCUT_STEPS:
                        return False
                    kept, moved = self._weakest.move(tests, superstep.after, superstep)
                    if kept is None:
                        continue
                    for before, _ in self._weakest.narrow(
                        kept, self._solver.preconditions(moved), None
                    ):
                        if not any(old <= before.keys() for old in known):
                            known.append(frozenset(before))
                            pending.append(before)
        return True
