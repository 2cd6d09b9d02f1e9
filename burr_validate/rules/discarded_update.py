"""An update of the state is made and thrown away.

**Severity:** error; a warning if every later return writes that key anyway.

**Why it matters:** Burr's state is immutable, and LangGraph keeps only what a node returns. The
write is lost without a word.

**How to fix:** return the new state, or the new value.

**Stays silent when:** the new value is read, passed on or returned on any path.

**Example**, with the mend as a diff:

```diff
 @action(reads=["count"], writes=["count"])
 def bump(state):
-    state.update(count=state["count"] + 1)
-    return state
+    return state.update(count=state["count"] + 1)

 check(ApplicationBuilder().with_actions(bump).with_entrypoint("bump").with_state(count=0))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.sites import Site
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.unset import unseen_writers
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Fault
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Subject, Traits
from burr_validate.terms.term import FALSE

NAME = "discarded-update"
TRAITS = Traits(Subject.WRITE, rank=0, is_local=True, mended_by="keeping")


def _rests_on_unread_writer(facts: Facts, site: Site) -> bool:
    """Whether the key's own value decides on the update, after a step that may write any key."""
    if not any(site.hazard.key in test.keys for test in site.hazard.when):
        return False
    return bool(site.choice and site.step.open is not FALSE or unseen_writers(facts, site.step))


def check(facts: Facts) -> Iterator[Diagnostic]:
    for site, found in reporting.mistakes(facts, Fault.DISCARDED, Fault.DISCARDED_AND_REDONE):
        if found.answer is not Answer.SAT and _rests_on_unread_writer(facts, site):
            claim = f"it throws away an update of `{site.hazard.key}`"
            yield reporting.unproved(NAME, site.step, claim, found, site.hazard.location)
            continue
        key, redone = site.hazard.key, site.hazard.fault is Fault.DISCARDED_AND_REDONE
        fix = "remove this update" if redone else facts.workflow.semantics.words.keep_update
        if site.choice:
            fix = "a router cannot change the state, so make this update in a node and return it"
        yield reporting.at_site(
            facts,
            NAME,
            site,
            found,
            f"{reporting.reader_text(site)} updates `{key}`, and throws the update away",
            fix,
            severity="warning" if redone else "error",
            note=f"every later return writes `{key}` anyway" if redone else "",
        )
