"""No transitions lead to an action from the entrypoint.

**Severity:** warning.

**Why it matters:** the action never runs. Usually a transition was forgotten.

**How to fix:** add a transition to it, or remove it.

**Stays silent when:** the entrypoint is not known, a router's targets are not, or the project
chooses the next action itself.

**Example**, with the mend as a diff:

```diff
 app = ApplicationBuilder().with_actions(draft=Result(), send=Result()).with_entrypoint("draft")
-check(app)
+check(app.with_transitions(("draft", "send")))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Need, Traits

NAME = "unreachable-action"
TRAITS = Traits(needs=Need.ENTRYPOINT)


def check(facts: Facts) -> Iterator[Diagnostic]:
    for step in () if facts.root.workflow.scenario.chooses_steps else facts.unreachable:
        yield reporting.problem(
            facts,
            NAME,
            step,
            f"nothing leads to `{step.name}` from the entrypoint",
            f"add a transition to `{step.name}`, or remove it",
            severity="warning",
        )
