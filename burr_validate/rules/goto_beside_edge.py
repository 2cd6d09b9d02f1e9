"""A router or a jump means to pass by another way out of its node, which is followed as well.

**Severity:** warning. It applies to LangGraph.

**Why it matters:** routers and `Command(goto=...)` add to a node's edges and cancel none. The step
that was to be avoided still runs, and a loop that was to end goes on.

**How to fix:** take the edge away, and name the next node in every return.

**Stays silent when:** the edge is a side branch, which the router never names or from which every
return jumps away, or the jump is a `Send`.

**Example**, with the mend as a diff:

```diff
 from langgraph.types import Command

 class Order(TypedDict):
     paid: bool

 def charge(state):
     return Command(goto="ship" if state["paid"] else "cancel")

 graph = StateGraph(Order).add_node(charge).add_edge(START, "charge")
 graph.add_node("ship", lambda state: {}).add_node("cancel", lambda state: {})
-graph.add_edge("charge", "ship")
 check(graph)
```
"""

from collections.abc import Iterator

from burr_validate.analysis.cycles import traps
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.forks import overruled_choices
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Traits

NAME = "goto-beside-edge"
TRAITS = Traits()


def check(facts: Facts) -> Iterator[Diagnostic]:
    for choice, followed, found in overruled_choices(facts):
        endless = traps(facts.supersteps.all, (), facts.solver)
        if any(choice.step in each.tasks for trap in endless for each in trap.supersteps):
            continue  # That is an `endless-loop`.
        name, edge = reporting.name_of(choice.step), reporting.listing(followed)
        route = choice.route or choice.fork.routes[0]
        goal = reporting.listing(route.targets) or "the end"
        if choice.fork.kind == "jump":
            way = "edge" if any(fork.kind == "edge" for fork in choice.step.forks) else "router"
            what = f"`{name}` jumps to {goal} on some returns, but its {way}"
            fix = f"remove the {way}, and jump to {edge} on the other returns"
        else:
            chosen = f"choose {goal}" if choice.route else f"leave out {goal}"
            what = f"the router after `{name}` can {chosen}, but the plain edge"
            fix = f"remove the edge from `{name}` to {edge}, and let the router decide"
        yield reporting.problem(
            facts,
            NAME,
            choice.step,
            f"{what} to {edge} is followed as well",
            fix,
            found=found,
            severity="warning",
            location=route.location,
        )
