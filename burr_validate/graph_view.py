"""The shape of a checked graph, for its picture and for a first contract."""

from collections.abc import Iterator, Sequence

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.theory import Answer, unknowns
from burr_validate.model.workflow import Step
from burr_validate.report import Arrow, GraphView
from burr_validate.terms.algebra import equal
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import FALSE, origin_of


def graph_view(family: Sequence[Facts]) -> GraphView:
    root = family[0]
    steps = root.workflow.steps.values()
    own = dict.fromkeys(step.name for step in steps)
    inner = {s.name: None for facts in family[1:] for s in facts.workflow.steps.values()}
    arrows = [arrow for facts in family for arrow in _arrows(facts)]
    return GraphView(
        actions=tuple({**own, **inner}),
        arrows=tuple(dict.fromkeys(arrow for arrow in arrows if arrow.source)),
        entries=tuple(dict.fromkeys(arrow.target for arrow in arrows if not arrow.source)),
        halts=tuple(sorted({step.name for facts in family for step in facts.halting})),
        unreachable=tuple(step.name for facts in family for step in facts.unreachable),
        inner=(
            *(name for name in inner if name not in own),
            *(s.name for s in steps if s.internal),
        ),
        gates=tuple(gate for step in steps for gate in _gates(root, step)),
    )


def _arrows(facts: Facts) -> Iterator[Arrow]:
    steps = facts.workflow.steps
    for step in facts.all_steps:
        source = step.name or (facts.outer.step.name if facts.outer else "")
        for fork in step.forks:
            for position, route in enumerate(fork.routes):
                label = route.label or ("default" if position and fork.ordered else "")
                for target in route.targets:
                    yield Arrow(source, steps[target].name, label)
    for join in facts.workflow.joins:
        yield from (Arrow(source, join.target, "join") for source in sorted(join.sources))


def _gates(facts: Facts, step: Step) -> Iterator[tuple[str, str, str]]:
    """A gate writes an answer from outside, and when that is not true it leads to an end."""
    if not (step.inputs or step.interrupt):
        return
    edges = [edge for superstep in facts.supersteps_of(step) for edge in superstep.edges]
    ends = {
        edge: edge.target.tasks[0].name
        for edge in edges
        if edge.target and all(each.target is None for each in edge.target.edges)
    }
    for name, value in step.changes.items() if ends and len(edges) > 1 else ():
        if any(origin_of(each) is Origin.DEMANDED for each in unknowns(value)):
            rejected = equal(value, FALSE)
            taken = [
                e
                for e in edges
                if facts.solver.answer((*e.conditions, rejected)) is not Answer.UNSAT
            ]
            if len(targets := {ends.get(edge) for edge in taken}) == 1 and len(taken) < len(edges):
                if target := targets.pop():
                    yield step.name, name, target
                    return
