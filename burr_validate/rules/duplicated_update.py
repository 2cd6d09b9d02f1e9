"""A node, or a caller's next turn, hands back what a key holds, and its reducer adds it again.

**Severity:** warning. It applies to LangGraph.

**Why it matters:** with `operator.add`, a list or a count doubles at each such node. A sub-graph
does the same with every key that it shares, and so does a node that returns an agent's whole list.

**How to fix:** return only the keys that change. Give a sub-graph an output schema without the key.
Send a thread only its new messages.

**Stays silent when:** the key is still empty there, or its reducer is another, like `add_messages`.

**Example**, with the mend as a diff:

```diff
 class Chat(TypedDict):
     log: Annotated[list, operator.add]
     done: bool

 def finish(state):
-    return {**state, "done": True}
+    return {"done": True}

 check(StateGraph(Chat).add_node(finish).add_edge(START, "finish"), initial_state_keys=["log"])
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.turns import later_turns
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Fault
from burr_validate.rules.support import reporting
from burr_validate.rules.support.filling import is_filled_before, is_written
from burr_validate.rules.support.traits import Traits
from burr_validate.terms.term import key, lift

NAME = "duplicated-update"
TRAITS = Traits(shows_one_run=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    yield from _sent_again(facts)
    for site, found in reporting.mistakes(facts, Fault.ECHO):
        name = site.hazard.key
        # A key that the graph fills itself is not taken to have been passed in as well.
        if is_written(facts, name) and not is_filled_before(facts, site.step, name):
            continue
        yield reporting.at_site(
            facts,
            NAME,
            site,
            found,
            f"`{site.step.name}` hands back the `{name}` that it was given, and the reducer adds "
            "it again",
            (
                f"leave `{name}` out of the sub-graph's output schema"
                if site.step.children
                else "return only what is new, and leave out the keys that do not change"
            ),
            severity="warning",
            note=site.hazard.detail,
        )


def _sent_again(facts: Facts) -> Iterator[Diagnostic]:
    """Messages are known again by their ids, which plain data lacks."""
    workflow = facts.workflow
    for call in () if facts.outer else later_turns(facts):
        for name, is_plain in call.resent.items():
            is_chat = name in workflow.conversations and name in workflow.reducers
            if name in workflow.adding or (is_chat and is_plain and _appends(facts, name)):
                yield reporting.problem(
                    facts,
                    NAME,
                    reporting.first_step(facts),
                    f"the caller sends the earlier `{name}` again to a thread that has kept it, "
                    "and the reducer adds it again",
                    "send only what is new in this turn",
                    key=name,
                    severity="warning",
                    location=call.location,
                )


def _appends(facts: Facts, name: str) -> bool:
    return facts.workflow.reducers[name](key(name), lift(["text"])).op == "append"
