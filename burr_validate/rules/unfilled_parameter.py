"""An action has a parameter that nothing binds, injects or can pass.

**Severity:** error.

**Why it matters:** no run gets past it. Burr passes the state only to a parameter that is called
`state`, and LangGraph fills `config` and its kin only where both name and type fit. A name that is
bound must be a parameter. A tool's `InjectedToolArg` is filled by your code, or not at all.

**How to fix:** rename the parameter, bind it, or give it a default.

**Stays silent when:** the parameter is an input, which `missing-input` covers.

**Example**, with the mend as a diff:

```diff
 @action(reads=[], writes=["title"])
-def fill(s):
-    return s.update(title="Owls")
+def fill(state):
+    return state.update(title="Owls")

 check(ApplicationBuilder().with_actions(fill).with_entrypoint("fill"))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Fault
from burr_validate.rules.support.refusals import refusals
from burr_validate.rules.support.traits import Traits

NAME = "unfilled-parameter"
TRAITS = Traits(is_local=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    return refusals(facts, NAME, Fault.UNFILLED_PARAMETER)
