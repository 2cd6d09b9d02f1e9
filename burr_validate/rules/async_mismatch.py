"""A call reaches a step, a tool, a middleware or a store that serves only the other kind of call.

**Severity:** error. It needs the calls in the source or those that tests make, except where a node
calls a sub-graph, or `langgraph.json` lists the graph, whose server makes async calls. A task's
future that is used as the task's result counts too.

**Why it matters:** the run raises when it gets there, and Burr's message blames the action's return
value. A middleware's `wrap_model_call` and `wrap_tool_call` do not stand in for their async forms.

**How to fix:** await the async form of the call, add the missing form, or use a store of the call's
kind. Take a future's `result()`, or await it.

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
from itertools import chain, islice
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.segments import Segment, calls_of, segments_of
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Witness
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.span import Span
from burr_validate.model.scenario import RunCall
from burr_validate.model.workflow import Fault, Hazard, Step
from burr_validate.rules.support import reporting
from burr_validate.rules.support.doubts import line_of
from burr_validate.rules.support.refusals import refusals
from burr_validate.rules.support.results import misreading_problems
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.terms.term import is_ground

NAME = "async-mismatch"
TRAITS = Traits(needs=Need.PATHS)


class _Misfit(NamedTuple):
    """What a call of one kind cannot run."""

    step: Step
    hazard: Hazard | None = None  # That of a tool or a middleware, if it is not the step itself.


def check(facts: Facts) -> Iterator[Diagnostic]:
    yield from misreading_problems(facts, NAME, is_async=True)
    yield from _stores(facts)
    yield from _sub_graphs(facts)
    yield from refusals(facts, NAME, Fault.FUTURE_AS_VALUE)
    calls = [call for call in calls_of(facts) if call.method]
    for is_async in (False, True):
        if not any(_misfit(step, is_async) for step in facts.workflow.steps.values()):
            continue
        for call in (c for c in calls if c.method and c.method.is_async == is_async):
            found = [_first_misfit(each, is_async) for each in _segments(facts, call)]
            if found and (met := found[0]) and all(found):
                yield _in_call(facts, call, *met)
                break
        else:
            if is_async and not facts.outer and facts.workflow.scenario.is_served:
                for step, misfit, way in islice(_reached(facts, True), 1):
                    yield _of_part(facts, step, misfit, way, "the server's async run", None)


def _misfit(step: Step, is_async: bool) -> _Misfit | None:
    """It may lie in a graph that is run in the same way as the step."""
    if step.is_async and not is_async:
        return _Misfit(step)
    fault = Fault.NEEDS_SYNC if is_async else Fault.NEEDS_ASYNC
    own = (_Misfit(step, hazard) for hazard in step.hazards if hazard.fault is fault)
    graphs = (child.workflow for child in step.children if child.is_async is None)
    inner = (_misfit(each, is_async) for graph in graphs for each in graph.steps.values())
    return next(filter(None, chain(own, inner)), None)


def _reached(facts: Facts, is_async: bool) -> Iterator[tuple[Step, _Misfit, Witness]]:
    for step in facts.workflow.steps.values():
        if (misfit := _misfit(step, is_async)) and (
            found := facts.reach(step)
        ).answer is Answer.SAT:
            yield step, misfit, found


def _segments(facts: Facts, call: RunCall) -> list[Segment]:
    if not facts.workflow.semantics.calls_take_state:
        return segments_of(facts, call)
    # A call that is given a state starts at the top, and needs no halts.
    return [] if call.starts is False else [Segment(facts, replace(call, starts=True), None)]


def _first_misfit(segment: Segment, is_async: bool) -> tuple[Step, _Misfit, Witness] | None:
    for step in segment.steps:
        if (misfit := _misfit(step, is_async)) and (
            found := segment.reach(step)
        ).answer is Answer.SAT:
            return step, misfit, found
    return None


def _of_part(
    facts: Facts, step: Step, misfit: _Misfit, found: Witness, run: str, call: Span | None
) -> Diagnostic:
    assert misfit.hazard is not None
    hazard = misfit.hazard
    other = "an async" if hazard.fault is Fault.NEEDS_ASYNC else "a sync"
    fixes = [hazard.fix, f"run the graph with {other} call" if call else ""]
    return reporting.problem(
        facts,
        NAME,
        step,
        f"{hazard.within} {hazard.detail}, so {run} fails when it gets there",
        ", or ".join(filter(None, fixes)),
        found=found,
        location=hazard.location or call,
        note=f"the call is made here{line_of(call)}" if call and hazard.location else "",
    )


def _in_call(
    facts: Facts, call: RunCall, step: Step, misfit: _Misfit, found: Witness
) -> Diagnostic:
    assert call.method is not None
    name, inner = call.method.name, misfit.step
    if misfit.hazard is not None:
        return _of_part(facts, step, misfit, found, f"`{name}`", call.location)
    what = "is async" if inner is step else f"holds the async `{inner.name}`"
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
    if facts.outer is None or facts.outer.child.is_async is None:
        return
    outer, caller, child = facts.outer
    for step, misfit, found in islice(_reached(facts, bool(child.is_async)), 1):
        way = found.outer or Witness(Answer.UNKNOWN)
        if misfit.hazard is not None:
            run = f"the {'async' if child.is_async else 'sync'} call in `{caller.name}`"
            yield _of_part(outer, caller, misfit, way, run, child.call)
            return
        yield reporting.problem(
            outer,
            NAME,
            caller,
            f"`{caller.name}` makes a sync call of a graph whose `{step.name}` is async",
            f"make `{caller.name}` async, and await the graph's `ainvoke`",
            found=way,
            location=child.call,
        )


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
