"""Limits that do not limit: a way back into a loop is guarded by a counter that stands still."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from burr_validate.analysis.counters import with_limits
from burr_validate.analysis.cycles import components
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer, core
from burr_validate.analysis.witness import Limits, Witness
from burr_validate.model.workflow import Route, Step
from burr_validate.terms.logic import all_of, negate
from burr_validate.terms.rewriting import assume, substitute
from burr_validate.terms.term import ABSENT, FALSE, TRUE, Term, is_ground, leaves, parts

_LARGEST_TEST = 300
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
        if any(step.loose is not FALSE or step.may_reach for step in steps):
            continue
        loop = _Loop(facts, steps)
        for choice, test, name in loop.limits():
            if (followed := followed + 1) <= _MOST_LIMITS:
                yield from loop.examine(choice, test, name)


def _comparisons(test: Term) -> list[Term]:
    """The comparisons of size in a condition."""
    if test.size > _LARGEST_TEST or not test.keys:
        return []
    return [
        part
        for part in parts(test)
        if part.op == "<" or (part.op == "==" and part.args[1].kind is int)
        if part.keys
    ]


class _Loop:
    """The steps that can all follow each other. They may form several cycles."""

    def __init__(self, facts: Facts, steps: Sequence[Step]) -> None:
        self._facts = facts
        self._steps = dict.fromkeys(steps)
        self._moving = set(facts.workflow.entry.caller_writes or ())
        for step in steps:
            for name, change in step.changes.items():
                if name not in self._moving and not _is_reset(name, change):
                    self._moving.add(name)

    def limits(self) -> Iterator[tuple[BranchChoice, Term, str]]:
        """Each route with a test that its counter passes at first, and that it needs to pass."""
        for step in self._steps:
            if not any(map(self._may_count, _tested_keys(step))):
                continue
            for choice in _choices(step):
                for each in self._guards(choice):
                    if self._moving.isdisjoint(each.keys) and (name := self._counter(each)):
                        yield choice, each, name

    def _may_count(self, name: str) -> bool:
        """Whether the key stands still in the loop, and is only ever set to a count."""
        if name in self._moving:
            return False
        return all(
            name in each.keys or _is_count(each) for each in self._facts.ranges.written(name)
        )

    def _guards(self, choice: BranchChoice) -> Iterator[Term]:
        """The comparisons, or their opposites, that must hold for the route to be taken."""
        taken = with_limits(all_of(choice.taken()))
        for test in dict.fromkeys(_comparisons(taken)):
            for needed in (test, negate(test)):
                if not self._facts.solver.possible((taken, negate(needed))):
                    yield needed

    def _counter(self, test: Term) -> str | None:
        """The key that would have to move, if each value that it is known to hold passes."""
        starts = {name: self._starts(name, test) for name in sorted(test.keys)}
        counters = [name for name, values in starts.items() if values]
        if not counters or test.flags or any(values is None for values in starts.values()):
            return None
        name = min(counters, key=lambda name: min(map(_size, starts[name] or ())))
        settings = {other: values[0] for other, values in starts.items() if values}
        values = starts[name] or ()
        answers = {substitute(test, {**settings, name: value}.get) for value in values}
        if answers == {TRUE}:
            return name
        is_open = FALSE not in answers and min(map(_size, values)) <= 1
        return name if is_open and len(starts) == 2 and len(counters) == 1 else None

    def _starts(self, name: str, test: Term) -> list[Term] | None:
        """The numbers or lists that the key is set to. None if it is a result, not a count."""
        facts = self._facts
        if not self._may_count(name):
            return None
        written = [each for each in facts.ranges.written(name) if name not in each.keys]
        first = facts.workflow.initial_value(name)
        if first.op == "key" and facts.outer:
            first = facts.outer.facts.workflow.initial_value(first.tag)
        if values := written + [first] * _is_count(first):
            is_lent = any(name in step.escapes for step in self._steps)
            return None if is_lent and any(each.kind is list for each in values) else values
        has_default = is_ground(substitute(_side(test, name), {name: ABSENT}.get)) and any(
            part.op == "holds" and part.tag is ABSENT and name in part.keys for part in parts(test)
        )
        return [ABSENT] if has_default else []

    def examine(self, choice: BranchChoice, test: Term, name: str) -> Iterator[StillCounter]:
        facts, step, route = self._facts, choice.step, choice.route
        assert route is not None
        if self._is_limited(choice) or not (cycle := self._way_back(step, route, self._is_open)):
            return
        others = [each for each in _choices(step, ends=True) if each.fork is choice.fork]
        rest = assume(with_limits(all_of(choice.taken())), core(test), test.op != "not")
        at_limit = [
            each
            for each in others
            if facts.solver.possible((*map(with_limits, each.taken()), rest, negate(test)))
        ]
        if any(self._leaves(each, name) for each in at_limit if each.route is not route):
            found = facts.reach(step, choice.taken(), Limits(survive=False))
            if found.answer is not Answer.UNSAT:
                yield StillCounter(step, route, name, cycle, found)

    def _is_limited(self, choice: BranchChoice) -> bool:
        """Whether a counter that does move guards the route."""
        ranges = self._facts.ranges
        return any(
            name in value.keys and value.op != "touched"
            for test in self._guards(choice)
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


def _is_count(value: Term) -> bool:
    """A whole number, or a list that is yet to be filled."""
    return (value.op == "const" and value.kind is int) or (value.op == "list" and not value.args)


def _side(test: Term, name: str) -> Term:
    comparison = test.args[0] if test.op == "not" else test
    return next(side for side in comparison.args if name in side.keys)


def _size(value: Term) -> int:
    return abs(value.tag) if value.kind is int else 0
