"""Burr's `State` refuses a call that would update it.

**Severity:** error.

**Why it matters:** the action raises. `update` takes keywords and `merge` takes a `State`. `append`
and `extend` need a list in the state, and `increment` needs a whole number.

**How to fix:** call the method as the message says, or store a value of the right type.

**Stays silent when:** the type of the stored value is not known, or a handler catches the error.

**Example**, with the mend as a diff:

```diff
 @action(reads=["log"], writes=["log"])
 def note(state):
     return state.append(log="seen")

 app = ApplicationBuilder().with_actions(note).with_entrypoint("note")
-check(app.with_state(log=""))
+check(app.with_state(log=[]))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Fault
from burr_validate.rules.support.refusals import refusals
from burr_validate.rules.support.traits import Traits

NAME = "invalid-update"
TRAITS = Traits(is_local=True, shows_one_run=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    return refusals(facts, NAME, Fault.INVALID_UPDATE)
