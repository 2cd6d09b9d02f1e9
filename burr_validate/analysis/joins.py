"""Steps at which parallel branches meet: those that run too often, and those that never run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.runs import Onward
from burr_validate.analysis.supersteps import BranchChoice, Edge, Superstep
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits, Witness
from burr_validate.model.workflow import Join, Step
from burr_validate.terms.logic import all_of
from burr_validate.terms.term import TRUE

_MOST_FOLLOWED = 200  # Places of the branches that lag behind, for one step.
_MOST_SEARCHES = 6


class LateBranch(NamedTuple):
    step: Step  # It runs for an early branch, and then again for this one.
    early: Sequence[Step]  # The steps that first lead to it.
    late: Sequence[Step]
    found: Witness


class StuckJoin(NamedTuple):
    join: Join
    step: Step  # The run ends after it.
    missing: str
    found: Witness


class _Lagging(NamedTuple):
    first: Superstep  # In which the join runs beside the first step of the branch.
    superstep: Superstep
    steps: tuple[Step, ...]
    run: Onward


def late_branches(facts: Facts) -> Iterator[LateBranch]:
    """At most one for each step, in the order in which a run meets them."""
    shared = [each for each in facts.supersteps.all if len(each.tasks) > 1]
    if not shared:
        return
    ways_in = Counter(step for each in facts.all_steps for step in set(facts.successors(each)))
    reported: list[Step] = []
    for step in dict.fromkeys(task for each in shared for task in each.tasks):
        is_sent = facts.workflow.steps.get(step.name) is not step
        if ways_in[step] < 2 or is_sent or step.internal:
            continue
        if not any(facts.dominators.precedes(each.name, step.name) for each in reported):
            if found := _late_branch(facts, step):
                reported.append(step)
                yield found


def _late_branch(facts: Facts, step: Step) -> LateBranch | None:
    arrivals = (each for each in _arrivals(facts, step) if not _waits_by_itself(step, each.steps))
    for _, (first, _, late, run) in zip(range(_MOST_SEARCHES), arrivals):
        found = facts.reach_any([first], run.conditions, Limits(survive=False))
        if found.answer is Answer.UNSAT or not found.edges:
            continue
        early = [task for task, way in _ways(facts, found.edges[-1]) if way is step]
        is_sure = found.answer is Answer.SAT or _is_unconditional(facts, found, step, late)
        if is_sure and early and (late[-1] not in early or _is_awaited(facts, late[-1], step)):
            return LateBranch(step, early, late, found)
    return None


def _arrivals(facts: Facts, step: Step) -> Iterator[_Lagging]:
    """The branches that run beside the step and get to it later, without a new pass of the fork."""
    branches = [
        _Lagging(superstep, superstep, (task,), Onward())
        for superstep in facts.supersteps_of(step)
        for task in dict.fromkeys(superstep.tasks)
    ]
    seen = set()
    for _, (first, superstep, steps, run) in zip(range(_MOST_FOLLOWED), branches):
        last = steps[-1]
        if facts.dominators.precedes(last.name, step.name):
            continue
        names = [name for task in superstep.tasks for name in task.changes]
        for edge in superstep.edges:
            own = [choice for choice in edge.choices if choice.step is last]
            further = run.given(test for choice in own for test in choice.taken())
            if edge.target is None or not facts.solver.possible(further.conditions):
                continue
            for task, target in _ways(facts, edge):
                if task is last and (mark := (first, edge.target, last, target)) not in seen:
                    seen.add(mark)
                    if target is step:
                        yield _Lagging(first, edge.target, steps, further)
                    elif target not in steps:
                        moved = further.changed(names, edge.after)
                        branches.append(_Lagging(first, edge.target, (*steps, target), moved))


def _ways(facts: Facts, edge: Edge) -> Iterator[tuple[Step, Step]]:
    """Each task of the edge's source, with a task of its target that it leads to."""
    steps, following = facts.workflow.steps, edge.target.tasks if edge.target else ()
    ways = [(c.step, steps[name]) for c in edge.choices if c.route for name in c.route.targets]
    for task in edge.source.tasks:
        ways += [(task, way.target) for way in facts.graph.ways_on(task) if way.join]
    return (way for way in ways if way[1] in following)


def _is_awaited(facts: Facts, source: Step, step: Step) -> bool:
    """Whether the source leads to the step by a waiting edge."""
    return any(way.join and way.target is step for way in facts.graph.ways_on(source))


def _is_unconditional(facts: Facts, found: Witness, step: Step, late: Sequence[Step]) -> bool:
    """Whether only plain edges lie between the fork and the step, so that no proof is needed."""
    choices = [BranchChoice(each, fork, 0) for each in late for fork in each.forks]
    for edge in reversed(found.edges):
        choices += edge.choices
        if any(facts.dominators.precedes(task.name, step.name) for task in edge.source.tasks):
            break
    return all(all_of(choice.taken()) is TRUE for choice in choices)


def _waits_by_itself(step: Step, late: Sequence[Step]) -> bool:
    """Whether the step looks for what the late branch writes, before it acts or goes on."""
    written = {write.key for each in late for write in each.writes}
    tests = [route.test for fork in step.forks for route in fork.routes]
    if any(test.keys & written for test in tests):
        return True
    guards = [all_of(write.when) for write in step.writes]
    return bool(guards) and len(set(guards)) == 1 and bool(guards[0].keys & written)


def _is_followed_in_full(facts: Facts) -> bool:
    is_cut = any(superstep.cut for superstep in facts.supersteps.all)
    is_open = any(step.may_reach for step in facts.all_steps)
    return bool(facts.supersteps.all) and not (is_cut or is_open or facts.workflow.resumed)


def _waiting_only(facts: Facts) -> list[Join]:
    """The joins that are the only way to their target, and each of whose sources can run."""
    joins = facts.workflow.joins
    if not joins or not _is_followed_in_full(facts):
        return []
    running = {step.name for step in facts.supersteps.of}
    ways = [way for step in facts.all_steps for way in facts.graph.ways_on(step)]
    return [
        join
        for join in joins
        if join.sources <= running
        and all(way.join is join for way in ways if way.target.name == join.target)
    ]


def idle_joins(facts: Facts) -> list[Join]:
    """Those whose sources never all run in one run."""
    steps = facts.workflow.steps
    return [join for join in _waiting_only(facts) if not facts.supersteps_of(steps[join.target])]


def stuck_joins(facts: Facts) -> Iterator[StuckJoin]:
    """Those that fire in some runs, while another ends with them waiting, and nowhere says so."""
    steps = facts.workflow.steps
    for join in _waiting_only(facts):
        if fired := facts.supersteps_of(steps[join.target]):
            stuck = (_without(facts, join, name, fired) for name in sorted(join.sources))
            if found := next(filter(None, stuck), None):
                yield found


def _without(
    facts: Facts, join: Join, missing: str, fired: Sequence[Superstep]
) -> StuckJoin | None:
    avoid = {*fired, *(e for e in facts.supersteps.all if missing in [t.name for t in e.tasks])}
    last = [
        superstep
        for superstep in facts.supersteps.all
        if superstep not in avoid
        and all(task.name in join.sources for task in superstep.tasks)
        and all(edge.target is None for edge in superstep.edges)
    ]
    found = facts.reach_any(last, (), Limits(avoid=avoid))
    if found.answer is not Answer.SAT or found.superstep is None or found.meets_unseen_caller:
        return None
    tasks = [task for edge in found.edges for task in edge.source.tasks]
    routes = [choice.route for edge in found.edges for choice in edge.choices if choice.route]
    if any(step.finishes for step in (*tasks, *found.superstep.tasks)):
        return None
    if any(not route.targets and route.label for route in routes):  # A branch was told to end.
        return None
    return StuckJoin(join, found.superstep.tasks[-1], missing, found)
