"""Branches of one fork reach a node in different supersteps, so that it runs twice.

**Severity:** warning. It applies to LangGraph.

**Why it matters:** separate edges into a node do not wait for each other. The node first runs
without the slower branch's results, and then it and all that follows it run again.

**How to fix:** join the branches with one waiting edge, `add_edge(["a", "b"], "c")`, or add the
node with `defer=True`.

**Stays silent when:** the node, or its router, first looks for what the slower branch writes, or
the node is sent a payload.

**Example**, with the mend as a diff:

```diff
 class Trip(TypedDict):
     town: str

 graph = StateGraph(Trip)
 for name in ("train", "search", "hotel", "confirm"):
     graph.add_node(name, lambda state: {})
 graph.add_edge(START, "train").add_edge(START, "search").add_edge("search", "hotel")
-graph.add_edge("train", "confirm").add_edge("hotel", "confirm")
+graph.add_edge(["train", "hotel"], "confirm")
 check(graph)
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.forks import overruled_choices
from burr_validate.analysis.joins import late_branches
from burr_validate.analysis.theory import Answer
from burr_validate.diagnostics.diagnostic import Diagnostic, Hop
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Need, Traits

NAME = "repeated-join"
TRAITS = Traits(needs=Need.PATHS)


def check(facts: Facts) -> Iterator[Diagnostic]:
    for step, early, late, found in late_branches(facts):
        failing = (site for site, each in facts.failures if each.answer is Answer.SAT)
        if any(step in (site.step, site.rival) for site in failing):
            continue  # Its early run fails, which has a report of its own.
        before = {task for edge in found.edges for task in edge.source.tasks}
        if any(each.choice.step in before for each in overruled_choices(facts)):
            continue  # The fork itself is the mistake.
        first = reporting.listing(map(reporting.name_of, early))
        if any(j.target == step.name and late[-1].name in j.sources for j in facts.workflow.joins):
            fix = f"remove the plain edge from {first}, and keep the waiting edge"
        elif any(facts.dominators.precedes(each.name, late[-1].name) for each in early):
            fix = f"remove the edge from {first}, or add `{step.name}` with `defer=True`"
        else:
            fix = f"add `{step.name}` with `defer=True`, or let one edge wait for all its sources"
        yield reporting.problem(
            facts,
            NAME,
            step,
            f"`{step.name}` runs twice: first after {first}, and again after `{late[-1].name}`",
            fix,
            found=found,
            severity="warning",
            note=f"its first run is beside `{late[0].name}`, and does not see what that writes",
            others=[Hop(each.name, "", each.location) for each in late],
        )
