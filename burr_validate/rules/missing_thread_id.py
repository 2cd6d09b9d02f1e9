"""A graph that has a checkpointer is called with a config that names no thread.

**Severity:** error; a warning if its `thread_id` is None. It applies to LangGraph, and needs the
calls in the source, or those that tests make.

**Why it matters:** the call raises before any node runs. With None for an id, Postgres refuses to
save, and other checkpointers put all such runs on one thread, where they see each other's state.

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
from burr_validate.analysis.theory import Answer
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.terms.term import FALSE, NONE

NAME = "missing-thread-id"
TRAITS = Traits(needs=Need.PATHS)


def _null_threads(facts: Facts) -> Iterator[Diagnostic]:
    scenario = facts.workflow.scenario
    calls = [call for call in scenario.calls if facts.workflow.store != "none"]
    for call in () if facts.outer else (*calls, *scenario.doubtful_calls):
        if call.has_null_thread is not FALSE and call.method and call.runs:
            if facts.solver.answer([call.has_null_thread]) is Answer.SAT:
                yield reporting.problem(
                    facts,
                    NAME,
                    reporting.first_step(facts),
                    f"`{call.method.name}` can be given None for its `thread_id`",
                    "make a new id for such a run, as with `str(uuid.uuid4())`",
                    severity="warning",
                    location=call.location,
                    note="Postgres refuses it, and other stores put all such runs on one thread",
                )


def check(facts: Facts) -> Iterator[Diagnostic]:
    yield from _null_threads(facts)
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
