"""Whether the place where a run rests is still in the graph, and still leads on."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.theory import Answer
from burr_validate.diagnostics.diagnostic import Severity
from burr_validate.frameworks.saved_runs import Triggers
from burr_validate.model.saved import Arrival, SavedRun
from burr_validate.model.workflow import Join, Step, Workflow
from burr_validate.rules.support.reporting import listing
from burr_validate.saved.causes import Stranding, Why, stranding
from burr_validate.terms.names import shown
from burr_validate.terms.term import ABSENT, NONE, TRUE, key, leaves

_KEEP = "until these runs have ended"


class GraphLayout:
    """What is asked of the new graph, whichever run is judged."""

    def __init__(self, workflow: Workflow) -> None:
        self.workflow = workflow
        steps = workflow.steps.values()
        self.names = {step.name for step in steps}
        self.keys = {*workflow.known_keys, *workflow.initial}
        for step in steps:
            self.keys.update(step.reads, step.declared_writes, step.changes)
        inner = (each for step in steps for child in step.children for each in child.workflow.steps)
        self._of_tasks = set(inner) - self.names

    @cached_property
    def first_run(self) -> Facts:
        return Facts(self.workflow)

    def owns(self, run: SavedRun) -> bool:
        """A store names no graph, so a run is this one's if its steps are, or else its keys."""
        place = run.place
        here = {*place.at, *(name for name, _ in run.payloads), *filter(None, [place.after])}
        keys = [name for name in run.state if not self.workflow.semantics.reserves(name)]
        known = sum(name in self.keys for name in keys)
        if here and here <= self._of_tasks and not self.workflow.semantics.saves_sub_graphs:
            return False
        if here and here <= self.names and (known or len(keys) < 2) and not place.ran - self.names:
            return True
        named = here.union(place.ran, run.history() if run.history else ())
        shared = len(named & self.names)
        if len(named) > 1 and not shared:
            return False
        if not shared:  # Any chat has its messages.
            telling = self.keys.intersection(keys) - self.workflow.conversations
            return bool(telling) and 2 * known >= len(keys)
        return 2 * shared > len(named) or 2 * known >= len(keys)

    def is_unfinished(self, run: SavedRun) -> bool:
        """Whether the state lacks what each ending leaves, and has nothing of another ending's."""
        if any(
            name not in self.keys and not self.workflow.semantics.reserves(name)
            for name in run.state
        ):
            return False
        facts = self.first_run
        steps = facts.workflow.steps.values()
        return facts.has_paths and all(
            any(
                run.state.get(name) is None and {ABSENT, NONE, key(name)}.isdisjoint(leaves(value))
                for step in steps
                if facts.dominators.precedes(step.name, end.name)
                for name, value in step.changes.items()
            )
            for end in steps
            if not end.forks and end in facts.reachable
        )


def gone(layout: GraphLayout, run: SavedRun, is_unfinished: bool) -> Iterator[Stranding]:
    place = run.place
    for name in dict.fromkeys([*place.at, *(name for name, _ in run.payloads)]):
        if name not in layout.names:
            how = "is sent to" if name not in place.at else "rests at"
            cause = f"it {how} `{name}`, which the graph no longer has"
            yield stranding(Why.GONE, name, cause, f"keep the old name `{name}` {_KEEP}")
    if place.after is not None and place.after not in layout.names:
        cause = f"it rests after `{place.after}`, which the graph no longer has, so it stops there"
        severity, cause = _severity(is_unfinished or layout.is_unfinished(run), cause)
        fix = f"keep an action named `{place.after}`, with its transitions, {_KEEP}"
        yield stranding(Why.GONE, place.after, cause, fix, severity=severity)


def _severity(is_unfinished: bool, cause: str) -> tuple[Severity, str]:
    return ("error", cause) if is_unfinished else ("warning", f"{cause}, unless it had finished")


def stop(
    layout: GraphLayout, facts: Facts, run: SavedRun, is_unfinished: bool
) -> Stranding | Literal[True] | None:
    """True for a run that has finished: it stops where a first run may stop too."""
    if (name := run.place.after) is None:
        return None
    step = layout.workflow.steps[name]
    if not step.forks:
        return True
    if not _may_end(facts, facts.workflow.start):
        return None
    if not is_unfinished:
        first_run = layout.first_run
        if not first_run.has_paths or _may_end(first_run, first_run.workflow.steps[name], False):
            return True
    cause = f"no transition from `{name}` takes its saved state, so it stops there"
    severity, cause = _severity(is_unfinished or layout.is_unfinished(run), cause)
    fix = f"keep the transition for the old value {_KEEP}, or add a default one"
    return stranding(Why.STOPS, name, cause, fix, severity=severity, span=step.location)


def _may_end(facts: Facts, step: Step | None, surely: bool = True) -> bool:
    ends = (
        (e for s in facts.supersteps_of(step) for e in s.edges if e.target is None) if step else ()
    )
    answers = (facts.reach_any([edge.source], edge.conditions).answer for edge in ends)
    return any(answer is Answer.SAT if surely else answer is not Answer.UNSAT for answer in answers)


def _is_complete(arrival: Arrival) -> bool:
    """The store names a join by its sources, with one character between each two."""
    names = sum(map(len, arrival.arrived)) + len(arrival.arrived) + len(arrival.target)
    return names == len(arrival.join)


def waiting(run: SavedRun) -> list[Arrival]:
    """The joins that all their sources have reached, and whose target is still to run."""
    return list(filter(_is_complete, run.place.arrivals))


def released(run: SavedRun, triggers: Triggers) -> list[str]:
    return [each.target for each in waiting(run) if each.join in triggers.joins]


def arrived(run: SavedRun, triggers: Triggers) -> list[Join]:
    return [
        triggers.joins[each.join]._replace(arrived=each.arrived)
        for each in run.place.arrivals
        if each.join in triggers.joins and not _is_complete(each)
    ]


def still_open(joins: Sequence[Join], run: SavedRun, triggers: Triggers) -> list[Join]:
    """Without those that wait for a finished step, whose arrival was saved for another join."""
    lost = [each for each in run.place.arriving if each.join not in triggers.joins]
    return [
        join
        for join in joins
        if not any(each.target == join.target and each.arrived & join.sources for each in lost)
    ]


def blocked(
    layout: GraphLayout, facts: Facts, run: SavedRun, triggers: Triggers
) -> Iterator[Stranding]:
    ahead = {task.name for superstep in facts.supersteps.all for task in superstep.tasks}
    yield from _lost_joins(layout, ahead, run, triggers)
    yield from _endless_pauses(layout.workflow, ahead, run, triggers)
    yield from _skipped_gates(layout, ahead, run)


def _lost_joins(
    layout: GraphLayout, ahead: set[str], run: SavedRun, triggers: Triggers
) -> Iterator[Stranding]:
    steps, place = layout.workflow.steps, run.place
    lost = [each for each in (*place.arrivals, *place.arriving) if each.join not in triggers.joins]
    # A new source that a plain edge would have started before the pause has missed its turn.
    passed = [layout.workflow.start, *(steps[name] for name in place.ran if name in steps)]
    routes = (route for step in passed if step for fork in step.forks for route in fork.routes)
    missed = {name for route in routes if route.test is TRUE for name in route.targets}
    missed -= place.ran | ahead
    targets = {each.target for each in lost if _is_complete(each)}
    targets.update(
        join.target
        for join in triggers.joins.values()
        if any(each.target == join.target or each.arrived & join.sources for each in lost)
        or (join.sources & missed and join.sources & ahead)
    )
    for name in sorted(targets - ahead):
        cause = f"the join before `{name}` has changed, so it never fires for what has arrived"
        fix = f"keep the join's target and sources, in their old order, {_KEEP}"
        yield stranding(
            Why.JOIN, name, cause, fix, span=steps[name].location if name in steps else None
        )


def _endless_pauses(
    workflow: Workflow, ahead: set[str], run: SavedRun, triggers: Triggers
) -> Iterator[Stranding]:
    """A resume marks as seen only the parts that the graph has. Any other stays new for ever."""
    stale = sorted(run.place.unseen - triggers.tracked) if triggers.tracked is not None else []
    pauses = [
        shown(name) for halt in workflow.halts if halt.static and halt.before for name in halt.steps
    ]
    for name in [name for name in pauses if name in ahead][: bool(stale)]:
        kind, part = stale[0]
        cause = (
            f"it would pause before `{name}` at every resume, because the {kind} `{part}` is gone"
        )
        fix = f"keep {listing(each.name for each in stale)} in the graph {_KEEP}"
        key = part if kind == "key" else None
        yield stranding(Why.PAUSES, name, cause, fix, key=key, span=workflow.steps[name].location)


def _skipped_gates(layout: GraphLayout, ahead: set[str], run: SavedRun) -> Iterator[Stranding]:
    """With a step of its past gone from the graph, the gate may be that one under a new name."""
    place = run.place
    if not place.ran or place.ran - layout.names:
        return
    for step in layout.workflow.steps.values():
        is_gate = step.interrupt or any(step.name in halt.steps for halt in layout.workflow.halts)
        if is_gate and step.name not in place.ran and step.name not in ahead:
            for name in place.at:
                first_run = layout.first_run
                is_kept = first_run.workflow.steps[name] not in first_run.reachable
                if not is_kept and first_run.dominators.precedes(step.name, name):
                    cause = f"it goes on at `{name}` without passing the new gate `{step.name}`"
                    fix = f"put the gate after `{name}`, or end these runs before the deploy"
                    yield stranding(
                        Why.GATE, step.name, cause, fix, severity="warning", span=step.location
                    )
