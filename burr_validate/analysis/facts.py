"""What the rules ask about a workflow. `Facts` runs the phases of the analysis, each once."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from burr_validate.analysis.budget import SearchAllowance
from burr_validate.analysis.dominators import Dominators
from burr_validate.analysis.failures import Failures
from burr_validate.analysis.graph import StepGraph
from burr_validate.analysis.paths import Reachability
from burr_validate.analysis.placeholders import Placeholders
from burr_validate.analysis.presence import Presence, Question
from burr_validate.analysis.providers import Providers
from burr_validate.analysis.raising import past_raising_steps
from burr_validate.analysis.ranges import ValueRanges
from burr_validate.analysis.search import Search
from burr_validate.analysis.sites import Site, clashes, sites_in
from burr_validate.analysis.solver import Solver
from burr_validate.analysis.subgraphs import summarise
from burr_validate.analysis.supersteps import Superstep, Supersteps
from burr_validate.analysis.suspects import candidates, suspects
from burr_validate.analysis.witness import Limits, Witness
from burr_validate.model.contract import Contract
from burr_validate.model.workflow import FATAL, Child, Fault, Halt, Step, Workflow
from burr_validate.terms.logic import choose
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, PathCondition, Term, origin_of, parts, symbol


class Outer(NamedTuple):
    facts: "Facts"
    step: Step
    child: Child


class Facts:
    """No phase changes the given workflow. Rules see `workflow`, in which sub-graphs have effects.

    With `strict`, even a flag from outside may be neither true nor false.
    """

    def __init__(
        self,
        workflow: Workflow,
        contract: Contract | None = None,
        outer: Outer | None = None,
        *,
        strict: bool = False,
    ) -> None:
        around = outer.facts if outer else None
        self._given = workflow
        self.contract = contract
        self.outer = outer
        self.solver: Solver = around.solver if around else Solver(strict)
        # 1. The shape of the graph.
        self.workflow = workflow = workflow if outer else summarise(past_raising_steps(workflow))
        self.graph = StepGraph(workflow)
        self.supersteps = Supersteps(workflow)
        # 2. What its keys can hold.
        ranges, providers = (around.ranges, around.providers) if around else (None, None)
        self.ranges: ValueRanges = ValueRanges(workflow, self.solver, ranges)
        self.providers: Providers = Providers(workflow, self.ranges, providers)
        self.solver.presumptions.append(Placeholders(workflow, self.supersteps).is_presumed_filled)
        # 3. Where a run can go wrong, as far as a pass that ignores conditions can tell.
        self.sites = sites_in(self.all_steps)
        self.sites[Fault.CLASH] += clashes(workflow, self.supersteps)
        fatal = [site for fault in Fault if fault in FATAL for site in self.sites[fault]]
        doubtful = candidates(workflow, self.ranges, fatal)
        presence = self._presence([question for _, each in doubtful for question in each])
        self.suspects = suspects(self.supersteps, presence, doubtful)
        # 4. Where a run really fails first.
        self._budget: SearchAllowance = around._budget if around else SearchAllowance(self.solver)
        enter = self._enter if outer else None
        search = Search(workflow, self.ranges, presence, self.supersteps, self._budget, enter)
        self._paths = Reachability(self.graph, self.supersteps, self.ranges, self.solver, search)
        self._failures = Failures(
            self.suspects, self.supersteps, self._paths, self.is_unset, self._is_own
        )
        # 5. The same for each sub-graph, on the states that a run can give it.
        self._inner = [
            Facts(child.workflow, None, Outer(self, step, child))
            for step in workflow.steps.values()
            for child in step.children
        ]

    def _is_own(self, name: str) -> bool:
        return bool(self.writers(name)) and not self.root.workflow.scenario.is_sample

    def _presence(self, questions: list[Question]) -> Presence:
        around = self._around if self.outer and self.outer.facts.supersteps.all else None
        return Presence(self.workflow, self.supersteps, questions, around)

    def _around(self, questions: list[Question]) -> set[Question]:
        assert self.outer is not None
        facts, step, _ = self.outer
        presence, supersteps = facts._presence(questions), facts.supersteps_of(step)
        return {q for q in questions if any(presence.may_hold(each, q) for each in supersteps)}

    def _enter(self, tests: PathCondition, limits: Limits) -> Witness:
        assert self.outer is not None
        facts, step, child = self.outer
        return facts.reach(step, (*child.when, *tests), Limits(limits.survive, limits.pause))

    def reserves(self, name: str) -> bool:
        """Whether the framework sets the key for itself."""
        return self.workflow.semantics.reserves(name)

    def graph_tree(self) -> Iterator["Facts"]:
        """These facts, then those of each sub-graph."""
        yield self
        for facts in self._inner:
            yield from facts.graph_tree()

    @cached_property
    def doubtful_inputs(self) -> set[str]:
        """The keys that are taken to be there only because no caller is in sight."""
        workflow = self.workflow
        if any(call.state is not None for call in workflow.scenario.calls):
            return set()
        return {
            name
            for name, value in workflow.initial.items()
            if value.flags and name not in workflow.reducers
            if any(origin_of(part) is Origin.PERHAPS_GIVEN for part in parts(value))
        }

    @cached_property
    def without_inputs(self) -> "Facts | None":
        """The facts if each of those may be absent as well. None if that makes no difference."""
        faults = Fault.ABSENT_READ, Fault.NONE_USE
        sites = (
            site for each in self.graph_tree() for fault in faults for site in each.sites[fault]
        )
        doubtful = self.doubtful_inputs if self.has_paths else ()
        if not doubtful or not (names := {site.hazard.key for site in sites} & set(doubtful)):
            return None
        initial = dict(self._given.initial)
        initial.update({name: choose(symbol(bool), ABSENT, initial[name]) for name in names})
        return self.starting_with(initial)

    def starting_with(self, values: Mapping[str, Term]) -> "Facts":
        """The facts of the runs in which these keys start with these values."""
        return Facts(replace(self._given, initial={**self._given.initial, **values}))

    @property
    def root(self) -> "Facts":
        return self.outer.facts.root if self.outer else self

    @property
    def has_paths(self) -> bool:
        return self.workflow.start is not None and (not self.outer or self.outer.facts.has_paths)

    @property
    def all_steps(self) -> Iterable[Step]:
        return self.graph.all_steps

    @property
    def reachable(self) -> set[Step]:
        return self.graph.reachable

    @property
    def unreachable(self) -> list[Step]:
        return self.graph.unreachable

    @property
    def halting(self) -> set[Step]:
        return self.graph.halting

    @property
    def lost_halts(self) -> list[Halt]:
        return self.graph.lost_halts

    @property
    def dominators(self) -> Dominators:
        return self.graph.dominators

    def successors(self, step: Step) -> list[Step]:
        return self.graph.successors(step)

    def downstream(self, first: Step) -> set[Step]:
        return self.graph.downstream(first)

    def supersteps_of(self, step: Step) -> Sequence[Superstep]:
        return self.supersteps.of.get(step, ())

    def writers(self, name: str) -> Sequence[Step]:
        return self.providers.writers(name)

    def is_provided(self, name: str) -> bool:
        return self.providers.is_provided(name)

    def is_only_source(self, step: Step, name: str) -> bool:
        return self.providers.is_only_source(step, name)

    def is_unset(self, site: Site) -> bool:
        """Whether it needs a key that nothing provides."""
        return site.hazard.fault is Fault.ABSENT_READ and not self.is_provided(site.hazard.key)

    def is_undeclared(self, site: Site) -> bool:
        return site.choice is None and any(
            each.fault is Fault.UNDECLARED_READ and each.key == site.hazard.key
            for each in site.step.hazards
        )

    def discarded_by(self, steps: Collection[Step]) -> set[str]:
        """The keys that these steps, or their routers, mean to update and do not."""
        return {site.hazard.key for site in self.sites[Fault.DISCARDED] if site.step in steps}

    def may_pass(self, test: Term, name: str, value: Term) -> bool:
        return self.solver.possible([substitute(test, {name: value}.get)])

    def reach(self, step: Step, goal: PathCondition = (), limits: Limits = Limits()) -> Witness:
        """The shortest run that gives the step a state which meets the goal."""
        return self._paths.to_step(step, goal, limits, self._failures.survival)

    def reach_any(
        self, supersteps: Sequence[Superstep], goal: PathCondition, limits: Limits = Limits()
    ) -> Witness:
        return self._paths.to_any(supersteps, goal, limits, self._failures.survival)

    @property
    def failures(self) -> Sequence[tuple[Site, Witness]]:
        """Each site that can be a run's first failure, or for which that is unproved."""
        return self._failures.found

    @property
    def failing_supersteps(self) -> Collection[Superstep]:
        return self._failures.survival.keys()

    def survived(self, step: Step) -> PathCondition:
        return self._failures.survived(step)
