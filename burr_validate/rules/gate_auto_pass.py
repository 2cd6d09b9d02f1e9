"""A gate's decision does not come from outside, or one call answers two gates.

**Severity:** error. It needs a contract.

**Why it matters:** a default, a bound value or a constant approves with nobody asked. And Burr
passes a call's inputs to every step, so the answer to one gate can open the next.

**How to fix:** write the decision from a required input (Burr), or from the result of `interrupt()`
(LangGraph). Halt before each Burr gate, or give each an input of its own.

**Stays silent when:** the decision cannot be true without such an answer, and the answer can make
it false. A gate that cannot be proved is reported, and the message says so.

**Example**, with the mend as a diff:

```diff
 # In gated.json, `ask` is a gate before `send`: its decision is `ok`, and it rejects to `stop`.
 @action(reads=[], writes=["ok"])
-def ask(state, answer: bool = True):
+def ask(state, answer: bool):
     return state.update(ok=answer)

 app = ApplicationBuilder().with_actions(ask, send=Result(), stop=Result())
 app.with_transitions(("ask", "send", when(ok=True)), ("ask", "stop"))
 app.with_entrypoint("ask").with_state_persister(SQLitePersister("runs.db"))
 check(app, contract="gated.json")
```
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.monitors import Monitor, breach, sets
from burr_validate.analysis.solver import Solver
from burr_validate.analysis.theory import Answer, unknowns
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.scenario import Does, RunCall
from burr_validate.model.workflow import Step
from burr_validate.rules.support import reporting
from burr_validate.rules.support.gates import GateStep, along, claim_of, decision_of, gates, path_of
from burr_validate.rules.support.traits import Traits
from burr_validate.terms.algebra import truthy
from burr_validate.terms.concrete import value_of
from burr_validate.terms.logic import all_of, any_of, choose, negate
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import FALSE, TRUE, Term, key, origin_of, parts

NAME = "gate-auto-pass"
TRAITS = Traits()


def check(facts: Facts) -> Iterator[Diagnostic]:
    sound = []
    for gate in gates(facts):
        step, decision = gate.step, gate.gate.decision
        if why := fault(step, decision):
            places = [write.location for write in step.writes if write.key == decision]
            yield reporting.problem(
                gate.facts,
                NAME,
                step,
                f"the decision `{decision}` of the gate `{step.name}` {why}",
                f"write `{decision}` from {facts.workflow.semantics.words.demand}, on every path",
                key=decision,
                location=next(iter(places), None),
            )
        elif step.inputs and gate.facts is facts:
            sound.append(gate)
    for call in facts.workflow.scenario.calls if sound and facts.has_paths else ():
        if call.method and call.method.does is Does.RUN and call.inputs:
            opened = [gate for gate in sound if set(gate.step.inputs) <= set(call.inputs)]
            yield from _opened_together(facts, call, opened)


def _opened_together(facts: Facts, call: RunCall, opened: list[GateStep]) -> Iterator[Diagnostic]:
    """The gates that a call reaches with no halt since its inputs gave an approval."""
    before, after = _halts(facts, call.halt_before), _halts(facts, call.halt_after)
    effects: dict[str, Callable[[Step], Term]] = dict.fromkeys([*before, *after], sets)
    for gate in (gate for gate in opened if gate.step.name not in after):
        effects[gate.step.name] = partial(_rejects, gate.gate.decision)
    for gate in (gate for gate in opened if gate.step.name not in before):
        name, decision = gate.step.name, gate.gate.decision
        if not (found := breach(facts.workflow, Monitor(True, effects, name))):
            continue
        path = path_of(found)
        first = [hop.action for hop in path[:-1] if hop.action in effects][-1:] or [name]
        both = f"the gate `{name}` twice" if first == [name] else f"`{first[0]}` and then `{name}`"
        message = f"one call opens {both}, since its inputs are passed to every step"
        fix = f"add `{name}` to the call's `halt_before`, or pass each answer with `step`"
        if not call.halts_known:
            reason = f"could not tell whether one call opens {both}: its halts are not known"
            advice = "write out the call's `halt_before` and `halt_after`"
            yield reporting.unchecked(NAME, gate.step, reason, call.location, advice)
            continue
        place = dataclasses.replace(gate.step, location=call.location or gate.step.location)
        problem = along(NAME, place, path, claim_of(found, message), fix)
        yield dataclasses.replace(problem, keys=(decision,))


def _halts(facts: Facts, given: Sequence[str] | None) -> set[str]:
    """The actions that a call halts at, also by their tags."""
    tagged = {halt.given: halt.steps for halt in facts.workflow.halts}
    return {name for halt in given or () for name in tagged.get(halt, (halt,))}


def _rejects(decision: str, step: Step) -> Term:
    return negate(truthy(decision_of(step, decision)))


def fault(step: Step, decision: str) -> str | None:
    """Why the step is no sound gate, as the end of a sentence about its decision."""
    unproved = "could not be proved to come from outside"
    value = decision_of(step, decision)
    if step.unread:
        return f"{unproved}: {step.gaps[0].reason}"
    if value == key(decision):
        return "is not written by the gate, so it keeps an earlier value"
    approved = truthy(value)
    if approved is TRUE or approved is FALSE:
        return "is a constant or a bound value"
    unasked = _always(approved, True)
    answer = Solver(strict=True).answer((step.completes, unasked))
    if answer is Answer.UNSAT:
        return None
    if answer is Answer.UNKNOWN or any(each.op == "lost" for each in unknowns(unasked)):
        return unproved
    if any(each.op != "key" and origin_of(each) is Origin.OPAQUE for each in unknowns(unasked)):
        return f"{unproved}: it can be true through code that is not read"
    return "can be true with no answer from outside, as by a default or an earlier value"


def _is_answer(test: Term) -> bool:
    """Whether the test looks at a demanded value, and at nothing else that is unknown."""
    origins = [origin_of(each) for each in unknowns(test) if each.op != "key"]
    return bool(origins) and all(origin is Origin.DEMANDED for origin in origins)


def _always(test: Term, wanted: bool) -> Term:
    """When the test has this result, even if each look at the answer goes against that."""
    if test.op == "not":
        return _always(test.args[0], not wanted)
    if test.op in ("and", "or"):
        join = all_of if (test.op == "and") == wanted else any_of
        return join([_always(arg, wanted) for arg in test.args])
    if test.op == "ite":
        choice, yes, no = test.args
        sides = _always(yes, wanted), _always(no, wanted)
        return all_of(sides) if _is_answer(choice) else choose(choice, *sides)
    if _is_answer(test):
        return TRUE if _by_default(test) is wanted else FALSE
    return test if wanted else negate(test)


def _by_default(test: Term) -> bool | None:
    """The test's result for an answer that lacks the field which `get` gives a default for."""
    gets = [part for part in parts(test) if part.op == "method" and part.tag == "get"]
    try:
        defaults = {part: value_of(part.args[2], {}) for part in gets if len(part.args) == 3}
        return bool(value_of(test, defaults))
    except Exception:  # It needs more of the answer than that.
        return None
