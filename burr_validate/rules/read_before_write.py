"""A path reaches a required read of a key before anything has written it, or after a wipe.

**Severity:** error; a warning if the path passes a halt, where the caller may write the key.

**Why it matters:** the run fails only on that path, so tests of the usual route pass.

**How to fix:** write the key earlier, give it an initial value, or read it with `state.get`.

**Stays silent when:** the conditions on the way rule the path out, or the body guards the read.

**Example**, with the mend as a diff:

```diff
 @action(reads=["history"], writes=["history"])
 def chat(state, prompt: str):
-    return state.update(history=state["history"] + [prompt])
+    return state.update(history=state.get("history", []) + [prompt])

 check(ApplicationBuilder().with_actions(chat).with_entrypoint("chat"))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.search import Witness
from burr_validate.analysis.sites import Site
from burr_validate.model.workflow import Fault
from burr_validate.report import Hop, Problem
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Kind, Need, Traits, Unproved
from burr_validate.terms.names import shown
from burr_validate.terms.term import ABSENT, leaves

NAME = "read-before-write"
TRAITS = Traits(Kind.READ, rank=10, needs=Need.PATHS)


def check(facts: Facts) -> Iterator[Problem | Unproved]:
    yield from reporting.unproved_failures(
        facts,
        NAME,
        "it reads {} before that is written",
        Fault.ABSENT_READ,
        lambda site: facts.is_provided(site.hazard.key),
    )
    for site, found in reporting.failures(
        facts,
        Fault.ABSENT_READ,
        lambda site: facts.is_provided(site.hazard.key),
    ):
        key, reader = shown(site.hazard.key), reporting.reader_text(site)
        message = f"{reader} reads `{key}` before it is written"
        fix = f"write `{key}` on this path, or set it in the initial state"
        others = reporting.writers(facts, site.hazard.key)
        if wiper := _wiper(site, found):
            message, others = f"{reader} reads `{key}` after it is deleted", [wiper]
            note, fix = (
                f"{reporting.named(others)} deletes `{key}`",
                f"keep `{key}`, or write it again",
            )
        elif key != site.hazard.key:
            note, fix = (
                f"the payload sent on this path has no `{key}`",
                f"add `{key}` to the payload",
            )
        elif others:
            note = (
                f"only {reporting.named(others)} writes `{key}`, and this path has not written it"
            )
        else:
            note = f"the sub-graph is not given `{key}` on this path"
        if site.hazard.detail:
            message += f", and {site.hazard.detail}"
        severity, note = reporting.across_halts(found, note)
        yield reporting.at_site(
            facts, NAME, site, found, message, fix, severity=severity, note=note, others=others
        )


def _wiper(site: Site, found: Witness) -> Hop | None:
    steps = [task for edge in found.edges for task in edge.source.tasks]
    is_own = site.choice or site.hazard.key not in site.hazard.when[-1].keys
    for step in reversed([*steps, site.step] if is_own else steps):
        if (value := step.after(site.hazard.key)) and ABSENT in leaves(value):
            return Hop(step.name, "", step.location)
    return None
