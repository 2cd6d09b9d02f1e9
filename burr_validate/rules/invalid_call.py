"""An app is called with arguments that the method does not take.

**Severity:** error. It needs the calls in the source, or those that tests make.

**Why it matters:** the call raises a `TypeError` before any step runs. An app often comes from a
factory or a registry, where a type checker does not know what it is.

**How to fix:** pass the argument under the name that the installed framework has for it.

**Stays silent when:** the method takes any keyword, as LangGraph's `invoke` does.

**Example**, with the mend as a diff:

```diff
 app = ApplicationBuilder().with_actions(review=Result()).with_entrypoint("review").build()
-app.run(until=["review"])
+app.run(halt_after=["review"])
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Traits

NAME = "invalid-call"
TRAITS = Traits(is_local=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    for call in () if facts.outer else facts.workflow.scenario.calls:
        if call.mismatch:
            message, fix = call.mismatch
            step = reporting.first_step(facts)
            yield reporting.problem(facts, NAME, step, message, fix, location=call.location)
