"""A graph that has a checkpointer is called with a config that names no thread.

**Severity:** error. It applies to LangGraph, and needs the calls in the source, or those that tests
make.

**Why it matters:** the call raises before any node runs.

**How to fix:** pass `{"configurable": {"thread_id": ...}}` as the config.

**Stays silent when:** the config is not known in full, `with_config` may have bound a thread, or
the call is made inside a node, whose config it inherits.

**Example**, with the mend as a diff:

```diff
 class Booking(TypedDict):
     guest: str

 graph = StateGraph(Booking).add_edge(START, "seat")
 graph.add_node("seat", lambda state: {"guest": state["guest"].title()})
 app = graph.compile(checkpointer=InMemorySaver())
-app.invoke({"guest": "ann"})
+app.invoke({"guest": "ann"}, {"configurable": {"thread_id": "1"}})
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.terms.term import NONE

NAME = "missing-thread-id"
TRAITS = Traits(needs=Need.PATHS)


def check(facts: Facts) -> Iterator[Diagnostic]:
    if facts.workflow.store not in ("memory", "durable"):
        return
    for call in facts.workflow.scenario.calls:
        if call.method and call.thread is NONE and not call.brings_store:
            yield reporting.problem(
                facts,
                NAME,
                reporting.first_step(facts),
                f"the graph has a checkpointer, but `{call.method.name}` is given no `thread_id`",
                'pass `{"configurable": {"thread_id": ...}}` as its config',
                location=call.location,
            )
