"""A call reaches an action that needs an input, and does not pass it.

**Severity:** error. It applies to Burr, and needs the calls in the source, or `inputs`.

**Why it matters:** the run fails only when it gets there, after the earlier steps have done their
work.

**How to fix:** pass the input, bind it, give it a default, or halt before the action.

**Stays silent when:** the action comes after the call's halt, where the next call passes its own
inputs. A call that may go on from several places is reported only if it fails from all of them.

**Example**, with the mend as a diff:

```diff
 @action(reads=[], writes=["query"])
 def ask(state, question: str):
     return state.update(query=question)

 app = ApplicationBuilder().with_actions(ask).with_entrypoint("ask")
-check(app, inputs=["prompt"])
+check(app, inputs=["question"])
```
"""

from collections.abc import Iterator
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.segments import Segment, calls_of, segments_of
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Witness
from burr_validate.diagnostics.diagnostic import Diagnostic, Respelling
from burr_validate.model.scenario import RunCall
from burr_validate.model.workflow import Step
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.support.spelling import Speller

NAME = "missing-input"
TRAITS = Traits(needs=Need.PATHS, spares_tests=True)


class MissingInput(NamedTuple):
    call: RunCall
    step: Step
    name: str
    found: Witness

    @property
    def misspelt_as(self) -> str | None:
        return Speller(set(self.call.inputs or ()) - set(self.step.inputs)).nearest(self.name)


def check(facts: Facts) -> Iterator[Diagnostic]:
    for lack in lacks(facts):
        call, step, name, found = lack
        if found.answer is not Answer.SAT:
            yield reporting.unproved(NAME, step, f"it runs without the input `{name}`", found)
            continue
        giver = "is not given" if call.method is None else f"`{call.method.name}` is not given"
        fix = f"pass `{name}`, bind it, or halt before `{step.name}`"
        wrong = lack.misspelt_as
        yield reporting.problem(
            facts,
            NAME,
            step,
            f"`{step.name}` needs the input `{name}`, which {giver}",
            f"the input is spelt `{wrong}`; did you mean `{name}`?" if wrong else fix,
            key=name,
            found=found,
            location=call.location,
            respelling=Respelling(wrong, name) if wrong and call.location else None,
        )


def lacks(facts: Facts) -> Iterator[MissingInput]:
    """What each call lacks, if it lacks something wherever the run may stand when it is made."""
    calls = calls_of(facts)
    tried = {
        call: {segment.pause: _lacks(facts, call, segment) for segment in segments_of(facts, call)}
        for call in calls
        if call.inputs is not None
    }
    served = {pause for by_pause in tried.values() for pause in by_pause if not by_pause[pause]}
    failing = [by_pause for by_pause in tried.values() if by_pause and all(by_pause.values())]
    for by_pause in failing:
        # It was meant for the place where it nearly fits, or else where no other call does.
        yield from min(
            by_pause.items(),
            key=lambda it: (not any(lack.misspelt_as for lack in it[1]), it[0] in served),
        )[1]
    # Some call has to start the run, even if each would do for another place.
    starts = [by_pause[None] for by_pause in tried.values() if None in by_pause]
    is_all_known = all(tried.get(call) for call in calls)
    is_all_known &= all(call.method for call in facts.workflow.scenario.calls)
    if starts and not failing and is_all_known and None not in served:
        yield from min(starts, key=lambda its: (not any(e.misspelt_as for e in its), len(its)))


def _lacks(facts: Facts, call: RunCall, segment: Segment) -> list[MissingInput]:
    needing: dict[str, list[Step]] = {}
    for step in segment.steps:
        for name in step.inputs:
            if name not in (call.inputs or ()):
                needing.setdefault(name, []).append(step)
    found = [
        MissingInput(call, step, name, segment.reach(step, avoid=steps))
        for name, steps in needing.items()
        for step in steps
    ]
    return [lack for lack in found if lack.found.answer is not Answer.UNSAT]
