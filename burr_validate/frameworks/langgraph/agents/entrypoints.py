"""Reads the body of an entrypoint, which is given its input and the last call's result."""

import inspect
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
from burr_validate.terms.term import Term, key, parts


def read(run: NodeReading, runnable: Any, given: Term) -> None:
    execution, function = run.execution, runnables.function_of(runnable)
    first = next(iter(inspect.signature(function).parameters))
    annotation = annotation_of(innermost(function), first)
    if shape_for(annotation).cls is not dict:  # Only a dict has keys to follow.
        given = unknown_of(annotation, Origin.GIVEN)
    call = runnables.call_of(execution, runnable, given)
    if "previous" in call.keywords.entries:
        call = call._replace(keywords=call.keywords.written({"previous": key(PREVIOUS)}, None))
    for end in execution.at_each(execution.returns(function, call)):
        for part in parts(freeze(execution, end.value)):
            if future := task_in(part):
                future.note_use(execution, end.place, "returns it")
        run.take(NodeOutcome(end.conditions, end.place, [], []))
    tasks = run.overlay.tasks.items()
    run.step.tools = [Tool(name, definition(execution.sources, task)) for name, task in tasks]
