"""A body requires a key that its action does not declare.

**Severity:** error where the read fails: the framework hides the key (a class's `run`, a pydantic
action, a node's own schema), or nothing writes it. Else a warning.

**Why it matters:** where it works, tracking and the declared checks do not know of the read.

**How to fix:** add the key to `reads`, or to the node's schema.

**Stays silent when:** the action declares the key as a write and can really see it.

**Example**, with the mend as a diff:

```diff
-@action(reads=[], writes=["reply"])
+@action(reads=["name"], writes=["reply"])
 def greet(state):
     return state.update(reply=f"Hello, {state['name']}")

 check(ApplicationBuilder().with_actions(greet).with_entrypoint("greet").with_state(name="Ada"))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.search import Witness
from burr_validate.analysis.sites import Site
from burr_validate.analysis.theory import Answer
from burr_validate.model.workflow import Fault
from burr_validate.report import Problem, Severity
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Kind, Traits, Unproved
from burr_validate.terms.names import shown

NAME = "undeclared-read"
TRAITS = Traits(Kind.READ, rank=30)


def check(facts: Facts) -> Iterator[Problem | Unproved]:
    for site, found in reporting.mistakes(facts, Fault.HIDDEN_READ, Fault.MISREAD):
        yield _problem(facts, site, found, "error", site.hazard.detail or "it is not shown the key")

    def is_unset(site: Site) -> bool:
        return facts.is_undeclared(site) and not facts.is_provided(site.hazard.key)

    yield from reporting.unproved_failures(facts, NAME, "it needs {}", Fault.ABSENT_READ, is_unset)
    for site, found in reporting.failures(facts, Fault.ABSENT_READ, is_unset):
        note = "nothing writes the key, and the initial state lacks it"
        yield _problem(facts, site, found, *reporting.across_halts(found, note))
    for site in facts.sites[Fault.UNDECLARED_READ]:
        if facts.solver.possible(site.goal):
            yield _problem(facts, site, Witness(Answer.UNKNOWN), "warning", "")


def _problem(facts: Facts, site: Site, found: Witness, severity: Severity, note: str) -> Problem:
    key, reader = shown(site.hazard.key), reporting.reader_text(site)
    how = " in a way that fails" if site.hazard.detail else ", which it does not declare"
    place = facts.workflow.words.reads
    return reporting.at_site(
        facts,
        NAME,
        site,
        found,
        f"{reader} reads `{key}`{how}",
        f"read `{key}` another way" if site.hazard.detail else f"add `{key}` to {place}",
        severity=severity,
        note=note,
        others=reporting.writers(facts, site.hazard.key),
    )
