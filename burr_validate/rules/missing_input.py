"""An action that runs before the first halt needs an input that is not given.

**Severity:** error. It applies to Burr, and needs `inputs`.

**Why it matters:** the run fails only when it gets there, after the earlier steps have done their
work.

**How to fix:** pass the input, bind it, give it a default, or halt before the action.

**Stays silent when:** the action comes after a halt, where the caller passes new inputs.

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

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.search import Limits
from burr_validate.analysis.theory import Answer
from burr_validate.model.workflow import Step
from burr_validate.report import Problem
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Need, Traits, Unproved
from burr_validate.spelling import Speller

NAME = "missing-input"
TRAITS = Traits(needs=Need.PATHS)


def check(facts: Facts) -> Iterator[Problem | Unproved]:
    given = facts.workflow.inputs
    if given is None:
        return
    needing: dict[str, list[Step]] = {}
    for step in facts.workflow.steps.values():
        for name in step.inputs:
            if name not in given:
                needing.setdefault(name, []).append(step)
    speller = Speller(given)
    for name, steps in needing.items():
        limits = Limits(pause=False, avoid={s for step in steps for s in facts.supersteps_of(step)})
        for step in steps:
            found = facts.reach(step, (), limits)
            if found.answer is Answer.UNKNOWN:
                yield reporting.unproved(NAME, step, f"it runs without the input `{name}`", found)
            elif found.answer is Answer.SAT:
                yield reporting.problem(
                    facts,
                    NAME,
                    step,
                    f"`{step.name}` needs the input `{name}`, which is not given",
                    f"pass `{name}`, bind it, or halt before `{step.name}`{speller.hint(name)}",
                    key=name,
                    found=found,
                )
