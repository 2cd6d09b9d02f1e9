"""Reads each kind of Burr action into a step."""

import inspect
import sys
from collections.abc import Callable, Collection
from types import FunctionType
from typing import Any

from burr.core.action import (
    FunctionBasedAction,
    FunctionBasedStreamingAction,
    Input,
    Result,
    SingleStepAction,
    SingleStepStreamingAction,
    StreamingAction,
)

from burr_validate.frameworks.burr.returns import apply_states, last_yield
from burr_validate.frameworks.burr.typed import Typed, read_typed, typed_parts
from burr_validate.frameworks.effects import Effects
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Execution,
    Overlay,
    Record,
    View,
    annotation_of,
    attempt,
    definition,
    found,
    unknown_of,
)
from burr_validate.model.workflow import Cause, Fault, Gap, Step, Workflow, Write
from burr_validate.syntax.files import Sources, Unreadable
from burr_validate.terms.logic import choose
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, TRUE, Term, symbol

WHOLE_STATE = Record("immutable", {}, View(), TRUE)
_FUNCTION_BASED = (FunctionBasedAction, FunctionBasedStreamingAction)


class ActionReader:
    def __init__(
        self,
        sources: Sources,
        overlay: Overlay,
        sub_graphs: Callable[[Any], Workflow | None],
        inputs: Collection[str] | None,
    ) -> None:
        self._inputs = inputs
        self._sources = sources
        self._overlay = overlay
        self._sub_graphs = sub_graphs

    def read(self, action: Any) -> tuple[Step, Typed | None]:
        step = Step(action.name)
        while "_unguarded" in action.__dict__:
            action = action._unguarded
        step.reads, step.declared_writes = action.reads, action.writes
        required, optional = action.optional_and_required_inputs
        if required:
            step.inputs = sorted(name for name in required if not _is_injected(name))
        cls = type(action)
        if cls.run in (Input.run, Result.run) and cls.update in (Input.update, Result.update):
            _trust_declarations(step, Origin.DEMANDED)
            return step, None
        typed = typed_parts(action._fn) if isinstance(action, _FUNCTION_BASED) else None
        step.parallel = _is_parallel(action)
        body = typed.function if typed else _body(action)
        step.location = definition(self._sources, body)
        effects = Effects(Execution(self._sources, self._overlay))

        def read_body() -> None:
            inputs = self._arguments(action, body, required, optional)
            if typed:
                read_typed(effects, step, typed, inputs, action.streaming)
            else:
                self._read_untyped(effects, step, action, inputs)
            effects.finish(step)

        if reason := attempt(read_body):
            step.gaps, step.unread = [*effects.execution.findings.gaps, Gap(reason)][:1], True
            _trust_declarations(step, Origin.OPAQUE)
        elif step.hazards:
            _note_undeclared_reads(step)
        return step, typed

    def _arguments(self, action: Any, body: Any, required: Any, optional: Any) -> Record:
        bound = (
            getattr(action, "_bound_params", None) if isinstance(action, _FUNCTION_BASED) else {}
        )
        if not (bound or required or optional):
            return NO_KEYWORDS
        body = getattr(body, "__func__", body)
        given: dict[Any, Term] = {}
        for name in sorted(required):
            origin = Origin.OPAQUE if _is_injected(name) else Origin.DEMANDED
            given[name] = unknown_of(annotation_of(body, name), origin)
        for name in sorted(optional):
            if (self._inputs is not None and name not in self._inputs) or _is_limit(body, name):
                continue
            value = unknown_of(annotation_of(body, name), Origin.OPTIONAL_INPUT)
            given[name] = choose(symbol(bool, Origin.OPTIONAL_INPUT), value, ABSENT)
        if bound:
            try:
                files = [self._sources.file(body.__code__.co_filename)]
            except (AttributeError, Unreadable):
                files = []
            given.update({n: found(v, n, files, given=True) for n, v in bound.items()})
        return Record("dict", given)

    def _read_untyped(self, effects: Effects, step: Step, action: Any, inputs: Record) -> None:
        execution = effects.execution
        state = execution.allocate(WHOLE_STATE)
        strict = False
        if isinstance(action, _FUNCTION_BASED):
            returns = execution.returns(action._fn, Call([state], inputs))
        elif step.parallel:
            from burr_validate.frameworks.burr.parallel import read_parallel

            given = execution.allocate(inputs._replace(loose=TRUE))
            return read_parallel(effects, step, action, state, given, self._sub_graphs)
        elif isinstance(action, (SingleStepAction, SingleStepStreamingAction)):
            returns = execution.returns(_body(action), Call([state], inputs))
        else:
            strict = True
            narrow = execution.allocate(WHOLE_STATE._replace(view=View(frozenset(step.reads))))
            result = execution.result(_body(action), Call([narrow], inputs))
            if isinstance(action, StreamingAction):
                result = last_yield(execution, result)
            returns = execution.returns(action.update, Call([result, state], NO_KEYWORDS))
        apply_states(effects, step, returns, action.streaming and not strict, strict)


def _is_injected(name: str) -> bool:
    return name.endswith(("__context", "__tracer"))


def _is_limit(body: Any, name: str) -> bool:
    """Whether an input such as `retries=3` only says how often to try. Nobody passes zero."""
    while isinstance(body, FunctionType) and "__wrapped__" in vars(body):
        body = vars(body)["__wrapped__"]
    if not isinstance(body, FunctionType) or "range" not in body.__code__.co_names:
        return False
    parameter = inspect.signature(body).parameters.get(name)
    return parameter is not None and type(parameter.default) is int and parameter.default > 0


def _is_parallel(action: Any) -> bool:
    # That module is slow to import, and cannot have made the action unless it is imported.
    module = sys.modules.get("burr.core.parallelism")
    if module is None or isinstance(action, _FUNCTION_BASED):
        return False
    stock = module.TaskBasedParallelAction
    return isinstance(action, stock) and type(action).run_and_update is stock.run_and_update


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


def _note_undeclared_reads(step: Step) -> None:
    step.hazards = [
        *step.hazards,
        *(
            hazard._replace(fault=Fault.UNDECLARED_READ)
            for hazard in step.hazards
            if hazard.fault is Fault.ABSENT_READ
            and hazard.key not in step.reads
            and hazard.key not in step.declared_writes
            and not hazard.key.startswith("__")
            and hazard.cause is not Cause.TASK
        ),
    ]
