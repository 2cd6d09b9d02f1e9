"""A key is read, but nothing writes it and the initial state lacks it.

**Severity:** error; a warning where the key is only declared, or every run ends with another error
first.

**Why it matters:** the first run that reaches the read fails. It is often a misspelling.

**How to fix:** mend the name, seed the key, declare it where it is written, or drop the read.

**Stays silent when:** the key starts with `__`, the initial state is not known, or a caller
writes the key at a halt. An action that declares three or more such keys, and needs none, is taken
to serve other graphs too.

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

from collections.abc import Iterator, Sequence

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.results import never_there
from burr_validate.analysis.sites import Site
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.unset import (
    Confidence,
    is_of_model,
    unseen_writers,
    unset_reads,
    wrong_schemas,
)
from burr_validate.analysis.witness import Limits, Witness
from burr_validate.diagnostics.diagnostic import Diagnostic, Severity
from burr_validate.model.workflow import Cause, Fault, Hazard, Step
from burr_validate.rules.support import reporting
from burr_validate.rules.support.doubts import line_of
from burr_validate.rules.support.reads import (
    NearMisses,
    Read,
    did_you_mean,
    keys_of,
    together,
    with_keys,
)
from burr_validate.rules.support.traits import Need, Subject, Traits
from burr_validate.terms.names import ScopedName
from burr_validate.terms.term import ABSENT

NAME = "unset-key"
TRAITS = Traits(Subject.READ, rank=40, wants=Need.KEYS, is_of_values=True)
_MANY_SPARE = 3  # An action that can do without so many keys serves other graphs too.


def check(facts: Facts) -> Iterator[Diagnostic]:
    near = NearMisses(facts)
    needed: list[Read] = []
    later: list[Read] = []
    reads = unset_reads(facts)
    for site, found, confidence in reads:
        if facts.is_undeclared(site):
            continue
        if confidence is Confidence.FAILS or (
            confidence is Confidence.MAY_BE_WRITTEN and near.of(site)
        ):
            needed.append((site, found))
        elif confidence is Confidence.FAILS_EARLIER:
            later.append((site, found))
        else:
            claim = f"it needs `{site.hazard.key}`, which nothing is seen to write"
            yield reporting.unproved(NAME, site.step, claim, found, site.hazard.location)
    for group in together(later):
        yield _problem(facts, near, group, "warning", "every run fails before it gets this far")
    for group in together(_with_whole_models(facts, needed)):
        yield _problem(facts, near, group, "error", _given_by(facts))
    for site in never_there(facts):
        if site.hazard.fault is Fault.ABSENT_READ:
            yield _problem(facts, near, [(site, Witness(Answer.UNKNOWN))], "error", "")
    failing = {read.site.hazard.key for read in reads}
    for step in facts.workflow.steps.values():
        yield from _declared(facts, near, step, failing)


def _with_whole_models(facts: Facts, needed: list[Read]) -> list[Read]:
    """A model that can never be built is one mistake, with all the fields that it lacks."""
    wrong = wrong_schemas(facts) & {site.reader for site, _ in needed}
    lacking = reporting.failures(facts, Fault.ABSENT_READ, is_of_model) if wrong else ()
    whole = [(site, found) for site, found in lacking if site.reader in wrong]
    return whole + [read for read in needed if read[0].reader not in wrong or is_of_model(read[0])]


def _declared(
    facts: Facts, near: NearMisses, step: Step, failing: set[str]
) -> Iterator[Diagnostic]:
    """Keys that are declared and never set, apart from those at which a run fails."""
    declared = [*step.reads, *(n for f in step.forks for route in f.routes for n in route.reads)]
    unset = [name for name in declared if not facts.is_provided(name) and not facts.reserves(name)]
    is_for_other_runs = facts.workflow.resumed or (facts.outer and step not in facts.unreachable)
    if not unset or (is_for_other_runs and step not in facts.reachable):
        return
    needing = {
        site.hazard.key: site
        for site in reversed(facts.sites[Fault.ABSENT_READ])
        if site.step is step and facts.solver.possible(site.hazard.when)
    }
    found = facts.reach(step, (), Limits(survive=False))
    spare = set(unset) - needing.keys()
    groups: dict[tuple[Severity, str], list[Read]] = {}
    for name in dict.fromkeys(unset):
        site = needing.get(name) or Site(step, Hazard(Fault.ABSENT_READ, name, (), None))
        is_needed = name in needing or step.unread
        if name in failing or _belongs_to_children(step, name):
            continue
        if unseen_writers(facts, step) and not near.of(site):
            continue
        verdict: tuple[Severity, str] = "warning", "its body is not seen to need the key"
        if step.unread and name not in needing and found.answer is not Answer.UNSAT:
            verdict = "error", "this goes by its declaration"
        elif is_needed:
            verdict = "warning", "no run gets this far"
        elif len(spare) >= _MANY_SPARE and not near.of(site):
            continue
        groups.setdefault(verdict, []).append((site, found))
    for (severity, note), group in groups.items():
        yield _problem(facts, near, group, severity, note)


def _problem(
    facts: Facts, near: NearMisses, group: Sequence[Read], severity: Severity, note: str
) -> Diagnostic:
    site, found = group[0]
    reader, keys = reporting.reader_text(site), reporting.listing(keys_of(group))
    them = "it" if len(group) == 1 else "them"
    message = f"{reader} reads {keys}, but nothing writes {them} and the initial state lacks {them}"
    fix = f"write {keys} earlier, or set {them} in the initial state"
    if isinstance(site.hazard.key, ScopedName):
        message = f"{reader} reads {keys}, but the payload that it is sent lacks {them}"
        fix = f"add {keys} to the payload"
    elif site.hazard.cause is Cause.CALLER:
        message = f"the caller reads {keys} from the result, but nothing writes it"
        fix = f"write {keys} in the graph, or read another key"
    elif len(group) > 1 and is_of_model(site):
        message = f"the model that {reader} is given requires {keys}, which the state lacks"
        fix = "use the model that this graph fills, or give these fields values or defaults"
    misses = [miss for each, _ in group if (miss := near.of(each))]
    respelling = misses[0] if misses else None
    if respelling and len(group) == 1:
        fix = did_you_mean(respelling)
    elif respelling:
        fix += f"; for `{respelling.wrong}`, {did_you_mean(respelling)}"
    problem = reporting.at_site(
        facts, NAME, site, found, message, fix, severity=severity, note=note, respelling=respelling
    )
    return with_keys(problem, group)


def _given_by(facts: Facts) -> str:
    scenario = facts.root.workflow.scenario
    places = (
        [call.location for call in scenario.calls if call.location] if scenario.is_sample else []
    )
    return (
        f"the initial state is the one that this call passes{line_of(places[0])}" if places else ""
    )


def _belongs_to_children(step: Step, name: str) -> bool:
    """A parallel action's reads may name keys that only its sub-graphs have."""
    if step.parallel and step.gaps:
        return True
    return any(
        child.workflow.initial.get(name, ABSENT) is not ABSENT
        or any(name in inner.changes for inner in child.workflow.steps.values())
        for child in step.children
    )
