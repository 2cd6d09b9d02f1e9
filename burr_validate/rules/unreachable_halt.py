"""A halt names no action or tag, or one that no run reaches.

**Severity:** error.

**Why it matters:** Burr refuses an unknown halt only when the run starts, and accepts an
unreachable one. A review that should stop the run is then skipped.

**How to fix:** use the action's name in the graph, or add the transition that leads to it.

**Stays silent when:** the halts are not given, or any action with the halt's tag is reachable.

**Example**, with the mend as a diff:

```diff
 app = ApplicationBuilder().with_actions(review=Result()).with_entrypoint("review")
-check(app, halt_after=["reveiw"])
+check(app, halt_after=["review"])
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic, Respelling
from burr_validate.model.workflow import Halt
from burr_validate.rules.support import reporting
from burr_validate.rules.support.reads import did_you_mean
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.support.spelling import Speller

NAME = "unreachable-halt"
TRAITS = Traits(wants=Need.HALTS)


def check(facts: Facts) -> Iterator[Diagnostic]:
    workflow = facts.workflow
    for halt in facts.lost_halts:
        if not halt.steps:
            yield _unknown(facts, halt)
        for step in (workflow.steps[name] for name in halt.steps):
            yield reporting.problem(
                facts,
                NAME,
                step,
                f"the run should halt at `{step.name}`, but nothing leads there",
                f"add a transition to `{step.name}`, or halt elsewhere",
                location=halt.location,
            )


def _unknown(facts: Facts, halt: Halt) -> Diagnostic:
    right = Speller([*facts.workflow.steps, *facts.workflow.tags]).nearest(halt.given)
    respelling = Respelling(halt.given, right) if right else None
    message = f"the halt `{halt.given}` names no action or tag"
    fix = did_you_mean(respelling) if respelling else "use the name that the graph gives the action"
    return Diagnostic(
        NAME, "error", message, halt.location, halt.given, fix=fix, respelling=respelling
    )
