"""A body returns something that the framework refuses.

**Severity:** error.

**Why it matters:** the step raises after all its work is done. Burr takes a state, or a dict and a
state. LangGraph takes a dict, a `Command`, its state's own class or `None`.

**How to fix:** return the shape that the message names.

**Stays silent when:** the value comes from code that is not read. A Burr action that declares
writes and returns `None` is a `missing-write`.

**Example**, with the mend as a diff:

```diff
 @action(reads=[], writes=["reply"])
 def answer(state):
-    return state.update(reply="Hello"), {"reply": "Hello"}
+    return {"reply": "Hello"}, state.update(reply="Hello")

 check(ApplicationBuilder().with_actions(answer).with_entrypoint("answer"))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Fault
from burr_validate.rules.support.refusals import refusals
from burr_validate.rules.support.traits import Traits

NAME = "invalid-return"
TRAITS = Traits(is_local=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    return refusals(facts, NAME, Fault.INVALID_RETURN)
