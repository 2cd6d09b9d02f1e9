"""A nested key or attribute is read that the value, as its writers make it, does not have.

**Severity:** error; a warning if the path passes a halt, or if only the initial state has the
value, since the caller may then give another.

**Why it matters:** the state key is there, so no declaration shows the mistake. The run ends with a
`KeyError` or an `AttributeError` far from the action that made the value.

**How to fix:** read the name that the writer gives it, or write that name too.

**Stays silent when:** the names are not all known, as for parsed JSON or a dict that unread code
was given, or the read is tested first, has a default, or is caught.

**Example**, with the mend as a diff:

```diff
 @action(reads=[], writes=["ticket"])
 def receive(state, text):
     return state.update(ticket={"text": text, "tries": 0})

 @action(reads=["ticket"], writes=["answer"])
 def reply(state):
-    return state.update(answer=state["ticket"]["txt"])
+    return state.update(answer=state["ticket"]["text"])

 app = ApplicationBuilder().with_actions(receive, reply).with_entrypoint("receive")
 check(app.with_transitions(("receive", "reply")))
```
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.results import failed_reads
from burr_validate.analysis.sites import Site
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Witness
from burr_validate.diagnostics.diagnostic import Diagnostic, Hop, Respelling, Severity
from burr_validate.model.workflow import Fault, Step
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Subject, Traits
from burr_validate.support.spelling import Speller
from burr_validate.terms import needs
from burr_validate.terms.functions import class_of
from burr_validate.terms.names import shown
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import FALSE, Term, leaves, parts

NAME = "missing-field"
TRAITS = Traits(Subject.READ, rank=25, is_of_values=True)


class Culprit(NamedTuple):
    """The value that falls short, and the step that wrote it, if one did."""

    value: Term | None
    writer: Hop | None = None
    is_initial: bool = False


def check(facts: Facts) -> Iterator[Diagnostic]:
    for site, found, culprit in _failures(facts, Fault.MISSING_FIELD):
        subject, need = _subject(site), _probe(site).tag
        read = f'{subject}["{need.name}"]' if need.what == "key" else f"{subject}.{need.name}"
        if culprit is None:
            yield _unproved(NAME, site, found, f"`{read}` is missing")
            continue
        names, are_keys = needs.names_in(culprit.value)
        near = None if need.name in names else Speller(names).nearest(need.name)
        if are_keys != (need.what == "key") and (near or need.name in names):
            name, near = near or need.name, None
            fix = f'write `{subject}["{name}"]`' if are_keys else f"write `{subject}.{name}`"
        elif near:
            fix = f"did you mean `{near}`?"
        else:
            fix = f"add `{need.name}` where the value is made, or test for it first"
            fix = f"read {_all(names, 'or')} instead, {fix}" if names else fix
        reader = reporting.reader_text(site)
        severity, note = _severity(facts, site, found, culprit, _description(culprit.value))
        yield reporting.at_site(
            facts,
            NAME,
            site,
            found,
            f"{reader} reads `{read}`, but `{subject}` has no such {need.what}",
            fix,
            severity=severity,
            note=note,
            others=[culprit.writer] if culprit.writer else [],
            respelling=Respelling(need.name, near) if near else None,
        )


def none_fields(facts: Facts, rule: str) -> Iterator[Diagnostic]:
    """The uses of a value inside another that fail because it is None."""
    for site, found, culprit in _failures(facts, Fault.NONE_FIELD):
        subject = _subject(site)
        if culprit is None:
            yield _unproved(rule, site, found, f"it uses `{subject}` while that is None")
            continue
        severity, note = _severity(facts, site, found, culprit, "with None there, or leaves it out")
        yield reporting.at_site(
            facts,
            rule,
            site,
            found,
            f"`{subject}` can be None when {reporting.reader_text(site)} {site.hazard.detail}",
            "test it for None first, or give it a value where it is made",
            severity=severity,
            note=note if site.hazard.key else "its class declares it as optional",
            others=[culprit.writer] if culprit.writer else [],
        )


def _probe(site: Site) -> Term:
    assert site.hazard.probe is not None
    return site.hazard.probe


def _subject(site: Site) -> str:
    """The value that is looked into, as a path from its state key, or as the body calls it."""
    probe = _probe(site)
    return needs.path_text(probe.args[0]) or probe.tag.subject or "the value"


def _unproved(rule: str, site: Site, found: Witness, claim: str) -> Diagnostic:
    return reporting.unproved(rule, site.step, claim, found, site.hazard.location)


def _failures(facts: Facts, fault: Fault) -> Iterator[tuple[Site, Witness, Culprit | None]]:
    """Each failing read once. It has no culprit if it is not proved."""
    seen = set()
    for answer in (Answer.SAT, Answer.UNKNOWN):
        of_callers = failed_reads(facts, fault) if answer is Answer.SAT else ()
        for site, found in (*reporting.failures(facts, fault, None, answer), *of_callers):
            if (mark := (site.step, site.hazard.location, _probe(site).tag.name)) not in seen:
                seen.add(mark)
                is_proved = answer is Answer.SAT and not _may_be_filled(facts, site, found)
                yield site, found, _culprit(facts, site, found) if is_proved else None


def _may_be_filled(facts: Facts, site: Site, found: Witness) -> bool:
    """Whether a step on the path may set the name unseen: in unread code, or under another key."""
    name, key = _probe(site).tag.name, site.hazard.key
    for step in (task for edge in found.edges for task in edge.source.tasks if key):
        if step.gaps and key in step.reads:
            return True
        for other, value in step.changes.items():
            sets = (p for p in parts(value) if p.op == "put" and p.tag == name and other in p.keys)
            if other != key and any(sets):
                return True
    return False


def _culprit(facts: Facts, site: Site, found: Witness) -> Culprit:
    """Follows the value back along the path, to where it was made."""
    subject, need = _probe(site).args[0], _probe(site).tag
    afters = [(edge.source.tasks, edge.after) for edge in reversed(found.edges)]
    if site.choice is not None and site.choice.fork.after:
        afters.insert(0, ((site.step,), site.step.after))
    if needs.root_key(subject) is None:
        return Culprit(subject)
    for tasks, after in [*afters, ((), facts.workflow.initial_value)]:
        key = needs.root_key(subject)
        options = [
            each
            for each in leaves(substitute(subject, after))
            if needs.lacks(each, need) is not FALSE
        ]
        if made := next((each for each in options if needs.root_key(each) is None), None):
            return Culprit(made, _writer(tasks, key or ""), not tasks)
        subject = options[0] if options else subject
    return Culprit(None)


def _writer(tasks: Sequence[Step], key: str) -> Hop | None:
    for step in tasks:
        places = [write.location for write in step.writes if write.key == key]
        if places or key in step.changes:
            return Hop(step.name, "", next(iter(places), None) or step.location)
    return None


def _description(value: Term | None) -> str:
    if value is None:
        return "without it"
    names, are_keys = needs.names_in(value)
    cls = class_of(value)
    if are_keys:
        return f"with the {'keys' if names[1:] else 'key'} {_all(names)}" if names else "empty"
    text = f"as a `{cls.__name__}`" if cls else "without it"
    return f"{text}, which has {_all(names)}" if names else text


def _all(names: list[str], last: str = "and") -> str:
    quoted = [f"`{name}`" for name in names[:8]] + ["others"] * (len(names) > 8)
    return f"{', '.join(quoted[:-1])} {last} {quoted[-1]}" if quoted[1:] else quoted[0]


def _severity(
    facts: Facts, site: Site, found: Witness, culprit: Culprit, how: str
) -> tuple[Severity, str]:
    key = site.hazard.key
    if not key:
        return "error", f"it is made {how}"
    if culprit.writer is not None:
        return reporting.across_halts(found, f"{reporting.named([culprit.writer])} writes it {how}")
    note = f"the run starts with it {how}" if culprit.is_initial else ""
    if culprit.is_initial and not facts.writers(key) and not facts.outer:
        return "warning", f"{note}; no action writes `{shown(key)}`, so only the caller can"
    return reporting.across_halts(found, note)
