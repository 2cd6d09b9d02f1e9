"""The shape of a checked graph, for its picture."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.graph import ActionView, Arrow, GraphView
from burr_validate.model.workflow import Fault, Fork, Route, Step
from burr_validate.terms.names import RunConstant, SentStep, shown
from burr_validate.terms.term import ABSENT, key, leaves

_READS = Fault.ABSENT_READ, Fault.OPTIONAL_READ, Fault.NONE_USE, Fault.HIDDEN_READ


def graph_view(facts: Facts) -> GraphView:
    variants: dict[str, list[Step]] = {}  # A step is read once for each kind of payload.
    for step in facts.workflow.steps.values():
        variants.setdefault(step.name, []).append(step)
    inner: dict[str, list[GraphView]] = {}
    for each in facts.graph_tree():
        if each.outer and each.outer.facts is facts:
            inner.setdefault(each.outer.step.name, []).append(graph_view(each))
    return GraphView(
        tuple(_action(facts, steps, inner.get(name, ())) for name, steps in variants.items()),
        tuple(dict.fromkeys(_arrows(facts))),
        facts.outer.child.name if facts.outer else "",
    )


def _action(facts: Facts, steps: Sequence[Step], graphs: Iterable[GraphView]) -> ActionView:
    def keys(names: Iterable[str]) -> tuple[str, ...]:
        own = (n for n in names if n and not (facts.reserves(n) or isinstance(n, RunConstant)))
        return tuple(dict.fromkeys(map(shown, own)))

    first = steps[0]
    return ActionView(
        first.name,
        keys(name for step in steps for name in _reads(step)),
        keys(name for step in steps for name in _writes(step)),
        keys(name for step in steps for name in _tested(step)),
        tuple(dict.fromkeys(tool.name for step in steps for tool in step.tools)),
        tuple(sorted(set(_pauses(facts, steps)))),
        all(step in facts.unreachable for step in steps),
        tuple(dict.fromkeys(graphs)),
        any(child.outputs is not None for child in first.children),
    )


def _reads(step: Step) -> Iterator[str]:
    yield from step.reads
    yield from (hazard.key for hazard in step.hazards if hazard.fault in _READS)


def _writes(step: Step) -> Iterator[str]:
    """A key that a body only hands on, with the rest of its state, is not worth showing."""
    yield from step.declared_writes
    for write in step.writes:
        if not set(leaves(write.value)) <= {key(write.key), ABSENT}:
            yield write.key


def _tested(step: Step) -> Iterator[str]:
    """What its routers read. The conditions of an ordered fork are shown on their arrows."""
    for fork in (fork for fork in step.forks if fork.after and not fork.ordered):
        yield from (hazard.key for hazard in fork.hazards if hazard.fault in _READS)
        yield from sorted({name for route in fork.routes for name in route.test.keys})


def _pauses(facts: Facts, steps: Sequence[Step]) -> Iterator[Literal["before", "inside", "after"]]:
    for halt in facts.workflow.halts:
        if steps[0].name in map(shown, halt.steps):
            yield "before" if halt.before else "after"
    if any(step.interrupt and not step.children for step in steps):
        yield "inside"


def _arrows(facts: Facts) -> Iterator[Arrow]:
    workflow = facts.workflow
    joined = {source for join in workflow.joins for source in join.sources}
    for step in facts.all_steps:
        arrows = [arrow for fork in step.forks for arrow in _of_fork(facts, step, fork)]
        is_last = not (arrows or step.may_reach or step.name in joined)
        if step.name and (step.finishes or (is_last and workflow.semantics.ends_without_halt)):
            arrows.append(Arrow(step.name, ""))
        yield from arrows
    for join in workflow.joins:
        yield from (Arrow(source, join.target, "join") for source in sorted(join.sources))


def _of_fork(facts: Facts, step: Step, fork: Fork) -> Iterator[Arrow]:
    for position, route in enumerate(fork.routes):
        label = route.label or ("default" if position and fork.ordered else "")
        for target in route.targets:
            name = facts.workflow.steps[target].name
            if isinstance(target, SentStep):
                yield Arrow(step.name, name, label, "send")
            else:
                yield Arrow(step.name, name, label, "choice" if _is_chosen(fork, route) else "edge")
        for target in route.exit.targets if route.exit else ():
            yield Arrow(step.name, shown(target), label, "exit")
        if step.name and not route.targets and route.unknown is None and (route.ends or label):
            yield Arrow(step.name, "", label, "choice")


def _is_chosen(fork: Fork, route: Route) -> bool:
    return fork.kind != "edge" and (len(fork.routes) > 1 or bool(route.label))
