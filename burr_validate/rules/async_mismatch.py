"""A sync call reaches a step that is only async, or a call meets a store of the other kind.

**Severity:** error. It needs the calls in the source or those that tests make, except where a node
calls a sub-graph.

**Why it matters:** the run raises when it gets there, and Burr's message blames the action's return
value.

**How to fix:** await the async form of the call, or use a store of the call's kind.

**Stays silent when:** the call halts before the async step, or the store serves both kinds.

**Example**, with the mend as a diff:

```diff
 class Hike(TypedDict):
     snow: str

 async def ask_hut(state):
     return {"snow": "deep"}

 hut = StateGraph(Hike).add_node(ask_hut).add_edge(START, "ask_hut").compile()

-def plan(state):
-    return hut.invoke({})
+async def plan(state):
+    return await hut.ainvoke({})

 check(StateGraph(Hike).add_node(plan).add_edge(START, "plan"))
```
"""

from collections.abc import Iterator
from dataclasses import replace

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.segments import Segment, calls_of, segments_of
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Witness
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.scenario import RunCall
from burr_validate.model.workflow import Step, Workflow
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.terms.term import is_ground

NAME = "async-mismatch"
TRAITS = Traits(needs=Need.PATHS)


def check(facts: Facts) -> Iterator[Diagnostic]:
    yield from _stores(facts)
    yield from _sub_graphs(facts)
    if not any(map(_async_step, facts.workflow.steps.values())):
        return
    for call in calls_of(facts):
        if call.method and not call.method.is_async:
            found = [_first_async(each) for each in _segments(facts, call)]
            if found and (met := found[0]) and all(found):
                yield _in_call(facts, call, *met)
                return


def _async_step(step: Step) -> Step | None:
    """The step, or one in the graph that it is, which a sync call cannot run."""
    inner = (_first_in(child.workflow) for child in step.children if child.outputs is not None)
    return step if step.is_async else next(filter(None, inner), None)


def _first_in(workflow: Workflow) -> Step | None:
    return next(filter(None, map(_async_step, workflow.steps.values())), None)


def _segments(facts: Facts, call: RunCall) -> list[Segment]:
    if not facts.workflow.semantics.calls_take_state:
        return segments_of(facts, call)
    # A call that is given a state starts at the top, and needs no halts.
    return [] if call.starts is False else [Segment(facts, replace(call, starts=True), None)]


def _first_async(segment: Segment) -> tuple[Step, Witness] | None:
    for step in filter(_async_step, segment.steps):
        if (found := segment.reach(step)).answer is Answer.SAT:
            return step, found
    return None


def _in_call(facts: Facts, call: RunCall, step: Step, found: Witness) -> Diagnostic:
    assert call.method is not None
    name, inner = call.method.name, _async_step(step)
    what = "is async" if inner in (step, None) else f"holds the async `{inner and inner.name}`"
    # The constants that the call passes may keep it off this path.
    fixed = {key for key, value in (call.state or {}).items() if is_ground(value)}
    is_steered = any(test.keys & fixed for edge in found.edges for test in edge.conditions)
    return reporting.problem(
        facts,
        NAME,
        step,
        f"`{step.name}` {what}, so the sync `{name}` raises when it gets there",
        f"use `a{name}` in place of `{name}`",
        found=found,
        severity="warning" if is_steered else "error",
        location=call.location,
    )


def _sub_graphs(facts: Facts) -> Iterator[Diagnostic]:
    if facts.outer is None or (place := facts.outer.child.sync_call) is None:
        return
    for step in filter(_async_step, facts.workflow.steps.values()):
        if (found := facts.reach(step)).answer is Answer.SAT:
            outer, caller, _ = facts.outer
            yield reporting.problem(
                outer,
                NAME,
                caller,
                f"`{caller.name}` makes a sync call of a graph whose `{step.name}` is async",
                f"make `{caller.name}` async, and await the graph's `ainvoke`",
                found=found.outer or Witness(Answer.UNKNOWN),
                location=place,
            )
            return


def _stores(facts: Facts) -> Iterator[Diagnostic]:
    workflow = facts.workflow
    for call in workflow.scenario.calls:
        method = call.method
        # Only where the store is part of the graph do its other calls use it.
        word = workflow.semantics.words.store
        uses_store = workflow.resumes_need_store or call in calls_of(facts)
        if method is None or call.brings_store or not uses_store:
            continue
        if call.must_be_async and not method.is_async:
            yield reporting.problem(
                facts,
                NAME,
                reporting.first_step(facts),
                f"`{method.name}` is sync, which an application made by `abuild` refuses",
                f"await `a{method.name}`, or make the application with `build`",
                location=call.location,
            )
            return
        if store := workflow.sync_only_store if method.is_async else workflow.async_only_store:
            kind, other = (
                ("async", method.name[1:]) if method.is_async else ("sync", "a" + method.name)
            )
            yield reporting.problem(
                facts,
                NAME,
                reporting.first_step(facts),
                f"`{method.name}` is {kind}, which the {word} `{store}` refuses",
                f"use `{other}`, or a {word} that serves {kind} calls",
                location=call.location,
            )
            return
