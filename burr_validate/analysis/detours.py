"""Paths that avoid a step, whatever the conditions on their way."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.model.workflow import Step
from burr_validate.terms.term import FALSE

UNSURE = "?"  # The label of a route that may or may not exist.


class Move(NamedTuple):
    step: Step
    label: str = ""  # Of the route that leads to it.
    joins: bool = False  # It waits for other steps as well.


def moves(facts: Facts, step: Step) -> Iterator[Move]:
    for target, route, join in facts.graph.ways_on(step):
        if route is None:
            yield Move(target, "" if join else UNSURE, join is not None)
        elif route.test is not FALSE:
            yield Move(target, route.label)


def detour(facts: Facts, avoided: str, goals: Iterable[str]) -> list[Move] | None:
    """The shortest path to one of the goals that does not pass the given action."""
    start, joins = facts.workflow.start, facts.workflow.joins
    wanted = {name for name in goals if not facts.dominators.precedes(avoided, name)}
    came_by: dict[Step, tuple[Step, Move]] = {}
    reached, pending = set(), [start] if start and wanted else []
    for step in pending:  # It grows on the way.
        reached.add(step.name)
        if step.name in wanted:
            path = []
            while step in came_by:
                step, move = came_by[step]
                path.append(move)
            return path[::-1]
        for move in moves(facts, step):
            name = move.step.name
            if move.joins and not any(j.target == name and j.sources <= reached for j in joins):
                continue
            if move.step not in came_by and name != avoided:
                came_by[move.step] = step, move
                pending.append(move.step)
    return None
