"""A path reaches a required read of a key before anything has written it, or after a wipe.

**Severity:** error. A warning if the path passes a halt and it is not known what the caller writes
there, or if no caller of a LangGraph graph is in sight, so that the key may have been passed in.
A `get` of a key that only a parallel branch writes is a warning too.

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

from collections.abc import Iterator, Sequence

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.inputs import inputs_of
from burr_validate.analysis.results import failed_reads
from burr_validate.analysis.sites import Site
from burr_validate.analysis.unset import early_reads, is_of_model, wrong_schemas
from burr_validate.analysis.witness import Witness
from burr_validate.diagnostics.diagnostic import Diagnostic, Hop
from burr_validate.model.workflow import Cause, Fault
from burr_validate.rules.support import reporting
from burr_validate.rules.support.reads import UNSEEN_CALLER, Read, keys_of, together, with_keys
from burr_validate.rules.support.traits import Need, Subject, Traits
from burr_validate.terms.names import ScopedName
from burr_validate.terms.term import ABSENT, leaves

NAME = "read-before-write"
TRAITS = Traits(Subject.READ, rank=10, needs=Need.PATHS, wants=Need.KEYS, is_of_values=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    wrong = wrong_schemas(facts)

    def is_early(site: Site) -> bool:
        return not facts.is_unset(site) and not (is_of_model(site) and site.reader in wrong)

    claim = "it reads {} before that is written"
    yield from reporting.unproved_failures(facts, NAME, claim, Fault.ABSENT_READ, is_early)
    reads = [
        *reporting.failures(facts, Fault.ABSENT_READ, is_early),
        *failed_reads(facts, Fault.ABSENT_READ),
    ]
    for group in together(reads):
        yield _problem(facts, group)
    for site, found in () if facts.root.workflow.scenario.is_sample else early_reads(facts):
        name, others = site.hazard.key, reporting.writers(facts, site.hazard.key)
        message = (
            f"{reporting.reader_text(site)} asks for `{name}` while {reporting.write_by(others)} "
            "it in the same superstep, so the default wins"
        )
        fix = f"let `{site.step.name}` run after {reporting.listing(e.action for e in others)}"
        yield reporting.at_site(
            facts, NAME, site, found, message, fix, severity="warning", others=others
        )
    skipped = [e for e in inputs_of(facts).skipped if e.site.hazard.fault is Fault.ABSENT_READ]
    owners = {each.site.step: each.facts for each in skipped}
    for group in together((each.site, each.found) for each in skipped):
        owner, first = owners[group[0][0].step], group[0][0]
        if first.reader not in wrong_schemas(owner):
            yield _problem(owner, group, may_be_given=True)


def _problem(facts: Facts, group: Sequence[Read], may_be_given: bool = False) -> Diagnostic:
    site, found = group[0]
    name, keys = keys_of(group)[0], reporting.listing(keys_of(group))
    reader = reporting.reader_text(site)
    message = f"{reader} reads {keys} before {'it is' if len(group) == 1 else 'they are'} written"
    fix = f"write {keys} on this path, or set {'it' if len(group) == 1 else 'them'} in the initial "
    fix += "state"
    others = reporting.writers(facts, site.hazard.key)
    note = f"only {reporting.write_by(others)} `{name}`, and this path has not written it"
    if wiper := _wiper(site, found):
        message, others = f"{reader} reads `{name}` after it is deleted", [wiper]
        note = f"{reporting.named(others)} deletes `{name}`"
        fix = f"keep `{name}`, or write it again"
    elif isinstance(site.hazard.key, ScopedName):
        note = f"the payload sent on this path has no `{name}`"
        fix = f"add {keys} to the payload"
    elif site.hazard.cause is Cause.CALLER:
        message = f"the caller reads {keys} from the result, but the run can return without it"
        fix = f"write {keys} on this path, or read it with `get`"
    elif not others and name in (facts.workflow.scenario.caller_writes or ()):
        note = f"only the caller writes `{name}`, and this path has not paused for it"
    elif not others:
        note = f"the sub-graph is not given `{name}` on this path"
    message += f", and {site.hazard.detail}" * bool(site.hazard.detail)
    severity, note = reporting.across_halts(found, note)
    if may_be_given:
        severity, note = "warning", f"{note}; {UNSEEN_CALLER.format(name)}"
    problem = reporting.at_site(
        facts, NAME, site, found, message, fix, severity=severity, note=note, others=others
    )
    return with_keys(problem, group)


def _wiper(site: Site, found: Witness) -> Hop | None:
    steps = [task for edge in found.edges for task in edge.source.tasks]
    is_own = site.choice or site.hazard.key not in site.hazard.when[-1].keys
    for step in reversed([*steps, site.step] if is_own else steps):
        if (value := step.after(site.hazard.key)) and ABSENT in leaves(value):
            return Hop(step.name, "", step.location)
    return None
