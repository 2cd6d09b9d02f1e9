"""The graph does not have the contract's steps, or not in their order.

**Severity:** error. It needs a contract.

**Why it matters:** the contract no longer says what the code does.

**How to fix:** make the actions exactly the steps plus the `on_reject` targets, and let each step
be reached only through the one before it. Or change the contract.

**Stays silent when:** a transition only loops back. A way around a gate is a `gate-bypass`.

**Example**, with the mend as a diff:

```diff
 # contract.json has the steps draft, edit and send, and no gate.
 app = ApplicationBuilder().with_actions(draft=Result(), edit=Result(), send=Result())
-app.with_transitions(("draft", "send"), ("send", "edit"))
+app.with_transitions(("draft", "edit"), ("edit", "send"))
 check(app.with_entrypoint("draft"), contract="contract.json")
```
"""

from collections.abc import Iterator
from itertools import pairwise

from burr_validate.analysis.facts import Facts
from burr_validate.report import Problem
from burr_validate.rules.support import reporting
from burr_validate.rules.support.gates import along, way_around
from burr_validate.rules.support.traits import Traits
from burr_validate.spelling import Speller

NAME = "contract-mismatch"
TRAITS = Traits()


def check(facts: Facts) -> Iterator[Problem]:
    contract, steps = facts.contract, facts.workflow.steps
    if contract is None:
        return
    wanted = dict.fromkeys([*contract.steps, *(gate.on_reject for gate in contract.gates.values())])
    extra = [step for name, step in steps.items() if name == step.name and name not in wanted]
    speller = Speller(step.name for step in extra)
    for name in (name for name in wanted if name not in steps):
        message = f"the contract names `{name}`, but the graph has no such action"
        fix = f"add the action, or change the contract{speller.hint(name)}"
        yield Problem(NAME, "error", name, (), message, fix=fix)
    for step in (step for step in extra if not step.internal):
        message = f"`{step.name}` is not in the contract"
        yield reporting.problem(facts, NAME, step, message, "remove it, or add it to the contract")
    present = [name for name in contract.steps if name in steps]
    if not facts.has_paths and present:
        message = "the order of the steps could not be proved, as the entrypoint is not known"
        yield reporting.problem(facts, NAME, steps[present[0]], message, "give the entrypoint")
        return
    gates: list[str] = []
    for earlier, name in pairwise(present):
        gates += [earlier] * (earlier in contract.gates)
        if any(way_around(facts, gate, [name]) for gate in gates):
            continue
        if path := way_around(facts, earlier, [name]):
            message = f"`{name}` can be reached without passing `{earlier}`"
            yield along(
                NAME, steps[name], path, message, f"lead to `{name}` only through `{earlier}`"
            )
