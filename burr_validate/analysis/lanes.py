"""Parallel branches that cannot affect each other, and so may be followed one after the other.

Followed in step with each other, n branches with a choice each would give 2^n supersteps. A *lane*
is a branch that runs one step at a time, shares no key with another, and meets the others only
where all of them have finished. Then no run can tell in which order the lanes were taken.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from burr_validate.model.workflow import Join, Step, Workflow
from burr_validate.terms.names import RunConstant
from burr_validate.terms.term import FALSE, Term, leaves

_FEW_WAYS = 16  # Branches that combine in no more ways than this are followed as they really run.
_LONGEST_LANE = 100

Lane = dict[str, int]  # Each step, with the least number of steps before it.


class Turns(NamedTuple):
    """How far a run is with a set of lanes."""

    later: tuple[str, ...]  # The first step of each lane that has not begun.
    meeting: frozenset[str]  # The steps that wait for all the lanes.
    ends_in_join: bool = False  # One join is the only way on.
    met: frozenset[str] = frozenset()  # Those of the waiting steps that a lane has led to.
    done: int = 0


def turns_of(workflow: Workflow, tasks: Sequence[str]) -> Turns | None:
    """The turns of these tasks, after the first. None if they must, or may as well, run at once."""
    if len(set(tasks)) < len(tasks) or not (found := _lanes(workflow, tasks)):
        return None
    lanes, meeting = found
    members = [[workflow.steps[name] for name in lane] for lane in lanes]
    if math.prod(1 + sum(map(_spare_ways, steps)) for steps in members) <= _FEW_WAYS:
        return None
    halting = {name for halt in workflow.halts for name in halt.steps}
    if any(name in halting or not _is_plain(workflow.steps[name]) for e in lanes for name in e):
        return None
    sources = {step.name for steps in members for step in steps}
    joins = [at for at, join in enumerate(workflow.joins) if not sources.isdisjoint(join.sources)]
    if not all(_waits_for_all(workflow.joins[at], members) for at in joins):
        return None
    if not _share_no_key(workflow, members):
        return None
    leads_on = any(step.deferred for step in workflow.steps.values()) or meeting or len(joins) != 1
    meeting.update(workflow.joins[at].target for at in joins)
    if any(name in lane for lane in lanes for name in meeting):
        return None
    return Turns(tuple(tasks[1:]), frozenset(meeting), not leads_on)


def _targets(step: Step) -> Iterator[str]:
    routes = (route for fork in step.forks for route in fork.routes if route.test is not FALSE)
    return (name for route in routes for name in route.targets)


def _lanes(workflow: Workflow, tasks: Sequence[str]) -> tuple[list[Lane], set[str]] | None:
    """The steps of each branch, and those at which they meet by plain routes.

    They may meet only if each route leads one level down, so that all arrive at the same time.
    """
    steps = workflow.steps
    lanes: list[Lane] = [{name: 0} for name in tasks]
    owners = {name: at for at, name in enumerate(tasks)}
    front, is_level = list(tasks), True
    for level in range(1, _LONGEST_LANE):
        reached: dict[str, set[int]] = {}
        for name in front:
            for target in (each for each in _targets(steps[name]) if not steps[each].deferred):
                if target not in owners:
                    reached.setdefault(target, set()).add(owners[name])
                elif owners[target] != owners[name]:
                    return None
                else:
                    is_level = False
        if any(len(each) > 1 for each in reached.values()):
            return (lanes, set(reached)) if is_level and not workflow.joins else None
        if not reached:
            return lanes, set()
        for name, (owner,) in reached.items():
            owners[name], lanes[owner][name] = owner, level
        front = list(reached)
    return None


def _spare_ways(step: Step) -> int:
    counts = (sum(route.test is not FALSE for route in fork.routes) for fork in step.forks)
    return sum(max(count - 1, 0) for count in counts)


def _is_plain(step: Step) -> bool:
    """Whether it leads to one step at a time, and names all that it changes."""
    if step.may_reach or step.clears is not FALSE or step.open is not FALSE:
        return False
    leading = [fork for fork in step.forks if any(route.targets for route in fork.routes)]
    routes = [route for fork in step.forks for route in fork.routes]
    return len(leading) <= 1 and not any(len(e.targets) > 1 or e.exit for e in routes)


def _waits_for_all(join: Join, members: list[list[Step]]) -> bool:
    """Whether it has one source in each lane and no other, and each is the last step there."""
    sources = [[step for step in steps if step.name in join.sources] for steps in members]
    is_last = all(len(each) == 1 and not any(_targets(each[0])) for each in sources)
    return is_last and len(sources) == len(join.sources)


def _share_no_key(workflow: Workflow, members: list[list[Step]]) -> bool:
    """Lanes may all add to a key with a reducer, as long as none looks at it."""
    users: dict[str, set[int]] = {}
    writers: dict[str, set[int]] = {}
    for lane, steps in enumerate(members):
        for step in steps:
            for name in _looked_at(step, workflow.reducers):
                users.setdefault(name, set()).add(lane)
            changed = [name for name, value in step.changes.items() if not _keeps(name, value)]
            for name in (*changed, *(write.key for write in step.writes)):
                writers.setdefault(name, set()).add(lane)
    return all(
        len(lanes | users[name]) == 1 if name in users else name in workflow.reducers
        for name, lanes in writers.items()
        if len(lanes) > 1 or name in users
    )


def _keeps(name: str, value: Term) -> bool:
    """Whether it is the old value, which unread code may have had in its hands."""
    options = (each.args[0] if each.op == "mutated" else each for each in leaves(value))
    return all(each.op == "key" and each.tag == name for each in options)


def _looked_at(step: Step, reducers: Mapping[str, object]) -> set[str]:
    routes = [route for fork in step.forks for route in fork.routes]
    hazards = [*step.hazards, *(each for fork in step.forks for each in fork.hazards)]
    terms = [step.completes, *(route.test for route in routes)]
    terms += [test for hazard in hazards for test in hazard.when]
    terms += [term for write in step.writes for term in (write.value, *write.when)]
    terms += [value for route in routes for payload in route.payloads for value in payload.values()]
    for child in step.children:
        terms += child.workflow.initial.values()
    names = {name for term in terms for name in term.keys if not isinstance(name, RunConstant)}
    names.update(write.key for write in step.writes if write.replaces)
    for name, value in step.changes.items():
        names |= value.keys - {name} if name in reducers or _keeps(name, value) else value.keys
    return names
