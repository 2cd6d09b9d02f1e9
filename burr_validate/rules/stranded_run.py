"""A saved run cannot go on correctly in this graph.

**Severity:** error; a warning if the run may have finished, if it only skips a new gate, or if
nothing enforces the type that its value no longer fits.

**Why it matters:** a run that is paused outlives a deploy. If the step where it rests is gone, or
it lacks a key that is now needed, it fails or stops silently, while every new run works.

**How to fix:** keep the old name until those runs have ended, or read the new key with a default.

**Stays silent when:** neither `saved` nor `against` is given, or a first run fails there too.

**Example**, with the mend as a diff:

```diff
 store = SQLitePersister(":memory:")
 store.initialize()
 store.save("", "order-7", 0, "ask", State({"item": "tea"}), "completed")

 @action(reads=["item", "count"], writes=["text"])
 def confirm(state):
-    return state.update(text=state["item"] * state["count"])
+    return state.update(text=state["item"] * state.get("count", 1))

 app = ApplicationBuilder().with_actions(confirm, ask=Input("item", "count"))
 check(app.with_transitions(("ask", "confirm")).with_entrypoint("ask"), saved=store)
```
"""

from collections.abc import Iterator
from dataclasses import replace

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.sites import Site
from burr_validate.analysis.theory import Answer
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.saved import SavedScenario
from burr_validate.model.workflow import Fault
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Traits
from burr_validate.terms.names import PayloadKey

NAME = "stranded-run"
TRAITS = Traits()

_CAUSES = {
    Fault.ABSENT_READ: "{step} needs `{key}`, which the saved state lacks",
    Fault.NONE_USE: "{step} uses `{key}`, which is None in the saved state",
    Fault.MISSING_FIELD: "{step} reads {field}, which the saved `{key}` lacks",
    Fault.NONE_FIELD: "{step} uses {field}, which is None in the saved `{key}`",
    Fault.SKIPPED_WRITE: "{step} may return without `{key}`, which the saved state lacks",
    Fault.REFUSED_WRITE: "{step} writes `{key}` undeclared, and the saved state lacks it",
}


def check(facts: Facts) -> Iterator[Diagnostic]:
    """The failures on the way from where the run rests. `saved/` judges that place itself."""
    scenario = facts.root.workflow.scenario
    if not isinstance(scenario, SavedScenario):
        return
    for site, found in facts.failures:
        if site.hazard.fault not in _CAUSES or not site.hazard.key:
            continue
        step = site.step
        if (
            not step.name and scenario.after and not facts.outer
        ):  # It tries that step's transitions.
            step = facts.workflow.steps[scenario.after]
        cause, fix = _words(site._replace(step=step))
        if found.answer is not Answer.SAT:
            yield reporting.unproved(NAME, step, f"in a saved run {cause}", found)
            continue
        problem = reporting.problem(
            facts,
            NAME,
            site.step,
            cause,
            fix,
            key=site.hazard.key,
            found=found,
            location=site.hazard.location or step.location,
        )
        yield replace(problem, action=reporting.name_of(step))


def _words(site: Site) -> tuple[str, str]:
    """An empty fix is left to the framework, which knows how a saved run is given a key."""
    key, step = site.hazard.key, reporting.reader_text(site)
    if isinstance(key, PayloadKey):
        return f"{step} needs `{key}`, which its saved payload lacks", "read it with a default"
    name = site.hazard.probe.tag.name if site.hazard.probe else ""
    field = f"the field `{name}`" if name else "a field"
    cause = _CAUSES[site.hazard.fault].format(step=step, key=key, field=field)
    if site.hazard.fault in (Fault.MISSING_FIELD, Fault.NONE_FIELD):
        return cause, "read that field with a default"
    return cause, ""
