"""Judges one saved run: its place, then its values, then the usual search from there."""

import enum
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic, Hop
from burr_validate.frameworks.saved_runs import SavedRuns
from burr_validate.model.saved import Reuse, SavedRun, SavedScenario
from burr_validate.model.workflow import Step, Workflow
from burr_validate.project.files import Sources
from burr_validate.rules import stranded_run
from burr_validate.saved import fitting, places, questions
from burr_validate.saved.causes import Stranding, Why
from burr_validate.saved.values import term_of
from burr_validate.terms.names import PayloadKey, SentStep, shown
from burr_validate.terms.term import TRUE, Term, is_ground, symbol


class Fate(enum.Enum):
    GOES_ON = enum.auto()
    FINISHED = enum.auto()
    FOREIGN = enum.auto()  # It belongs to another graph.


class Judgement(NamedTuple):
    fate: Fate
    strandings: tuple[Stranding, ...] = ()
    unproved: tuple[Diagnostic, ...] = ()


class Resumer:
    """`workflow` is the graph as it is read for a run that is given nothing."""

    def __init__(
        self,
        workflow: Workflow,
        framework: SavedRuns,
        sources: Sources,
        first_run: Collection[tuple[str, str]],
    ) -> None:
        self.workflow, self._framework, self._sources = workflow, framework, sources
        self._first_run = first_run  # The actions and keys at which a first run has problems too.
        self.triggers = framework.triggers(workflow.origin)
        self.ahead: set[str] = set()  # The steps that some run which was judged can still reach.
        self._inner: dict[int, Resumer] = {}

    @cached_property
    def layout(self) -> places.GraphLayout:
        return places.GraphLayout(self.workflow)

    def inside(self, name: str, run: SavedRun) -> "Resumer | None":
        """Of the graphs that a step runs, the one that this run is most like."""
        step = self.workflow.steps.get(name)
        named = {*run.place.at, *run.place.ran}
        graphs = [child.workflow for child in step.children] if step else []
        graph = max(graphs, key=lambda each: len(named & each.steps.keys()), default=None)
        if graph is not None and id(graph) not in self._inner:
            own = {name: value for name, value in graph.initial.items() if name in graph.reducers}
            start = {name: _default(value) for name, value in own.items()}
            alone = replace(graph, initial=start, others="absent", scenario=self.workflow.scenario)
            self._inner[id(graph)] = Resumer(alone, self._framework, self._sources, self._first_run)
        return self._inner.get(id(graph))

    def judge(self, run: SavedRun, is_ours: bool = False) -> Judgement:
        """`is_ours` says that the run is known to be this graph's, and not to have finished."""
        place = run.place
        if not (is_ours or self.layout.owns(run)):
            return Judgement(Fate.FOREIGN)
        if not (place.at or place.after or place.reuse or run.payloads or places.waiting(run)):
            return Judgement(Fate.FINISHED)
        if gone := tuple(places.gone(self.layout, run, is_ours)):
            return Judgement(Fate.GOES_ON, gone)
        resumed, values = self._resumed(run)
        facts = Facts(resumed)
        stop = places.stop(self.layout, facts, run, is_ours)
        if stop is True:
            return Judgement(Fate.FINISHED)
        found = [*filter(None, [stop])]
        found += () if place.reuse else places.blocked(self.layout, facts, run, self.triggers)
        found += questions.reordered(self.workflow, run, self._sources)
        found += fitting.misfits(facts, run, values, self._framework)
        found += fitting.unlisted_labels(facts, values)
        self.ahead.update(step.name for step in facts.reachable)
        unproved: list[Diagnostic] = []
        for each in (each for graph in facts.graph_tree() for each in stranded_run.check(graph)):
            if each.kind == "unchecked":
                unproved.append(each)
            else:
                fix = each.fix or self._framework.default_fix(each.keys[0])
                found.append(
                    Stranding(Why.FAILS, fitting.explained(replace(each, fix=fix), run.state))
                )
        found = [_from(place.after, each) for each in found if self._is_new(each.problem)]
        if place.reuse:
            found = [_in_next_turn(each, place.reuse) for each in found]
        for name, inner in self._judge_inner(run):
            found += [_from(name, _within(name, each)) for each in inner.strandings]
            unproved += inner.unproved
        return Judgement(Fate.GOES_ON, tuple(found), tuple(unproved))

    def _is_new(self, problem: Diagnostic) -> bool:
        return not any((problem.action, key) in self._first_run for key in problem.keys)

    def _judge_inner(self, run: SavedRun) -> Iterator[tuple[str, Judgement]]:
        waiting = {*run.place.at, *(name for name, _ in run.payloads)}
        for name, inner in run.inner.items():
            if name in waiting and (resumer := self.inside(name, inner)):
                yield name, resumer.judge(inner, is_ours=True)

    def _resumed(self, run: SavedRun) -> tuple[Workflow, dict[str, Term]]:
        workflow, place = self.workflow, run.place
        values = {name: term_of(value) for name, value in run.state.items()}
        initial = (
            {**workflow.initial, **values} if workflow.semantics.fills_saved_state else dict(values)
        )
        initial.update({name: symbol() for name in run.unsaved if name in workflow.reducers})
        initial.update({name: symbol() for name in workflow.scenario.caller_writes or ()})
        steps, at = dict(workflow.steps), [*place.at, *places.released(run, self.triggers)]
        for name, payloads in _by_step(run).items():
            step_id = next((s for s in steps if isinstance(s, SentStep) and shown(s) == name), None)
            at.append(step_id or name)
            initial.update(_payload(step_id, payloads) if step_id else {})
            if step_id is None or not all(type(each) is dict for each in payloads):
                steps[at[-1]] = _unchecked(steps[at[-1]])
        for name in at:
            if shown(name) in run.inner:  # Its sub-graph goes on from a place of its own.
                steps[name] = _past_its_start(steps[name], workflow)
        done = _done(run, steps)
        for name in done:
            writes = {key: term_of(value) for key, value in run.pending.items()}
            writes.update({key: symbol() for key in writes if key in workflow.reducers})
            steps[name] = _unchecked(steps[name])
            if place.done is not None or len(done) < len(place.at):
                steps[name] = replace(steps[name], changes=writes, writes=(), children=())
        scenario = SavedScenario(after=place.after, caller_writes=workflow.scenario.caller_writes)
        resumed = replace(
            workflow, steps=steps, initial=initial, others="absent", scenario=scenario
        )
        resumed.joins = places.still_open(workflow.joins, run, self.triggers)
        resumed.resume(at, place.after, places.arrived(run, self.triggers))
        if place.reuse:
            resumed.start = workflow.start
        return resumed, values


def _default(value: Term) -> Term:
    """A reducer's empty value, without what the graph around it would give in its place."""
    return value.args[1] if value.op == "ite" and is_ground(value.args[1]) else symbol()


def _by_step(run: SavedRun) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for name, payload in run.payloads:
        found.setdefault(name, []).append(payload)
    return found


def _payload(step_id: str, payloads: list[Any]) -> Mapping[str, Term]:
    """One task that lacks a key fails the whole step."""
    first, *others = [each if type(each) is dict else {} for each in payloads]
    return {
        PayloadKey(name, step_id): (
            term_of(value) if all(o[name] == value for o in others) else symbol()
        )
        for name, value in first.items()
        if isinstance(name, str) and all(name in other for other in others)
    }


def _done(run: SavedRun, steps: Mapping[str, Step]) -> list[str]:
    """Where the store does not name the finished steps, they are those that cannot pause."""
    if run.place.done is not None:
        return [name for name in run.place.at if name in run.place.done]
    return [name for name in run.place.at if not (steps[name].interrupt or steps[name].children)]


def _unchecked(step: Step) -> Step:
    return replace(step, hazards=(), completes=TRUE)


def _past_its_start(step: Step, workflow: Workflow) -> Step:
    inner = [each for child in step.children for each in child.workflow.steps.values()]
    written = {name for each in inner for name in each.changes if name in workflow.known_keys}
    changes = {**step.changes, **{name: symbol() for name in sorted(written)}}
    return replace(step, children=(), changes=changes, completes=TRUE)


def _from(name: str | None, stranding: Stranding) -> Stranding:
    """With a path that starts where the run rests."""
    problem = stranding.problem
    if name is None or problem.path == (name,):
        return stranding
    return stranding._replace(problem=replace(problem, hops=(Hop(name), *problem.hops)))


def _in_next_turn(stranding: Stranding, reuse: Reuse) -> Stranding:
    problem, uses = stranding.problem, "uses" if reuse.is_sure else "may use"
    message = f"the run has finished, but a caller {uses} its thread again, and {problem.message}"
    kind = problem.kind if reuse.is_sure else "warning"
    return stranding._replace(problem=replace(problem, message=message, kind=kind))


def _within(name: str, stranding: Stranding) -> Stranding:
    if stranding.why is not Why.GONE:
        return stranding
    message = (
        f"{stranding.problem.message}; `{name}` ends there, and the run goes on past its pause"
    )
    return stranding._replace(problem=replace(stranding.problem, message=message))
