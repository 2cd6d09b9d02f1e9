"""Segments: the steps that one call can run, from where the run stands to the call's halts."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import NOT_FOUND, Limits, Witness
from burr_validate.model.scenario import Does, RunCall
from burr_validate.model.workflow import Step
from burr_validate.terms.term import FREE, TRUE


class Pause(NamedTuple):
    step: Step
    before: bool


def calls_of(facts: Facts) -> list[RunCall]:
    """The entries that run steps. What the options say counts alone if no call is in sight."""
    workflow = facts.workflow
    calls = workflow.scenario.calls
    runs = [call for call in calls if call.method and call.method.does in (Does.RUN, Does.STEP)]
    return runs or [RunCall(inputs=workflow.inputs, starts=True)]


def segments_of(facts: Facts, call: RunCall) -> list["Segment"]:
    """One for each place at which the run may stand. Empty if those are not all known."""
    if call.is_for_variant:
        return []
    pauses: list[Pause | None] = [] if call.starts is False else [None]
    for earlier in () if call.starts else call.follows:
        if not earlier.halts_known:
            return []
        pauses += _pauses(facts, earlier)
    if call.method and call.method.does is Does.RUN and not call.halts_known:
        return []
    segments = [Segment(facts, call, pause) for pause in dict.fromkeys(pauses)]
    return [segment for segment in segments if segment.steps]


def _pauses(facts: Facts, call: RunCall) -> list[Pause]:
    workflow = facts.workflow
    return [
        Pause(workflow.steps[name], halt.before)
        for halt in workflow.halts
        if call.method is None
        or halt.static
        or halt.given in ((call.halt_before if halt.before else call.halt_after) or ())
        for name in halt.steps
    ]


class Segment:
    def __init__(self, facts: Facts, call: RunCall, pause: Pause | None) -> None:
        """With no `pause` it is the start of a run."""
        self._facts, self._call, self.pause = facts, call, pause
        self._halts = set(_pauses(facts, call))
        origin = pause.step if pause else facts.workflow.start
        assert origin is not None
        # A halt does not stop the first step of a call.
        self._first = [origin] if pause and pause.before else facts.graph.successors(origin)
        self.steps = self._reached(self._first)

    def _goes_past(self, step: Step) -> bool:
        is_single = self._call.method is not None and self._call.method.does is Does.STEP
        return not is_single and Pause(step, False) not in self._halts

    def _reached(self, first: Iterable[Step]) -> list[Step]:
        found = list(dict.fromkeys(first))
        seen = set(found)
        for step in found:
            for target in self._facts.graph.successors(step) if self._goes_past(step) else ():
                if target not in seen and Pause(target, True) not in self._halts:
                    seen.add(target)
                    found.append(target)
        return found

    def reach(self, step: Step, avoid: Collection[Step] = ()) -> Witness:
        """A run in which this call gets to the step, and passes none of `avoid` on the way."""
        facts = self._facts
        passable = {each for each in self.steps if self._goes_past(each)}.difference(avoid)
        if self.pause is None:
            blocked = [each for each in facts.workflow.steps.values() if each not in passable]
            supersteps = {superstep for each in blocked for superstep in facts.supersteps_of(each)}
            found = facts.reach(step, (), Limits(pause=bool(self._call.method), avoid=supersteps))
            way = [task for edge in found.edges for task in edge.source.tasks]
        else:
            found = facts.reach(step)
            way = self._since_pause(found, step)
            if not passable.issuperset(way) or [*way, step][0] not in self._first:
                return NOT_FOUND
        if found.answer is Answer.SAT and self._call.fixed_inputs and _inputs_decide(way):
            return found._replace(answer=Answer.UNKNOWN)
        return found

    def _since_pause(self, found: Witness, step: Step) -> list[Step]:
        """The steps of the run that this call takes before `step`."""
        assert self.pause is not None
        way = [edge.source.tasks[-1] for edge in found.edges]
        if self.pause == (step, True) or self.pause.step not in way:
            return [] if self.pause == (step, True) or step in self._first else way
        last = len(way) - 1 - way[::-1].index(self.pause.step)
        return way[last if self.pause.before else last + 1 :]


def _inputs_decide(way: Sequence[Step]) -> bool:
    """Whether a test on the way may depend on the value of an input."""
    fed: set[str] = set()
    for step in way:
        takes_input = bool(step.inputs) or step.optional_inputs != ()
        fed |= {
            name
            for name, value in step.changes.items()
            if takes_input and value.flags & FREE or value.keys & fed
        }
        tests = [route.test for fork in step.forks for route in fork.routes]
        if any(test is not TRUE and test.keys & fed for test in tests):
            return True
    return False
