"""Traps: cycles that a run cannot leave once certain conditions hold."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from burr_validate.analysis.counters import with_limits
from burr_validate.analysis.solver import Solver
from burr_validate.analysis.supersteps import Superstep
from burr_validate.terms.algebra import mutated
from burr_validate.terms.logic import all_of, negate
from burr_validate.terms.names import RunConstant
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import TRUE, PathCondition, Term, key, parts

_ROUNDS = 6  # How deeply loops inside loops are looked into.
_MOST_EXITS = 60


class Trap(NamedTuple):
    supersteps: list[Superstep]
    holds: PathCondition  # No exit is open, and no superstep of the cycle can change that.


def components(supersteps: Collection[Superstep]) -> Iterator[list[Superstep]]:
    """The strongly connected parts that hold a cycle, by Tarjan's method without recursion."""
    inside = set(supersteps)
    number: dict[Superstep, int] = {}
    low: dict[Superstep, int] = {}
    stack: list[Superstep] = []
    for root in supersteps:
        if root in number:
            continue
        number[root] = low[root] = len(number)
        stack.append(root)
        path = [(root, iter(root.edges))]
        while path:
            superstep, edges = path[-1]
            for edge in edges:
                target = edge.target
                if target is None or target not in inside:
                    continue
                if target not in number:
                    number[target] = low[target] = len(number)
                    stack.append(target)
                    path.append((target, iter(target.edges)))
                    break
                low[superstep] = min(low[superstep], number[target])
            else:
                path.pop()
                if low[superstep] < number[superstep]:
                    low[path[-1][0]] = min(low[path[-1][0]], low[superstep])
                    continue
                part = [stack.pop()]
                while part[-1] is not superstep:
                    part.append(stack.pop())
                inside.difference_update(part)
                if len(part) > 1 or any(edge.target is superstep for edge in superstep.edges):
                    yield part[::-1]


def _may_stop(superstep: Superstep) -> bool:
    if superstep.halts_before or superstep.halts_after or superstep.cut:
        return True
    for task in superstep.tasks:
        if task.raises or task.gaps or task.interrupt or task.pauses_inside:
            return True
        if task.completes is not TRUE:
            return True
    return False


def is_unsteady(test: Term) -> bool:
    """Whether the test may change its answer though no key is written."""
    return bool(test.flags) or any(
        part.op in ("call", "mutated")
        or (part.op == "method" and part.kind is None and part.tag != "get")
        or (part.op == "key" and isinstance(part.tag, RunConstant))
        for part in parts(test)
    )


def traps(
    supersteps: list[Superstep], failing: Collection[Superstep], solver: Solver
) -> Iterator[Trap]:
    """A superstep that offers a way out is taken away, as a smaller cycle may avoid it."""
    pending = [([s for s in supersteps if s not in failing and not _may_stop(s)], 0)]
    while pending:
        candidates, depth = pending.pop()
        for cycle in components(candidates):
            holds, ways_out = _examine(cycle, solver)
            if not ways_out:
                yield Trap(cycle, holds)
            elif depth < _ROUNDS and len(ways_out) < len(cycle):
                pending.append(
                    ([superstep for superstep in cycle if superstep not in ways_out], depth + 1)
                )


def _examine(cycle: list[Superstep], solver: Solver) -> tuple[PathCondition, set[Superstep]]:
    inside, closed, ways_out = set(cycle), [], set()
    exact: list[Term] = []  # The same, where a limit from the config has been given a value.
    escaped = {name: mutated(key(name)) for s in cycle for task in s.tasks for name in task.escapes}
    for superstep in cycle:
        for edge in superstep.edges:
            if edge.target not in inside and solver.possible(edge.conditions):
                test = with_limits(all_of(edge.conditions))
                if test is TRUE or is_unsteady(substitute(test, escaped.get) if escaped else test):
                    ways_out.add(superstep)
                else:
                    closed.append(negate(test))
                    exact += {negate(all_of(edge.conditions))} - {closed[-1]}
    if ways_out:
        return (), ways_out
    tests_on: dict[str, list[Term]] = {}
    for test in closed:
        for name in test.keys:
            tests_on.setdefault(name, []).append(test)
    for superstep in cycle:
        sweeps = any(task.after("") is not None for task in superstep.tasks)
        names = tests_on if sweeps else [n for task in superstep.tasks for n in task.changes]
        affected = list(dict.fromkeys(test for name in names for test in tests_on.get(name, ())))
        if not affected:
            continue
        opened = negate(all_of(substitute(test, superstep.after) for test in affected))
        if len(affected) > _MOST_EXITS or any(
            solver.possible((*affected, *map(with_limits, edge.conditions), opened))
            for edge in superstep.edges
            if edge.target in inside
        ):
            ways_out.add(superstep)
    return (*closed, *exact), ways_out
