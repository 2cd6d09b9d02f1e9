"""A body writes a key that its action, or the graph's schemas, do not declare.

**Severity:** error where the write raises, or is dropped while a step, a router or a caller wants
the key or the key is a near miss of a declared one. Otherwise a warning. A write that Burr keeps
counts as a write for every other rule. The reads that fail for such a write are not reported.

**Why it matters:** a dropped write is lost without a word.

**How to fix:** mend the name, or add the key to `writes` or to the state's schema.

**Stays silent when:** a value is only changed in place, which Burr keeps.

**Example**, with the mend as a diff:

```diff
-@action(reads=[], writes=["reply"])
+@action(reads=[], writes=["reply", "done"])
 def answer(state):
     return state.update(reply="Hello", done=True)

 check(ApplicationBuilder().with_actions(answer).with_entrypoint("answer"))
```
"""

from collections.abc import Iterator
from functools import cache

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.results import never_there
from burr_validate.analysis.sites import Site
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Witness
from burr_validate.diagnostics.diagnostic import Diagnostic, Effect, Hop, Respelling
from burr_validate.model.workflow import Cause, Fault
from burr_validate.rules.support import reporting
from burr_validate.rules.support.doubts import line_of
from burr_validate.rules.support.reads import did_you_mean
from burr_validate.rules.support.traits import Traits
from burr_validate.support.spelling import Speller

NAME = "undeclared-write"
TRAITS = Traits(is_local=True, mended_by="writes")
_FAULTS = (Fault.REFUSED_WRITE, Fault.DROPPED_WRITE, Fault.UNDECLARED_WRITE)
_READS = (
    Fault.ABSENT_READ,
    Fault.OPTIONAL_READ,
    Fault.HIDDEN_READ,
    Fault.HIDDEN_OPTIONAL_READ,
    Fault.UNDECLARED_READ,
)


def check(facts: Facts) -> Iterator[Diagnostic]:
    schema = cache(lambda: Speller(facts.workflow.known_keys))
    for site, found in reporting.mistakes(facts, *_FAULTS):
        if site.hazard.fault is Fault.REFUSED_WRITE and site.hazard.key in site.step.changes:
            if found.answer is not Answer.SAT or found.pauses:
                continue  # It raises only if the key is new, and that is not shown.
        key, step = site.hazard.key, site.step
        near = (Speller(step.declared_writes) if step.declared_writes else schema()).nearest(key)
        # A declared key that the step writes too cannot be the one that was meant.
        if near and near != key and not any(write.key == near for write in step.writes):
            yield _problem(facts, site, found, Respelling(key, near))
        else:
            yield _problem(facts, site, found, None)


def _problem(facts: Facts, site: Site, found: Witness, near: Respelling | None) -> Diagnostic:
    key, step, fault = site.hazard.key, site.step, site.hazard.fault
    writer, declared = reporting.reader_text(site), facts.workflow.semantics.words.writes
    message = f"{writer} writes `{key}`, which is not in {declared}"
    fix = did_you_mean(near) if near else f"add `{key}` to {_place(facts)}, or do not write it"
    if key in step.declared_writes or key in facts.workflow.known_keys:
        message = f"{writer} writes `{key}` in a way that its state does not allow"
        fix = "return the new value instead"
    meant, notes = near.right if near else key, [site.hazard.detail]
    readers = _readers(facts, meant) if near or fault is Fault.DROPPED_WRITE else []
    for reader, place in readers[:1]:
        notes.append(f"{reporting.reader_text(reader)}{line_of(place.location)} reads `{meant}`")
    is_harmful = fault is Fault.REFUSED_WRITE
    if fault is Fault.DROPPED_WRITE:
        is_harmful = bool(readers or near) or _is_of_the_state(facts, key)
        notes += [] if is_harmful else ["nothing is seen to read it"]
    return reporting.at_site(
        facts,
        NAME,
        site,
        found,
        message,
        fix,
        severity="error" if is_harmful else "warning",
        note=", and ".join(filter(None, notes)),
        others={
            hop.action: hop for read, hop in readers if read.hazard.cause is not Cause.CALLER
        }.values(),
        respelling=near,
        effects=_effects(facts, site, near),
    )


def _effects(facts: Facts, site: Site, near: Respelling | None) -> Iterator[Effect]:
    if near:
        yield Effect("unwritten", near.right)
    if site.hazard.fault is Fault.DROPPED_WRITE and facts.workflow.semantics.returns_updates:
        if site.hazard.key not in facts.workflow.known_keys and not facts.outer:
            yield Effect("undeclared", site.hazard.key)
            yield Effect("unwritten", site.hazard.key)


def _place(facts: Facts) -> str:
    semantics = facts.workflow.semantics
    return "the state's schema" if semantics.returns_updates else semantics.words.writes


def _is_of_the_state(facts: Facts, key: str) -> bool:
    """Whether the key, or a near miss of it, is declared in this graph or one around it."""
    if not facts.workflow.semantics.returns_updates or key in facts.workflow.known_keys:
        return True  # A whole state that a step returns has only declared fields.
    outer = facts.outer.facts if facts.outer else None
    if outer and Speller(outer.workflow.known_keys).nearest(key):
        return True
    return outer is not None and _is_of_the_state(outer, key)


def _readers(facts: Facts, key: str) -> list[tuple[Site, Hop]]:
    """The reads that want the key, in any graph of the app or in its caller."""
    return [
        (site, Hop(reporting.name_of(site.step), "", place, reporting.within(each)))
        for each in facts.root.graph_tree()
        for site in (*(site for fault in _READS for site in each.sites[fault]), *never_there(each))
        if site.hazard.key == key
        for place in [site.hazard.location or site.step.location]
    ]
