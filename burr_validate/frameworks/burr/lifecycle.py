"""Reads the user's hooks, which are handed each action as a caller is."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from types import FunctionType, MethodType
from typing import Any

from burr_validate.frameworks.burr import results
from burr_validate.frameworks.burr.overlay import BurrOverlay
from burr_validate.frameworks.consuming import consumption_of, once, tested_with
from burr_validate.frameworks.pieces import a_dict
from burr_validate.frameworks.watching import DeliveryWatcher
from burr_validate.interpreter.api import Call, Execution, attempt, record_of
from burr_validate.model.consumers import Consumer, Consumption, Delivery, Moment, Occasion
from burr_validate.model.scenario import RunCall
from burr_validate.model.workflow import Hazard, Workflow
from burr_validate.project.files import Sources, Unreadable, library_of

_HOOKS = {"pre_run_step": False, "post_run_step": True}  # Whether the action has run.


def consumers(adapters: Iterable[Any], sources: Sources) -> Iterator[Consumer]:
    for adapter in adapters:
        for name, has_run in _HOOKS.items():
            function = getattr(type(adapter), name, None)
            if type(function) is FunctionType and not library_of(function.__code__.co_filename):
                yield once(partial(_read, MethodType(function, adapter), has_run, sources))


def _read(
    hook: Any, has_run: bool, sources: Sources, workflow: Workflow, call: RunCall
) -> Consumption:
    try:
        _, definition = sources.find(hook.__func__)
    except Unreadable:
        return Consumption()
    deliveries = []
    for name, step in workflow.steps.items():
        parts = {"action": results.action(workflow, step), "state": results.state(workflow)}
        parts |= {"result": results.result(step)} if has_run else {}
        moment = Moment(Occasion.STATE, name) if has_run else results.PERHAPS
        deliveries.append(Delivery(a_dict("its arguments", parts), moment))

    def read(watcher: DeliveryWatcher) -> Sequence[Hazard] | None:
        execution = Execution(sources, BurrOverlay(None))
        given = record_of(execution, watcher.hand_over(execution))
        assert given is not None
        failed = attempt(lambda: execution.returns(hook, Call([], given)))
        return None if failed else execution.findings.hazards

    who = f"the hook `{type(hook.__self__).__name__}`"
    return consumption_of(deliveries, read, partial(tested_with, definition), who)
