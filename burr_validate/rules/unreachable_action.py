"""Nothing leads to an action from the entrypoint, or it waits for branches that never meet.

**Severity:** warning.

**Why it matters:** the action never runs. Usually a transition was forgotten, or a waiting edge
joins branches of which a router starts only one.

**How to fix:** add a transition to it, or remove it. Give branches that exclude each other one edge
each.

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
from burr_validate.analysis.joins import idle_joins
from burr_validate.diagnostics.diagnostic import Diagnostic, Effect
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Need, Traits

NAME = "unreachable-action"
TRAITS = Traits(needs=Need.ENTRYPOINT, finds_unused=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    for step in () if facts.root.workflow.scenario.chooses_steps else facts.unreachable:
        yield reporting.problem(
            facts,
            NAME,
            step,
            f"nothing leads to `{step.name}` from the entrypoint",
            f"add a transition to `{step.name}`, or remove it",
            severity="warning",
            premises=[Effect("unreached", step.name)],
        )
    for join in idle_joins(facts):
        yield reporting.problem(
            facts,
            NAME,
            facts.workflow.steps[join.target],
            f"`{join.target}` waits for {reporting.listing(sorted(join.sources))}, and no run "
            "starts them all",
            f"give each of them an edge of its own to `{join.target}`",
            severity="warning",
        )
