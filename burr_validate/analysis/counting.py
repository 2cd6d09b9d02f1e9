"""Loops whose counter does move, and the limits that close them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from burr_validate.analysis.counters import comparisons, with_limits
from burr_validate.analysis.cycles import components
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import BranchChoice, Superstep
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits, Witness
from burr_validate.model.workflow import Step
from burr_validate.terms.algebra import ONE, ZERO, is_absent, length
from burr_validate.terms.logic import all_of, negate
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import FALSE, TRUE, Term, const, key, leaves, parts, sequence

_FAR = 10**6
_LONG_LIST = sequence("list", (ONE,) * 200)
_USUAL_LIMIT = const(2)  # Stands for a limit that another key holds.


class LoopLimit(NamedTuple):
    choice: BranchChoice  # A way round the loop.
    key: str
    spent: Term  # When the count closes that way.


class UndoneCount(NamedTuple):
    limit: LoopLimit
    resetter: Step
    found: Witness


def loops(supersteps: Sequence[Superstep]) -> Iterator[list[Step]]:
    for part in components(supersteps):
        yield list(dict.fromkeys(task for superstep in part for task in superstep.tasks))


def ways_round(loop: Sequence[Step]) -> Iterator[BranchChoice]:
    """The routes that stay in the loop, where their step has others too."""
    names = {step.name for step in loop}
    for step in loop:
        for fork in step.forks:
            for position, route in enumerate(fork.routes) if fork.kind != "edge" else ():
                if route.test is not FALSE and not names.isdisjoint(route.targets):
                    yield BranchChoice(step, fork, position)


def limits_of(facts: Facts, loop: Sequence[Step]) -> Iterator[LoopLimit]:
    """Each way round the loop that is open at a low count and closed at a high one."""
    for choice in ways_round(loop):
        taken = all_of(choice.taken())
        for test in comparisons(taken):
            for name in sorted(test.keys):
                spent = _spent(test, name)
                if spent and any(max(_moves(step, name)) > 0 for step in loop):
                    if not facts.solver.possible((taken, spent)):
                        yield LoopLimit(choice, name, spent)


def _spent(test: Term, name: str) -> Term | None:
    is_list = any(part.op == "len" and name in part.keys for part in parts(test))

    def at(count: Term) -> Term:
        return substitute(with_limits(test, name), lambda n: count if n == name else _USUAL_LIMIT)

    low, high = map(at, (sequence("list", ()), _LONG_LIST) if is_list else (ZERO, const(_FAR)))
    if {low, high} != {TRUE, FALSE}:
        return None
    return all_of((test if high is TRUE else negate(test), negate(is_absent(key(name)))))


def _moves(step: Step, name: str) -> list[int]:
    """What the step may add to a high count, or to a long list. -1 if it may do anything else."""
    change = step.after(name)
    if change is None:
        return [0]
    if any(each.kind is list for each in leaves(change)):
        far, value = len(_LONG_LIST.args), length(substitute(change, {name: _LONG_LIST}.get))
    else:
        far, value = _FAR, substitute(change, {name: const(_FAR)}.get)
    return [v.tag - far if v.op == "const" and v.kind is int else -1 for v in leaves(value)]


def resetters(facts: Facts, name: str) -> set[Step]:
    """The steps that may do anything to the key but add to it."""
    return {step for step in facts.ranges.changing(name) if min(_moves(step, name)) < 0}


def undone_counts(facts: Facts) -> Iterator[UndoneCount]:
    """Limits that are never met, since every way round the loop sets the count back."""
    steps = facts.workflow.steps
    for loop in loops(facts.supersteps.all):
        for limit in limits_of(facts, loop):
            step, route = limit.choice.step, limit.choice.route
            assert route is not None
            setting = [e for e in loop if (e.after(limit.key) or key(limit.key)).op == "const"]
            targets = [steps[name] for name in route.targets]
            if not setting or step in facts.graph.nearest_first(targets, avoid=setting):
                continue
            if facts.reach(step, (limit.spent,), Limits(survive=False)).answer is Answer.UNSAT:
                found = facts.reach(step, limit.choice.taken(), Limits(survive=False))
                if found.answer is not Answer.UNSAT:
                    yield UndoneCount(limit, setting[0], found)
