"""A run can get past a gate without an approval, or a rejection does not end as agreed.

**Severity:** error. It needs a contract.

**Why it matters:** what a gate `protects`, and the `steps` after it, are what a person must allow.

**How to fix:** lead to those actions only through the gate, and only when its decision key is true.
A refusal must be false: `"no"` and `{"approved": False}` are not.
Let a loop pass the gate before it repeats a protected action. If the gate has an `on_reject`, send
every rejection there, and let nothing follow it.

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

from burr_validate.analysis.answers import ignored_rejections
from burr_validate.analysis.detours import Move, detour, moves
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.monitors import Monitor, breach, clears
from burr_validate.analysis.solver import Solver
from burr_validate.analysis.supersteps import Edge
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Witness
from burr_validate.diagnostics.diagnostic import Diagnostic, Hop
from burr_validate.model.workflow import Step
from burr_validate.rules.support import reporting
from burr_validate.rules.support.doubts import line_of
from burr_validate.rules.support.gates import (
    GateStep,
    along,
    claim_of,
    decision_of,
    first_mistakes,
    gates,
    hops_of,
    path_of,
)
from burr_validate.rules.support.results import described
from burr_validate.rules.support.traits import Traits
from burr_validate.terms.algebra import equal, truthy
from burr_validate.terms.logic import negate, spread
from burr_validate.terms.term import FALSE, TRUE, Term, key

NAME = "gate-bypass"
TRAITS = Traits()


def check(facts: Facts) -> Iterator[Diagnostic]:
    for gate in gates(facts):
        assert facts.contract is not None
        later, protects = facts.contract.after(gate.step.name), gate.gate.protects
        if not gate.facts.has_paths:
            message = f"`{gate.step.name}` could not be proved to hold: the entrypoint is not known"
            yield reporting.problem(gate.facts, NAME, gate.step, message, "give the entrypoint")
            continue
        found = [*_ways_around(gate, later), *_true_refusals(facts, gate), *rejections(gate, later)]
        more = filter(None, (unapproved_run(facts, gate, name) for name in protects))
        yield from first_mistakes(sorted(more, key=lambda problem: len(problem.path)), found)


def unapproved_run(facts: Facts, gate: GateStep, name: str) -> Diagnostic | None:
    """A run of the action that does not follow an approval of its own."""
    asks, decision = gate.step.name, gate.gate.decision

    def approves(step: Step) -> Term:
        return truthy(decision_of(step, decision))

    monitor = Monitor(False, {asks: approves, name: clears}, name, True, [truthy(key(decision))])
    if (found := breach(facts.workflow, monitor)) is None:
        return None
    path = path_of(found)
    last = [hop.action for hop in path[:-1] if hop.action in (asks, name)][-1:]
    claim = f"`{name}` can be reached without an approval at the gate `{asks}`"
    fix = f"lead to `{name}` only through `{asks}`, and only when `{decision}` is true"
    if last == [name]:
        claim = f"`{name}` can run twice on one approval at the gate `{asks}`"
        fix = f"lead the loop back through `{asks}`"
    return along(NAME, gate.step, path, claim_of(found, claim), fix)


def _true_refusals(facts: Facts, gate: GateStep) -> Iterator[Diagnostic]:
    """A gate goes by the truth of its decision, and the callers send a refusal that is true."""
    for (owner, step, _), (call, value, _) in ignored_rejections(facts):
        if owner is gate.facts and step.name == gate.step.name:
            message = f"a refusal passes the gate `{step.name}`, since {described(value)} is true"
            fix = f"write `True` or `False` to `{gate.gate.decision}`, from the part that decides"
            note = f"the caller{line_of(call.location)} sends it"
            yield reporting.problem(gate.facts, NAME, gate.step, message, fix, note=note)


def _ways_around(gate: GateStep, later: tuple[str, ...]) -> Iterator[Diagnostic]:
    name = gate.step.name
    if way := detour(gate.facts, name, later):
        message = f"`{way[-1].step.name}` can be reached around the gate `{name}`"
        fix = f"lead to later steps only through `{name}`"
        yield along(NAME, gate.step, hops_of(way), message, fix)


def rejections(gate: GateStep, later: tuple[str, ...]) -> Iterator[Diagnostic]:
    if later or gate.gate.on_reject:
        yield from _ways_out(gate, later)
        yield from _way_on_from_rejection(gate)


def _ways_out(gate: GateStep, later: tuple[str, ...]) -> Iterator[Diagnostic]:
    """Each way out of the gate that is open while its decision is not true."""
    facts, step, name = gate.facts, gate.step, gate.step.name
    answer_key, on_reject = gate.gate.decision, gate.gate.on_reject
    decision = decision_of(step, answer_key)
    # A value of unknown type may be neither true nor false. That must not pass, but may just stop.
    unapproved = negate(truthy(decision))
    rejected = spread(decision, lambda each: equal(each, FALSE) if each.kind is None else TRUE)
    wrong: list[tuple[bool, Answer, list[Hop], str]] = []
    for edge in (edge for superstep in facts.supersteps_of(step) for edge in superstep.edges):
        targets = _targets(gate, edge)
        passed = [each for each in targets if each.action in later]
        if [each.action for each in targets] == [on_reject] or not (passed or on_reject):
            continue
        answer = Solver(strict=True).answer(
            (*edge.conditions, unapproved, TRUE if targets else rejected)
        )
        if answer is Answer.UNSAT:
            continue
        if passed:
            claim = f"`{passed[0].action}` can be reached when `{answer_key}` is not true"
        else:
            passed = [each for each in targets if each.action != on_reject]
            goes = f"leads to `{passed[0].action}`" if passed else "ends the run"
            claim = f"a rejection {goes}, not at `{on_reject}`"
        wrong.append((any(each.action in later for each in passed), answer, passed[:1], claim))
    if wrong:
        _, answer, last, claim = max(wrong, key=lambda each: each[:2])
        if answer is Answer.UNKNOWN or step.gaps or step.may_reach:
            claim = f"it could not be proved false that {claim}"
        path = reporting.hops(facts, step, Witness(Answer.UNKNOWN)) + last
        fix = f"go on only when `{answer_key}` is true" + f", and else to `{on_reject}`" * bool(
            on_reject
        )
        yield along(NAME, step, path, f"at the gate `{name}`, {claim}", fix)
    elif step.may_reach or any(superstep.cut for superstep in facts.supersteps.all):
        message = f"the gate `{name}` could not be proved to hold: not every route is known"
        yield reporting.problem(
            facts, NAME, step, message, "route on constants, or list the routes"
        )


def _targets(gate: GateStep, edge: Edge) -> list[Hop]:
    """Where the gate itself leads on this edge."""
    workflow = gate.facts.workflow
    steps = workflow.steps
    routes = [choice.route for choice in edge.choices if choice.step is gate.step and choice.route]
    found = {steps[name].name: route.label for route in routes for name in route.targets}
    found.update({j.target: "" for j in workflow.joins if gate.step.name in j.sources})
    outside = [Hop(name) for route in routes if route.exit for name in route.exit.targets]
    return [Hop(name, label, steps[name].location) for name, label in found.items()] + outside


def _way_on_from_rejection(gate: GateStep) -> Iterator[Diagnostic]:
    facts, name = gate.facts, gate.gate.on_reject or ""
    if name not in facts.workflow.steps and facts.outer:
        facts = facts.outer.facts
    end = facts.workflow.steps.get(name)
    if end and (move := next(moves(facts, end), None)):
        path = reporting.hops(gate.facts, gate.step, Witness(Answer.UNKNOWN))
        message = (
            f"a rejection at `{gate.step.name}` does not end the run: "
            f"`{name}` leads on to `{move.step.name}`"
        )
        path += hops_of([Move(end), move])
        yield along(NAME, gate.step, path, message, f"let nothing follow `{name}`")
