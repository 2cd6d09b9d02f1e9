"""A handler catches the exception by which `interrupt()` pauses a run, and does not raise it again.

**Severity:** error. It applies to LangGraph.

**Why it matters:** the run does not pause, so nobody is asked, and the handler's answer is used.

**How to fix:** move `interrupt()` out of the `try`, catch narrower errors, or put
`except GraphBubbleUp: raise` first.

**Stays silent when:** the handler raises the same exception again.

**Example**, with the mend as a diff:

```diff
 from langgraph.types import interrupt

 class Refund(TypedDict):
     amount: int

 def confirm(state):
     try:
         return {"amount": int(interrupt("How much?"))}
-    except Exception:
+    except ValueError:
         return {"amount": 0}

 check(StateGraph(Refund).add_node(confirm).add_edge(START, "confirm"))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Fault
from burr_validate.rules.support.refusals import refusals
from burr_validate.rules.support.traits import Traits

NAME = "swallowed-interrupt"
TRAITS = Traits(is_local=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    yield from refusals(facts, NAME, Fault.SWALLOWED_INTERRUPT)
