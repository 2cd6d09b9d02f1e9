"""A Burr builder, graph or application as a workflow."""

from collections.abc import Sequence
from typing import Any

from burr.core.graph import Graph
from burr.core.persistence import AsyncBaseStateSaver, BaseStateSaver

from burr_validate.diagnostics.diagnostic import UNKNOWN_KEYS, note
from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.burr import lifecycle, setup, typed
from burr_validate.frameworks.burr.actions import ActionReader
from burr_validate.frameworks.burr.conditions import ConditionReader
from burr_validate.frameworks.burr.overlay import BurrOverlay, Growth
from burr_validate.frameworks.burr.semantics import SEMANTICS
from burr_validate.frameworks.burr.serialising import limits_of
from burr_validate.frameworks.stores import store_of
from burr_validate.interpreter.api import model_expectations
from burr_validate.model.saved import SavedScenario
from burr_validate.model.scenario import Scenario
from burr_validate.model.workflow import (
    Cause,
    Expectation,
    Fault,
    Fork,
    Halt,
    Route,
    Step,
    Workflow,
)
from burr_validate.project.files import Sources
from burr_validate.terms.algebra import ONE, ZERO, add, holds
from burr_validate.terms.term import NONE, Term, const, key, leaves, lift

_PRIOR_STEP, _SEQUENCE_ID = "__PRIOR_STEP", "__SEQUENCE_ID"
_DEEPEST_SUB_GRAPH = 8
_TAG = "@tag:"


recognises = setup.is_burr
stored_options = setup.stored_options
_UNKNOWN_STATE = note(
    UNKNOWN_KEYS,
    "The initial state is not known, so any key may be in it, and the rules on absent keys "
    "stay silent. Give {option} to switch them on.",
    option="initial_state_keys",
)


def read(target: Any, scenario: Scenario, sources: Sources) -> Workflow:
    graph, entrypoint, state, builder = setup.setup_of(target)
    entrypoint = entrypoint if scenario.entrypoint is None else scenario.entrypoint
    schema = getattr(getattr(builder, "typing_system", None), "model_type", None)
    reader = _GraphReader(sources, schema, scenario)
    workflow = reader.read(graph, entrypoint)
    if builder is not None and entrypoint is None and not state:
        state = None  # An unfinished builder, whose state is still to come.
    seeded = {name: lift(value) for name, value in (state or {}).items()}
    workflow.initial = {**seeded, **(scenario.state or {}), **workflow.initial}
    if state is None and scenario.state is None:
        workflow.others = "unknown"
        workflow.notes = [_UNKNOWN_STATE]
    prior = (state or {}).get(_PRIOR_STEP)
    if type(prior) is str and prior in workflow.steps and scenario.entrypoint is None:
        workflow.resume(after=prior)
    _blame_writers_of_none(workflow)
    reader.judge_growths(workflow)
    workflow.consumers = list(
        lifecycle.consumers(getattr(builder, "lifecycle_adapters", ()), sources)
    )
    persister = None if builder is None else _persister(builder)
    workflow.store = "unknown" if builder is None else store_of(persister)
    workflow.unsaveable = limits_of(persister)
    if issubclass(type(persister), AsyncBaseStateSaver):
        workflow.async_only_store = type(persister).__name__
    return workflow


def enter(workflow: Workflow, target: Any, scenario: Scenario, sources: Sources) -> Workflow:
    """What is known of the stored values shapes the hazards, so the graph is read again."""
    return read(target, scenario, sources)


def _blame_writers_of_none(workflow: Workflow) -> None:
    """A None that a model refuses is a placeholder if it was seeded, and else a type mismatch."""
    for step in workflow.steps.values() if workflow.expectations else ():
        step.hazards = [
            hazard
            for hazard in step.hazards
            if (hazard.fault, hazard.cause) != (Fault.NONE_USE, Cause.ENTRY)
            or workflow.initial.get(hazard.key) is NONE
        ]


def _persister(builder: Any) -> object:
    hooks = [getattr(hook, "persister", None) for hook in builder.lifecycle_adapters]
    savers = [hook for hook in hooks if isinstance(hook, (BaseStateSaver, AsyncBaseStateSaver))]
    return next(iter(savers), None) if builder.state_persister is None else builder.state_persister


class _GraphReader:
    def __init__(self, sources: Sources, schema: Any, scenario: Scenario, depth: int = 0) -> None:
        self._sources = sources
        self._schema = schema
        self._depth = depth
        self._scenario = scenario
        self._growths: dict[Step, Sequence[Growth]] = {}
        overlay = BurrOverlay(schema)
        self._actions = ActionReader(sources, overlay, self._sub_graph, scenario)
        self._conditions = ConditionReader(sources, overlay)

    def _sub_graph(self, runnable: Any, inputs: Sequence[str] | None) -> Workflow | None:
        if self._depth >= _DEEPEST_SUB_GRAPH:
            return None
        scenario = Scenario(inputs=inputs, halt_after=runnable.halt_after)
        reader = _GraphReader(self._sources, None, scenario, self._depth + 1)
        workflow = reader.read(runnable.graph, runnable.entrypoint)
        reader.judge_growths(workflow)
        for halt in workflow.halts:  # Nothing resumes a sub-graph, so it ends there.
            for name in halt.steps:
                workflow.steps[name].final = True
        return workflow

    def judge_growths(self, workflow: Workflow) -> None:
        """With all writers read, it is known which stored values `append` and its kin refuse."""
        stored: dict[str, dict[Term, None]] = {
            g.key: {} for gs in self._growths.values() for g in gs
        }
        for values in [workflow.initial, *(step.changes for step in workflow.steps.values())]:
            for name in stored.keys() & values.keys():
                stored[name].update(dict.fromkeys(leaves(values[name])))
        for step, growths in self._growths.items():
            for growth in growths if isinstance(self._scenario, SavedScenario) else ():
                known = workflow.expectations.get(growth.key, ())
                expected = [*known, growth.expectation(step.name)]
                workflow.expectations = {**workflow.expectations, growth.key: expected}
            refusals = (
                growth.refusal(value, (holds(key(growth.key), value),))
                for growth in growths
                for value in stored[growth.key]
                if growth.refusal(value, ())
            )
            step.hazards = [*step.hazards, *filter(None, refusals)]

    def read(self, graph: Graph, entrypoint: str | None) -> Workflow:
        scenario = self._scenario
        steps: dict[str, Step] = {}
        expected: dict[str, list[Expectation]] = {
            name: [each] for name, each in model_expectations(self._schema).items()
        }
        for action in graph.actions:
            step, parts, growths = self._actions.read(action)
            if growths:
                self._growths[step] = growths
            steps[step.name] = step
            for name, each in typed.expectations(parts, step.name) if parts else ():
                expected.setdefault(name, []).append(each)
        routes: dict[str, list[Route]] = {}
        for transition in graph.transitions:
            route, gaps = self._conditions.read(transition.condition)
            source = transition.from_.name
            routes.setdefault(source, []).append(Route((transition.to.name,), *route[1:]))
            if gaps:
                steps[source].gaps = [*steps[source].gaps, *gaps]
        for source, found in routes.items():
            steps[source].forks = (Fork(found, ordered=True, drawn=True),)
        workflow = Workflow(
            steps,
            None,
            {_SEQUENCE_ID: ZERO},
            expectations=expected,
            scenario=scenario,
            origin=graph,
        )
        workflow.inputs = scenario.inputs
        workflow.semantics = SEMANTICS
        if entrypoint is not None:
            workflow.start_at(entrypoint, "action")
        _add_halts(workflow, graph, scenario)
        _keep_books(workflow)
        return workflow


def _add_halts(workflow: Workflow, graph: Graph, scenario: Scenario) -> None:
    def named(halt: str) -> tuple[str, ...]:
        if halt.startswith(_TAG):
            return tuple(each.name for each in graph.actions if halt[len(_TAG) :] in each.tags)
        return (halt,) if halt in workflow.steps else ()

    def given_at(halt: str) -> Span | None:
        calls = (
            c for c in scenario.calls if halt in (*(c.halt_after or ()), *(c.halt_before or ()))
        )
        return next((call.location for call in calls), None)

    workflow.halts_known = scenario.halts_known
    workflow.halts = [
        Halt(halt, named(halt), before, location=given_at(halt))
        for halts, before in ((scenario.halt_before, True), (scenario.halt_after, False))
        for halt in dict.fromkeys(halts or ())
    ]
    if not all(halt.steps for halt in workflow.halts):
        workflow.tags = [_TAG + tag for action in graph.actions for tag in action.tags]


def _keep_books(workflow: Workflow) -> None:
    """Burr's own two keys change at every step. They are modelled where something reads them."""
    read: set[str] = set()
    for step in workflow.steps.values():
        for hazard in step.hazards:
            for test in hazard.when:
                read |= test.keys
        for value in step.changes.values():
            read |= value.keys
        for fork in step.forks:
            for route in fork.routes:
                read |= route.test.keys
                read.update(route.reads)
    if _PRIOR_STEP in read or _SEQUENCE_ID in read:
        for step in workflow.steps.values():
            books = {_PRIOR_STEP: const(step.name), _SEQUENCE_ID: add(key(_SEQUENCE_ID), ONE)}
            step.changes = {**step.changes, **books}
