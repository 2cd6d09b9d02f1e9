"""A gate's decision does not come from outside.

**Severity:** error. It needs a contract.

**Why it matters:** a default, a bound value or a constant approves with nobody asked.

**How to fix:** write the decision from a required input (Burr), or from the result of `interrupt()`
(LangGraph).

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

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.solver import Solver
from burr_validate.analysis.theory import Answer, unknowns
from burr_validate.report import Problem
from burr_validate.rules.support import reporting
from burr_validate.rules.support.gates import GateStep, gates
from burr_validate.rules.support.traits import Traits
from burr_validate.terms.algebra import truthy
from burr_validate.terms.concrete import value_of
from burr_validate.terms.logic import all_of, any_of, choose, negate
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import FALSE, TRUE, Term, key, origin_of, parts

NAME = "gate-auto-pass"
TRAITS = Traits()


def check(facts: Facts) -> Iterator[Problem]:
    for gate in gates(facts):
        if why := _fault(facts, gate):
            places = [write.location for write in gate.step.writes if write.key == gate.decision]
            yield reporting.problem(
                facts,
                NAME,
                gate.step,
                f"the decision `{gate.decision}` of the gate `{gate.step.name}` {why}",
                f"write `{gate.decision}` from {facts.workflow.words.demand}, on every path",
                key=gate.decision,
                location=next(iter(places), None),
            )


def _fault(facts: Facts, gate: GateStep) -> str | None:
    unproved = "could not be proved to come from outside"
    step, value = gate.step, gate.step.after(gate.decision)
    if step.unread:
        return f"{unproved}: {step.gaps[0].reason}"
    if value is None or value == key(gate.decision):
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
