"""A call passes an input, or a key of the starting state, that nothing takes.

**Severity:** warning. It needs the calls in the source, or those that tests make.

**Why it matters:** both frameworks drop it in silence, so the run goes on with a default, or
without the value.

**How to fix:** correct its spelling, add it to the action or to the input schema, or leave it out.

**Stays silent when:** an action takes any input, or `missing-input` reports the same misspelling.

**Example**, with the mend as a diff:

```diff
 class Order(TypedDict):
     item: str

 graph = StateGraph(Order).add_edge(START, "pack")
 app = graph.add_node("pack", lambda state: {"item": state["item"].upper()}).compile()
-app.invoke({"item": "tea", "coupon": "HALF"})
+app.invoke({"item": "tea"})
```
"""

from collections.abc import Collection, Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic, Respelling
from burr_validate.model.scenario import RunCall
from burr_validate.rules import missing_input
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.support.spelling import Speller

NAME = "unused-input"
TRAITS = Traits(needs=Need.PATHS)


def check(facts: Facts) -> Iterator[Diagnostic]:
    workflow = facts.workflow
    calls = [call for call in workflow.scenario.calls if call.method]
    steps = workflow.steps.values()
    if (keys := workflow.input_keys) is not None:
        for call in calls:
            for name in (name for name in call.state or () if name not in keys):
                fate = "the input schema lacks it, so it is dropped"
                yield from _problem(facts, call, name, keys, fate, "add it to the input schema")
    if any(step.optional_inputs is None or step.parallel or step.unread for step in steps):
        return
    taken = {name for step in steps for name in (*step.inputs, *(step.optional_inputs or ()))}
    unused = [(call, name) for call in calls for name in call.inputs or () if name not in taken]
    reported = {(e.call, e.misspelt_as) for e in missing_input.lacks(facts)} if unused else ()
    for call, name in unused:
        if (call, name) not in reported:
            fate, mend = "no action takes it", "give an action a parameter of that name"
            yield from _problem(facts, call, name, taken, fate, mend)


def _problem(
    facts: Facts, call: RunCall, name: str, taken: Collection[str], fate: str, mend: str
) -> Iterator[Diagnostic]:
    assert call.method is not None
    meant = Speller(set(taken).difference(call.state or call.inputs or ())).nearest(name)
    if (call.is_for_variant or call.runs_others) and not meant:  # Another graph may take it.
        return
    yield reporting.problem(
        facts,
        NAME,
        reporting.first_step(facts),
        f"`{call.method.name}` is given `{name}`, but {fate}",
        f"did you mean `{meant}`?" if meant else f"leave `{name}` out, or {mend}",
        key=name,
        severity="warning",
        location=call.location,
        respelling=Respelling(name, meant) if meant else None,
    )
