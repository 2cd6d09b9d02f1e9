"""A path reaches a use that fails on `None` while the key still holds its `None` placeholder.

**Severity:** error. A warning where a caller that is not seen may fill the key in: at a halt on the
path, with the input of a LangGraph run, or because no action writes it.

**Why it matters:** seeding every key hides a missing write until an attribute, a subscript, `len`,
a loop, arithmetic or an ordering meets the `None`. A field of a parsed reply that its class
declares optional counts too, as does a `None` inside a dict.

**How to fix:** write the key on this path, test it for `None` first, or seed a usable value.

**Stays silent when:** the `None` is only tested, passed on or formatted.

**Example**, with the mend as a diff:

```diff
 @action(reads=["turns"], writes=["turns"])
 def count(state):
     return state.update(turns=state["turns"] + 1)

 app = ApplicationBuilder().with_actions(count).with_entrypoint("count")
-check(app.with_state(turns=None))
+check(app.with_state(turns=0))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.inputs import inputs_of
from burr_validate.analysis.sites import Site
from burr_validate.analysis.witness import Witness
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Fault
from burr_validate.rules import missing_field
from burr_validate.rules.support import reporting
from burr_validate.rules.support.reads import UNSEEN_CALLER
from burr_validate.rules.support.traits import Need, Subject, Traits
from burr_validate.terms.names import shown

NAME = "placeholder-read"
TRAITS = Traits(Subject.READ, rank=20, needs=Need.PATHS, is_of_values=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    yield from reporting.unproved_failures(
        facts, NAME, "it uses {} while that is None", Fault.NONE_USE
    )
    for site, found in reporting.failures(facts, Fault.NONE_USE):
        yield _problem(facts, site, found)
    yield from missing_field.none_fields(facts, NAME)
    for owner, site, found in inputs_of(facts).skipped:
        if site.hazard.fault is Fault.NONE_USE:
            yield _problem(owner, site, found, may_be_given=True)


def _problem(facts: Facts, site: Site, found: Witness, may_be_given: bool = False) -> Diagnostic:
    key = shown(site.hazard.key)
    others = reporting.writers(facts, site.hazard.key)
    if others:
        has = "has" if len(others) == 1 else "have"
        note = f"{reporting.write_by(others)} `{key}`, but {has} given it no value on this path"
        severity, note = reporting.across_halts(found, note)
    elif found.pauses and not found.meets_unseen_caller:
        severity, note = "error", f"no action writes `{key}`, and no caller does"
    else:
        severity, note = "warning", f"no action writes `{key}`, so only the caller can"
    if may_be_given:
        severity, note = "warning", f"{note}; {UNSEEN_CALLER.format(key)}"
    return reporting.at_site(
        facts,
        NAME,
        site,
        found,
        f"`{key}` is still None when {reporting.reader_text(site)} {site.hazard.detail}",
        f"write `{key}` on this path, test it for None first, or seed a usable value",
        severity=severity,
        note=note,
        others=others,
    )
