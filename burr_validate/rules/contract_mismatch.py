"""The graph lacks an action that the contract names, or runs its actions in another order.

**Severity:** error. It needs a contract.

**Why it matters:** the contract no longer says what the code does.

**How to fix:** let each path to an action pass what it `requires`, and each path from it pass what
it `leads_to`. Make the actions exactly the `steps` plus the `on_reject` targets, and let each step
be reached only through the one before it. Or change the contract.

**Stays silent when:** that is proved. A transition may loop back. A way around a gate is a
`gate-bypass`.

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

from burr_validate.analysis.detours import detour
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.monitors import Breach, Monitor, breach, clears, holds, sets
from burr_validate.diagnostics.diagnostic import Diagnostic, Hop
from burr_validate.model.contract import Contract
from burr_validate.model.workflow import Step, Workflow
from burr_validate.rules.support import reporting
from burr_validate.rules.support.gates import along, claim_of, hops_of, path_of, steps_named
from burr_validate.rules.support.traits import Traits
from burr_validate.support.spelling import Speller

NAME = "contract-mismatch"
TRAITS = Traits()


def check(facts: Facts) -> Iterator[Diagnostic]:
    if (contract := facts.contract) is None:
        return
    known = set(_names(facts.workflow))
    yield from _wrong_names(facts, contract, known)
    present = [name for name in contract.steps if name in facts.workflow.steps]
    requires, leads_to = (
        [(a, b) for a, others in table.items() for b in others if a in known and b in known]
        for table in (contract.requires, contract.leads_to)
    )
    if not facts.has_paths:
        for name in [*present, *(action for action, _ in requires + leads_to)][:1]:
            owner, step = next(steps_named(facts, name))
            message = "the order of the steps could not be proved, as the entrypoint is not known"
            yield reporting.problem(owner, NAME, step, message, "give the entrypoint")
        return
    yield from _out_of_order(facts, contract, present)
    yield from filter(None, (skipped_before(facts, *pair) for pair in requires))
    yield from filter(None, (skipped_after(facts, *pair) for pair in leads_to))


def _names(workflow: Workflow) -> Iterator[str]:
    for step in workflow.steps.values():
        yield step.name
        for child in step.children:
            yield from _names(child.workflow)


def _wrong_names(facts: Facts, contract: Contract, known: set[str]) -> Iterator[Diagnostic]:
    steps, named = facts.workflow.steps, contract.actions
    listed = {*contract.steps, *contract.rejections} if contract.steps else set()
    speller = Speller(known.difference(named))
    for name in (name for name in named if name not in (steps if name in listed else known)):
        message = f"the contract names `{name}`, but the graph has no such action"
        fix = f"add the action, or change the contract{speller.hint(name)}"
        yield Diagnostic(NAME, "error", message, action=name, fix=fix)
    for name, step in steps.items() if listed else ():
        if name == step.name and name not in listed and not step.internal:
            message = f"`{name}` is not in the contract" + "'s `steps`" * (name in named)
            fix = "remove it, or add it to the contract"
            yield reporting.problem(facts, NAME, step, message, fix)


def _out_of_order(facts: Facts, contract: Contract, present: list[str]) -> Iterator[Diagnostic]:
    """Conditions are ignored: a setting that keeps a way around closed may open it tomorrow."""
    gates: list[str] = []
    for earlier, name in pairwise(present):
        gates += [earlier] * (earlier in contract.gates)
        if (path := detour(facts, earlier, [name])) is None:
            continue
        if not any(detour(facts, gate, [name]) for gate in gates):
            message = f"`{name}` can be reached without passing `{earlier}`"
            fix = f"lead to `{name}` only through `{earlier}`"
            yield along(NAME, facts.workflow.steps[name], hops_of(path), message, fix)


def skipped_before(facts: Facts, name: str, required: str) -> Diagnostic | None:
    owners = [owner for owner, _ in steps_named(facts, name)]
    is_handled = any(step.internal for step in facts.workflow.steps.values())
    if owners == [facts] and not is_handled and detour(facts, required, [name]) is None:
        return None
    if not (found := breach(facts.workflow, Monitor(False, {required: sets}, name))):
        return None
    message = claim_of(found, f"`{name}` can be reached without passing `{required}`")
    fix = f"lead to `{name}` only through `{required}`"
    return along(NAME, found.step, path_of(found), message, fix)


def skipped_after(facts: Facts, name: str, following: str) -> Diagnostic | None:
    if not (found := breach(facts.workflow, Monitor(True, {following: sets, name: clears}, None))):
        return None
    message = claim_of(found, f"a run can pass `{name}` and then end without `{following}`")
    fix = f"let every way on from `{name}` pass `{following}`"
    _, step = next(steps_named(facts, name))
    return along(NAME, step, _through(found, name), message, fix)


def _through(found: Breach, name: str) -> list[Hop]:
    """Of branches that run side by side, the path follows the one that has this action."""
    witness, steps = found.witness, found.facts.workflow.steps
    supersteps = [*(edge.source for edge in witness.edges), *filter(None, [witness.superstep])]
    places = [(at, t) for at, each in enumerate(supersteps) for t in each.tasks if holds(t, name)]
    if not places:  # The search has no path to show.
        holder = next(step for step in steps.values() if holds(step, name))
        return path_of(found._replace(step=holder))
    at, step = places[-1]
    path = path_of(Breach(found.facts, step, witness._replace(edges=witness.edges[:at])))
    for edge in witness.edges[at:]:
        following: list[tuple[Step, str]] = [
            (steps[target], choice.route.label)
            for choice in edge.choices
            if choice.step is step and choice.route
            for target in choice.route.targets
        ]
        if not following:
            break
        step, label = following[0]
        path.append(Hop(step.name, label, step.location))
    return path
