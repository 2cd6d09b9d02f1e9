"""Reads each kind of Burr action into a step."""

import inspect
import sys
from collections.abc import Callable, Sequence
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from burr.core.action import (
    FunctionBasedAction,
    FunctionBasedStreamingAction,
    Input,
    Result,
    SingleStepAction,
    SingleStepStreamingAction,
    StreamingAction,
)

from burr_validate.frameworks.answers import ask
from burr_validate.frameworks.burr.overlay import BurrOverlay, Growth
from burr_validate.frameworks.burr.parameters import (
    INJECTED,
    arguments,
    misnamed_state,
    stray_argument,
    unfilled,
)
from burr_validate.frameworks.burr.returns import apply_states, last_yield, refuse, refuse_result
from burr_validate.frameworks.burr.semantics import SEMANTICS
from burr_validate.frameworks.burr.typed import Typed, read_typed, typed_parts
from burr_validate.frameworks.effects import Effects, yields
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Execution,
    Record,
    View,
    definition,
    given_up,
)
from burr_validate.model.answers import Ask
from burr_validate.model.scenario import Scenario
from burr_validate.model.workflow import Cause, Fault, Hazard, Step, Workflow, Write
from burr_validate.project.files import Sources
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import TRUE, symbol

WHOLE_STATE = Record("immutable", {}, View(), TRUE)
_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_STREAMING = ("stream_result", "astream_result", "stream_iterate", "astream_iterate")
_FUNCTION_BASED = (FunctionBasedAction, FunctionBasedStreamingAction)


class ReadAction(NamedTuple):
    step: Step
    typed: Typed | None = None
    growths: Sequence[Growth] = ()


class ActionReader:
    def __init__(
        self,
        sources: Sources,
        overlay: BurrOverlay,
        sub_graphs: Callable[[Any, Sequence[str] | None], Workflow | None],
        scenario: Scenario,
    ) -> None:
        self._inputs = scenario.inputs
        self._sources = sources
        self._overlay = overlay
        self._sub_graphs = sub_graphs
        methods = {call.method.name for call in scenario.calls if call.method}
        # Only these methods show a class's `stream_run` more than its reads.
        self._may_stream = not methods or not methods.isdisjoint(_STREAMING)

    def read(self, action: Any) -> ReadAction:
        step = Step(action.name, spares=SEMANTICS.reserved_prefixes)
        while "_unguarded" in action.__dict__:
            action = action._unguarded
        step.reads, step.declared_writes = action.reads, action.writes
        required, optional = action.optional_and_required_inputs
        if required:
            step.inputs = sorted(name for name in required if name not in INJECTED)
        if optional:
            step.optional_inputs = sorted(name for name in optional if name not in INJECTED)
        cls = type(action)
        if cls.run in (Input.run, Result.run) and cls.update in (Input.update, Result.update):
            _trust_declarations(step, Origin.DEMANDED)
            given = step.changes.items()
            step.asks = [Ask(answer, input=name) for name, answer in given if name in step.inputs]
            return ReadAction(step)
        is_function = isinstance(action, _FUNCTION_BASED)
        typed = typed_parts(action._fn) if is_function else None
        step.parallel = not is_function and _is_parallel(action)
        body = typed.function if typed else _body(action)
        step.location = definition(self._sources, body)
        step.is_async = _is_async(action, body)
        bound = action._bound_params if is_function else {}
        refusals = []
        if not (typed or step.parallel):
            refusals = unfilled(
                body, {*required, *bound, *(() if is_function else optional)}, step.location
            )
        if refusals and (name := misnamed_state(body, required)):
            required = set(required) - {name}
            step.inputs = [each for each in step.inputs if each != name]
        named = bound if is_function else () if step.parallel else step.inputs
        if not refusals and (stray := stray_argument(body, named, step.location)):
            refusals, meant = [stray[0]], stray[1]
            step.inputs = [each for each in step.inputs if each != meant]
        if self._inputs is not None:
            optional = [name for name in optional if name in self._inputs or name in INJECTED]
        effects = Effects(Execution(self._sources, self._overlay))
        self._overlay.growths = []

        def read_body() -> None:
            inputs = arguments(self._sources, body, bound, required, optional)
            for name in step.inputs:
                if (answer := inputs.value(name)).op == "symbol":
                    ask(effects.execution, answer, step.location, name=name)
            if typed:
                read_typed(effects, step, typed, inputs, action.streaming)
            else:
                self._read_untyped(effects, step, action, inputs)
            effects.finish(step)

        if gap := given_up(read_body):
            gaps = [*effects.execution.findings.gaps, gap]
            step.gaps, step.unread, step.hazards = [] if refusals else gaps[:1], True, refusals
            _trust_declarations(step, Origin.OPAQUE)
            return ReadAction(step, typed)
        if step.hazards or refusals:
            step.hazards = [*refusals, *step.hazards, *_undeclared_reads(step)]
        return ReadAction(step, typed, self._overlay.growths)

    def _read_untyped(self, effects: Effects, step: Step, action: Any, inputs: Record) -> None:
        execution = effects.execution
        state = execution.allocate(WHOLE_STATE)
        strict = False
        if not (action.streaming or step.parallel) and yields(_body(action)):
            fix = "return its result, or make it a streaming action"
            return refuse(effects, "is a generator, but does not stream", fix, (), step.location)
        if isinstance(action, _FUNCTION_BASED):
            # Burr awaits only an `async def`, and iterates only a streaming action.
            is_lazy = action.streaming or action.is_async()
            returns = execution.returns(action._fn, Call([state], inputs), awaited=is_lazy)
        elif step.parallel:
            from burr_validate.frameworks.burr.parallel import read_parallel

            given = execution.allocate(inputs._replace(open=TRUE))
            return read_parallel(effects, step, action, state, given, self._sub_graphs)
        elif isinstance(action, (SingleStepAction, SingleStepStreamingAction)):
            returns = execution.returns(_body(action), Call([state], inputs))
        else:
            strict, streams = True, isinstance(action, StreamingAction)
            view = View(None if streams and self._may_stream else frozenset(step.reads))
            shown = execution.allocate(WHOLE_STATE._replace(view=view))
            result = execution.result(_body(action), Call([shown], inputs))
            if streams:
                result = last_yield(execution, result)
            elif (outputs := _hamilton_outputs(action)) is not None:
                result = execution.allocate(Record("dict", {name: symbol() for name in outputs}))
            else:
                refuse_result(effects, result, execution.conditions, step.location)
            if _is_async(None, action.update):
                detail, fix = (
                    "has an async `update`, which Burr never awaits",
                    "make it a plain `def`",
                )
                return refuse(effects, detail, fix, (), definition(self._sources, action.update))
            returns = execution.returns(action.update, Call([result, state], NO_KEYWORDS))
        apply_states(effects, step, returns, action.streaming and not strict, strict)


def _is_async(action: Any, body: Any) -> bool:
    """As its `is_async` would say. A user's own is not run, so the body's kind stands for it."""
    function = action._fn if isinstance(action, _FUNCTION_BASED) else body
    function = function.__func__ if type(function) is MethodType else function
    return type(function) is FunctionType and bool(function.__code__.co_flags & _ASYNC)


def _is_parallel(action: Any) -> bool:
    # That module is slow to import, and cannot have made the action unless it is imported.
    module = sys.modules.get("burr.core.parallelism")
    if module is None or isinstance(action, _FUNCTION_BASED):
        return False
    stock = module.TaskBasedParallelAction
    return isinstance(action, stock) and type(action).run_and_update is stock.run_and_update


def _hamilton_outputs(action: Any) -> list[str] | None:
    """Burr's `Hamilton` action asks its driver for these variables, and gets just those."""
    module = sys.modules.get("burr.integrations.hamilton")
    return list(action._outputs) if module and type(action).run is module.Hamilton.run else None


def _body(action: Any) -> Any:
    """The function that holds an action's main work."""
    if isinstance(action, _FUNCTION_BASED):
        return action._fn
    if isinstance(action, SingleStepStreamingAction):
        return action.stream_run_and_update
    if isinstance(action, StreamingAction):
        return action.stream_run
    if _is_parallel(action):
        return getattr(action, "_reducer", action.reduce)
    return action.run_and_update if isinstance(action, SingleStepAction) else action.run


def _trust_declarations(step: Step, origin: Origin) -> None:
    step.changes = {name: symbol(None, origin) for name in step.declared_writes}
    step.writes = [Write(name, value, (), step.location) for name, value in step.changes.items()]


def _undeclared_reads(step: Step) -> list[Hazard]:
    return [
        hazard._replace(fault=Fault.UNDECLARED_READ)
        for hazard in step.hazards
        if hazard.fault is Fault.ABSENT_READ
        and hazard.cause is Cause.BODY
        and hazard.key not in step.reads
        and hazard.key not in step.declared_writes
        and not SEMANTICS.reserves(hazard.key)
    ]
