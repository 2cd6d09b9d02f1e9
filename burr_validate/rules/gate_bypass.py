"""A run can get past a gate without an approval, or a rejection does not end as agreed.

**Severity:** error. It needs a contract.

**Why it matters:** the steps after a gate are those that a person must allow.

**How to fix:** lead to later steps only through the gate, and only when its decision key is true.
Send every rejection to the gate's `on_reject`, which must have no way on.

**Stays silent when:** that is proved. A gate that cannot be proved is reported, and the message
says so.

**Example**, with the mend as a diff:

```diff
 # In gated.json, `ask` is a gate before `send`: its decision is `ok`, and it rejects to `stop`.
 app = ApplicationBuilder().with_actions(ask=Input("ok"), send=Result(), stop=Result())
-app.with_transitions(("ask", "stop", when(ok=False)), ("ask", "send"))
+app.with_transitions(("ask", "send", when(ok=True)), ("ask", "stop"))
 app.with_entrypoint("ask").with_state_persister(SQLitePersister("runs.db"))
 check(app, contract="gated.json")
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.search import Witness
from burr_validate.analysis.solver import Solver
from burr_validate.analysis.supersteps import Edge
from burr_validate.analysis.theory import Answer
from burr_validate.report import Hop, Problem
from burr_validate.rules.support import reporting
from burr_validate.rules.support.gates import GateStep, along, gates, way_around, ways_on
from burr_validate.rules.support.traits import Traits
from burr_validate.terms.algebra import equal, truthy
from burr_validate.terms.logic import negate, spread
from burr_validate.terms.term import FALSE, TRUE, key

NAME = "gate-bypass"
TRAITS = Traits()


def check(facts: Facts) -> Iterator[Problem]:
    for gate in gates(facts):
        assert facts.contract is not None
        order = facts.contract.steps
        later = order[order.index(gate.step.name) + 1 :]
        if not facts.has_paths:
            message = f"`{gate.step.name}` could not be proved to hold: the entrypoint is not known"
            yield reporting.problem(facts, NAME, gate.step, message, "give the entrypoint")
            continue
        yield from _ways_around(facts, gate, later)
        yield from _rejections(facts, gate, later)
        yield from _way_on_from_rejection(facts, gate)


def _ways_around(facts: Facts, gate: GateStep, later: tuple[str, ...]) -> Iterator[Problem]:
    name = gate.step.name
    if path := way_around(facts, name, later):
        message = f"`{path[-1].action}` can be reached around the gate `{name}`"
        yield along(NAME, gate.step, path, message, f"lead to later steps only through `{name}`")


def _rejections(facts: Facts, gate: GateStep, later: tuple[str, ...]) -> Iterator[Problem]:
    """Each way out of the gate that is open while its decision is not true."""
    step, name = gate.step, gate.step.name
    decision = step.after(gate.decision) or key(gate.decision)
    # A value of unknown type may be neither true nor false. That must not pass, but may just stop.
    unapproved = negate(truthy(decision))
    rejected = spread(decision, lambda each: equal(each, FALSE) if each.kind is None else TRUE)
    wrong: list[tuple[bool, Answer, list[Hop], str]] = []
    for edge in (edge for superstep in facts.supersteps_of(step) for edge in superstep.edges):
        targets = _targets(facts, gate, edge)
        passed = [each for each in targets if each.action in later]
        answer = Solver(strict=True).answer(
            (*edge.conditions, unapproved, TRUE if targets else rejected)
        )
        if answer is Answer.UNSAT or [each.action for each in targets] == [gate.on_reject]:
            continue
        if passed:
            claim = f"`{passed[0].action}` can be reached when `{gate.decision}` is not true"
        else:
            passed = [each for each in targets if each.action != gate.on_reject]
            goes = f"leads to `{passed[0].action}`" if passed else "ends the run"
            claim = f"a rejection {goes}, not at `{gate.on_reject}`"
        wrong.append((any(each.action in later for each in passed), answer, passed[:1], claim))
    if wrong:
        _, answer, last, claim = max(wrong, key=lambda each: each[:2])
        if answer is Answer.UNKNOWN or step.gaps or step.may_reach:
            claim = f"it could not be proved false that {claim}"
        path = reporting.hops(facts, step, Witness(Answer.UNKNOWN)) + last
        fix = f"go on only when `{gate.decision}` is true, and else to `{gate.on_reject}`"
        yield along(NAME, step, path, f"at the gate `{name}`, {claim}", fix)
    elif step.may_reach or any(superstep.cut for superstep in facts.supersteps.all):
        message = f"the gate `{name}` could not be proved to hold: not every route is known"
        yield reporting.problem(
            facts, NAME, step, message, "route on constants, or list the routes"
        )


def _targets(facts: Facts, gate: GateStep, edge: Edge) -> list[Hop]:
    """Where the gate itself leads on this edge."""
    steps = facts.workflow.steps
    routes = [choice.route for choice in edge.choices if choice.step is gate.step and choice.route]
    found = {steps[name].name: route.label for route in routes for name in route.targets}
    found.update({j.target: "" for j in facts.workflow.joins if gate.step.name in j.sources})
    return [Hop(name, label, steps[name].location) for name, label in found.items()]


def _way_on_from_rejection(facts: Facts, gate: GateStep) -> Iterator[Problem]:
    end = facts.workflow.steps.get(gate.on_reject)
    for target, route in ways_on(facts, end) if end else ():
        path = reporting.hops(facts, gate.step, Witness(Answer.UNKNOWN))
        path += [Hop(gate.on_reject), Hop(target.name, route.label if route else "")]
        message = (
            f"a rejection at `{gate.step.name}` does not end the run: "
            f"`{gate.on_reject}` leads on to `{target.name}`"
        )
        yield along(NAME, gate.step, path, message, f"let nothing follow `{gate.on_reject}`")
        return
