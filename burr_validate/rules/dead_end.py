"""A reachable action has no transition out, and is no halt.

**Severity:** warning. It applies to Burr, and needs the halts.

**Why it matters:** the run ends there without reaching a halt. Usually the way back into a loop was
forgotten.

**How to fix:** add a transition out of it, or make it a halt.

**Stays silent when:** a halt is already reported, since that is the likelier mistake.

**Example**, with the mend as a diff:

```diff
 app = ApplicationBuilder().with_actions(ask=Input("ok"), retry=Result(), done=Result())
 app.with_transitions(("ask", "done", when(ok=True)), ("ask", "retry"))
+app.with_transitions(("retry", "ask"))
 check(app.with_entrypoint("ask"), halt_after=["done"])
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.report import Problem
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Need, Traits

NAME = "dead-end"
TRAITS = Traits(needs=Need.PATHS | Need.HALTS)


def check(facts: Facts) -> Iterator[Problem]:
    workflow = facts.workflow
    if workflow.may_stop or facts.lost_halts:
        return
    for step in workflow.steps.values():
        if not step.forks and step in facts.reachable and step not in facts.halting:
            yield reporting.problem(
                facts,
                NAME,
                step,
                f"`{step.name}` has no transition out, and is no halt",
                f"add a transition from `{step.name}`, or halt after it",
                severity="warning",
            )
