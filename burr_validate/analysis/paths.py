"""Whether a run can get to a step in a given state: the questions that the search is asked."""

from collections.abc import Sequence
from functools import cached_property

from burr_validate.analysis.graph import StepGraph
from burr_validate.analysis.ranges import ValueRanges
from burr_validate.analysis.search import Search, Survival
from burr_validate.analysis.solver import Solver
from burr_validate.analysis.supersteps import Superstep, Supersteps
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import NOT_FOUND, Limits, Witness
from burr_validate.model.workflow import Step
from burr_validate.terms.logic import conjuncts
from burr_validate.terms.term import PathCondition


class Reachability:
    def __init__(
        self,
        graph: StepGraph,
        supersteps: Supersteps,
        ranges: ValueRanges,
        solver: Solver,
        search: Search,
    ) -> None:
        self._graph = graph
        self._supersteps = supersteps
        self._ranges = ranges
        self._solver = solver
        self._search = search

    def to_step(
        self, step: Step, goal: PathCondition, limits: Limits, survival: Survival
    ) -> Witness:
        """With no entrypoint, only the goal itself is judged."""
        if not self._supersteps.all:
            return Witness(self._solver.answer(map(self._ranges.settle, conjuncts(goal))))
        supersteps = self._supersteps.of.get(step, ())
        if not limits.survive and not supersteps and step in self._beyond_sight:
            return Witness(min(self._solver.answer(goal), Answer.UNKNOWN))
        return self.to_any(supersteps, goal, limits, survival)

    def to_any(
        self,
        supersteps: Sequence[Superstep],
        goal: PathCondition,
        limits: Limits,
        survival: Survival,
    ) -> Witness:
        """The shortest run that meets the goal. One that passes no halt is preferred."""
        if not supersteps:
            return NOT_FOUND
        found = self._search.find(supersteps, goal, limits, survival)
        if found.answer is Answer.SAT and found.pauses:
            direct = self._search.find(supersteps, goal, limits._replace(pause=False), survival)
            return direct if direct.answer is Answer.SAT else found
        return found

    @cached_property
    def _beyond_sight(self) -> set[Step]:
        """Steps that a run may get to by a route that is not known."""
        is_open = any(step.may_reach for step in self._graph.all_steps)
        is_cut = any(superstep.cut for superstep in self._supersteps.all)
        return self._graph.reachable if is_open or is_cut else set()
