"""Echoes: writes that only hand back what a key holds already, as `return state` does.

An echo can clash with another write, but only if the key is there. It never provides the key.
"""

from collections.abc import Callable, Iterable

from burr_validate.model.workflow import Step, Workflow, Write
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, FALSE, key, leaves, origin_of, parts


def _is_echo(write: Write) -> bool:
    value = write.value.args[0] if write.value.op == "touched" else write.value
    return value.op == "key" and value == key(write.key)


def drop_empty_echoes(workflow: Workflow, outer: Callable[[str], bool] = lambda name: True) -> None:
    """Takes away the echoes of keys that are not shown to be there.

    `outer` tells whether the graph around this one provides a key.
    """
    steps = workflow.steps.values()
    writers: dict[str, list[Step]] = {}
    echoing: dict[str, list[Step]] = {}
    for step in steps:
        for write in step.writes:
            (echoing if _is_echo(write) else writers).setdefault(write.key, []).append(step)
    is_open = any(step.loose is not FALSE for step in steps)

    def provided(name: str) -> bool:
        first = leaves(workflow.initial_value(name))
        given = (outer(v.tag) if v.op == "key" else v is not ABSENT for v in first)
        return is_open or name in writers or any(given)

    for name, found in echoing.items():
        if not provided(name):
            _drop(found, name)
        elif name in writers and _is_doubtful(workflow, name):
            later = downstream(workflow, writers[name])
            _drop([step for step in found if step not in later], name)
    for step in steps:
        for child in step.children:
            drop_empty_echoes(child.workflow, provided)


def _is_doubtful(workflow: Workflow, name: str) -> bool:
    """A key that the graph writes itself is not taken to have been passed in as well."""
    pieces = parts(workflow.initial_value(name))
    return any(origin_of(each) is Origin.PERHAPS_GIVEN for each in pieces)


def _drop(steps: Iterable[Step], name: str) -> None:
    for step in steps:
        step.writes = [each for each in step.writes if each.key != name or not _is_echo(each)]


def downstream(workflow: Workflow, first: Iterable[Step]) -> set[Step]:
    found, pending = set(), list(first)
    while pending:
        step = pending.pop()
        names = [name for fork in step.forks for route in fork.routes for name in route.targets]
        names += [join.target for join in workflow.joins if step.name in join.sources]
        for target in map(workflow.steps.__getitem__, names):
            if target not in found:
                found.add(target)
                pending.append(target)
    return found
