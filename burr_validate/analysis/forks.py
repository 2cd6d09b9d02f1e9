"""Choices that choose nothing, because another way out of the same step is followed as well."""

from collections.abc import Iterator
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits, Witness
from burr_validate.model.workflow import Fork, Route, Step
from burr_validate.terms.names import shown


class OverruledChoice(NamedTuple):
    choice: BranchChoice  # It means to pass by the steps in `followed`.
    followed: tuple[str, ...]
    found: Witness


def overruled_choices(facts: Facts) -> Iterator[OverruledChoice]:
    """At most one for each step."""
    for step in facts.all_steps:
        plain = next((fork.routes[0].targets for fork in step.forks if fork.kind == "edge"), ())
        if len(step.forks) > 1 and not step.may_reach:
            options = _overruled(facts, step, plain) if plain else _jumps_beside_router(facts, step)
            if found := next(options, None):
                yield found


def _overruled(facts: Facts, step: Step, plain: tuple[str, ...]) -> Iterator[OverruledChoice]:
    jumps = [fork for fork in step.forks if fork.kind == "jump"]
    routers = [fork for fork in step.forks if fork.kind == "transition"]
    options = [each for fork in routers for each in _of_router(facts, step, fork, plain)]
    options += [each for fork in routers for each in _of_loop(facts, step, fork, plain)]
    if len(jumps) == 1:
        options += [(choice, plain) for choice in _of_jump(facts, step, jumps[0], plain)]
    for choice, followed in options:
        found = facts.reach(step, choice.taken(), Limits(survive=False))
        if found.answer is not Answer.UNSAT:
            yield OverruledChoice(choice, followed, found)


def _jumps_beside_router(facts: Facts, step: Step) -> Iterator[OverruledChoice]:
    """A router may heed what a jump has written, so only a run that takes both shows a mistake."""
    jumps = [fork for fork in step.forks if fork.kind == "jump"]
    for router in (fork for fork in step.forks if fork.drawn and len(jumps) == 1):
        for position, route in _open_routes(facts, router).items():
            routed = BranchChoice(step, router, position).taken()
            for choice in _of_jump(facts, step, jumps[0], route.targets) if route.targets else ():
                found = facts.reach(step, (*choice.taken(), *routed), Limits(survive=False))
                if found.answer is Answer.SAT:
                    yield OverruledChoice(choice, tuple(map(shown, route.targets)), found)


def _open_routes(facts: Facts, fork: Fork) -> dict[int, Route]:
    routes = enumerate(fork.routes)
    return {at: route for at, route in routes if facts.solver.possible([route.test])}


def _of_router(
    facts: Facts, step: Step, fork: Fork, plain: tuple[str, ...]
) -> Iterator[tuple[BranchChoice, tuple[str, ...]]]:
    """A router that names the edge's target on only some returns means to decide about it."""
    named = {name for route in fork.routes for name in route.targets if not route.payloads}
    if named.isdisjoint(plain):
        return
    routes = _open_routes(facts, fork)
    if fork.ordered:  # It adds the target to a list on a condition.
        routes[len(fork.routes)] = Route(())
    for position, route in routes.items():
        left_out = tuple(name for name in plain if name in named and name not in route.targets)
        if left_out and route.unknown is None and not route.payloads:
            yield BranchChoice(step, fork, position), left_out


def _of_loop(
    facts: Facts, step: Step, fork: Fork, plain: tuple[str, ...]
) -> Iterator[tuple[BranchChoice, tuple[str, ...]]]:
    """A router that can go round a loop or end the run, where the edge leads round it as well."""
    steps, routes = facts.workflow.steps, _open_routes(facts, fork)
    looping = tuple(name for name in plain if step in facts.downstream(steps[name]))
    if not looping:
        return
    # An optional branch comes back by way of the edge's target, or of a step that waits for it.
    waiting = [each for each in steps.values() if each.deferred]
    waiting += [steps[name] for name in (*plain, *(join.target for join in facts.workflow.joins))]
    chosen = [steps[name] for route in routes.values() for name in route.targets]
    if step in facts.graph.reached(chosen, avoid=waiting):
        for position in (at for at, route in routes.items() if route.ends):
            yield BranchChoice(step, fork, position), looping


def _of_jump(
    facts: Facts, step: Step, fork: Fork, plain: tuple[str, ...]
) -> Iterator[BranchChoice]:
    """Where every return jumps elsewhere, the edge is a side branch."""
    routes = _open_routes(facts, fork)
    if any(_stays(route, plain) for route in routes.values()):
        for position, route in routes.items():
            goes = bool(route.targets) or route.ends
            if goes and not route.payloads and set(plain).isdisjoint(route.targets):
                yield BranchChoice(step, fork, position)


def _stays(route: Route, plain: tuple[str, ...]) -> bool:
    """Whether the return leaves the way on to the edge, or names the edge's own target."""
    is_jump = route.ends or route.exit is not None or route.unknown is not None
    return not is_jump and set(route.targets) <= set(plain)
