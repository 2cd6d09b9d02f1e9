"""A compiled graph has no checkpointer, and it can pause or is asked for its saved state.

**Severity:** error for a call of `get_state` or `update_state`, and warning for a pause. It applies
to LangGraph.

**Why it matters:** those calls raise. A pause looks normal, and only the resume fails.

**How to fix:** pass `checkpointer=` to `compile`.

**Stays silent when:** the graph is not compiled yet, is a sub-graph, which uses its parent's, or is
listed in `langgraph.json`, whose server brings one.

**Example**, with the mend as a diff:

```diff
 class Review(TypedDict):
     approved: bool

 graph = StateGraph(Review).add_edge(START, "ask")
 graph.add_node("ask", lambda state: {"approved": interrupt("Send it?")})
-check(graph.compile())
+check(graph.compile(checkpointer=InMemorySaver()))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.scenario import Does
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Traits

NAME = "missing-checkpointer"
TRAITS = Traits()

_FIX = "pass `checkpointer=` to `compile`, or to the agent's factory or `@entrypoint`"
_NEED_ONE = (Does.READ_SAVED, Does.WRITE_SAVED)


def check(facts: Facts) -> Iterator[Diagnostic]:
    root = facts.root.workflow
    if not root.resumes_need_store or root.store != "none" or root.scenario.brings_store:
        return
    for call in facts.workflow.scenario.calls:
        if call.method and call.method.does in _NEED_ONE and not call.brings_store:
            yield reporting.problem(
                facts,
                NAME,
                reporting.first_step(facts),
                f"`{call.method.name}` raises, because the graph has no checkpointer",
                _FIX,
                location=call.location,
            )
            return
    if facts.outer and facts.outer.step not in facts.outer.facts.reachable:
        return
    for step in facts.workflow.steps.values():
        pauses = step in facts.halting or (step.interrupt and not step.children)
        if pauses and step in facts.reachable:
            yield reporting.problem(
                facts,
                NAME,
                step,
                f"the run pauses at `{step.name}`, but there is no checkpointer to resume from",
                _FIX,
                severity="warning",
                location=step.interrupt,
            )
            return
