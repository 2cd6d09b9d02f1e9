"""The search for a witness: a run that reaches a superstep with some conditions true.

It goes backwards, breadth first, and carries conditions on the state. At first it carries only
those on the keys of its goal, so unrelated flags do not multiply. If even that finds nothing, no
run does. A path that it finds is replayed with every condition; if the replay fails, the keys that
were to blame are carried too, and the search starts again.
"""

import heapq
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from burr_validate.analysis.budget import SearchAllowance
from burr_validate.analysis.preconditions import Tests, WeakestPreconditions, on_absent_keys
from burr_validate.analysis.presence import Presence, question_in
from burr_validate.analysis.ranges import ValueRanges
from burr_validate.analysis.solver import Precondition
from burr_validate.analysis.supersteps import Edge, Superstep, Supersteps
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import NOT_FOUND, SPENT, Doubt, Limits, Witness
from burr_validate.model.workflow import Workflow
from burr_validate.terms.logic import conjuncts
from burr_validate.terms.names import ScopedName
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import FALSE, TRUE, PathCondition, Term

_ROUNDS = 6
_SHORTCUT_STEPS = 16
_SHORTCUT_SIZE = 200
_MOST_COMPARED = 60  # Earlier states at a superstep, of which one may make a new one needless.


Survival = Mapping[Superstep, Sequence[Term]]  # What holds if a superstep does not fail.
__all__ = ["Limits", "Search", "Survival", "Witness"]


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

    def doubt(self) -> Doubt | None:
        """Where, going back from the goal, the path stops being sure."""
        state = self
        while state.rest and not state.rest.exact:
            state = state.rest
        if state.exact:
            return None
        return Doubt(state.superstep, state.edge, tuple(state.rest.tests) if state.rest else ())


class Search:
    def __init__(
        self,
        workflow: Workflow,
        ranges: ValueRanges,
        presence: Presence,
        supersteps: Supersteps,
        budget: SearchAllowance,
        outer: Callable[[PathCondition, Limits], Witness] | None,
    ) -> None:
        self._workflow = workflow
        self._supersteps = supersteps
        self._ranges = ranges
        self._presence = presence
        self._solver = budget.solver
        self._outer = outer
        self._budget = budget
        self._survival: Survival = {}  # Of the search under way.
        self._weakest = WeakestPreconditions(ranges, budget.solver)
        self._edge_preconditions: dict[Edge, list[Precondition]] = {}
        budget.add(len(supersteps.all))

    def find(
        self,
        supersteps: Sequence[Superstep],
        goal: PathCondition,
        limits: Limits,
        survival: Survival,
    ) -> Witness:
        self._survival = survival if limits.survive else {}
        starts: list[_State] = []
        with self._budget.one_search(len(self._supersteps.all)):
            starts = [
                _State(superstep, tests, exact, None, None)
                for tests, exact in self._weakest.narrow({}, self._solver.preconditions(goal), None)
                for superstep in supersteps
            ]
            if not starts or self._never(starts, limits):
                return NOT_FOUND
            if found := self._refine(starts, limits):
                return found._replace(goal=goal)
        if starts:
            with self._budget.one_search(len(self._supersteps.all)):
                return self._explore(starts, None, limits)._replace(goal=goal)
        return SPENT

    def _refine(self, starts: list[_State], limits: Limits) -> Witness | None:
        tracked = {name for state in starts for test in state.tests for name in test.keys}
        for _ in range(_ROUNDS):
            found = self._explore(starts, tracked, limits)
            if found.answer is Answer.UNSAT:
                return found
            self._weakest.blamed = set()
            replayed = self._replay(starts, found, limits)
            if replayed.answer >= found.answer:
                return replayed
            more = self._weakest.blamed - tracked
            tracked |= more or {k for edge in found.edges for t in edge.conditions for k in t.keys}
        return None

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
                for tests, exact in self._before(edge, state.tests, tracked):
                    if limits.survive and self._is_cleared(source, tests):
                        continue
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

    def _is_cleared(self, superstep: Superstep, tests: Tests) -> bool:
        for test in tests:
            if (asked := question_in(test)) and not self._presence.may_hold(superstep, asked):
                self._weakest.blame([test])
                return True
        return False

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
        doubt = state.doubt()
        if answer is Answer.UNKNOWN and not doubt and not (outer and outer.doubt):
            unsure = tuple(old for old, new in zip(state.tests, tests) if new is not TRUE)
            doubt = Doubt(state.superstep, None, unsure)
        return Witness(answer if state.exact else Answer.UNKNOWN, *state.path(), outer, doubt)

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
                for tests, exact in self._before(edge, state.tests, None, False)
                if exact or not sure
            ]
        results = [self._accept(state, limits) for state in states]
        return max(results, key=lambda each: each.answer, default=NOT_FOUND)

    def _before(
        self, edge: Edge, tests: Tests, tracked: set[str] | None, split: bool = True
    ) -> Iterator[tuple[Tests, bool]]:
        """What must hold before the edge's source, for the tests to hold after the edge."""
        self._solver.count(1 + len(tests) // 8)
        kept, moved = self._weakest.move(tests, edge.after, edge.source, edge.payload)
        if kept is None:
            return iter(())
        survival = self._survival.get(edge.source, ())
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
            if any(isinstance(name, ScopedName) or name in self._ranges.sent for name in names):
                return False
            if not (limits.survive and on_absent_keys(tests, initial)):
                if self._solver.possible([substitute(test, initial.get) for test in tests]):
                    return False
            changers = [self._ranges.changers.get(name, ()) for name in names]
            if sum(map(len, changers)) + len(self._ranges.havocking) > _SHORTCUT_STEPS:
                return False
            for step in dict.fromkeys(itertools.chain(*changers, self._ranges.havocking)):
                for superstep in self._supersteps.of.get(step, ()):
                    if (steps := steps + 1) > _SHORTCUT_STEPS:
                        return False
                    kept, moved = self._weakest.move(tests, superstep.after, superstep)
                    if kept is None:
                        continue
                    if sum(test.size for test in moved) > _SHORTCUT_SIZE:
                        return False
                    for before, _ in self._weakest.narrow(
                        kept, self._solver.preconditions(moved), None
                    ):
                        if not any(old <= before.keys() for old in known):
                            known.append(frozenset(before))
                            pending.append(before)
        return True
