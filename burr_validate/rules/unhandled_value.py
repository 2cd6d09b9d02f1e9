"""An action writes a known value that none of its transitions takes.

**Severity:** a warning on Burr, where it needs the halts. An error on LangGraph, where it means a
route that does not exist.

**Why it matters:** the run just stops there, with no error. In LangGraph a label that the path map
lacks raises, and an unknown node ends the branch with only a log line.

**How to fix:** add a transition for the value, or a default. If the stop is meant, make it a halt.

**Stays silent when:** the value comes from outside, or the action is a halt.

**Example**, with the mend as a diff:

```diff
 @action(reads=[], writes=["kind"])
 def sort(state, text: str):
     return state.update(kind="faq" if "?" in text else "order")

 app = ApplicationBuilder().with_actions(sort, reply=Result()).with_entrypoint("sort")
 app.with_transitions(("sort", "reply", when(kind="faq")))
+app.with_transitions(("sort", "reply", when(kind="order")))
 check(app, halt_after=["reply"])
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.search import Limits
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer
from burr_validate.model.workflow import Fork, Step, Write
from burr_validate.report import Problem
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Need, Traits, Unproved
from burr_validate.spelling import Speller
from burr_validate.terms.logic import cases, negate
from burr_validate.terms.names import shown
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import FALSE, TRUE, PathCondition, Term

NAME = "unhandled-value"
TRAITS = Traits(needs=Need.HALTS)


def check(facts: Facts) -> Iterator[Problem | Unproved]:
    workflow = facts.workflow
    for step in facts.all_steps:
        for fork in step.forks:
            if workflow.may_stop:
                yield from _unknown_routes(facts, step, fork)
            elif fork.routes[-1].test is not TRUE and step not in facts.halting:
                yield from _untaken_values(facts, step, fork)


def _unknown_routes(facts: Facts, step: Step, fork: Fork) -> Iterator[Problem | Unproved]:
    for position, route in enumerate(fork.routes):
        if route.unknown is None:
            continue
        found = facts.reach(step, BranchChoice(step, fork, position).taken(), Limits(survive=False))
        if found.answer is Answer.UNKNOWN and route.falls_off:
            yield reporting.unproved(NAME, step, "its router falls off its end", found)
        elif found.answer is not Answer.UNSAT and route.refusal:
            message = f"the router after `{reporting.name_of(step)}` {route.refusal}"
            yield reporting.problem(
                facts, NAME, step, message, route.fix, found=found, location=route.location
            )
        elif found.answer is not Answer.UNSAT:
            known = [each.label for each in fork.routes if fork.drawn and each.unknown is None]
            hint = Speller(known or map(shown, facts.workflow.steps)).hint(route.unknown)
            yield reporting.problem(
                facts,
                NAME,
                step,
                f"`{reporting.name_of(step)}` routes to `{route.unknown}`, which does not exist",
                f"{'add it to the path map' if known else 'name a node of the graph'}{hint}",
                found=found,
                location=route.location,
            )


def _known_values(write: Write) -> Iterator[tuple[PathCondition, Term]]:
    for when, value in cases(write.value, write.when):
        if value.op == "const":
            yield when, value
        elif value.kind is bool:
            yield (*when, value), TRUE
            yield (*when, negate(value)), FALSE


def _untaken_values(facts: Facts, step: Step, fork: Fork) -> Iterator[Problem | Unproved]:
    tested = {name for route in fork.routes for name in route.test.keys}
    for write in (write for write in step.writes if write.key in tested):
        for when, value in _known_values(write):
            tests = [substitute(route.test, {write.key: value}.get) for route in fork.routes]
            if any(facts.solver.possible((*when, substitute(t, step.after))) for t in tests):
                continue
            found = facts.reach(step, (*when, *facts.survived(step)))
            if found.answer is not Answer.UNSAT:
                yield reporting.problem(
                    facts,
                    NAME,
                    step,
                    f"`{step.name}` writes {value.tag!r} to `{write.key}`, and none of its "
                    "transitions takes that, so the run stops there",
                    "add a transition for this value, or a default; or make the action a halt",
                    key=write.key,
                    found=found,
                    severity="warning",
                    location=write.location,
                )
