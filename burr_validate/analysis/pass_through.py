"""Echoes: writes that only hand back what a key holds already, as `return state` does.

An echo can clash with another write, but only if the key is there. It never provides the key.
"""

from collections.abc import Callable
from dataclasses import replace

from burr_validate.analysis.graph import StepGraph
from burr_validate.model.workflow import Step, Workflow, Write
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, FALSE, leaves, origin_of, parts


def is_echo(write: Write) -> bool:
    value = write.value.args[0] if write.value.op == "mutated" else write.value
    return value.op == "key" and value.tag == write.key


def without_empty_echoes(
    workflow: Workflow, outer: Callable[[str], bool] = lambda name: True
) -> Workflow:
    """The workflow without the echoes of keys that are not shown to be there.

    `outer` tells whether the graph around this one provides a key.
    """
    steps = workflow.steps.values()
    writers: dict[str, list[Step]] = {}
    echoing: dict[str, list[Step]] = {}
    for step in steps:
        for write in step.writes:
            (echoing if is_echo(write) else writers).setdefault(write.key, []).append(step)
    is_open = any(step.open is not FALSE for step in steps)

    def provided(name: str) -> bool:
        first = leaves(workflow.initial_value(name))
        given = (outer(v.tag) if v.op == "key" else v is not ABSENT for v in first)
        return is_open or name in writers or any(given)

    empty: dict[Step, set[str]] = {}
    for name, found in echoing.items():
        if provided(name):
            if name not in writers or not _is_doubtful(workflow, name):
                continue
            later = StepGraph(workflow).downstream(*writers[name])
            found = [step for step in found if step not in later]
        for step in found:
            empty.setdefault(step, set()).add(name)

    def cleared(step: Step) -> Step:
        names = empty.get(step, ())
        return replace(
            step,
            writes=[each for each in step.writes if each.key not in names or not is_echo(each)],
            children=[
                child._replace(workflow=without_empty_echoes(child.workflow, provided))
                for child in step.children
            ],
        )

    changed = {n: cleared(s) for n, s in workflow.steps.items() if s.children or s in empty}
    return replace(workflow, steps={**workflow.steps, **changed}) if changed else workflow


def _is_doubtful(workflow: Workflow, name: str) -> bool:
    """A key that the graph writes itself is not taken to have been passed in as well."""
    pieces = parts(workflow.initial_value(name))
    return any(origin_of(each) is Origin.PERHAPS_GIVEN for each in pieces)
