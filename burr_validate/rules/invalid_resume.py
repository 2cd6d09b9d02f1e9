"""A call cannot answer the pause that it meets, by its kind or by its value.

**Severity:** error.

**Why it matters:** a pause by `interrupt()` is ended only by `Command(resume=...)`, and with None
the node just pauses again. A new input starts the thread afresh, so the steps behind the pause
never run. An answer of the wrong shape raises in the step, after the person has given it.

**How to fix:** resume in the way that the pause asks for, with the value that the step reads.

**Stays silent when:** the value suits any pause that the call may meet, or it is not known in
which order the calls are made.

**Example**, with the mend as a diff:

```diff
 class Claim(TypedDict, total=False):
     granted: int

 def sign_off(state):
     return {"granted": interrupt("How much?")["amount"]}

 app = StateGraph(Claim).add_node(sign_off).add_edge(START, "sign_off").compile(InMemorySaver())
 config = {"configurable": {"thread_id": "1"}}
 app.invoke({}, config)
-app.invoke(Command(resume=120), config)
+app.invoke(Command(resume={"amount": 120}), config)
```
"""

from collections.abc import Iterator
from typing import NamedTuple

from burr_validate.analysis.answers import (
    Response,
    failing_use,
    may_answer,
    responses,
    steps_until_pause,
    surely_pauses,
)
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.moments import resumes_until
from burr_validate.analysis.theory import Answer
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.scenario import Does, RunCall
from burr_validate.model.workflow import Step
from burr_validate.rules.support import reporting
from burr_validate.rules.support.doubts import line_of
from burr_validate.rules.support.results import described
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.terms.functions import class_of
from burr_validate.terms.term import NONE, mapping

NAME = "invalid-resume"
TRAITS = Traits(needs=Need.PATHS)
_ID_LENGTH = 32  # Of the id of an interrupt.


class _Flaw(NamedTuple):
    step: Step
    message: str
    fix: str
    note: str = ""


def check(facts: Facts) -> Iterator[Diagnostic]:
    if facts.outer or facts.workflow.store == "none" and facts.workflow.resumes_need_store:
        return
    calls = [
        call
        for call in facts.workflow.scenario.calls
        if not (call.is_for_variant or call.runs_others)
    ]
    flaws = [(call, _wrong_kind(facts, call)) for call in calls]
    flaws += [
        (each.call, _one_for_many(facts, each) or _unusable(facts, each))
        for each in responses(facts)
    ]
    for call, flaw in flaws:
        if flaw is not None:
            step, message, fix, note = flaw
            owner = next(each for each in facts.graph_tree() if step in each.all_steps)
            yield reporting.problem(
                owner, NAME, step, message, fix, location=call.location, note=note
            )


def _wrong_kind(facts: Facts, call: RunCall) -> _Flaw | None:
    if not (call.method and call.method.takes_state and call.method.does is Does.RUN):
        return None
    asking = [step for step in facts.all_steps if step.interrupt]
    if call.resume in (NONE, mapping({})) and call.caller_writes == ():
        given = "None" if call.resume is NONE else "{}"
        effect = "the call raises" if call.resume is NONE else "the node pauses again"
        return _Flaw(
            next(iter(asking), reporting.first_step(facts)),
            f"`Command(resume={given})` is no answer, so {effect}",
            "resume with another value, such as `True`",
        )
    if call.state is not None:
        return _starts_afresh(facts, call)
    is_bare = call.starts is False and call.resume is None
    return _gives_no_answer(facts, call) if is_bare and asking else None


def _sure_pause(facts: Facts) -> Step | None:
    """A step that pauses, or that a pause keeps from running, if no first call gets to the end."""
    first = steps_until_pause(facts)
    halts = {facts.workflow.steps[name] for halt in facts.workflow.halts for name in halt.steps}
    stops = [
        step for step in facts.all_steps if surely_pauses(step) and step in first or step in halts
    ]
    passed = (each for step in first if step not in stops for each in facts.supersteps_of(step))
    may_end = any(edge.target is None for each in passed for edge in each.edges)
    return None if may_end or any(step.may_reach for step in first) else next(iter(stops), None)


def _gives_no_answer(facts: Facts, call: RunCall) -> _Flaw | None:
    """None goes on only from a pause between two steps, or from an earlier checkpoint."""
    calls = facts.workflow.scenario.calls
    if any(each.workflow.halts for each in facts.graph_tree()) or any(c.skips_step for c in calls):
        return None
    if call.configurable is None or any(
        name.startswith("checkpoint") for name in call.configurable
    ):
        return None
    is_never_answered = all(
        each.resume is None and each.method and not each.is_open for each in calls
    )
    step = _sure_pause(facts)
    if step is None or not (resumes_until(call) == 1 or is_never_answered):
        return None
    return _Flaw(
        step,
        f"the caller goes on with None, which gives `{step.name}` no answer, so it pauses again",
        "pass `Command(resume=...)` with the answer",
    )


def _starts_afresh(facts: Facts, call: RunCall) -> _Flaw | None:
    """Nothing ever resumes, and a call on a paused thread passes what looks like the answer."""
    calls = facts.workflow.scenario.calls
    if not all(each.method and each.starts is not False and not each.is_open for each in calls):
        return None
    if not call.state or (step := _sure_pause(facts)) is None:
        return None
    early = {hazard.key for each in steps_until_pause(facts) for hazard in each.hazards}
    starts = [
        each for each in call.follows if each.state and each.state.keys().isdisjoint(call.state)
    ]
    is_sure = call.previous is not None and any(
        call.previous.location == e.location for e in starts
    )
    if not (
        is_sure or early.isdisjoint(call.state) and any(early & {*(e.state or ())} for e in starts)
    ):
        return None
    way = (
        "pass `Command(resume=...)`"
        if step.interrupt
        else "call `update_state`, and then pass None"
    )
    return _Flaw(
        step,
        f"the run is paused at `{step.name}`, and this input starts it afresh, so it never goes on",
        way,
        f"the call{line_of(starts[0].location)} leaves the thread paused, and no call resumes it",
    )


def _one_for_many(facts: Facts, response: Response) -> _Flaw | None:
    """Steps that pause at the same time must each be answered by the id of their interrupt."""
    value, asks = response.value, may_answer(facts, response)
    is_map = class_of(value) in (None, dict) and (
        value.op != "dict" or all(len(str(name)) == _ID_LENGTH for name in value.tag)
    )
    if response.input or is_map or not asks:
        return None
    steps = facts.workflow.steps
    for superstep in facts.supersteps.all:
        has_just_begun = not any(edge.source.aside for edge in superstep.incoming)
        beside = [steps[name] for name in superstep.aside if has_just_begun and name in steps]
        pausing = [step for step in (*superstep.tasks, *beside) if surely_pauses(step)]
        is_all = all(
            each.step in pausing or each.step.name in {s.name for s in pausing} for each in asks
        )
        if len(pausing) > 1 and is_all and facts.reach_any([superstep], ()).answer is Answer.SAT:
            names = reporting.listing(step.name for step in pausing)
            return _Flaw(
                pausing[0],
                (
                    f"{names} can pause several times at once, and one resume value for all raises"
                    if len({step.name for step in pausing}) == 1
                    else f"{names} pause at the same time, and one resume value for all raises"
                ),
                "resume with a dict from the `id` of each interrupt to its answer",
            )
    return None


def _unusable(facts: Facts, response: Response) -> _Flaw | None:
    if response.value == mapping({}) or response.input and response.call.starts:
        return None
    asks = may_answer(facts, response)
    failures = [found for each in asks if (found := failing_use(each, response.value))]
    if not asks or len(failures) < len(asks):
        return None
    use, step = failures[0], asks[0].step
    gives = (
        f"passes {described(response.value)} as `{response.input}`"
        if response.input
        else f"resumes with {described(response.value)}"
    )
    return _Flaw(
        step,
        f"the caller {gives}, on which `{use.text}` in `{step.name}` fails",
        use.fix or "give the answer in the shape that the step reads, or let the step test for it",
        f"`{step.name}`{line_of(use.location)} reads the answer",
    )
