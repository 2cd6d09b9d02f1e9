"""Sites: the places at which a run can go wrong."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from burr_validate.analysis.supersteps import BranchChoice, Superstep, Supersteps
from burr_validate.model.workflow import FATAL_EARLY, Cause, Fault, Hazard, Step, Workflow, Write
from burr_validate.terms.logic import all_of, any_of, negate
from burr_validate.terms.term import FALSE, PathCondition

_MOST_RIVALS = 8  # Writers of one key in one superstep that are compared with each other.


class Site(NamedTuple):
    """A hazard in a step's body, or in one of its conditions."""

    step: Step
    hazard: Hazard
    choice: BranchChoice | None = None
    order: int = 0  # Its place among the hazards of that body or condition.
    supersteps: Sequence[Superstep] = ()  # Where it can happen, if not wherever the step runs.
    rival: Step | None = None  # The other writer, for a clash.

    @property
    def goal(self) -> PathCondition:
        """When it happens, as conditions on the state that the step is given."""
        if self.choice is None:
            return self.hazard.when
        return (self.step.completes, *self.choice.passed(), *self.choice.on_entry(self.hazard.when))

    @property
    def reader(self) -> tuple[Step, int | None]:
        """Tells the step's body from each of its routers and conditions."""
        choice = self.choice
        return self.step, choice and id(choice.route if choice.fork.ordered else choice.fork)

    @property
    def rank(self) -> tuple[int, int]:
        """When it happens within its step: in the body, on its return, or at a later route.

        Keys that are demanded together, by a model or a condition, fail together.
        """
        if self.hazard.fault not in FATAL_EARLY:
            return 1, 0
        together = self.hazard.fault is Fault.ABSENT_READ and self.hazard.cause is not Cause.BODY
        return 2 + self.choice.position if self.choice else 0, 0 if together else 1 + self.order


def sites_in(steps: Iterable[Step]) -> dict[Fault, list[Site]]:
    found: dict[Fault, list[Site]] = {fault: [] for fault in Fault}
    for step in steps:
        for order, hazard in enumerate(step.hazards):
            found[hazard.fault].append(tuple.__new__(Site, (step, hazard, None, order, (), None)))
        for fork in step.forks:
            for order, hazard in enumerate(fork.hazards):
                found[hazard.fault].append(Site(step, hazard, BranchChoice(step, fork, 0), order))
            for at, route in enumerate(fork.routes):
                for order, hazard in enumerate(route.hazards):
                    found[hazard.fault].append(
                        Site(step, hazard, BranchChoice(step, fork, at), order)
                    )
    return found


def clashes(workflow: Workflow, supersteps: Supersteps) -> list[Site]:
    """For each superstep and key, each task that may write it beside a later one."""
    found = []
    for superstep in (superstep for superstep in supersteps.all if len(superstep.tasks) > 1):
        writes: dict[str, dict[int, list[Write]]] = {}
        for index, task in enumerate(superstep.tasks):
            for write in task.writes:
                if write.replaces or write.key not in workflow.reducers:
                    writes.setdefault(write.key, {}).setdefault(index, []).append(write)
        for name, by_task in writes.items():
            writers = list(by_task)[:_MOST_RIVALS]
            tests = {at: any_of(all_of(write.when) for write in by_task[at]) for at in writers}
            for first, second in itertools.combinations(writers, 2):
                # Only the first of those that write is named.
                earlier = [negate(tests[at]) for at in writers if at < second and at != first]
                when = (tests[first], tests[second], *earlier)
                if FALSE not in when:
                    hazard = Hazard(Fault.CLASH, name, when, by_task[first][0].location)
                    found.append(
                        Site(
                            superstep.tasks[first],
                            hazard,
                            None,
                            0,
                            [superstep],
                            superstep.tasks[second],
                        )
                    )
    return found
