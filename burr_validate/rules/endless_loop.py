"""A run can enter a cycle with no halt in it, and no exit that the cycle can open.

**Severity:** error; a warning if the path passes a halt at which a caller that is not seen may
write. On Burr it needs the halts.

**Why it matters:** the run never returns, and each round may pay for a model call.

**How to fix:** change the key that an exit tests, add an exit, or halt in the cycle.

**Stays silent when:** an exit tests a value from outside, or one that is mutated or passed to code
that is not read; or an action in the cycle raises or interrupts. A limit from the run's config is
not such a value. A cycle that throws away the update which would end it is a `discarded-update`.

**Example**, with the mend as a diff:

```diff
 @action(reads=["tries"], writes=["tries"])
 def retry(state):
-    return state.update(tries=state["tries"])
+    return state.update(tries=state["tries"] + 1)

 app = ApplicationBuilder().with_actions(retry, done=Result()).with_state(tries=0)
 app.with_transitions(("retry", "done", expr("tries >= 3")), ("retry", "retry"))
 check(app.with_entrypoint("retry"), halt_after=["done"])
```
"""

from collections.abc import Iterator

from burr_validate.analysis.cycles import traps
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import Superstep
from burr_validate.analysis.theory import Answer
from burr_validate.diagnostics.diagnostic import Diagnostic, Effect
from burr_validate.model.workflow import Step
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.terms.names import RunConstant, shown

NAME = "endless-loop"
TRAITS = Traits(needs=Need.PATHS | Need.HALTS, shows_one_run=True, spares_tests=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    workflow = facts.workflow
    if any(not halt.steps for halt in workflow.halts):
        return  # The misspelt halt may be the one that was meant to end the cycle.
    if workflow.scenario.chooses_steps:
        return
    for trap in traps(facts.supersteps.all, facts.failing_supersteps, facts.solver):
        discarded = facts.discarded_by({task for each in trap.supersteps for task in each.tasks})
        if not _is_fed(facts, trap.supersteps) or any(discarded & t.keys for t in trap.holds):
            continue
        found = facts.reach_any(trap.supersteps, trap.holds)
        step = _entered(facts, found.superstep or trap.supersteps[0])
        if found.answer is Answer.UNKNOWN:
            yield reporting.unproved(NAME, step, "a run loops here for ever", found)
        elif found.answer is Answer.SAT:
            names = reporting.listing(
                task.name for superstep in trap.supersteps for task in superstep.tasks
            )
            tested = (k for test in trap.holds for k in test.keys if not isinstance(k, RunConstant))
            keys = reporting.listing(exits := sorted(set(map(shown, tested))))
            why = f"nothing in it opens the exit that tests {keys}" if keys else "it has no exit"
            severity, note = reporting.across_halts(found, f"the cycle is {names}")
            yield reporting.problem(
                facts,
                NAME,
                step,
                f"a run that enters the cycle at `{step.name}` never leaves it: {why}",
                f"change {keys} in the cycle" if keys else "add an exit or a halt to the cycle",
                found=found,
                severity=severity,
                note=note,
                premises=[Effect("unwritten", name) for name in exits],
            )


def _is_fed(facts: Facts, cycle: list[Superstep]) -> bool:
    """Whether some call may pass all the inputs that the cycle needs. Else none can stay in it."""
    needed = {name for superstep in cycle for task in superstep.tasks for name in task.inputs}
    calls = [call for call in facts.root.workflow.scenario.calls if call.method]
    return not calls or any(call.inputs is None or needed <= set(call.inputs) for call in calls)


def _entered(facts: Facts, superstep: Superstep) -> Step:
    """Of the steps that run side by side, the first that leads back to itself."""
    for task in superstep.tasks if len(superstep.tasks) > 1 else ():
        if task in facts.downstream(task):
            return task
    return superstep.tasks[0]
