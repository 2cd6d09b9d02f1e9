"""Whether saved values still fit the types and classes that the graph declares."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits
from burr_validate.diagnostics.diagnostic import Diagnostic, Severity
from burr_validate.frameworks.saved_runs import SavedRuns
from burr_validate.model.saved import Instance, Reuse, SavedRun
from burr_validate.model.workflow import Expectation, Fork, Route, Step
from burr_validate.rules.stranded_run import NAME
from burr_validate.rules.support import reporting
from burr_validate.saved import objects, values
from burr_validate.saved.causes import Stranding, Why, stranding
from burr_validate.saved.objects import Change
from burr_validate.terms.algebra import holds
from burr_validate.terms.logic import all_of, any_of
from burr_validate.terms.term import ABSENT, Term, key, leaves


def misfits(
    facts: Facts, run: SavedRun, terms: Mapping[str, Term], framework: SavedRuns
) -> Iterator[Stranding]:
    types = framework.declared_types(facts.workflow.origin)
    for name, saved in run.state.items():
        dumped = objects.dumped_models(types.get(name), saved)
        change = next(filter(None, map(objects.change_of, dumped)), None)
        for expected in facts.workflow.expectations.get(name, ()):
            steps, severity = _demanding(facts, name, expected, run.place.reuse)
            for value in values.options_of(saved):
                if value is not ABSENT and expected.rejects(values.term_of(value, typical=True)):
                    cause = f"its `{name}` is {values.described(value)}, where {expected.text}"
                    fix = f"let `{name}` take the old type too and convert it, or use a new key"
                    yield from _met(facts, steps, name, terms[name], Change(cause, fix), severity)
            if change and expected.enforced:
                refused = change._replace(cause=f"its `{name}` is refused, because {change.cause}")
                yield from _met(facts, steps, name, terms[name], refused, severity)
        for stored in objects.instances(saved):
            if framework.loads_classes:
                yield from _unloadable(facts, name, stored)
            if not objects.change_of(stored) and (dropped := objects.dropped_field(stored)):
                readers = [step for step in facts.reachable if _reads(step, name)]
                yield from _met(facts, readers, name, terms[name], dropped, "warning")


def _demanding(
    facts: Facts, name: str, expected: Expectation, reuse: Reuse | None
) -> tuple[list[Step], Severity]:
    """The steps at which a saved value has to be of the declared type."""
    workflow = facts.workflow
    steps = [task for superstep in facts.supersteps.all[1:] for task in superstep.tasks]
    if expected.writer is not None:
        return [], "error"
    if expected.reader is not None:
        return [step for step in steps if step.name == expected.reader], "error"
    if name in workflow.reducers:  # The old value is the reducer's left operand.
        if reuse and name in reuse.given:
            return steps, "error"
        return [step for step in steps if any(each.key == name for each in step.writes)], "error"
    if expected.enforced and workflow.semantics.validates_on_entry:
        return steps, "error"
    return [step for step in steps if _reads(step, name)], "warning"


def _met(
    facts: Facts, steps: Iterable[Step], name: str, term: Term, change: Change, severity: Severity
) -> Iterator[Stranding]:
    """At the first of these steps that the saved value gets to."""
    for step in dict.fromkeys(steps):
        for option in leaves(term):
            found = facts.reach(step, (holds(key(name), option),), Limits(survive=False))
            if found.answer is Answer.SAT and option is not ABSENT:
                cause, fix, _ = change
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
    for stored in objects.instances(state.get(problem.keys[0])):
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
