"""What the rules ask about a workflow."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from burr_validate.analysis.dominators import Dominators
from burr_validate.analysis.ranges import ValueRanges
from burr_validate.analysis.search import NOT_FOUND, Limits, Search, Witness
from burr_validate.analysis.sites import Site, clashes, sites_in, suspects
from burr_validate.analysis.solver import Solver
from burr_validate.analysis.supersteps import Superstep, Supersteps
from burr_validate.analysis.theory import Answer
from burr_validate.model.contract import Contract
from burr_validate.model.workflow import FATAL, Child, Fault, Halt, Step, Workflow
from burr_validate.terms.logic import all_of, conjuncts, negate
from burr_validate.terms.names import ScopedName, shown
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import ABSENT, PathCondition, Term, leaves


class Outer(NamedTuple):
    facts: "Facts"
    step: Step
    child: Child


class Facts:
    def __init__(
        self, workflow: Workflow, contract: Contract | None = None, outer: Outer | None = None
    ) -> None:
        self.workflow = workflow
        self.contract = contract
        self.outer = outer
        self.solver: Solver = outer.facts.solver if outer else Solver()
        self.supersteps = Supersteps(workflow)
        self.ranges: ValueRanges = ValueRanges(
            workflow, self.solver, outer.facts.ranges if outer else None
        )
        self.search = Search(
            workflow, self.supersteps, self.ranges, self.solver, self._enter if outer else None
        )
        self._failed: dict[Step, list[Site]] = {}

    def _enter(self, tests: PathCondition, limits: Limits) -> Witness:
        assert self.outer is not None
        facts, step, child = self.outer
        return facts.reach(step, (*child.when, *tests), Limits(limits.survive, limits.pause))

    def family(self) -> Iterator["Facts"]:
        """These facts, then those of each sub-graph."""
        yield self
        for step in self.workflow.steps.values():
            for child in step.children:
                yield from Facts(child.workflow, None, Outer(self, step, child)).family()

    @property
    def root(self) -> "Facts":
        return self.outer.facts.root if self.outer else self

    @property
    def has_paths(self) -> bool:
        return self.workflow.start is not None and (not self.outer or self.outer.facts.has_paths)

    @property
    def all_steps(self) -> Iterable[Step]:
        start, steps = self.workflow.start, self.workflow.steps.values()
        return steps if start is None else (start, *steps)

    def supersteps_of(self, step: Step) -> Sequence[Superstep]:
        return self.supersteps.of.get(step, ())

    @cached_property
    def _joined(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for join in self.workflow.joins:
            for source in join.sources:
                found.setdefault(source, []).append(join.target)
        return found

    def successors(self, step: Step) -> list[Step]:
        """Where the step's transitions lead, whatever their conditions."""
        names = [name for fork in step.forks for route in fork.routes for name in route.targets]
        names += (*self._joined.get(step.name, ()), *step.may_reach)
        return [self.workflow.steps[name] for name in names]

    def downstream(self, first: Step) -> set[Step]:
        found, pending = set(), [first]
        while pending:
            for target in self.successors(pending.pop()):
                if target not in found:
                    found.add(target)
                    pending.append(target)
        return found

    @cached_property
    def dominators(self) -> Dominators:
        following: dict[str, list[str]] = {}
        for step in self.all_steps:
            following.setdefault(step.name, []).extend(each.name for each in self.successors(step))
        return Dominators(following, "")

    @cached_property
    def reachable(self) -> set[Step]:
        start = self.workflow.start
        return (
            set(self.workflow.steps.values()) if start is None else {start} | self.downstream(start)
        )

    @cached_property
    def unreachable(self) -> list[Step]:
        """One step for each name that is not reached in any of the ways in which it can run."""
        reached = {step.name for step in self.reachable}
        steps = self.workflow.steps
        return [step for name, step in steps.items() if step.name == name and name not in reached]

    @cached_property
    def halting(self) -> set[Step]:
        return {self.workflow.steps[name] for halt in self.workflow.halts for name in halt.steps}

    @cached_property
    def lost_halts(self) -> list[Halt]:
        """The halts that name nothing, or nothing that is reachable."""
        unreached = {step.name for step in self.unreachable}
        return [
            halt for halt in self.workflow.halts if unreached.issuperset(map(shown, halt.steps))
        ]

    def is_provided(self, name: str) -> bool:
        """Whether the key has an initial value or a writer."""
        if self.writers(name):
            return True
        if isinstance(name, ScopedName):
            return any(value is not ABSENT for value in self.ranges.written(name))
        for value in leaves(self.workflow.initial_value(name)):
            if value.op == "key" and self.outer:
                if self.outer.facts.is_provided(value.tag):
                    return True
            elif value is not ABSENT:
                return True
        return False

    @cached_property
    def _writers(self) -> dict[str, list[Step]]:
        found: dict[str, list[Step]] = {}
        for step in self.workflow.steps.values():
            for name in dict.fromkeys([*step.declared_writes, *(w.key for w in step.writes)]):
                found.setdefault(name, []).append(step)
        return found

    def writers(self, name: str) -> Sequence[Step]:
        return self._writers.get(name, ())

    def is_only_source(self, step: Step, name: str) -> bool:
        """Whether the key is absent until this step writes it."""
        return self.workflow.initial_value(name) is ABSENT and list(self.writers(name)) == [step]

    def may_pass(self, test: Term, name: str, value: Term) -> bool:
        return self.solver.possible([substitute(test, {name: value}.get)])

    @cached_property
    def sites(self) -> dict[Fault, list[Site]]:
        found = sites_in(self.all_steps)
        found[Fault.CLASH] += clashes(self.workflow, self.supersteps)
        return found

    def is_undeclared(self, site: Site) -> bool:
        return site.choice is None and any(
            each.fault is Fault.UNDECLARED_READ and each.key == site.hazard.key
            for each in site.step.hazards
        )

    def reach(self, step: Step, goal: PathCondition = (), limits: Limits = Limits()) -> Witness:
        """The shortest run that gives the step a state which meets the goal.

        One that passes no halt is preferred. With no entrypoint, only the goal itself is judged.
        """
        if self.workflow.start is None:
            return Witness(self.solver.answer(map(self.ranges.settle, conjuncts(goal))))
        if not limits.survive and not self.supersteps_of(step) and step in self._beyond_sight:
            return Witness(min(self.solver.answer(goal), Answer.UNKNOWN))
        return self.reach_any(self.supersteps_of(step), goal, limits)

    @cached_property
    def _beyond_sight(self) -> set[Step]:
        """Steps that a run may get to by a route that is not known."""
        is_open = any(step.may_reach for step in self.all_steps)
        return self.reachable if is_open or any(s.cut for s in self.supersteps.all) else set()

    def reach_any(
        self, supersteps: Sequence[Superstep], goal: PathCondition, limits: Limits = Limits()
    ) -> Witness:
        if limits.survive:
            self.failures
        found = self.search.find(supersteps, goal, limits) if supersteps else NOT_FOUND
        if found.answer is Answer.SAT and found.pauses:
            direct = self.search.find(supersteps, goal, limits._replace(pause=False))
            return direct if direct.answer is Answer.SAT else found
        return found

    @property
    def failures(self) -> list[tuple[Site, Witness]]:
        """Each hazard that can be a run's first failure, or for which that is unproved."""
        if "_failures" not in vars(self):
            self._failures: list[tuple[Site, Witness]] = []  # Searches ask for it in the meantime.
            self._failures = self._find_failures()
        return self._failures

    def _find_failures(self) -> list[tuple[Site, Witness]]:
        sites = [s for fault in Fault if fault in FATAL for s in self.sites[fault]]
        sites = suspects(self.workflow, self.supersteps, self.ranges, sites)
        sites.sort(
            key=lambda site: ([s.depth for s in self.supersteps_of(site.step)[:1]], site.rank)
        )
        results: list[tuple[Site, Witness]] = []
        last_failure: dict[Superstep, int] = {}
        for site in sites:
            found = self._first_failure(site)
            if found.answer is Answer.SAT:
                self._failed.setdefault(site.step, []).append(site)
                for superstep in site.supersteps or self.supersteps_of(site.step):
                    self.search.survival.setdefault(superstep, []).append(negate(all_of(site.goal)))
                    last_failure[superstep] = len(results)
            results.append((site, found))
        for index, (site, found) in enumerate(results):
            # A failure that was found later may lie on this path.
            if found.answer and any(
                last_failure.get(edge.source, -1) > index for edge in found.edges
            ):
                results[index] = site, self._first_failure(site)
        return [(site, found) for site, found in results if found.answer is not Answer.UNSAT]

    def _is_unset(self, site: Site) -> bool:
        return site.hazard.fault is Fault.ABSENT_READ and not self.is_provided(site.hazard.key)

    def _first_failure(self, site: Site) -> Witness:
        earlier = [each for each in self._failed.get(site.step, ()) if each.rank < site.rank]
        if self._is_unset(site):  # Each key that nothing sets is a mistake of its own.
            earlier = [e for e in earlier if e.rank[0] < site.rank[0] or not self._is_unset(e)]
        if site.supersteps:  # It needs every task of its superstep to return.
            earlier = [e for task in site.supersteps[0].tasks for e in self._failed.get(task, ())]
        goal = (*site.goal, *(negate(all_of(e.goal)) for e in earlier if not e.supersteps))
        return (
            self.reach_any(site.supersteps, goal)
            if site.supersteps
            else self.reach(site.step, goal)
        )

    @property
    def failing_supersteps(self) -> Collection[Superstep]:
        self.failures
        return self.search.survival.keys()

    def survived(self, step: Step) -> PathCondition:
        """The conditions under which none of the step's known failures happens."""
        self.failures
        return tuple(
            negate(all_of(site.goal)) for site in self._failed.get(step, ()) if not site.supersteps
        )
