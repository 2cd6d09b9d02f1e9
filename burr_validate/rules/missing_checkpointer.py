"""A compiled graph can interrupt, and has no checkpointer.

**Severity:** warning. It applies to LangGraph.

**Why it matters:** the pause looks normal, and only the resume fails.

**How to fix:** pass `checkpointer=` to `compile`.

**Stays silent when:** the graph is not compiled yet, or is a sub-graph, which uses its parent's.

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
from burr_validate.report import Problem
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Traits

NAME = "missing-checkpointer"
TRAITS = Traits()


def check(facts: Facts) -> Iterator[Problem]:
    root = facts.root.workflow
    if not root.resumes_need_store or root.store != "none":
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
                "pass `checkpointer=` to `compile`",
                severity="warning",
                location=step.interrupt,
            )
            return
