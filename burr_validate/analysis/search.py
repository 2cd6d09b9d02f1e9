"""The search for a witness: a run that reaches a stage with some conditions true.

It goes backwards, breadth first, and carries conditions on the state. At first it carries only
those on the keys of its goal, so unrelated flags do not multiply. If even that finds nothing, no
run does. A path that it finds is replayed with every condition; if the replay fails, the keys that
were to blame are carried too, and the search starts again.
"""

import heapq
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from burr_validate.analysis.atoms import Answer, core
from burr_validate.analysis.domains import Domains
from burr_validate.analysis.solver import Demand, Solver
from burr_validate.analysis.stages import Link, Stage, Stages
from burr_validate.model.logic import conjuncts
from burr_validate.model.rewriting import compact, substitute
from burr_validate.model.terms import ABSENT, FALSE, TRUE, Guard, Term
from burr_validate.model.workflow import Workflow

# The budget, in links followed and conditions solved: a fixed part, and a part for each stage.
ONE_SEARCH = (8_000, 10)
ALL_SEARCHES = (100_000, 100)
_ROUNDS = 6
_SHORTCUT_STEPS = 16
_MOST_SPLITS = 32
_MOST_COMPARED = 60  # Earlier states at a stage, of which one may make a new one needless.

Tests = dict[Term, None]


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
        self._blamed: set[str] = set()
        self._link_demands: dict[Link, list[Demand]] = {}
        self.survival: dict[Stage, list[Term]] = {}  # What holds if a stage does not fail.

    def locally(self, goal: Iterable[Term]) -> Answer:
        """Whether the goal can hold in some state, with no thought of how a run gets there."""
        for demand in self._solver.demands(goal):
            if self._solver.possible(demand.tests):
                return Answer.YES if demand.exact else Answer.MAYBE
        return Answer.NO

    def find(self, stages: Sequence[Stage], goal: Guard, limits: Limits = Limits()) -> Finding:
        starts = [
            _State(stage, tests, exact, None, None)
            for tests, exact in self._narrow({}, self._solver.demands(goal), None)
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
                self._blamed = set()
                replayed = self._replay(starts, found, limits)
                if replayed.answer >= found.answer:
                    return replayed
                more = self._blamed - tracked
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
        if limits.survive and (failed := _on_absent_keys(state.tests, initial)):
            self._blame(failed)
            return NOT_FOUND
        tests = tuple(substitute(test, initial.get) for test in state.tests)
        if self._outer:
            outer: Finding | None = self._outer(tests, limits)
            answer = outer.answer if outer else Answer.NO
        else:
            outer, answer = None, self.locally(tests)
        if answer is not Answer.YES:
            wrong = [old for old, new in zip(state.tests, tests) if new is FALSE]
            self._blame(wrong or [old for old, new in zip(state.tests, tests) if new is not TRUE])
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

    def _blame(self, tests: Iterable[Term]) -> None:
        for test in tests:
            self._blamed |= test.keys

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
        kept, moved = self._move(tests, link.after, link.source, link.payload)
        if kept is None:
            return iter(())
        survival = self.survival.get(link.source, ()) if survive else ()
        if survival or any(test.flags for test in moved):
            demands = self._solver.demands([*moved, *link.guard, *survival])
            if not demands or not demands[0].exact:
                self._blame([test for test in tests if test not in kept])
        else:
            if link not in self._link_demands:
                self._link_demands[link] = self._solver.demands(link.guard)
            demands = self._link_demands[link]
            if moved:
                demands = [Demand((*conjuncts(moved), *d.tests), d.exact) for d in demands]
        if tracked is not None and moved:
            tracked = tracked.union(*(test.keys for test in moved))
        return self._narrow(kept, demands, tracked, split)

    def _move(
        self,
        tests: Tests,
        after: Callable[[str], Term | None],
        stage: Stage,
        payload: Collection[str] | None = None,
    ) -> tuple[Tests | None, list[Term]]:
        """The tests that a stage leaves alone, and the others in terms of its old state."""
        task, kept, moved = stage.tasks[0], tests, []
        simple = len(stage.tasks) == 1 and task.wipes is task.loose is FALSE and not payload
        changed = task.changes
        for test in tests:
            if simple and test.keys.isdisjoint(changed):
                continue
            values = {name: after(name) for name in test.keys}
            if any(values.values()):
                new = compact(substitute(test, values.get))
                if new is FALSE:
                    self._blame((test,))
                    return None, []
                if kept is tests:
                    kept = dict(tests)
                del kept[test]
                if new is not TRUE:
                    moved.append(new)
        return kept, moved

    def _narrow(
        self, tests: Tests, demands: list[Demand], tracked: set[str] | None, split: bool = True
    ) -> Iterator[tuple[Tests, bool]]:
        """The tests with each demand added, where that is no contradiction."""
        for demand in demands:
            asked = demand.tests
            if tracked is not None:  # A test on other keys matters only if it can never hold.
                asked = tuple(
                    test
                    for test in asked
                    if not tracked.isdisjoint(test.keys) or self._domains.is_ruled_out(test)
                )
            settled = list(map(self._domains.settle, asked))
            if any(test.flags for test in settled):  # A setting has met unread code.
                again = self._solver.demands(settled)
                again = [each._replace(exact=each.exact and demand.exact) for each in again]
                yield from self._narrow(tests, again, tracked, split)
                continue
            for narrowed in self._add(tests, conjuncts(settled), tracked, split):
                yield narrowed, demand.exact

    def _add(
        self, tests: Tests, new: list[Term], tracked: set[str] | None, split: bool
    ) -> list[Tests]:
        """Splitting tests into plain ones keeps them from growing with each round of a loop."""
        plain, compound = [], []
        for test in new:
            if test in tests:
                continue
            ways = self._solver.ways(test) if split and self._solver.options(test) else None
            if ways is not None:
                compound.append((test, ways))
            elif tracked is None or test.keys <= tracked:
                plain.append(test)
        found = self._with(tests, plain)
        for test, ways in compound:
            if len(found) * len(ways) > _MOST_SPLITS:
                ways = [[test]]
            settled = (conjuncts(map(self._domains.settle, way)) for way in ways)
            kept = [[t for t in way if tracked is None or t.keys <= tracked] for way in settled]
            if all(kept) and not any(each.flags for way in kept for each in way):
                found = _weakest([n for old in found for w in kept for n in self._with(old, w)])
            elif all(kept):
                found = [narrowed for old in found for narrowed in self._with(old, [test])]
        return found

    def _with(self, tests: Tests, new: list[Term]) -> list[Tests]:
        new = [test for test in new if test not in tests]
        if not new:
            return [tests]
        names = frozenset().union(*(test.keys for test in new))
        related = [*new, *(test for test in tests if not names.isdisjoint(test.keys))]
        if self._solver.possible(related):
            return [{**tests, **dict.fromkeys(new)}]
        self._blame(related)
        return []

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
            if not (limits.survive and _on_absent_keys(tests, initial)):
                if self._solver.possible([substitute(test, initial.get) for test in tests]):
                    return False
            changers = [self._domains.changers.get(name, ()) for name in names]
            if sum(map(len, changers)) + len(self._domains.sweepers) > _SHORTCUT_STEPS:
                return False
            for step in dict.fromkeys(itertools.chain(*changers, self._domains.sweepers)):
                for stage in self._stages.of.get(step, ()):
                    if (steps := steps + 1) > _SHORTCUT_STEPS:
                        return False
                    kept, moved = self._move(tests, stage.after, stage)
                    if kept is None:
                        continue
                    for before, _ in self._narrow(kept, self._solver.demands(moved), None):
                        if not any(old <= before.keys() for old in known):
                            known.append(frozenset(before))
                            pending.append(before)
        return True


def _on_absent_keys(tests: Iterable[Term], values: dict[str, Term]) -> list[Term]:
    """Tests that look at the value of an absent key. The run has failed at that read already."""
    return [
        test
        for test in tests
        if core(test).op in ("truthy", "==", "<", "is")
        and any(arg.op == "key" and values[arg.tag] is ABSENT for arg in core(test).args)
    ]


def _weakest(options: list[Tests]) -> list[Tests]:
    """The options, without those that ask all that another asks."""
    kept: list[Tests] = []
    for option in sorted(options, key=len):
        if not any(other.keys() <= option.keys() for other in kept):
            kept.append(option)
    return kept
