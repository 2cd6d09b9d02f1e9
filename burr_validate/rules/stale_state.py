"""A later turn, or a later try in a loop, is decided by a value that an earlier one left.

**Severity:** warning.

**Why it matters:** the first turn works, and so do tests that use a new thread each. But a thread
keeps its state, so a loop's counter goes on from where it stood, and its limit is soon spent.
An error flag that no success clears sends every later try round the loop again. A Burr
run that stands after its last action runs nothing more, even with `resume_at_next_action=False`,
and one that loads a saved state ignores its `default_state`.

**How to fix:** reset the counter in the turn's input, or in its first step. Clear the flag where
the step succeeds.

**Stays silent when:** each turn has a thread of its own, or something may reset the counter. A flag
that outlasts a turn may be meant to. With no caller in sight, only a graph that
has a store and takes messages is taken to get a second turn.

**Example**, with the mend as a diff:

```diff
 from langgraph.checkpoint.memory import InMemorySaver
 from langgraph.graph import END, MessagesState

 class Chat(MessagesState):
     tries: Annotated[int, operator.add]

 def listen(state):
-    return {}
+    return {"tries": -state["tries"]}

 graph = StateGraph(Chat).add_node(listen).add_node("search", lambda state: {"tries": 1})
 graph.add_edge(START, "listen").add_edge("listen", "search")
 graph.add_conditional_edges("search", lambda state: "search" if state["tries"] < 3 else END)
 check(graph.compile(InMemorySaver()))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.flags import sticky_flags
from burr_validate.analysis.turns import idle_turns, ignored_values, spent_limits
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.rules.support import reporting
from burr_validate.rules.support.doubts import line_of
from burr_validate.rules.support.traits import Need, Traits

NAME = "stale-state"
TRAITS = Traits(needs=Need.PATHS)


def check(facts: Facts) -> Iterator[Diagnostic]:
    yield from _spent_limits(facts)
    yield from _sticky_flags(facts)
    first = reporting.first_step(facts).name
    for call, last in idle_turns(facts):
        yield reporting.problem(
            facts,
            NAME,
            last,
            f"this call runs nothing on a later turn, since the run stands after `{last.name}`, "
            "which leads nowhere",
            f"add a transition from `{last.name}` to `{first}`, or call `reset_to_entrypoint()` "
            "on the app before each turn",
            severity="warning",
            location=call.location,
        )
    for call, name, reader in ignored_values(facts):
        yield reporting.problem(
            facts,
            NAME,
            reader,
            f"each turn gives `{name}` a new default, but a saved state takes the place of the "
            f"defaults, so `{reader.name}` reads the first turn's value",
            f"pass `{name}` in `override_state_values` too, or make it an input",
            key=name,
            severity="warning",
            location=call.location,
        )


def _sticky_flags(facts: Facts) -> Iterator[Diagnostic]:
    for choice, name, raiser, found in sticky_flags(facts):
        fix = f"let `{raiser.name}` clear `{name}` where it succeeds"
        if name in facts.workflow.adding:
            fix = f"route on a key without a reducer, which `{raiser.name}` writes at each try"
        yield reporting.problem(
            facts,
            NAME,
            raiser,
            f"`{raiser.name}` sets `{name}` on some paths, and nothing in the loop clears it, so a "
            "try that succeeds after one that failed is sent round again",
            fix,
            key=name,
            found=found if raiser is choice.step else facts.reach(raiser),
            severity="warning",
            location=next((each.location for each in raiser.writes if each.key == name), None),
            note=f"the way on from `{choice.step.name}` tests `{name}`",
        )


def _spent_limits(facts: Facts) -> Iterator[Diagnostic]:
    root = facts.root.workflow
    for choice, name, call, found in spent_limits(facts):
        fix = f"set `{name}` back in the first step of each turn"
        if name in root.conversations:
            fix = "count the rounds of one turn in a key of their own, and reset that"
        elif name in root.adding:
            fix = f"write `Overwrite(...)` to `{name}` in the first step of each turn"
        place = line_of(call.location) if call else ""
        yield reporting.problem(
            facts,
            NAME,
            choice.step,
            f"the loop through `{choice.step.name}` has a limit on `{name}`, which no turn resets, "
            "so a later turn starts with the limit spent",
            fix,
            key=name,
            found=found,
            severity="warning",
            location=choice.route.location if choice.route else None,
            note=place and f"a call{place} uses its thread again",
            others=reporting.writers(facts, name),
        )
