"""What the contract's rules share: the steps that it names, and a breach of it as a problem."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from burr_validate.analysis.detours import UNSURE, Move
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.monitors import Breach, holds
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Witness
from burr_validate.diagnostics.diagnostic import Diagnostic, Hop
from burr_validate.model.contract import Gate
from burr_validate.model.workflow import Step
from burr_validate.rules.support import reporting
from burr_validate.terms.logic import choose
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import Term, key


class GateStep(NamedTuple):
    facts: Facts  # Of the graph or sub-graph that has it.
    step: Step
    gate: Gate


def steps_named(facts: Facts, name: str) -> Iterator[tuple[Facts, Step]]:
    """The graph's own step of that name, and those of its other sub-graphs."""
    steps = facts.workflow.steps
    if name in steps:
        yield facts, steps[name]
    if any(step.children and step.name != name and holds(step, name) for step in steps.values()):
        for inner in facts.graph_tree():
            if inner.outer and inner.outer.facts is facts and inner.outer.step.name != name:
                yield from steps_named(inner, name)


def gates(facts: Facts) -> Iterator[GateStep]:
    """The contract's gates that the graph has. A missing one is a `contract-mismatch`."""
    if (contract := facts.contract) is None:
        return
    for name, gate in contract.gates.items():
        for owner, step in steps_named(facts, name):
            if owner is facts or not contract.steps:  # Of `steps`, a sub-graph is one.
                yield GateStep(owner, step, gate)


def decision_of(step: Step, name: str) -> Term:
    """The key as the gate leaves it, or hands it to the graph around its own."""
    value = step.after(name) or key(name)
    for fork in step.forks:
        for route in reversed(fork.routes):
            if route.exit and name in route.exit.updates:
                test = substitute(route.test, step.after) if fork.after else route.test
                value = choose(test, route.exit.updates[name], value)
    return value


def hops_of(path: Iterable[Move]) -> list[Hop]:
    return [Hop(move.step.name, move.label, move.step.location) for move in path]


def path_of(found: Breach) -> list[Hop]:
    return reporting.hops(found.facts, found.step, _as_found(found.witness))


def _as_found(witness: Witness) -> Witness:
    """Even unproved, the path that the search found says more than the shortest one."""
    answer = Answer.UNKNOWN if witness.superstep is None else Answer.SAT
    return witness._replace(answer=answer, outer=witness.outer and _as_found(witness.outer))


def claim_of(found: Breach, claim: str) -> str:
    if found.witness.answer is Answer.SAT:
        return claim
    why = "a condition on the way is not known"
    if found.witness.spent:
        why = "the graph has too many paths to follow"
    elif any(hop.condition == UNSURE for hop in path_of(found)):
        return claim  # `along` says so.
    return f"{claim}; it could not be proved that no run does, as {why}"


def along(rule: str, step: Step, path: list[Hop], message: str, fix: str) -> Diagnostic:
    if any(hop.condition == UNSURE for hop in path):
        message += "; it could not be proved that no run does, as a route is not known"
    return Diagnostic(rule, "error", message, step.location, step.name, fix=fix, hops=tuple(path))


def first_mistakes(problems: Iterable[Diagnostic], known: Iterable[Diagnostic]) -> list[Diagnostic]:
    """The known problems, and each other whose path does not just go on from an earlier one's."""
    kept = list(known)
    for problem in problems:
        if not any(each.path == problem.path[: len(each.path)] for each in kept):
            kept.append(problem)
    return kept
