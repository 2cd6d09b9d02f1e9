"""Gives a step that is a whole graph its effect, so that the graph around it needs no more."""

from collections.abc import Iterator
from typing import NamedTuple

from burr_validate.analysis.pass_through import downstream, drop_empty_echoes
from burr_validate.analysis.supersteps import Link, Stage, Stages
from burr_validate.model.workflow import (
    FATAL,
    Child,
    Exit,
    Fault,
    Fork,
    Hazard,
    Route,
    Step,
    Workflow,
    Write,
)
from burr_validate.terms.algebra import is_absent, truthy
from burr_validate.terms.logic import all_of, any_of, cases, choose, negate, one_of, spread
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    MURKY,
    TRUE,
    Guard,
    Term,
    key,
    leaves,
    murky,
    outside,
)

_MOST_LINKS = 150  # A larger sub-graph, or one with a loop, is summed up without its conditions.


class _End(NamedTuple):
    guard: Guard
    values: dict[str, Term]  # What is handed back, in terms of the outer state.
    exit: Exit | None


class _TooMany(Exception):
    pass


def summarise(workflow: Workflow) -> None:
    _summarise(workflow)
    drop_empty_echoes(workflow)


def _summarise(workflow: Workflow) -> None:
    for step in workflow.steps.values():
        for child in step.children:
            _summarise(child.workflow)
            if child.outputs is not None:
                _take_effect(workflow, step, child)


def _take_effect(workflow: Workflow, step: Step, child: Child) -> None:
    inner = child.workflow
    stages = Stages(inner)
    try:
        ends = _exact_ends(child, stages) if stages.all else []
        step.completes = any_of(all_of(end.guard) for end in ends)
        if stages.all and not ends:  # Every run fails inside. It still means to write its keys.
            ends = _rough_ends(child, stages)
    except _TooMany:
        ends = _rough_ends(child, stages)
    if step.completes.flags or not ends or child.when:
        step.completes = TRUE
    elif step.completes is not TRUE and _is_fed_in_a_cycle(workflow, step):
        step.completes = TRUE
    runs = all_of(child.when)  # Else an error handler takes its place.
    tasks = inner.steps.values()
    step.raises = any(task.raises or task.gaps for task in tasks)
    step.interrupt = next((task.interrupt for task in tasks if task.interrupt), None)
    step.pauses_inside = bool(inner.halts) or any(task.pauses_inside for task in tasks)
    writes, hazards, changes = [], list(step.hazards), {}
    for name in dict.fromkeys(name for end in ends for name in end.values):
        handed = ends[-1].values.get(name, ABSENT)
        for end in reversed(ends[:-1]):
            handed = choose(all_of(end.guard), end.values.get(name, ABSENT), handed)
        handed = choose(runs, handed, ABSENT)
        for when, value in cases(handed):
            if value is not ABSENT:
                writes.append(Write(name, value, (*when, negate(is_absent(value))), step.location))
        changes[name] = spread(handed, lambda value: _stored(workflow, name, value))
        if name in workflow.adding and name in inner.initial_value(name).keys:
            values = [end.values.get(name, ABSENT) for end in ends if end.exit is None]
            if any(_repeats(value, name, name in inner.adding) for value in values):
                hazards.append(Hazard(Fault.ECHO, name, (truthy(key(name)),), step.location))
    step.writes, step.hazards, step.changes = writes, hazards, changes
    if jumps := [end for end in ends if end.exit]:
        step.forks = [*step.forks, _jumps(workflow, jumps, runs)]


def _is_fed_in_a_cycle(workflow: Workflow, step: Step) -> bool:
    """A sub-graph that may fail is a way out of a cycle, but not for keys that it is given."""
    if not step.forks or step not in downstream(workflow, [step]):
        return False
    missing = {name for name in step.completes.keys if workflow.initial_value(name) is ABSENT}
    return not missing.difference(*(each.changes for each in workflow.steps.values()))


def _repeats(value: Term, name: str, adds: bool) -> bool:
    """Whether a value may hold all that the key held before. `adds` decides if it is not known."""
    for option in leaves(value):
        if option == key(name) or (adds and option.op == "murky"):
            return True
        if option.op in ("append", "touched", "+") and _repeats(option.args[0], name, adds):
            return True
    return False


def _stored(workflow: Workflow, name: str, value: Term) -> Term:
    if value is ABSENT:
        return key(name)
    reduce = workflow.reducers.get(name)
    return reduce(key(name), value) if reduce else value


def _jumps(workflow: Workflow, ends: list[_End], runs: Term) -> Fork:
    routes = []
    for end in ends:
        targets = end.exit.targets if end.exit else ()
        unknown = next((name for name in targets if name not in workflow.steps), None)
        known = tuple(name for name in targets if name in workflow.steps)
        routes.append(Route(known, all_of((runs, *end.guard)), "from inside", unknown=unknown))
    return Fork(routes, ordered=True, after=False)


def _exit_of(link: Link) -> Exit | None:
    return next((p.route.exit for p in link.picks if p.route and p.route.exit), None)


def _exact_ends(child: Child, stages: Stages) -> list[_End]:
    """Follows each path through the sub-graph, with every value in terms of the outer state."""
    inner, ends, followed = child.workflow, [], 0
    pending: list[tuple[Stage, Guard, dict[str, Term], tuple[Stage, ...]]] = [
        (stages.all[0], (), {}, ())
    ]
    while pending:
        stage, guard, state, path = pending.pop()
        followed += len(stage.links)
        is_open = stage.cut or any(task.may_reach for task in stage.tasks)
        if stage in path or is_open or followed > _MOST_LINKS:
            raise _TooMany

        def now(term: Term) -> Term:
            return substitute(term, lambda name: state.get(name) or inner.initial_value(name))

        for link in reversed(stage.links):
            tests = [now(test) for test in (*link.guard, *_survival(stage))]
            if FALSE in tests:
                continue
            names = [
                *(name for task in stage.tasks for name in task.changes),
                *(link.payload or ()),
                *(inner.known_keys if any(t.loose is not FALSE for t in stage.tasks) else ()),
            ]
            after = {**state, **{name: now(link.after(name) or key(name)) for name in names}}
            if link.target is not None:
                pending.append((link.target, (*guard, *tests), after, (*path, stage)))
                continue
            if leaving := _exit_of(link):
                values = {name: now(value) for name, value in leaving.updates.items()}
            else:
                values = {n: after.get(n) or inner.initial_value(n) for n in child.outputs or ()}
            ends.append(_End((*guard, *tests), values, leaving))
    return ends


def _survival(stage: Stage) -> Iterator[Term]:
    for task in stage.tasks:
        for hazard in task.hazards:
            if hazard.fault in FATAL and not (failure := all_of(hazard.when)).flags & MURKY:
                yield negate(failure)


def _rough_ends(child: Child, stages: Stages) -> list[_End]:
    exits = {id(e): e for stage in stages.all for link in stage.links if (e := _exit_of(link))}
    ends = [
        _End((murky(bool),), {name: _rough([v]) for name, v in each.updates.items()}, each)
        for each in exits.values()
    ]
    steps = child.workflow.steps.values()
    is_open = any(step.may_reach for step in steps)
    values = {}
    for name in child.outputs or ():
        values[name] = first = child.workflow.initial_value(name)
        written = [value for stage in stages.all if (value := stage.after(name))]
        if is_open and any(step.after(name) for step in steps):
            values[name] = choose(murky(bool), murky(), first)
        elif written:
            new = _rough([each for value in written for each in leaves(value) if each != key(name)])
            values[name] = choose(murky(bool), new, first) if _skips(stages, name) else new
    return [*ends, _End((), values, None)]


def _rough(options: list[Term]) -> Term:
    if options and all(option.op == "const" for option in options):
        return one_of(dict.fromkeys(options), lambda: murky(bool))
    return outside() if all(option.op in ("outside", "call") for option in options) else murky()


def _skips(stages: Stages, name: str) -> bool:
    """Whether some path to the end may leave the key alone."""
    pending, seen = [stages.all[0]], {stages.all[0]}
    while pending:
        stage = pending.pop()
        if key(name) in leaves(stage.after(name) or key(name)):
            for link in stage.links:
                if link.target is None and not _exit_of(link):
                    return True
                if link.target is not None and link.target not in seen:
                    seen.add(link.target)
                    pending.append(link.target)
    return False
