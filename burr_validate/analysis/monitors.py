"""Claims about the order of a run's steps, such as that an approval precedes each refund.

A claim is a flag that some steps set or clear, and that must be up at certain steps or at the end.
The flag becomes one more key in a copy of the workflow, so that the ordinary search for a witness
follows it through loops, parallel branches and the conditions on the way.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from burr_validate.analysis.detours import UNSURE
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import Edge
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import NOT_FOUND, Limits, Witness
from burr_validate.model.workflow import Child, Fork, Route, Step, Workflow
from burr_validate.terms.algebra import is_absent, truthy
from burr_validate.terms.logic import all_of, any_of, choose, conjuncts, negate
from burr_validate.terms.names import ScopedName
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import FALSE, NONE, TRUE, Term, is_ground, key, lost, symbol

_MOST_TESTS = 12  # Of the graphs around a sub-graph, to which its effect on the flag is tied.
_ANY_RUN = Limits(survive=False)


class _FlagKey(ScopedName):
    """The key of a monitor's flag."""


_FLAG = _FlagKey("flag")
_UP = truthy(key(_FLAG))


class Monitor(NamedTuple):
    """A name stands for each step of that name, in sub-graphs too."""

    initial: bool
    effects: Mapping[str, Callable[[Step], Term]]  # The flag after a step, from its given state.
    needed_at: str | None  # None for the end of a run.
    strict: bool = False  # A value of unknown type may be neither true nor false.
    signs: Sequence[Term] = ()  # Tests on the state that tend to hold when the flag is up.


class Breach(NamedTuple):
    """A run in which the flag is down where it is needed. Its steps are those of the copy."""

    facts: Facts
    step: Step
    witness: Witness


def sets(step: Step) -> Term:
    return TRUE


def clears(step: Step) -> Term:
    return FALSE


def breach(workflow: Workflow, monitor: Monitor) -> Breach | None:
    """None if it is proved that there is none. Else the witness tells whether it is shown."""
    initial = TRUE if monitor.initial else FALSE
    copy = _monitored(_with_open_settings(workflow), monitor, initial, monitor.signs)
    root = Facts(copy, strict=monitor.strict)
    graph_tree = list(root.graph_tree())
    if monitor.needed_at is None:
        found = [Breach(root, *each) for each in _unflagged_ends(root, lambda edge: TRUE)]
        watched = graph_tree[:1]
    else:
        places = [
            (facts, step)
            for facts in graph_tree
            for step in facts.workflow.steps.values()
            if step.name == monitor.needed_at and not _is_inside(facts, step.name)
        ]
        found = [
            Breach(
                facts, step, facts.reach_any(facts.supersteps_of(step), (negate(_UP),), _ANY_RUN)
            )
            for facts, step in places
        ]
        watched = [each for facts, _ in places for each in _with_outer(facts)]
    found = [each for each in found if each.witness.answer is not Answer.UNSAT]
    if not found and not all(map(_is_whole, watched)):
        facts, step = places[0] if monitor.needed_at else (root, next(iter(copy.steps.values())))
        return Breach(facts, step, Witness(Answer.UNKNOWN, spent=True))
    return min(found, key=_rank, default=None)


def _rank(found: Breach) -> tuple[int, bool, int]:
    return -found.witness.answer, found.witness.spent, len(found.witness.edges)


def _with_outer(facts: Facts) -> list[Facts]:
    return [facts, *(_with_outer(facts.outer.facts) if facts.outer else ())]


def _is_inside(facts: Facts, name: str) -> bool:
    return any(each.outer and each.outer.step.name == name for each in _with_outer(facts))


def _is_whole(facts: Facts) -> bool:
    return facts.workflow.start is not None and not any(s.cut for s in facts.supersteps.all)


def holds(step: Step, name: str) -> bool:
    """Whether the step has that name, or is a sub-graph with such a step."""
    inner = (each for child in step.children for each in child.workflow.steps.values())
    return step.name == name or any(holds(each, name) for each in inner)


def _with_open_settings(workflow: Workflow) -> Workflow:
    """A key that no step writes may hold anything: a way that is closed today may open tomorrow."""
    written = {name for step in workflow.steps.values() for name in step.changes}
    initial = {
        name: symbol(value.kind) if is_ground(value) else value
        for name, value in workflow.initial.items()
        if value is not NONE
    }
    initial |= {name: workflow.initial_value(name) for name in written}
    return dataclasses.replace(workflow, initial=initial, others="unknown")


def _monitored(
    workflow: Workflow, monitor: Monitor, initial: Term, outer_tests: Sequence[Term]
) -> Workflow:
    has_children = any(step.children for step in workflow.steps.values())
    tests = [*outer_tests, *_tests(workflow)] if has_children else []
    steps = {
        name: _monitored_step(workflow, step, monitor, tests)
        for name, step in workflow.steps.items()
    }
    # Of steps that run at once, none comes after another. So those that set the flag go first.
    order = sorted(steps, key=lambda name: _may_clear(steps[name]))
    return dataclasses.replace(
        workflow,
        steps={name: steps[name] for name in order},
        start=workflow.start and _with_unknown_routes(workflow.start),
        initial={**workflow.initial, _FLAG: initial},
    )


def _may_clear(step: Step) -> bool:
    up: dict[str, Term] = {_FLAG: TRUE}
    return substitute(step.changes.get(_FLAG, TRUE), up.get) is not TRUE


def _with_unknown_routes(step: Step) -> Step:
    if not step.may_reach:
        return step
    routes = [Route((name,), lost(bool), UNSURE) for name in step.may_reach]
    forks = [*step.forks, Fork(routes, ordered=True, after=False)]
    return dataclasses.replace(step, forks=forks, may_reach=())


def _monitored_step(workflow: Workflow, step: Step, monitor: Monitor, tests: list[Term]) -> Step:
    flag, children = _UP, []
    for child in step.children:
        inner = _monitored(child.workflow, monitor, flag, tests)
        children.append(child._replace(workflow=inner, outputs=None))  # The step has its effect.
        if any(_FLAG in each.changes for each in inner.steps.values()):
            flag = _after_child(
                workflow, step, child._replace(workflow=inner), flag, monitor, tests
            )
    if effect := monitor.effects.get(step.name):
        flag = effect(step)
        if flag is TRUE:  # A step that fails and leaves the rest to its handler has not run.
            flag = choose(_handled(workflow, step), _UP, TRUE)
    step = _with_unknown_routes(step)
    changes = step.changes if flag == _UP else {**step.changes, _FLAG: flag}
    return dataclasses.replace(step, changes=changes, children=children, hazards=())


def _handled(workflow: Workflow, step: Step) -> Term:
    """When the step fails, and a handler that the framework added takes over."""
    return any_of(
        route.test
        for fork in step.forks
        for route in fork.routes
        if not fork.after and any(workflow.steps[name].internal for name in route.targets)
    )


def _tests(workflow: Workflow) -> Iterator[Term]:
    """The tests on the state alone by which the graph chooses its way, and their opposites."""
    for step in workflow.steps.values():
        for route in (route for fork in step.forks for route in fork.routes):
            for test in conjuncts([route.test]):
                if test.keys and not test.flags:
                    yield from (test, negate(test))


def _after_child(
    workflow: Workflow, step: Step, child: Child, before: Term, monitor: Monitor, tests: list[Term]
) -> Term:
    """When the flag is sure to be up after a sub-graph.

    That may depend on what the sub-graph hands back, as when it ends with an approval or without.
    So each test that the graphs around it make on those keys is tried as a sign of the flag.
    """
    handed = set(() if child.outputs is None else step.changes).difference(workflow.reducers)
    signs = [test for test in dict.fromkeys(tests) if test.keys <= handed][:_MOST_TESTS]
    ways = []
    for initial, given in ((FALSE, TRUE), (TRUE, before)):
        inner = Facts(_alone(child.workflow, initial), strict=monitor.strict)
        for sign in (TRUE, *signs) if _is_whole(inner) else ():
            if not any(_unflagged_ends(inner, lambda edge: _at_end(sign, edge, child))):
                ways.append(all_of((given, substitute(sign, step.after))))
                if sign is TRUE:
                    break
    after = any_of(ways)
    if step.parallel:  # It may have no task to run.
        return all_of((before, after))
    return choose(all_of(child.when), after, before)


def _alone(workflow: Workflow, flag: Term) -> Workflow:
    """A sub-graph as it runs on any state."""
    initial = {name: v if is_ground(v) else symbol(v.kind) for name, v in workflow.initial.items()}
    alone = dataclasses.replace(workflow, initial={**initial, _FLAG: flag})
    return dataclasses.replace(alone, others="unknown") if alone.others == "inherited" else alone


def _at_end(sign: Term, edge: Edge, child: Child) -> Term:
    """When the graph around this one may find the sign true, after this last edge."""
    for choice in edge.choices:
        if choice.route and (leaving := choice.route.exit):
            return (
                substitute(sign, leaving.updates.get) if sign.keys <= {*leaving.updates} else TRUE
            )
    if not sign.keys <= set(child.outputs or ()):
        return TRUE
    kept = [is_absent(key(name)) for name in sign.keys]
    return substitute(any_of((*kept, sign)), edge.after)


def _unflagged_ends(facts: Facts, when: Callable[[Edge], Term]) -> Iterator[tuple[Step, Witness]]:
    for superstep in facts.supersteps.all:
        for edge in (edge for edge in superstep.edges if edge.target is None):
            goal = (*edge.conditions, when(edge), negate(substitute(_UP, edge.after)))
            found = NOT_FOUND if FALSE in goal else facts.reach_any([superstep], goal, _ANY_RUN)
            if found.answer is not Answer.UNSAT:
                yield superstep.tasks[-1], found
