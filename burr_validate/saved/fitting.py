"""Whether saved values still fit the types and classes that the graph declares."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits
from burr_validate.model.saved import Instance
from burr_validate.model.workflow import Expectation, Step
from burr_validate.report import Severity
from burr_validate.rules.stranded_run import NAME
from burr_validate.rules.support import reporting
from burr_validate.saved import values
from burr_validate.saved.causes import Stranding, Why, stranding
from burr_validate.terms.algebra import holds
from burr_validate.terms.term import ABSENT, Term, key, leaves


def misfits(
    facts: Facts, state: Mapping[str, Any], terms: Mapping[str, Term], loads_classes: bool
) -> Iterator[Stranding]:
    for name, saved in state.items():
        for expected in facts.workflow.expectations.get(name, ()):
            for value in values.options_of(saved):
                if value is not ABSENT and expected.rejects(values.term_of(value, typical=True)):
                    yield from _refusal(facts, name, value, terms[name], expected)
        for stored in values.instances(saved):
            yield from (
                _unloadable(facts, name, stored)
                if loads_classes
                else _incomplete(facts, name, stored)
            )


def _refusal(
    facts: Facts, name: str, value: Any, term: Term, expected: Expectation
) -> Iterator[Stranding]:
    workflow = facts.workflow
    steps = [task for superstep in facts.supersteps.all[1:] for task in superstep.tasks]
    severity: Severity = "error"
    if expected.writer is not None:
        return
    if expected.reader is not None:
        steps = [step for step in steps if step.name == expected.reader]
    elif name in workflow.reducers:  # The old value is the reducer's left operand.
        steps = [step for step in steps if any(write.key == name for write in step.writes)]
    elif not (expected.enforced and workflow.may_stop):
        severity, steps = "warning", [step for step in steps if _reads(step, name)]
    for step in dict.fromkeys(steps):
        for option in leaves(term):
            found = facts.reach(step, (holds(key(name), option),), Limits(survive=False))
            if found.answer is Answer.SAT and option is not ABSENT:
                cause = f"its `{name}` is {values.described(value)}, where {expected.text}"
                fix = f"let `{name}` take the old type too and convert it, or use a new key"
                problem = reporting.problem(facts, NAME, step, cause, fix, key=name, found=found)
                yield Stranding(Why.TYPE, replace(problem, severity=severity))
                return


def _terms(step: Step) -> Iterator[Term]:
    yield from step.changes.values()
    yield from (test for hazard in step.hazards for test in hazard.when)
    yield from (route.test for fork in step.forks for route in fork.routes)


def _reads(step: Step, name: str) -> bool:
    return name in step.reads or any(name in term.keys for term in _terms(step))


def _unloadable(facts: Facts, name: str, stored: Instance) -> Iterator[Stranding]:
    cls = f"{stored.module}.{stored.name}"
    if values.class_of(stored) is None:
        cause, fix = f"`{cls}` is gone", f"keep `{cls}` as another name for the class"
    elif fields := values.lacking_fields(stored):
        cause = f"`{stored.name}` now requires {reporting.listing(fields)}"
        fix = f"give {reporting.listing(fields)} a default"
    elif fields := values.refused_fields(stored):
        cause = f"`{stored.name}` now refuses its {reporting.listing(fields)}"
        fix = f"let {reporting.listing(fields)} take the old type too"
    else:
        return
    if step := facts.graph.first:
        cause = f"its `{name}` cannot be loaded, because {cause}"
        yield stranding(Why.TYPE, step.name, cause, fix, key=name, span=step.location)


def _incomplete(facts: Facts, name: str, stored: Instance) -> Iterator[Stranding]:
    """An object comes back without a new field, and as a dict if its class is gone."""
    is_dict = values.class_of(stored) is None and stored.fields is not None
    lacking = values.lacking_fields(stored)
    for superstep in facts.supersteps.all[1:] if is_dict or lacking else ():
        for step in superstep.tasks:
            probes = (each.probe for each in step.hazards if each.probe)
            needed = (each.tag for each in probes if each.args[0] == key(name))
            used = [
                n.name for n in needed if n.what == "attribute" and (is_dict or n.name in lacking)
            ]
            found = (
                facts.reach(step, (holds(key(name), facts.workflow.initial[name]),))
                if used
                else None
            )
            if found and found.answer is Answer.SAT:
                cause = (
                    f"`{step.name}` reads `{name}.{used[0]}`, which the saved `{stored.name}` lacks"
                )
                fix = (
                    f"keep the class `{stored.name}`" if is_dict else f"give `{used[0]}` a default"
                )
                problem = reporting.problem(facts, NAME, step, cause, fix, key=name, found=found)
                yield Stranding(Why.TYPE, problem)
                return
