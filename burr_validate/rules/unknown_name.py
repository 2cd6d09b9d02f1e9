"""A caller, hook, hand-off or gate names a node, action, tool or agent that the app does not have.

**Severity:** error if that raises or leaves a gate open; otherwise a warning.

**Why it matters:** a test for a name that never comes is always false, so tokens, updates or audit
records are dropped without a word. It is what a renamed node leaves behind.

**How to fix:** use the name that the app gives it, which need not be that of its function.

**Stays silent when:** the app's names are not all known, or the name is one of several that are
tested together, of which another is right.

**Example**, with the mend as a diff:

```diff
 class Match(TypedDict):
     score: str

 graph = StateGraph(Match).add_node("record", lambda state: {}).add_edge(START, "record")
 app = graph.compile(checkpointer=InMemorySaver())
 config = {"configurable": {"thread_id": "1"}}
 app.invoke({"score": "1-1"}, config)
-app.update_state(config, {"score": "2-1"}, as_node="referee")
+app.update_state(config, {"score": "2-1"}, as_node="record")
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.results import consumptions
from burr_validate.diagnostics.diagnostic import Diagnostic, Respelling
from burr_validate.model.workflow import UnknownName
from burr_validate.rules.support import reporting
from burr_validate.rules.support.reads import did_you_mean
from burr_validate.rules.support.traits import Traits
from burr_validate.support.spelling import Speller

NAME = "unknown-name"
TRAITS = Traits()
_MOST_LISTED = 12


def check(facts: Facts) -> Iterator[Diagnostic]:
    workflow = facts.workflow
    calls = () if facts.outer else workflow.scenario.calls
    passed = (each for call in calls if not call.is_for_variant for each in call.unknown_names)
    tested = (each for _, found in consumptions(facts) for each in found.unknown_names)
    for unknown in (*workflow.unknown_names, *passed, *tested):
        yield _problem(facts, unknown)


def _problem(facts: Facts, unknown: UnknownName) -> Diagnostic:
    name, noun = unknown.name, unknown.noun
    right = Speller(unknown.known).nearest(name)
    respelling = Respelling(name, right) if right else None
    return reporting.problem(
        facts,
        NAME,
        facts.workflow.steps.get(unknown.step) or reporting.first_step(facts),
        f"{unknown.claim} the {noun} `{name}`, which this app does not have, {unknown.effect}",
        did_you_mean(respelling) if respelling else f"use the name that the app gives the {noun}",
        severity="error" if unknown.is_grave else "warning",
        location=unknown.location,
        note=_known(unknown),
        respelling=respelling,
        subject=name,
    )


def _known(unknown: UnknownName) -> str:
    names = [f"`{name}`" for name in unknown.known if not name.startswith("__")]
    if len(names) < 2:
        return f"its only {unknown.noun} is {names[0]}" if names else f"it has no {unknown.noun}"
    *others, last = names if len(names) <= _MOST_LISTED else [*names[:_MOST_LISTED], "others"]
    return f"the {unknown.noun}s are {', '.join(others)} and {last}"
