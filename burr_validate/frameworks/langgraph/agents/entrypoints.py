"""Reads the body of an entrypoint, which is given its input and the last call's result."""

import inspect
from collections.abc import Iterator
from typing import Any

from burr_validate.frameworks.langgraph import runnables
from burr_validate.frameworks.langgraph.agents.functional import PREVIOUS
from burr_validate.frameworks.langgraph.agents.parts import NodeReading
from burr_validate.frameworks.langgraph.returns import NodeOutcome
from burr_validate.interpreter.api import (
    annotation_of,
    definition,
    freeze,
    innermost,
    shape_for,
    task_in,
    unknown_of,
)
from burr_validate.model.workflow import Tool
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import Term, key, leaves


def _input_type(function: Any) -> Any:
    return annotation_of(innermost(function), next(iter(inspect.signature(function).parameters)))


def takes_keys(runnable: Any) -> bool:
    """Whether its input is declared as a dict, whose keys are then followed as a state's are."""
    return shape_for(_input_type(runnables.function_of(runnable))).cls is dict


def read(run: NodeReading, runnable: Any, given: Term) -> None:
    execution, function = run.execution, runnables.function_of(runnable)
    if not takes_keys(runnable):
        given = unknown_of(_input_type(function), Origin.GIVEN)
    call = runnables.call_of(execution, runnable, given)
    if "previous" in call.keywords.entries:
        call = call._replace(keywords=call.keywords.written({"previous": key(PREVIOUS)}, None))
    for end in execution.at_each(execution.returns(function, call)):
        for future in _futures_in(freeze(execution, end.value)):
            future.note_use(execution, end.place, "returns it")
        run.take(NodeOutcome(end.conditions, end.place, [], []))
    tasks = run.overlay.tasks.items()
    run.step.tools = [Tool(name, definition(execution.sources, task)) for name, task in tasks]


def _futures_in(result: Term) -> Iterator[Any]:
    for value in leaves(result):
        if future := task_in(value):
            yield future
        elif value.op in ("dict", "list", "tuple"):
            yield from (future for item in value.args for future in _futures_in(item))
