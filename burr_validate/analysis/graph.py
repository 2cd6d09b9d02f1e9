"""The steps of a workflow as a plain directed graph, whatever the conditions on its routes."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from burr_validate.analysis.dominators import Dominators
from burr_validate.model.workflow import Halt, Join, Route, Step, Workflow
from burr_validate.terms.names import shown


class WayOn(NamedTuple):
    """With neither a route nor a join, it is one that the step may or may not have."""

    target: Step
    route: Route | None = None
    join: Join | None = None


class StepGraph:
    def __init__(self, workflow: Workflow) -> None:
        self._workflow = workflow
        self._joins: dict[str, list[Join]] = {}
        for join in workflow.joins:
            for source in join.sources:
                self._joins.setdefault(source, []).append(join)

    @property
    def all_steps(self) -> Iterable[Step]:
        start, steps = self._workflow.start, self._workflow.steps.values()
        return steps if start is None else (start, *steps)

    def ways_on(self, step: Step) -> Iterator[WayOn]:
        steps = self._workflow.steps
        for fork in step.forks:
            for route in fork.routes:
                for name in route.targets:
                    yield tuple.__new__(WayOn, (steps[name], route, None))
        for join in self._joins.get(step.name, ()):
            yield WayOn(steps[join.target], None, join)
        for name in step.may_reach:
            yield WayOn(steps[name])

    def successors(self, step: Step) -> list[Step]:
        return [way.target for way in self.ways_on(step)]

    def downstream(self, *first: Step) -> set[Step]:
        """The steps that can follow these. One of them is among those only by way of a cycle."""
        return self.reached(target for step in first for target in self.successors(step))

    def reached(self, first: Iterable[Step], avoid: Collection[Step] = ()) -> set[Step]:
        """These steps, and those that can follow them on a way that passes none of `avoid`."""
        return set(self.nearest_first(first, avoid))

    def nearest_first(self, first: Iterable[Step], avoid: Collection[Step]) -> Iterator[Step]:
        """As `reached`, one by one, so that a search for a near step can stop early."""
        found, pending = set(), list(first)
        for step in pending:  # It grows on the way.
            if step not in found and step not in avoid:
                found.add(step)
                yield step
                pending += self.successors(step)

    @cached_property
    def dominators(self) -> Dominators:
        following: dict[str, list[str]] = {}
        for step in self.all_steps:
            following.setdefault(step.name, []).extend(each.name for each in self.successors(step))
        return Dominators(following, "")

    @cached_property
    def reachable(self) -> set[Step]:
        start = self._workflow.start
        steps = self._workflow.steps.values()
        if start is None:
            return set(steps)
        final = {step for step in steps if step.final}
        found = self.reached([start], avoid=final)
        return found.union(*(final.intersection(self.successors(step)) for step in found if final))

    @cached_property
    def unreachable(self) -> list[Step]:
        """One step for each name that no run reaches, in any of the ways in which it can run."""
        workflow, reached = self._workflow, self.reachable
        if any(step.final for step in reached):  # Another run of the graph may go on from there.
            reached = self.reached(reached)
        if workflow.resumed:
            if workflow.usual_start is None:
                return []
            reached = reached | self.downstream(workflow.usual_start)
        names = {step.name for step in reached}
        return [s for name, s in workflow.steps.items() if name not in names and s.name == name]

    @cached_property
    def first(self) -> Step | None:
        """The step that a run most plainly begins with."""
        start = self._workflow.start
        steps = self.successors(start) if start else []
        return next(iter(steps or self._workflow.steps.values()), None)

    @cached_property
    def halting(self) -> set[Step]:
        return {self._workflow.steps[name] for halt in self._workflow.halts for name in halt.steps}

    @cached_property
    def lost_halts(self) -> list[Halt]:
        """The halts that name nothing, or nothing that is reachable."""
        unreached = {step.name for step in self.unreachable}
        halts = self._workflow.halts
        return [halt for halt in halts if unreached.issuperset(map(shown, halt.steps))]
