"""A cycle has a limit, but nothing in it moves the counter, or each round sets the counter back.

**Severity:** warning.

**Why it matters:** only a model, or some other outside value, can end the loop. The limit that was
meant to cap its cost never applies.

**How to fix:** add to the counter in each round, and set it only before the loop.

**Stays silent when:** the loop has no limit at all, another limit in it works, it passes a halt, or
the tested key holds a result rather than a count. A loop that nothing can end is an `endless-loop`,
and a count that is thrown away is a `discarded-update`.

**Example**, with the mend as a diff:

```diff
 @action(reads=["tries"], writes=["ok", "tries"])
 def guess(state, word: str):
-    return state.update(ok=word == "heron")
+    return state.update(ok=word == "heron", tries=state["tries"] + 1)

 app = ApplicationBuilder().with_actions(guess, done=Result()).with_state(tries=0)
 app.with_transitions(("guess", "done", expr("ok or tries >= 3")), ("guess", "guess"))
 check(app.with_entrypoint("guess"))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.counting import undone_counts
from burr_validate.analysis.cycles import traps
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.loop_limits import still_counters
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.terms.names import shown

NAME = "unbounded-loop"
TRAITS = Traits(needs=Need.PATHS)


def check(facts: Facts) -> Iterator[Diagnostic]:
    if not facts.root.workflow.scenario.chooses_steps:
        yield from _still_counters(facts)
        yield from _undone_counts(facts)


def _undone_counts(facts: Facts) -> Iterator[Diagnostic]:
    for (choice, name, _), resetter, found in undone_counts(facts):
        endless = traps(facts.supersteps.all, (), facts.solver)
        if not any(resetter in each.tasks for trap in endless for each in trap.supersteps):
            yield reporting.problem(
                facts,
                NAME,
                choice.step,
                f"the loop through `{choice.step.name}` has a limit on `{shown(name)}`, but "
                f"`{resetter.name}` sets `{shown(name)}` back in every round",
                f"set `{shown(name)}` before the loop, and not in `{resetter.name}`",
                key=name,
                found=found,
                severity="warning",
                location=choice.route.location if choice.route else None,
                others=reporting.writers(facts, name),
            )


def _still_counters(facts: Facts) -> Iterator[Diagnostic]:
    counters = list(still_counters(facts))
    if not counters:
        return
    endless = traps(facts.supersteps.all, (), facts.solver)
    trapped = {task for trap in endless for each in trap.supersteps for task in each.tasks}
    for step, route, name, cycle, found in counters:
        if not trapped.issuperset(cycle) and name not in facts.discarded_by(cycle):
            key, names = shown(name), reporting.listing(each.name for each in cycle)
            yield reporting.problem(
                facts,
                NAME,
                step,
                f"the loop through `{step.name}` has a limit on `{key}`, but nothing in it moves "
                f"`{key}` towards that limit",
                f"count each round in `{key}`",
                key=name,
                found=found,
                severity="warning",
                location=route.location,
                note=f"the cycle is {names}",
                others=reporting.writers(facts, name),
            )
