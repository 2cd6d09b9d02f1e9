"""A node with a plain edge jumps elsewhere on some of its returns, so that both are followed.

**Severity:** warning. It applies to LangGraph.

**Why it matters:** `Command(goto=...)` adds to a node's edges and cancels none. The step that the
jump was meant to avoid still runs.

**How to fix:** take the edge away, and name the next node in every return.

**Stays silent when:** every return jumps elsewhere, so that the edge is a side branch, or the jump
is a `Send`.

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

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.search import Limits
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Fork, Route, Step
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Traits
from burr_validate.terms.term import FALSE

NAME = "goto-beside-edge"
TRAITS = Traits()


def check(facts: Facts) -> Iterator[Diagnostic]:
    for step in facts.workflow.steps.values():
        edges = [f.routes[0].targets for f in step.forks if f.kind == "edge"]
        jumps = [fork for fork in step.forks if fork.kind == "jump"]
        if edges and len(jumps) == 1 and not step.may_reach:
            yield from _beside(facts, step, edges[0], jumps[0])


def _is_elsewhere(route: Route, plain: tuple[str, ...]) -> bool:
    goes = bool(route.targets) or route.ends
    return goes and not route.payloads and set(plain).isdisjoint(route.targets)


def _stays(route: Route, plain: tuple[str, ...]) -> bool:
    """Whether the return leaves the way on to the edge, or names the edge's own target."""
    is_jump = route.ends or route.exit is not None or route.unknown is not None
    return not is_jump and set(route.targets) <= set(plain)


def _beside(facts: Facts, step: Step, plain: tuple[str, ...], fork: Fork) -> Iterator[Diagnostic]:
    routes = [(at, route) for at, route in enumerate(fork.routes) if route.test is not FALSE]
    if not any(_stays(route, plain) and facts.solver.possible([route.test]) for _, route in routes):
        return
    for position, route in routes:
        if _is_elsewhere(route, plain):
            taken = BranchChoice(step, fork, position).taken()
            found = facts.reach(step, taken, Limits(survive=False))
            if found.answer is not Answer.UNSAT:
                goal, edge = reporting.listing(route.targets) or "the end", reporting.listing(plain)
                yield reporting.problem(
                    facts,
                    NAME,
                    step,
                    f"`{step.name}` jumps to {goal} on some returns, but its edge to {edge} is "
                    "followed as well",
                    f"remove the edge, and jump to {edge} on the other returns",
                    found=found,
                    severity="warning",
                    location=route.location,
                )
                return
