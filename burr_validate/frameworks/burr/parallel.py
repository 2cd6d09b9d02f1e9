"""Parallel actions: their `states`, their `reduce`, and the sub-graphs that they run."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from burr.core.parallelism import (
    MapActions,
    MapActionsAndStates,
    MapStates,
    PassThroughMapActionsAndStates,
    RunnableGraph,
)

from burr_validate.frameworks.burr.returns import apply_states
from burr_validate.frameworks.effects import Effects
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Execution,
    Record,
    View,
    as_list,
    attempt,
    freeze,
    record_of,
    samples,
)
from burr_validate.model.workflow import Cause, Child, Step, Workflow
from burr_validate.terms import algebra
from burr_validate.terms.logic import cases, choose
from burr_validate.terms.term import (
    FALSE,
    NONE,
    TRUE,
    PathCondition,
    Term,
    live,
    sequence,
    symbol,
)

_MOST_CHILDREN = 16
SubGraphReader = Callable[[RunnableGraph, Sequence[str] | None], Workflow | None]


class _Launch(NamedTuple):
    """One task, which may stand for many."""

    when: PathCondition
    graph: Term
    state: Term
    inputs: Sequence[str] | None


def read_parallel(
    effects: Effects, step: Step, action: Any, state: Term, inputs: Term, read: SubGraphReader
) -> None:
    execution = effects.execution
    cls = type(action)

    def ask(name: str, *args: Term) -> Term:
        return execution.result(_method(action, name), Call(args, NO_KEYWORDS))

    if isinstance(action, MapActionsAndStates) and cls.tasks is MapActionsAndStates.tasks:
        if cls.actions is MapStates.actions:
            graphs = sequence("list", (ask("action", state, inputs),))
        elif isinstance(action, PassThroughMapActionsAndStates):
            graphs = _given(execution, action._action_or_generator, state, inputs)
        else:
            graphs = ask("actions", state, symbol(), inputs)
        if cls.states is MapActions.states:
            passes_on = cls.state is MapActions.state
            states = sequence("list", (state if passes_on else ask("state", state, inputs),))
        elif isinstance(action, PassThroughMapActionsAndStates):
            states = _given(execution, action._state_or_generator, state, inputs)
        else:
            states = ask("states", state, symbol(), inputs)
        graphs, states = as_list(execution, graphs, None), as_list(execution, states, None)
        required, optional = action.optional_and_required_inputs
        handed_on = sorted({*required, *optional})
        starts = samples(execution, states)[:_MOST_CHILDREN]
        launches = [
            _Launch(when + more, graph, start, handed_on)
            for when, graph in samples(execution, graphs)
            for more, start in starts
        ]
        step.children = _children(execution, launches, read)
        tasks = algebra.each(freeze(execution, states), _final_state(execution, step.children))
        if algebra.length(graphs) != algebra.ONE:
            tasks = choose(algebra.truthy(graphs), tasks, sequence("list", ()))
    else:
        made = as_list(execution, ask("tasks", state, symbol(), inputs), None)
        launches = [
            _launch(execution, conditions, option)
            for when, task in samples(execution, made)[:_MOST_CHILDREN]
            for conditions, option in cases(task, when)
        ]
        step.children = _children(execution, launches, read)
        tasks = algebra.each(freeze(execution, made), _final_state(execution, step.children))
    returns = execution.returns(_method(action, "reduce"), Call([state, tasks], NO_KEYWORDS))
    apply_states(effects, step, returns, streaming=False, strict=False)


def _method(action: Any, name: str) -> Any:
    if name == "reduce" and isinstance(action, PassThroughMapActionsAndStates):
        return action._reducer
    return getattr(action, name)


def _given(execution: Execution, given: Any, state: Term, inputs: Term) -> Term:
    """`map_reduce_action` takes one item, a list of them, or a function that yields them."""
    if isinstance(given, list):
        return sequence("list", tuple(map(live, given)))
    if callable(given) and not hasattr(given, "action_function"):
        return execution.result(given, Call([state, symbol(), inputs], NO_KEYWORDS))
    return sequence("list", (live(given),))


def _launch(execution: Execution, when: PathCondition, task: Term) -> _Launch:
    if (record := record_of(execution, task)) is None:
        return _Launch(when, task, task, None)
    inputs = record_of(execution, record.value("inputs"))
    names = list(inputs.entries) if inputs and inputs.closed else None
    return _Launch(when, record.value("graph"), record.value("state"), names)


def _children(
    execution: Execution, launches: Sequence[_Launch], read: SubGraphReader
) -> list[Child]:
    children = []
    for launch in launches:
        record = record_of(execution, launch.state)
        execution.findings.used_updates |= record.lineage if record else frozenset()
        for when, option in cases(launch.graph, execution.conditions + launch.when):
            if (workflow := _sub_graph(option, launch.inputs, read)) is not None:
                _start_from(execution, workflow, record)
                children.append(Child(workflow, when))
            elif option.op == "live":
                _run_in_place(execution, option, launch.state, when)
            else:
                fix = "build the sub-graph outside the action, or from constants"
                execution.gap("its sub-graph cannot be had without running its code", fix=fix)
    return children


def _run_in_place(execution: Execution, function: Term, state: Term, when: PathCondition) -> None:
    """An action that the body defines itself has no live object, so it is read as a helper."""
    findings, start = execution.findings, execution.checkpoint()
    hazards, updates = len(findings.hazards), len(findings.updates)
    with execution.aside(when):
        reason = attempt(lambda: execution.invoke(function, Call([state], NO_KEYWORDS)))
    if reason:
        execution.gap(f"its task is not read in full: {reason}")
    execution.roll_back(start, keep_findings=True)
    findings.hazards[hazards:] = [h._replace(cause=Cause.TASK) for h in findings.hazards[hazards:]]
    findings.used_updates.update(range(updates, len(findings.updates)))


def _final_state(execution: Execution, children: Sequence[Child]) -> Term:
    """What `reduce` is given for each task: the keys that its sub-graph may end with."""
    steps = [step for child in children for step in child.workflow.steps.values()]
    others = {child.workflow.others for child in children}
    if (
        execution.findings.gaps
        or others != {"inherited"}
        or any(s.gaps or s.open is not FALSE for s in steps)
    ):
        return symbol()
    names = [name for child in children for name in child.workflow.initial]
    names += [name for step in steps for name in (*step.declared_writes, *step.changes)]
    entries = {name: _outline(execution, name, steps) for name in (*names, "__PRIOR_STEP")}
    return execution.allocate(Record("immutable", entries, View(of_task=True), TRUE))


def _outline(execution: Execution, name: str, steps: Sequence[Step]) -> Term:
    """A task's value for a key. Its own keys are known if every last step makes the same dict."""
    values = [step.changes.get(name, NONE) for step in steps if step.final or not step.forks]
    if {value.op for value in values} != {"dict"} or len({value.tag for value in values}) > 1:
        return symbol()
    return execution.allocate(Record("dict", {each: symbol() for each in values[0].tag}))


def _sub_graph(value: Term, inputs: Sequence[str] | None, read: SubGraphReader) -> Workflow | None:
    if value.op != "live":
        return None
    held = value.tag.held
    if hasattr(held, "with_name") and not held.name:
        held = held.with_name(type(held).__name__)
    try:
        return read(RunnableGraph.create(held), inputs)
    except (ValueError, AttributeError, TypeError):
        return None


def _start_from(execution: Execution, workflow: Workflow, record: Record | None) -> None:
    if record is None or record.open is not FALSE or record.shared.op != "const":
        workflow.others = "unknown"
    else:
        workflow.others = "inherited" if record.shared is TRUE else "absent"
    entries = record.entries.items() if record else ()
    workflow.initial = {**workflow.initial, **{n: freeze(execution, value) for n, value in entries}}
