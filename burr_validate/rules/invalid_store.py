"""A checkpointer cannot serve a run, because its connection is closed or is bound to one thread.

**Severity:** error. It applies to LangGraph.

**Why it matters:** the graph compiles, and its first run raises. `from_conn_string` closes the
connection when its `with` block ends, and LangGraph saves from a thread of its own.

**How to fix:** keep the block open while the graph runs, for example by yielding the graph from it.
Give `sqlite3.connect` the argument `check_same_thread=False`.

**Stays silent when:** the block goes on to yield, or to call anything that may run the graph.

**Example**, with the mend as a diff:

```diff
 import sqlite3
 from langgraph.checkpoint.sqlite import SqliteSaver

 class Plot(TypedDict):
     crop: str

 graph = StateGraph(Plot).add_node("sow", lambda state: {"crop": "leeks"}).add_edge(START, "sow")
-connection = sqlite3.connect(":memory:")
+connection = sqlite3.connect(":memory:", check_same_thread=False)
 check(graph.compile(checkpointer=SqliteSaver(connection)))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Traits

NAME = "invalid-store"
TRAITS = Traits(is_local=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    workflow = facts.workflow
    if (fault := workflow.store_fault) is not None:
        calls = (call.location for call in workflow.scenario.calls if call.location)
        yield reporting.problem(
            facts,
            NAME,
            reporting.first_step(facts),
            f"the {workflow.semantics.words.store} fails on the first run: {fault.detail}",
            fault.fix,
            location=fault.location or next(calls, workflow.location),
        )
