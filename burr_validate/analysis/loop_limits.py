"""Limits that do not limit: a way back into a loop is guarded by a counter that stands still."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from burr_validate.analysis.counters import Counters, CounterTrial, comparisons
from burr_validate.analysis.cycles import components
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits, Witness
from burr_validate.model.workflow import Route, Step
from burr_validate.terms.algebra import mutated
from burr_validate.terms.logic import all_of
from burr_validate.terms.term import FALSE, TRUE, Term, key, leaves

_MOST_LIMITS = 20  # That are followed round their loops, in one graph.


class StillCounter(NamedTuple):
    step: Step
    route: Route  # The way back.
    key: str
    cycle: list[Step]
    found: Witness


def still_counters(facts: Facts) -> Iterator[StillCounter]:
    followed = 0
    for part in components(facts.supersteps.all):
        steps = list(dict.fromkeys(task for superstep in part for task in superstep.tasks))
        if any(step.open is not FALSE or step.may_reach for step in steps):
            continue
        loop = _Loop(facts, steps)
        for choice, trial in loop.candidates():
            if (followed := followed + 1) <= _MOST_LIMITS and (
                found := loop.examine(choice, trial)
            ):
                yield found


class _Loop:
    """The steps that can all follow each other. They may form several cycles."""

    def __init__(self, facts: Facts, steps: Sequence[Step]) -> None:
        self._facts = facts
        self._steps = dict.fromkeys(steps)
        self._moving = set(facts.workflow.scenario.caller_writes or ())
        for step in steps:
            for name, change in step.changes.items():
                if name not in self._moving and not _is_reset(name, change):
                    self._moving.add(name)
        escaped = {name for step in steps for name in step.escapes}
        changes = (each for step in steps for each in step.changes.items())
        written = {name for name, change in changes if change != mutated(key(name))}
        self._counters = Counters(facts.workflow, facts.ranges, self._moving, escaped, written)

    def candidates(self) -> Iterator[tuple[BranchChoice, CounterTrial]]:
        """Each route with a counter that stands still, and would close it if it moved."""
        for step in self._steps:
            names = [name for name in sorted(_tested_keys(step)) if self._counters.starts(name)]
            for choice in _choices(step) if names else ():
                taken = _test_of(choice, names)
                for trial in self._counters.trials(taken, names):
                    opens = (
                        self._facts.solver.possible([trial.at(taken, v)]) for v in trial.starts
                    )
                    if all(opens) and not self._facts.solver.possible([trial.at(taken, trial.end)]):
                        yield choice, trial
                        break

    def examine(self, choice: BranchChoice, trial: CounterTrial) -> StillCounter | None:
        facts, step, route = self._facts, choice.step, choice.route
        assert route is not None
        if self._is_limited(choice) or not (cycle := self._way_back(step, route, self._is_open)):
            return None
        before = trial.at(_test_of(choice, [trial.key]), trial.starts[0])
        for other in _choices(step, ends=True):
            if other.fork is choice.fork and other.route is not route:
                after = trial.at(_test_of(other, [trial.key]), trial.end)
                opens = facts.solver.possible((before, after))
                if opens and self._leaves(other, trial.key):
                    found = facts.reach(step, choice.taken(), Limits(survive=False))
                    is_met = found.answer is not Answer.UNSAT
                    return StillCounter(step, route, trial.key, cycle, found) if is_met else None
        return None

    def _is_limited(self, choice: BranchChoice) -> bool:
        """Whether a counter that does move guards the route."""
        ranges = self._facts.ranges
        return any(
            name in value.keys and value.op != "mutated"
            for test in comparisons(all_of(choice.taken()))
            for name in test.keys & self._moving
            for value in ranges.written(name)
        )

    def _is_open(self, choice: BranchChoice) -> bool:
        return not self._pauses(choice.step) and not self._is_limited(choice)

    def _pauses(self, step: Step) -> bool:
        return step in self._facts.halting or bool(step.interrupt) or step.pauses_inside

    def _leaves(self, choice: BranchChoice, name: str) -> bool:
        """Whether the route gets back only past a pause, or a step that resets the counter."""

        def goes_on(each: BranchChoice) -> bool:
            return not self._pauses(each.step) and name not in each.step.changes

        return not (choice.route and self._way_back(choice.step, choice.route, goes_on))

    def _way_back(
        self, last: Step, route: Route, may_take: Callable[[BranchChoice], bool]
    ) -> list[Step]:
        """The shortest cycle that begins with the route. Empty if there is none."""
        steps = self._facts.workflow.steps
        came_from = {steps[name]: last for name in route.targets}
        pending = [] if self._pauses(last) else list(came_from)
        for step in pending:  # It grows on the way.
            if step is last:
                cycle = [last]
                while came_from[cycle[-1]] is not last:
                    cycle.append(came_from[cycle[-1]])
                return cycle[::-1]
            closed = [each.route for each in _choices(step) if not may_take(each)]
            for target, way, _ in self._facts.graph.ways_on(step):
                if target in self._steps and target not in came_from:
                    if not any(way is each for each in closed):
                        came_from[target] = step
                        pending.append(target)
        return []


def _test_of(choice: BranchChoice, counters: Sequence[str]) -> Term:
    """A step that sets its counter to a constant would hide the limit, so that is left undone."""
    changes = choice.step.changes
    if any(changes[name].op == "const" for name in counters if name in changes):
        choice = choice._replace(fork=choice.fork._replace(after=False))
    return all_of(choice.taken())


def _tested_keys(step: Step) -> set[str]:
    """The keys that its routes test, and those from which it works such a key out."""
    names = {name for fork in step.forks for route in fork.routes for name in route.test.keys}
    return names.union(*(step.changes[name].keys for name in names if name in step.changes))


def _choices(step: Step, ends: bool = False) -> Iterator[BranchChoice]:
    """With `ends`, also those that lead nowhere."""
    for fork in step.forks:
        for position, route in enumerate(fork.routes):
            if route.test is not FALSE and (ends or route.targets):
                yield BranchChoice(step, fork, position)
        if ends and fork.ordered and fork.routes[-1].test is not TRUE:
            yield BranchChoice(step, fork, len(fork.routes))


def _is_reset(name: str, change: Term) -> bool:
    """Whether the change only keeps the value, or sets a constant."""
    for each in leaves(change):
        if (each.keys or each.flags) and (each.op != "key" or each.tag != name):
            return False
    return True
