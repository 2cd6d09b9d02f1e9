"""A body reads a key that its action does not declare.

**Severity:** error where the read fails: the framework hides the key (a class's `run`, a pydantic
action, a node's own schema), or nothing writes it. A warning where it works, and for a `get` or a
read under a catch-all whose key can never be there.

**Why it matters:** where it works, tracking and the declared checks do not know of the read. Where
the key is never there, the default or the handler always wins.

**How to fix:** mend the name, or add the key to `reads` or to the node's schema.

**Stays silent when:** the action declares the key as a write and can really see it, or a `get`
asks for a key that a caller may pass.

**Example**, with the mend as a diff:

```diff
-@action(reads=[], writes=["reply"])
+@action(reads=["name"], writes=["reply"])
 def greet(state):
     return state.update(reply=f"Hello, {state['name']}")

 check(ApplicationBuilder().with_actions(greet).with_entrypoint("greet").with_state(name="Ada"))
```
"""

from collections.abc import Iterator, Sequence

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.results import never_there
from burr_validate.analysis.sites import Site
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.unset import Confidence, idle_reads, unset_reads, wrong_schemas
from burr_validate.analysis.witness import Witness
from burr_validate.diagnostics.diagnostic import Diagnostic, Severity
from burr_validate.model.workflow import Cause, Fault
from burr_validate.rules.support import reporting
from burr_validate.rules.support.reads import (
    NearMisses,
    Read,
    did_you_mean,
    keys_of,
    together,
    with_keys,
)
from burr_validate.rules.support.traits import Subject, Traits
from burr_validate.terms.names import ScopedName, shown

NAME = "undeclared-read"
TRAITS = Traits(Subject.READ, rank=30, is_local=True, mended_by="reads")
_ANY_PATH = Witness(Answer.UNKNOWN)
_UNSET = "nothing writes the key, and the initial state lacks it"


def check(facts: Facts) -> Iterator[Diagnostic]:
    near, wrong = NearMisses(facts), wrong_schemas(facts)
    refused = reporting.mistakes(facts, Fault.HIDDEN_READ, Fault.MISREAD)
    refused = (read for read in refused if read[0].reader not in wrong)
    for group in together(refused, lambda site: (site.reader, site.hazard.fault, near.of(site))):
        site = group[0][0]
        if site.hazard.fault is Fault.MISREAD:
            yield _misread(facts, group)
        else:
            yield _undeclared(facts, near, group, "error", "it is not shown the key")
    for site, found, confidence in unset_reads(facts) if facts.sites[Fault.UNDECLARED_READ] else ():
        fails = confidence is Confidence.FAILS or (
            confidence is Confidence.MAY_BE_WRITTEN and near.of(site)
        )
        if fails and facts.is_undeclared(site):
            yield _undeclared(facts, near, [(site, found)], "error", _UNSET)
    for site in facts.sites[Fault.UNDECLARED_READ]:
        if facts.solver.possible(site.goal):
            yield _undeclared(facts, near, [(site, _ANY_PATH)], "warning", "")
    if not facts.root.workflow.scenario.is_sample:
        for site, found in idle_reads(facts):
            if site.reader not in wrong:
                yield _idle(facts, near, site, found)
        for site in never_there(facts):
            if site.hazard.fault is not Fault.ABSENT_READ:
                yield _of_result(facts, near, site)


def _misread(facts: Facts, group: Sequence[Read]) -> Diagnostic:
    site, found = group[0]
    keys = reporting.listing(keys_of(group))
    message = f"{reporting.reader_text(site)} reads {keys} in a way that fails"
    fix = f"read {keys} another way"
    problem = reporting.at_site(facts, NAME, site, found, message, fix, note=site.hazard.detail)
    return with_keys(problem, group)


def _undeclared(
    facts: Facts, near: NearMisses, group: Sequence[Read], severity: Severity, note: str
) -> Diagnostic:
    site, found = group[0]
    keys, respelling = reporting.listing(keys_of(group)), near.of(site)
    fix = f"add {keys} to {facts.workflow.semantics.words.reads}"
    if not facts.is_provided(site.hazard.key):
        fix += ", and write it earlier"
    problem = reporting.at_site(
        facts,
        NAME,
        site,
        found,
        f"{reporting.reader_text(site)} reads {keys}, which it does not declare",
        did_you_mean(respelling) if respelling else fix,
        severity=severity,
        note=site.hazard.detail or note,
        others=reporting.writers(facts, site.hazard.key),
        respelling=respelling,
    )
    return with_keys(problem, group)


def _idle(facts: Facts, near: NearMisses, site: Site, found: Witness) -> Diagnostic:
    key, respelling = shown(site.hazard.key), near.of(site)
    note, fix = _UNSET, f"write `{key}` earlier, or drop the read"
    if site.hazard.fault is Fault.HIDDEN_OPTIONAL_READ:
        note = site.hazard.detail or f"the key is not in {facts.workflow.semantics.words.reads}"
        fix = f"add `{key}` to {facts.workflow.semantics.words.reads}"
    elif isinstance(site.hazard.key, ScopedName):
        note, fix = "no payload that it is sent has the key", f"add `{key}` to the payload"
    outcome = (
        "a handler hides the error" if site.hazard.cause is Cause.CAUGHT else "the default wins"
    )
    return reporting.at_site(
        facts,
        NAME,
        site,
        found,
        f"{reporting.reader_text(site)} asks for `{key}`, which is never there, so {outcome}",
        did_you_mean(respelling) if respelling else fix,
        severity="warning",
        note=note,
        others=reporting.writers(facts, site.hazard.key),
        respelling=respelling,
    )


def _of_result(facts: Facts, near: NearMisses, site: Site) -> Diagnostic:
    key, respelling = site.hazard.key, near.of(site)
    note, fix = "the output schema lacks the key", f"add `{key}` to the output schema"
    if site.hazard.fault is Fault.OPTIONAL_READ:
        note, fix = _UNSET, f"write `{key}` in the graph, or drop the read"
    return reporting.at_site(
        facts,
        NAME,
        site,
        _ANY_PATH,
        f"the caller reads `{key}` from the result, which never has it",
        did_you_mean(respelling) if respelling else fix,
        severity="error" if site.hazard.fault is Fault.HIDDEN_READ else "warning",
        note=note,
        respelling=respelling,
    )
