"""Joins what each return of a function does into the effect of one step."""

import inspect
from collections.abc import Mapping
from types import FunctionType, MethodType
from typing import Any

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.answers import asks_of
from burr_validate.interpreter.api import (
    Closure,
    Execution,
    Heap,
    Snapshot,
    is_coroutine,
    is_generator,
    layers,
)
from burr_validate.model.workflow import Fault, Hazard, Step, Write
from burr_validate.terms.logic import cases, negate
from burr_validate.terms.names import ScopedName
from burr_validate.terms.term import ABSENT, FALSE, NONE, PathCondition, Term, key, leaves

_GENERATOR = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR
_CLEARS, _OPEN = ScopedName("clears"), ScopedName("open")


class Effects:
    def __init__(self, execution: Execution) -> None:
        self.execution = execution
        self.writes: list[Write] = []
        self._ends: list[tuple[PathCondition, Mapping[str, Term], Term, Term]] = []

    def hazard(
        self, fault: Fault, name: str, when: PathCondition, place: Span | None, detail: str = ""
    ) -> None:
        if FALSE not in when:
            self.execution.findings.hazards.append(Hazard(fault, name, when, place, detail))

    def write(
        self, name: str, value: Term, conditions: PathCondition, place: Span | None
    ) -> list[Write]:
        """Notes each value that is new. A key passed on unchanged, or deleted, is not written."""
        new = [
            Write(name, option, when, place)
            for when, option in (
                cases(value, conditions) if value.op == "ite" else [(conditions, value)]
            )
            if option is not ABSENT and not _is_same(option, name)
        ]
        self.writes += new
        return new

    def end(
        self,
        conditions: PathCondition,
        changes: Mapping[str, Term],
        clears: Term = FALSE,
        opens: Term = FALSE,
    ) -> None:
        """One way for the step to end."""
        self._ends.append((conditions, changes, clears, opens))

    def always_writes(self, name: str, conditions: PathCondition) -> bool:
        """Whether every end that can follow this place gives the key a new value."""
        for path, changes, _, _ in self._ends:
            if not any(negate(test) in path for test in conditions):
                options = leaves(changes.get(name) or key(name))
                if any(_is_same(option, name) for option in options):
                    return False
        return bool(self._ends)

    def finish(self, step: Step) -> None:
        execution = self.execution
        if len(self._ends) == 1:
            _, step.changes, step.clears, step.open = self._ends[0]
        elif self._ends:
            names = {name: None for _, changes, _, _ in self._ends for name in changes}
            joined = execution.join([_snapshot(names, *end) for end in self._ends]).variables
            step.clears, step.open = joined.pop(_CLEARS), joined.pop(_OPEN)
            step.changes = joined
        step.completes = execution.completes if self._ends else FALSE
        step.hazards = execution.findings.hazards
        step.writes = self.writes
        step.gaps = list(execution.findings.gaps)
        step.raises, step.escapes = execution.findings.raises, execution.findings.escaped
        step.interrupt, step.asks = execution.findings.interrupt, asks_of(execution)
        writes_setting = any(execution.settings.values.get(each.value) for each in self.writes)
        step.configured = execution.findings.is_configured or writes_setting
        step.other_labels = frozenset(execution.findings.other_labels)


def _is_same(value: Term, name: str) -> bool:
    if value.op == "mutated":
        value = value.args[0]
    return value.op == "key" and value.tag == name


def _snapshot(
    names: Mapping[str, None],
    conditions: PathCondition,
    changes: Mapping[str, Term],
    clears: Term,
    opens: Term,
) -> Snapshot:
    alone = Step("", changes=changes, clears=clears, open=opens)
    values = {name: alone.after(name) or key(name) for name in names}
    return Snapshot(conditions, {**values, _CLEARS: clears, _OPEN: opens}, Heap(), NONE)


def assignments(
    value: Term, old: Term | None, conditions: PathCondition
) -> list[tuple[PathCondition, Term]]:
    """Each value that takes the place of the old one, with its conditions."""
    if value == old:
        return []
    if value.op != "ite":
        return [(conditions, value)]
    test, yes, no = value.args
    return assignments(yes, old, (*conditions, test)) + assignments(
        no, old, (*conditions, negate(test))
    )


def differences(value: Term, old: Term, conditions: PathCondition) -> list[PathCondition]:
    """The conditions under which a value is not the old one."""
    if value == old or (value.op == "mutated" and value.args[0] == old):
        return []
    if value.op != "ite":
        return [] if value is ABSENT or value in leaves(old) and value.op == "key" else [conditions]
    test, yes, no = value.args
    return differences(yes, old, (*conditions, test)) + differences(
        no, old, (*conditions, negate(test))
    )


def yields(function: Any) -> bool:
    first = next((each for each in layers(function) if type(each) is FunctionType), None)
    return first is not None and bool(first.__code__.co_flags & _GENERATOR)


def unrun_code(value: Term) -> str | None:
    """What a returned value is, if it is code that would still have to be run."""
    if is_coroutine(value):
        return "a coroutine"
    if is_generator(value):
        return "a generator"
    return "a function" if type(value.held) in (FunctionType, MethodType, Closure) else None
