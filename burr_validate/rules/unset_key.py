"""A key is read, but nothing writes it and the initial state lacks it.

**Severity:** error; a warning where the body shows that it does not need the key, where the path
passes a halt, or where every run fails elsewhere first.

**Why it matters:** the first run that reaches the read fails. It is often a misspelling.

**How to fix:** mend the name, seed the key, declare it where it is written, or drop the read.

**Stays silent when:** the key starts with `__`, or the initial state is not known.

**Example**, with the mend as a diff:

```diff
 @action(reads=["name"], writes=["reply"])
 def greet(state):
     return state.update(reply=f"Hello, {state['name']}")

 app = ApplicationBuilder().with_actions(greet).with_entrypoint("greet")
-check(app.with_state(nmae="Ada"))
+check(app.with_state(name="Ada"))
```
"""

from collections.abc import Iterator
from functools import cache

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.search import Limits, Witness
from burr_validate.analysis.sites import Site
from burr_validate.analysis.theory import Answer
from burr_validate.model.workflow import Fault, Hazard, Step
from burr_validate.report import Problem, Severity
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Kind, Traits, Unproved
from burr_validate.spelling import Speller
from burr_validate.terms.algebra import is_absent
from burr_validate.terms.names import shown
from burr_validate.terms.term import ABSENT, FALSE
from burr_validate.terms.term import key as key_term

NAME = "unset-key"
TRAITS = Traits(Kind.READ, rank=40)


def check(facts: Facts) -> Iterator[Problem | Unproved]:
    speller = cache(lambda: Speller(_known(facts)))

    def report(site: Site, found: Witness, severity: Severity, note: str) -> Problem:
        key, reader = shown(site.hazard.key), reporting.reader_text(site)
        if key != site.hazard.key:
            message = f"{reader} reads `{key}`, but the payload that it is sent lacks that key"
            fix = f"add `{key}` to the payload"
        else:
            message = (
                f"{reader} reads `{key}`, but nothing writes it and the initial state lacks it"
            )
            fix = f"write `{key}` earlier, or set it in the initial state{speller().hint(key)}"
        return reporting.at_site(
            facts, NAME, site, found, message, fix, severity=severity, note=note
        )

    def is_unset(site: Site) -> bool:
        return not facts.is_provided(site.hazard.key) and not facts.is_undeclared(site)

    failing = set()
    yield from reporting.unproved_failures(facts, NAME, "it needs {}", Fault.ABSENT_READ, is_unset)
    for site, found in reporting.failures(facts, Fault.ABSENT_READ, is_unset):
        failing.add(site.hazard.key)
        yield report(site, found, *reporting.across_halts(found))
    for site in _other_reads(facts):
        if site.hazard.key in failing and _needs(facts, site):
            continue  # One mistake, which has its problem where the run first fails.
        found = facts.reach(site.step, site.goal, Limits(survive=False))
        if found.answer is Answer.UNKNOWN and not found.spent and _may_be_written(facts):
            continue
        if site.step.unread and found.answer is Answer.SAT:
            yield report(
                site, found, *reporting.across_halts(found, "this goes by its declaration")
            )
        elif not _needs(facts, site):
            yield report(site, found, "warning", "its body is not seen to need the key")
        else:
            yield report(site, found, "warning", "no run is shown to get this far")


def _other_reads(facts: Facts) -> Iterator[Site]:
    """Declared and required reads of unset keys, whether or not a run fails there first."""
    read = {site.hazard.key for site in facts.sites[Fault.ABSENT_READ]}
    read.update(name for step in facts.workflow.steps.values() for name in step.reads)
    unset = {name for name in read if not facts.is_provided(name) and not name.startswith("__")}
    if not unset:
        return
    required = [site for site in facts.sites[Fault.ABSENT_READ] if site.hazard.key in unset]
    for site in required:
        route = site.choice.route if site.choice else None
        if route and site.hazard.key in route.reads:
            yield site
        elif not facts.is_undeclared(site):
            if facts.reach(site.step, site.goal, Limits(survive=False)).answer is Answer.SAT:
                yield site
    for step in facts.workflow.steps.values():
        for name in step.reads:
            if name in unset and not _belongs_to_children(step, name):
                absent = (is_absent(key_term(name)),)
                yield Site(step, Hazard(Fault.ABSENT_READ, name, absent, None))


def _needs(facts: Facts, site: Site) -> bool:
    return (
        site.choice is not None
        or site.step.unread
        or any(
            hazard.fault is Fault.ABSENT_READ
            and hazard.key == site.hazard.key
            and facts.solver.possible(hazard.when)
            for hazard in site.step.hazards
        )
    )


def _may_be_written(facts: Facts) -> bool:
    return any(step.loose is not FALSE for step in facts.ranges.havocking)


def _belongs_to_children(step: Step, name: str) -> bool:
    """A parallel action's reads may name keys that only its sub-graphs have."""
    if step.parallel and step.gaps:
        return True
    return any(
        child.workflow.initial.get(name, ABSENT) is not ABSENT
        or any(name in inner.changes for inner in child.workflow.steps.values())
        for child in step.children
    )


def _known(facts: Facts) -> list[str]:
    seeded = [name for name, value in facts.workflow.initial.items() if value is not ABSENT]
    return [name for name in (*seeded, *facts.ranges.changers) if facts.is_provided(name)]
