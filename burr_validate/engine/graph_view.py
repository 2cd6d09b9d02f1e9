"""The shape of a checked graph, for its picture."""

from collections.abc import Iterator, Sequence

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.graph import Arrow, GraphView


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
