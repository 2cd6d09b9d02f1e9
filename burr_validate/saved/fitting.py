"""Whether saved values still fit the types and classes that the graph declares."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits
from burr_validate.diagnostics.diagnostic import Diagnostic, Severity
from burr_validate.model.saved import Instance
from burr_validate.model.workflow import Expectation, Fork, Route, Step
from burr_validate.rules.stranded_run import NAME
from burr_validate.rules.support import reporting
from burr_validate.saved import objects, values
from burr_validate.saved.causes import Stranding, Why, stranding
from burr_validate.terms.algebra import holds
from burr_validate.terms.logic import all_of, any_of
from burr_validate.terms.term import ABSENT, Term, key, leaves


def misfits(
    facts: Facts, state: Mapping[str, Any], terms: Mapping[str, Term], loads_classes: bool
) -> Iterator[Stranding]:
    for name, saved in state.items():
        for expected in facts.workflow.expectations.get(name, ()):
            for value in values.options_of(saved):
                if value is not ABSENT and expected.rejects(values.term_of(value, typical=True)):
                    yield from _refusal(facts, name, value, terms[name], expected)
        for stored in values.instances(saved) if loads_classes else ():
            yield from _unloadable(facts, name, stored)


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
    elif not (expected.enforced and workflow.semantics.validates_on_entry):
        severity, steps = "warning", [step for step in steps if _reads(step, name)]
    for step in dict.fromkeys(steps):
        for option in leaves(term):
            found = facts.reach(step, (holds(key(name), option),), Limits(survive=False))
            if found.answer is Answer.SAT and option is not ABSENT:
                cause = f"its `{name}` is {values.described(value)}, where {expected.text}"
                fix = f"let `{name}` take the old type too and convert it, or use a new key"
                problem = reporting.problem(facts, NAME, step, cause, fix, key=name, found=found)
                yield Stranding(Why.TYPE, replace(problem, kind=severity))
                return


def _terms(step: Step) -> Iterator[Term]:
    yield from step.changes.values()
    yield from (test for hazard in step.hazards for test in hazard.when)
    yield from (route.test for fork in step.forks for route in fork.routes)


def _reads(step: Step, name: str) -> bool:
    return name in step.reads or any(name in term.keys for term in _terms(step))


def _unloadable(facts: Facts, name: str, stored: Instance) -> Iterator[Stranding]:
    if change := objects.change_of(stored):
        cause, fix, _ = change
    elif fields := values.refused_fields(stored):
        cause = f"`{stored.name}` now refuses its {reporting.listing(fields)}"
        fix = f"let {reporting.listing(fields)} take the old type too"
    else:
        return
    if step := facts.graph.first:
        cause = f"its `{name}` cannot be loaded, because {cause}"
        yield stranding(Why.TYPE, step.name, cause, fix, key=name, span=step.location)


def explained(problem: Diagnostic, state: Mapping[str, Any]) -> Diagnostic:
    """A failure on a stored object, with the change to its class that lies behind it."""
    for stored in values.instances(state.get(problem.keys[0])):
        if change := objects.change_of(stored):
            message = f"{problem.message}, because {change.cause}"
            return replace(problem, message=message, fix=change.fix)
    return problem


def unlisted_labels(facts: Facts, terms: Mapping[str, Term]) -> Iterator[Stranding]:
    """A router that returns a saved value, which its path map no longer has."""
    for step, fork in ((step, fork) for step in facts.reachable for fork in step.forks):
        for name in sorted(fork.unlisted.keys & terms.keys()):
            saved = (holds(key(name), each) for each in leaves(terms[name]) if each.op == "const")
            route = Route((), all_of((fork.unlisted, any_of(saved))))
            goal = BranchChoice(step, Fork([route], after=fork.after), 0).taken()
            if (found := facts.reach(step, goal)).answer is Answer.SAT:
                cause = f"its `{name}` leads to a label that the path map after `{step.name}` lacks"
                fix = "keep the old label in the path map until these runs have ended"
                problem = reporting.problem(facts, NAME, step, cause, fix, key=name, found=found)
                yield Stranding(Why.FAILS, problem)
