"""Gives a step that is a whole graph its effect, so that the graph around it needs no more."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from burr_validate.analysis.graph import StepGraph
from burr_validate.analysis.pass_through import without_empty_echoes
from burr_validate.analysis.supersteps import Edge, Superstep, Supersteps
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
    LOST,
    TRUE,
    PathCondition,
    Term,
    key,
    leaves,
    lost,
    symbol,
)

_MOST_EDGES = 150  # A larger sub-graph, or one with a loop, is summed up without its conditions.


class _End(NamedTuple):
    conditions: PathCondition
    values: dict[str, Term]  # What is handed back, in terms of the outer state.
    exit: Exit | None


class _TooMany(Exception):
    pass


def summarise(workflow: Workflow) -> Workflow:
    """A workflow like this one, which stays as it is. They share the steps that do not differ."""
    return without_empty_echoes(_summarised(workflow))


def _summarised(workflow: Workflow) -> Workflow:
    changed = {}
    for name, step in workflow.steps.items():
        if step.children:
            children = [_with_caller(workflow, child) for child in step.children]
            changed[name] = replace(step, children=children)
            for child in children:
                if child.outputs is not None:
                    changed[name] = _with_effect(workflow, name, changed[name], child)
                else:
                    changed[name].hazards = [
                        *changed[name].hazards,
                        *_echoes(workflow, step, child),
                    ]
    return replace(workflow, steps={**workflow.steps, **changed}) if changed else workflow


def _echoes(workflow: Workflow, step: Step, child: Child) -> Iterator[Hazard]:
    """The step gives a list to a graph that adds to it, and then adds all of that to the list."""
    inner = child.workflow
    for write in (
        each for each in step.writes if each.key in workflow.adding and not each.replaces
    ):
        for name in (name for name, value in child.result.items() if value == write.value):
            given = inner.initial_value(name)
            is_chat = name in inner.conversations and name in inner.reducers
            is_whole = write.key in given.keys and (is_chat or _repeats(given, write.key, False))
            if is_whole and (is_chat or name in inner.adding):
                when = (*write.when, truthy(key(write.key)))
                detail = "the graph that it runs returns its input too"
                fix = "return only what that graph has added"
                yield Hazard(Fault.ECHO, write.key, when, write.location, detail, fix=fix)


def _with_caller(workflow: Workflow, child: Child) -> Child:
    """A pause inside a sub-graph returns to the caller of the whole graph."""
    scenario = replace(child.workflow.scenario, caller_writes=workflow.scenario.caller_writes)
    return child._replace(workflow=_summarised(replace(child.workflow, scenario=scenario)))


def _with_effect(workflow: Workflow, step_id: str, step: Step, child: Child) -> Step:
    inner, completes = child.workflow, step.completes
    supersteps = Supersteps(inner)
    try:
        ends = _exact_ends(child, supersteps) if supersteps.all else []
        completes = any_of(all_of(end.conditions) for end in ends)
        if supersteps.all and not ends:  # Every run fails inside. It still means to write its keys.
            ends = _rough_ends(child, supersteps)
    except _TooMany:
        ends = _rough_ends(child, supersteps)
    if completes.flags or not ends or child.when:
        completes = TRUE
    elif completes is not TRUE and _is_fed_in_a_cycle(workflow, step_id, completes):
        completes = TRUE
    runs = all_of(child.when)  # Else an error handler takes its place.
    tasks = inner.steps.values()
    writes, hazards, changes = [], list(step.hazards), {}
    for name in dict.fromkeys(name for end in ends for name in end.values):
        handed = ends[-1].values.get(name, ABSENT)
        for end in reversed(ends[:-1]):
            handed = choose(all_of(end.conditions), end.values.get(name, ABSENT), handed)
        handed = choose(runs, handed, ABSENT)
        for when, value in cases(handed):
            if value is not ABSENT:
                writes.append(Write(name, value, (*when, negate(is_absent(value))), step.location))
        changes[name] = spread(handed, lambda value: _stored(workflow, name, value))
        if name in workflow.adding and name in inner.initial_value(name).keys:
            values = [end.values.get(name, ABSENT) for end in ends if end.exit is None]
            if any(_repeats(value, name, name in inner.adding) for value in values):
                hazards.append(Hazard(Fault.ECHO, name, (truthy(key(name)),), step.location))
    jumps = [end for end in ends if end.exit]
    return replace(
        step,
        completes=completes,
        raises=any(task.raises or task.gaps for task in tasks),
        interrupt=next((task.interrupt for task in tasks if task.interrupt), None),
        pauses_inside=bool(inner.halts) or any(task.pauses_inside for task in tasks),
        writes=writes,
        hazards=hazards,
        changes=changes,
        forks=[*step.forks, _jumps(workflow, jumps, runs)] if jumps else step.forks,
    )


def _is_fed_in_a_cycle(workflow: Workflow, step_id: str, completes: Term) -> bool:
    """A sub-graph that may fail is a way out of a cycle, but not for keys that it is given."""
    step = workflow.steps[step_id]
    if not step.forks or step not in StepGraph(workflow).downstream(step):
        return False
    missing = {name for name in completes.keys if workflow.initial_value(name) is ABSENT}
    steps = workflow.steps.values()
    handed = (child.outputs or () for each in steps for child in each.children)
    return not missing.difference(*(each.changes for each in steps), *handed)


def _repeats(value: Term, name: str, adds: bool) -> bool:
    """Whether a value may hold all that the key held before. `adds` decides if it is not known."""
    for option in leaves(value):
        if option == key(name) or (adds and option.op == "lost"):
            return True
        if option.op in ("append", "mutated", "+") and _repeats(option.args[0], name, adds):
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
        routes.append(Route(known, all_of((runs, *end.conditions)), "from inside", unknown=unknown))
    return Fork(routes, ordered=True, after=False, kind="jump")


def _exit_of(edge: Edge) -> Exit | None:
    return next((p.route.exit for p in edge.choices if p.route and p.route.exit), None)


def _exact_ends(child: Child, supersteps: Supersteps) -> list[_End]:
    """Follows each path through the sub-graph, with every value in terms of the outer state."""
    inner, ends, followed = child.workflow, [], 0
    pending: list[tuple[Superstep, PathCondition, dict[str, Term], tuple[Superstep, ...]]] = [
        (supersteps.all[0], (), {}, ())
    ]
    while pending:
        superstep, conditions, state, path = pending.pop()
        followed += len(superstep.edges)
        is_open = superstep.cut or any(task.may_reach for task in superstep.tasks)
        if superstep in path or is_open or followed > _MOST_EDGES:
            raise _TooMany

        def now(term: Term) -> Term:
            return substitute(term, lambda name: state.get(name) or inner.initial_value(name))

        for edge in reversed(superstep.edges):
            tests = [now(test) for test in (*edge.conditions, *_survival(superstep))]
            if FALSE in tests:
                continue
            names = [
                *(name for task in superstep.tasks for name in task.changes),
                *(edge.payload or ()),
                *(inner.known_keys if any(t.open is not FALSE for t in superstep.tasks) else ()),
            ]
            after = {**state, **{name: now(edge.after(name) or key(name)) for name in names}}
            if edge.target is not None:
                pending.append((edge.target, (*conditions, *tests), after, (*path, superstep)))
                continue
            if leaving := _exit_of(edge):
                values = {name: now(value) for name, value in leaving.updates.items()}
            else:
                values = {n: after.get(n) or inner.initial_value(n) for n in child.outputs or ()}
            ends.append(_End((*conditions, *tests), values, leaving))
    return ends


def _survival(superstep: Superstep) -> Iterator[Term]:
    for task in superstep.tasks:
        for hazard in task.hazards:
            if hazard.fault in FATAL and not (failure := all_of(hazard.when)).flags & LOST:
                yield negate(failure)


def _rough_ends(child: Child, supersteps: Supersteps) -> list[_End]:
    exits = {
        id(e): e
        for superstep in supersteps.all
        for edge in superstep.edges
        if (e := _exit_of(edge))
    }
    ends = [
        _End((lost(bool),), {name: _rough([v]) for name, v in each.updates.items()}, each)
        for each in exits.values()
    ]
    steps = child.workflow.steps.values()
    is_open = any(step.may_reach for step in steps)
    values = {}
    for name in child.outputs or ():
        values[name] = first = child.workflow.initial_value(name)
        written = [value for superstep in supersteps.all if (value := superstep.after(name))]
        if is_open and any(step.after(name) for step in steps):
            values[name] = choose(lost(bool), lost(), first)
        elif written:
            new = _rough([each for value in written for each in leaves(value) if each != key(name)])
            values[name] = choose(lost(bool), new, first) if _skips(supersteps, name) else new
    return [*ends, _End((), values, None)]


def _rough(options: list[Term]) -> Term:
    if options and all(option.op == "const" for option in options):
        return one_of(dict.fromkeys(options), lambda: lost(bool))
    return symbol() if all(option.op in ("symbol", "call") for option in options) else lost()


def _skips(supersteps: Supersteps, name: str) -> bool:
    """Whether some path to the end may leave the key alone."""
    pending, seen = [supersteps.all[0]], {supersteps.all[0]}
    while pending:
        superstep = pending.pop()
        if key(name) in leaves(superstep.after(name) or key(name)):
            for edge in superstep.edges:
                if edge.target is None and not _exit_of(edge):
                    return True
                if edge.target is not None and edge.target not in seen:
                    seen.add(edge.target)
                    pending.append(edge.target)
    return False
