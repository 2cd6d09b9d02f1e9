"""What the contract's rules share: its gates in a workflow, and paths that avoid a step."""

from collections.abc import Iterator
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.model.terms import FALSE
from burr_validate.model.workflow import Route, Step
from burr_validate.report import Evidence, Hop, Problem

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


def paths_avoiding(facts: Facts, avoided: str) -> dict[str, list[Hop]]:
    """The shortest path to each action that does not pass the given one.

    Conditions are ignored: a setting that keeps a way around closed today may open it tomorrow.
    """
    start, joins = facts.workflow.start, facts.workflow.joins
    paths: dict[Step, list[Hop]] = {start: []} if start else {}
    pending = list(paths)
    for step in pending:  # It grows on the way.
        for target, route in ways_on(facts, step):
            if route is None and target.name not in step.may_reach:
                reached = {each.name for each in paths}
                if not any(j.target == target.name and j.sources <= reached for j in joins):
                    continue
            if target not in paths and target.name != avoided:
                label = route.label if route else UNSURE if target.name in step.may_reach else ""
                paths[target] = [*paths[step], Hop(target.name, label, target.location)]
                pending.append(target)
    return {step.name: path for step, path in reversed(paths.items()) if path}


def along(rule: str, step: Step, path: list[Hop], message: str, fix: str) -> Problem:
    if any(hop.condition == UNSURE for hop in path):
        message += "; it could not be proved that no run does, as a route is not known"
    names = tuple(hop.action for hop in path)
    return Problem(
        rule, "error", step.name, (), message, names, step.location, fix, Evidence(tuple(path))
    )
