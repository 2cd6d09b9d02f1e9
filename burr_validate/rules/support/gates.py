"""What the contract's rules share: its gates in a workflow, and paths that avoid a step."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.model.workflow import Route, Step
from burr_validate.report import Evidence, Hop, Problem
from burr_validate.terms.term import FALSE

UNSURE = "?"  # The label of a route that may or may not exist.


class GateStep(NamedTuple):
    step: Step
    decision: str
    on_reject: str


def gates(facts: Facts) -> Iterator[GateStep]:
    """The contract's gates that the graph has. A missing one is a `contract-mismatch`."""
    for name, gate in facts.contract.gates.items() if facts.contract else ():
        if name in facts.workflow.steps:
            yield GateStep(facts.workflow.steps[name], gate.decision, gate.on_reject)


def ways_on(facts: Facts, step: Step) -> Iterator[tuple[Step, Route | None]]:
    steps = facts.workflow.steps
    for fork in step.forks:
        for route in (route for route in fork.routes if route.test is not FALSE):
            yield from ((steps[name], route) for name in route.targets)
    joined = [join.target for join in facts.workflow.joins if step.name in join.sources]
    yield from ((steps[name], None) for name in (*joined, *step.may_reach))


def way_around(facts: Facts, avoided: str, goals: Iterable[str]) -> list[Hop] | None:
    """The shortest path to one of the goals that does not pass the given action.

    Conditions are ignored: a setting that keeps a way around closed today may open it tomorrow.
    """
    start, joins = facts.workflow.start, facts.workflow.joins
    wanted = {name for name in goals if not facts.dominators.precedes(avoided, name)}
    came_by: dict[Step, tuple[Step, str]] = {}
    reached, pending = set(), [start] if start and wanted else []
    for step in pending:  # It grows on the way.
        reached.add(step.name)
        if step.name in wanted:
            path = []
            while step in came_by:
                path.append(Hop(step.name, came_by[step][1], step.location))
                step = came_by[step][0]
            return path[::-1]
        for target, route in ways_on(facts, step):
            is_unsure = route is None and target.name in step.may_reach
            if route is None and not is_unsure:
                if not any(j.target == target.name and j.sources <= reached for j in joins):
                    continue
            if target not in came_by and target.name != avoided:
                came_by[target] = step, route.label if route else UNSURE * is_unsure
                pending.append(target)
    return None


def along(rule: str, step: Step, path: list[Hop], message: str, fix: str) -> Problem:
    if any(hop.condition == UNSURE for hop in path):
        message += "; it could not be proved that no run does, as a route is not known"
    names = tuple(hop.action for hop in path)
    span = step.location
    evidence = Evidence(tuple(path), span=span)
    return Problem(
        rule, "error", step.name, (), message, names, span.start if span else None, fix, evidence
    )
