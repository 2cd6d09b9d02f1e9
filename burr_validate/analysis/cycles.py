"""Traps: cycles that a run cannot leave once certain conditions hold."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from burr_validate.analysis.solver import Solver
from burr_validate.analysis.supersteps import Stage
from burr_validate.terms.algebra import touched
from burr_validate.terms.logic import all_of, negate
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import TRUE, Guard, Term, is_ambient, key, parts

_ROUNDS = 6  # How deeply loops inside loops are looked into.
_MOST_EXITS = 60


class Trap(NamedTuple):
    stages: list[Stage]
    holds: Guard  # No exit is open, and no stage of the cycle can change that.


def components(stages: Collection[Stage]) -> Iterator[list[Stage]]:
    """The strongly connected parts that hold a cycle, by Tarjan's method without recursion."""
    inside = set(stages)
    number: dict[Stage, int] = {}
    low: dict[Stage, int] = {}
    stack: list[Stage] = []
    for root in stages:
        if root in number:
            continue
        number[root] = low[root] = len(number)
        stack.append(root)
        path = [(root, iter(root.links))]
        while path:
            stage, links = path[-1]
            for link in links:
                target = link.target
                if target is None or target not in inside:
                    continue
                if target not in number:
                    number[target] = low[target] = len(number)
                    stack.append(target)
                    path.append((target, iter(target.links)))
                    break
                low[stage] = min(low[stage], number[target])
            else:
                path.pop()
                if low[stage] < number[stage]:
                    low[path[-1][0]] = min(low[path[-1][0]], low[stage])
                    continue
                part = [stack.pop()]
                while part[-1] is not stage:
                    part.append(stack.pop())
                inside.difference_update(part)
                if len(part) > 1 or any(link.target is stage for link in stage.links):
                    yield part[::-1]


def _may_stop(stage: Stage) -> bool:
    if stage.halts_before or stage.halts_after or stage.cut:
        return True
    for task in stage.tasks:
        if task.raises or task.gaps or task.interrupt or task.pauses_inside:
            return True
        if task.completes is not TRUE:
            return True
    return False


def _is_unsteady(test: Term) -> bool:
    """Whether the test may change its answer though no key is written."""
    return bool(test.flags) or any(
        part.op in ("call", "touched")
        or (part.op == "method" and part.kind is None and part.tag != "get")
        or (part.op == "key" and is_ambient(part.tag))
        for part in parts(test)
    )


def traps(stages: list[Stage], failing: Collection[Stage], solver: Solver) -> Iterator[Trap]:
    """A stage that offers a way out is taken away, as a smaller cycle may avoid it."""
    pending = [([s for s in stages if s not in failing and not _may_stop(s)], 0)]
    while pending:
        candidates, depth = pending.pop()
        for cycle in components(candidates):
            holds, ways_out = _examine(cycle, solver)
            if not ways_out:
                yield Trap(cycle, holds)
            elif depth < _ROUNDS and len(ways_out) < len(cycle):
                pending.append(([stage for stage in cycle if stage not in ways_out], depth + 1))


def _examine(cycle: list[Stage], solver: Solver) -> tuple[Guard, set[Stage]]:
    inside, closed, ways_out = set(cycle), [], set()
    lent = {name: touched(key(name)) for s in cycle for task in s.tasks for name in task.lends}
    for stage in cycle:
        for link in stage.links:
            if link.target not in inside and solver.possible(link.guard):
                test = all_of(link.guard)
                if test is TRUE or _is_unsteady(substitute(test, lent.get) if lent else test):
                    ways_out.add(stage)
                else:
                    closed.append(negate(test))
    if ways_out:
        return (), ways_out
    tests_on: dict[str, list[Term]] = {}
    for test in closed:
        for name in test.keys:
            tests_on.setdefault(name, []).append(test)
    for stage in cycle:
        sweeps = any(task.after("") is not None for task in stage.tasks)
        names = tests_on if sweeps else [n for task in stage.tasks for n in task.changes]
        affected = list(dict.fromkeys(test for name in names for test in tests_on.get(name, ())))
        if not affected:
            continue
        opened = negate(all_of(substitute(test, stage.after) for test in affected))
        if len(affected) > _MOST_EXITS or any(
            solver.possible((*affected, *link.guard, opened))
            for link in stage.links
            if link.target in inside
        ):
            ways_out.add(stage)
    return tuple(closed), ways_out
