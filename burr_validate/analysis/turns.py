"""Later turns: runs that start on the state which an earlier run of their thread has left."""

from collections.abc import Iterator
from typing import NamedTuple

from burr_validate.analysis.counting import limits_of, loops, resetters
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits, Witness
from burr_validate.model.scenario import Does, RunCall
from burr_validate.model.workflow import Step
from burr_validate.terms.term import NONE, leaves


class SpentLimit(NamedTuple):
    choice: BranchChoice  # The way round a loop, which the limit closes.
    key: str
    call: RunCall | None  # One that starts a later turn, if it is in sight.
    found: Witness


def later_turns(facts: Facts) -> list[RunCall]:
    """The calls that bring a new input to a thread on which a run has ended.

    With no caller in sight, only a graph that keeps a conversation is taken to get such calls.
    """
    root = facts.root.workflow
    calls = [call for call in root.scenario.calls if call.runs and not call.is_nested]
    is_served = any(call.is_served for call in calls)
    if not root.semantics.calls_take_state or not (is_served or root.store != "none"):
        return []
    seen = [call for call in calls if call.method]
    is_open = is_served or (not seen and root.store != "unknown")
    is_chat = not root.conversations.isdisjoint(root.input_keys or ())
    again = [call for call in seen if call.starts is not False and _has_a_past(call)]
    return [*again, RunCall()] if is_open and is_chat else again


def _has_a_past(call: RunCall) -> bool:
    if call.repeats or (call.previous is not None and call.previous.runs):
        return True
    threads = [each.thread for each in call.follows if each.runs]
    return call.thread not in (None, NONE) and call.thread in threads


def spent_limits(facts: Facts) -> Iterator[SpentLimit]:
    """Loops that a counter limits, where a later turn starts with the count of the one before."""
    takes_state = facts.workflow.semantics.calls_take_state
    calls = later_turns(facts)
    if not (calls if takes_state else facts.halting):
        return
    seen = set()
    inside_a_turn = [
        each
        for each in facts.supersteps.all
        if takes_state or not (each.halts_before or each.halts_after)
    ]
    for loop in loops(inside_a_turn):
        for choice, name, _ in limits_of(facts, loop):
            if name in seen:
                continue
            call = next((each for each in calls if not _may_reset(facts, each, name)), None)
            outlasts = _outlasts_the_run if takes_state else _outlasts_a_halt
            if (call or not takes_state) and outlasts(facts, choice.step, name):
                found = facts.reach(choice.step, (), Limits(survive=False))
                if found.answer is not Answer.UNSAT:
                    seen.add(name)
                    yield SpentLimit(choice, name, call, found)


def _may_reset(facts: Facts, call: RunCall, name: str) -> bool:
    """An input goes through the key's reducer, so a 0 that is added resets nothing."""
    root = facts.root.workflow
    if root.input_keys is not None and name not in root.input_keys:
        return False
    if name in root.adding or (name in root.conversations and name in root.reducers):
        given = (call.state or {}).get(name)
        return given is not None and any(v.op in ("object", "dict", "lost") for v in leaves(given))
    written = (each.caller_writes for each in root.scenario.calls if not each.runs)
    is_edited = any(names is None or name in names for names in written)
    return is_edited or call.state is None or name in call.state


def _outlasts_the_run(facts: Facts, step: Step, name: str) -> bool:
    """Whether no step resets the count on some way from the start to the step, and to an end."""
    workflow, resetting = facts.workflow, resetters(facts, name)
    if facts.outer:
        around, holder, child = facts.outer
        is_shared = name in (child.outputs or ()) and name in workflow.initial_value(name).keys
        if not is_shared or around.outer or resetters(around, name) - {holder}:
            return False
    if workflow.start is None or name in workflow.unsaved:
        return False
    later = facts.graph.reached([step], avoid=resetting)
    edges = (edge for each in later for it in facts.supersteps_of(each) for edge in it.edges)
    ends = any(edge.target is None for edge in edges)
    return ends and step in facts.graph.reached([workflow.start], avoid=resetting)


def _outlasts_a_halt(facts: Facts, step: Step, name: str) -> bool:
    """Whether a run that has met the limit halts, and the next call leads it back to the loop."""
    writes = facts.workflow.scenario.caller_writes
    if facts.outer or writes is None or name in writes:
        return False
    calls = [call for call in facts.workflow.scenario.calls if call.method and call.runs]
    if calls and not any(call.repeats or call.previous or call.thread for call in calls):
        return False
    resetting = resetters(facts, name)
    halts = facts.graph.reached([step], avoid=resetting) & facts.halting
    returning = {each for each in halts if step in facts.graph.reached([each], avoid=resetting)}
    # A limit that leads to a last step of its own is meant for the whole conversation.
    return bool(returning) and all(step in facts.downstream(e) for e in facts.successors(step))


def idle_turns(facts: Facts) -> Iterator[tuple[RunCall, Step]]:
    """Calls that bring inputs to a run which an earlier call has taken to a step with no way on."""
    scenario = facts.workflow.scenario
    if facts.outer or facts.workflow.semantics.calls_take_state or scenario.chooses_steps:
        return
    for call in scenario.calls if scenario.caller_writes == () else ():
        earlier = call if call.repeats else call.previous
        if call.inputs and earlier and (last := _last_step(facts, earlier)):
            yield call, last


def _last_step(facts: Facts, call: RunCall) -> Step | None:
    """A step with no way on, if the call stops at no other kind."""
    if call.method is None or call.method.does is not Does.RUN or call.method.yields:
        return None
    halts = [h for h in facts.workflow.halts if not h.before and h.given in (call.halt_after or ())]
    steps = [facts.workflow.steps[name] for halt in halts for name in halt.steps]
    is_final = call.halt_before == () and not any(map(facts.successors, steps))
    return next((step for step in steps if is_final and step in facts.reachable), None)


def ignored_values(facts: Facts) -> Iterator[tuple[RunCall, str, Step]]:
    """Keys that each turn gives a new default, and that a step reads from the saved state."""
    scenario = facts.workflow.scenario
    for call in () if facts.outer or scenario.caller_writes is None else scenario.calls:
        for name in call.ignored:
            readers = (step for step in facts.workflow.steps.values() if name in step.reads)
            is_set = facts.writers(name) or name in (scenario.caller_writes or ())
            if not is_set and (reader := next(readers, None)):
                yield call, name, reader
