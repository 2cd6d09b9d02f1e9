"""The search for a witness: a run that reaches a stage with some conditions true.

It goes backwards, breadth first, and carries conditions on the state. At first it carries only
those on the keys of its goal, so unrelated flags do not multiply. If even that finds nothing, no
run does. A path that it finds is replayed with every condition; if the replay fails, the keys that
were to blame are carried too, and the search starts again.
"""

import heapq
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from burr_validate.analysis.preconditions import Carrier, Tests, on_absent_keys
from burr_validate.analysis.ranges import Domains
from burr_validate.analysis.solver import Demand, Solver
from burr_validate.analysis.supersteps import Link, Stage, Stages
from burr_validate.analysis.theory import Answer
from burr_validate.model.workflow import Workflow
from burr_validate.terms.logic import conjuncts
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import FALSE, TRUE, Guard, Term

# The budget, in links followed and conditions solved: a fixed part, and a part for each stage.
ONE_SEARCH = (8_000, 10)
ALL_SEARCHES = (100_000, 100)
_ROUNDS = 6
_SHORTCUT_STEPS = 16
_MOST_COMPARED = 60  # Earlier states at a stage, of which one may make a new one needless.


class Finding(NamedTuple):
    answer: Answer
    links: tuple[Link, ...] = ()
    stage: Stage | None = None
    outer: "Finding | None" = None  # How the run reached this sub-graph.
    spent: bool = False

    @property
    def pauses(self) -> bool:
        return any(link.pauses for link in self.links) or bool(self.outer and self.outer.pauses)


NOT_FOUND = Finding(Answer.NO)
SPENT = Finding(Answer.MAYBE, spent=True)


class Limits(NamedTuple):
    survive: bool = True  # The run has not already failed.
    pause: bool = True  # It may pass a halt.
    avoid: Collection[Stage] = ()


class _State(NamedTuple):
    stage: Stage
    tests: Tests  # On the state that the stage is given.
    exact: bool
    link: Link | None  # The way on towards the goal.
    rest: "_State | None"

    def path(self) -> tuple[tuple[Link, ...], Stage]:
        links, state = [], self
        while state.link and state.rest:
            links.append(state.link)
            state = state.rest
        return tuple(links), state.stage


class _OutOfBudget(Exception):
    pass


class Search:
    def __init__(
        self,
        workflow: Workflow,
        stages: Stages,
        domains: Domains,
        solver: Solver,
        outer: Callable[[Guard, Limits], Finding] | None,
    ) -> None:
        self._workflow = workflow
        self._stages = stages
        self._domains = domains
        self._solver = solver
        self._outer = outer
        self._total = ALL_SEARCHES[0] + ALL_SEARCHES[1] * len(stages.all)
        self._left = 0
        self._paid = 0  # The solver's work that the budget has been charged for.
        self._carrier = Carrier(domains, solver)
        self._link_demands: dict[Link, list[Demand]] = {}
        self.survival: dict[Stage, list[Term]] = {}  # What holds if a stage does not fail.

    def find(self, stages: Sequence[Stage], goal: Guard, limits: Limits = Limits()) -> Finding:
        starts = [
            _State(stage, tests, exact, None, None)
            for tests, exact in self._carrier.narrow({}, self._solver.demands(goal), None)
            for stage in stages
        ]
        if not starts or self._never(starts, limits):
            return NOT_FOUND
        tracked = {name for state in starts for test in state.tests for name in test.keys}
        try:
            self._refill()
            for _ in range(_ROUNDS):
                found = self._explore(starts, tracked, limits)
                if found.answer is Answer.NO:
                    return found
                self._carrier.blamed = set()
                replayed = self._replay(starts, found, limits)
                if replayed.answer >= found.answer:
                    return replayed
                more = self._carrier.blamed - tracked
                tracked |= more or {k for link in found.links for t in link.guard for k in t.keys}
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

    def _explore(self, starts: list[_State], tracked: set[str] | None, limits: Limits) -> Finding:
        """With every key tracked, it heads straight for the start instead of going by layers."""
        order = itertools.count()
        queue = [(0, next(order), state) for state in starts]
        seen: dict[Stage, list[tuple[frozenset[Term], bool]]] = {}
        exactly: set[tuple[Stage, frozenset[Term], bool]] = set()
        result = NOT_FOUND
        while queue:
            rank, _, state = heapq.heappop(queue)
            if not state.exact and result is not NOT_FOUND:
                continue
            if not state.stage.depth:
                found = self._accept(state, limits)
                if found.answer is Answer.YES:
                    return found
                result = found if found.answer is Answer.MAYBE else result
                continue
            for link in state.stage.incoming:
                source = link.source
                if (link.pauses and not limits.pause) or source in limits.avoid:
                    continue
                for tests, exact in self._before(link, state.tests, tracked, limits.survive):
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
                        queue, (priority, next(order), _State(source, tests, exact, link, state))
                    )
        return result

    def _accept(self, state: _State, limits: Limits) -> Finding:
        """Whether the initial state passes the tests."""
        initial = {name: self._workflow.initial_value(name) for t in state.tests for name in t.keys}
        if limits.survive and (failed := on_absent_keys(state.tests, initial)):
            self._carrier.blame(failed)
            return NOT_FOUND
        tests = tuple(substitute(test, initial.get) for test in state.tests)
        outer = self._outer(tests, limits) if self._outer else None
        answer = outer.answer if outer else self._solver.answer(tests)
        if answer is not Answer.YES:
            wrong = [old for old, new in zip(state.tests, tests) if new is FALSE]
            self._carrier.blame(
                wrong or [old for old, new in zip(state.tests, tests) if new is not TRUE]
            )
        if answer is Answer.NO:
            return NOT_FOUND
        return Finding(answer if state.exact else Answer.MAYBE, *state.path(), outer)

    def _replay(self, starts: list[_State], found: Finding, limits: Limits) -> Finding:
        """The same path with every condition. An unproved path need only stay possible."""
        sure = found.answer is Answer.YES
        states = [each for each in starts if each.stage is found.stage and each.exact >= sure]
        # The last state is the one that asks least.
        for link in reversed(found.links):
            states = [
                _State(link.source, tests, exact and state.exact, link, state)
                for state in states[-1:]
                for tests, exact in self._before(link, state.tests, None, limits.survive, False)
                if exact or not sure
            ]
        results = [self._accept(state, limits) for state in states]
        return max(results, key=lambda each: each.answer, default=NOT_FOUND)

    def _before(
        self, link: Link, tests: Tests, tracked: set[str] | None, survive: bool, split: bool = True
    ) -> Iterator[tuple[Tests, bool]]:
        """What must hold before the link's source, for the tests to hold after the link."""
        cost = 1 + len(tests) // 25 + self._solver.work - self._paid
        self._paid = self._solver.work
        self._left -= cost
        self._total -= cost
        if self._left < 0 or self._total < 0:
            raise _OutOfBudget
        kept, moved = self._carrier.move(tests, link.after, link.source, link.payload)
        if kept is None:
            return iter(())
        survival = self.survival.get(link.source, ()) if survive else ()
        if survival or any(test.flags for test in moved):
            demands = self._solver.demands([*moved, *link.guard, *survival])
            if not demands or not demands[0].exact:
                self._carrier.blame([test for test in tests if test not in kept])
        else:
            if link not in self._link_demands:
                self._link_demands[link] = self._solver.demands(link.guard)
            demands = self._link_demands[link]
            if moved:
                demands = [Demand((*conjuncts(moved), *d.tests), d.exact) for d in demands]
        if tracked is not None and moved:
            tracked = tracked.union(*(test.keys for test in moved))
        return self._carrier.narrow(kept, demands, tracked, split)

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
            if any("\0" in name for name in names):
                return False
            if not (limits.survive and on_absent_keys(tests, initial)):
                if self._solver.possible([substitute(test, initial.get) for test in tests]):
                    return False
            changers = [self._domains.changers.get(name, ()) for name in names]
            if sum(map(len, changers)) + len(self._domains.sweepers) > _SHORTCUT_STEPS:
                return False
            for step in dict.fromkeys(itertools.chain(*changers, self._domains.sweepers)):
                for stage in self._stages.of.get(step, ()):
                    if (steps := steps + 1) > _SHORTCUT_STEPS:
                        return False
                    kept, moved = self._carrier.move(tests, stage.after, stage)
                    if kept is None:
                        continue
                    for before, _ in self._carrier.narrow(kept, self._solver.demands(moved), None):
                        if not any(old <= before.keys() for old in known):
                            known.append(frozenset(before))
                            pending.append(before)
        return True
