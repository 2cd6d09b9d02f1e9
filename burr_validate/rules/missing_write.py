"""A return skips a declared write, and a path arrives without the key.

**Severity:** error; a warning if the path passes a halt.

**Why it matters:** Burr raises when a declared write is not in the state after the step.

**How to fix:** write the key on every return, or give it an initial value.

**Stays silent when:** the key is there already on every path.

**Example**, with the mend as a diff:

```diff
 @action(reads=[], writes=["tracking"])
 def look_up(state, order: str):
     if not order.startswith("ORD-"):
-        return state
+        return state.update(tracking=None)
     return state.update(tracking=order[4:])

 check(ApplicationBuilder().with_actions(look_up).with_entrypoint("look_up"))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Fault
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Subject, Traits

NAME = "missing-write"
TRAITS = Traits(Subject.WRITE, rank=20, is_local=True, is_of_values=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    claim = "it returns without {}"
    yield from reporting.unproved_failures(facts, NAME, claim, Fault.SKIPPED_WRITE)
    for site, found in reporting.failures(facts, Fault.SKIPPED_WRITE):
        key = site.hazard.key
        if not facts.has_paths and not facts.is_only_source(site.step, key):
            continue
        severity, note = reporting.across_halts(found)
        how = site.hazard.detail or "returns without it"
        yield reporting.at_site(
            facts,
            NAME,
            site,
            found,
            f"`{site.step.name}` declares that it writes `{key}`, but {how}",
            f"write `{key}` before this return, or set it in the initial state",
            severity=severity,
            note=note,
        )
