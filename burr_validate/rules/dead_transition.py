"""A transition can never be taken.

**Severity:** warning.

**Why it matters:** earlier transitions cover it, or it tests for a value that its writers never
write. That is usually a wrong order or a misspelt value.

**How to fix:** move it before the transition that covers it, mend the value, or remove it.

**Stays silent when:** a writer's value is not known and not checked against a list, a caller may
have set the key at a halt, or the initial value may still be there: that is a setting, which
another run may set otherwise. It is also silent where a setting, such as a constant of the module
or the default of a factory, decides the way, and where the project chooses the next action itself.
One that follows from a misspelt write or value, or from a label that a path map lacks, is left out.

**Example**, with the mend as a diff:

```diff
 app = ApplicationBuilder().with_actions(rate=Input("score"), send=Result(), praise=Result())
-app.with_transitions(("rate", "send", expr("score > 5")), ("rate", "praise", expr("score > 8")))
+app.with_transitions(("rate", "praise", expr("score > 8")), ("rate", "send", expr("score > 5")))
 check(app.with_entrypoint("rate"))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.branches import is_covered, is_only_way, never_written, shuts_out
from burr_validate.analysis.facts import Facts
from burr_validate.diagnostics.diagnostic import Diagnostic, Effect, Hop, Respelling
from burr_validate.model.workflow import Fork, Route, Step
from burr_validate.rules.support import reporting
from burr_validate.rules.support.reads import did_you_mean
from burr_validate.rules.support.traits import Traits
from burr_validate.support.spelling import Speller
from burr_validate.terms.logic import all_of, conjuncts
from burr_validate.terms.term import FALSE, TRUE, Term, parts

NAME = "dead-transition"
TRAITS = Traits(finds_unused=True)


def check(facts: Facts) -> Iterator[Diagnostic]:
    for step in () if facts.root.workflow.scenario.chooses_steps else facts.all_steps:
        for fork in step.forks:
            if fork.drawn and step in facts.reachable:
                for position, route in enumerate(fork.routes):
                    if position or route.test is not TRUE:
                        yield from _examine(facts, step, fork, position, route)


def _examine(
    facts: Facts, step: Step, fork: Fork, position: int, route: Route
) -> Iterator[Diagnostic]:
    others: list[Hop] = []
    respelling, premise = None, Effect("unrouted", step.name)
    # Routes that exclude each other carry the others' tests, negated. Only their own are judged.
    own = [route.test] if fork.ordered else [t for t in conjuncts([route.test]) if t.op == "=="]
    if route.unknown is not None:
        return
    if route.test is FALSE and not fork.ordered:
        why, fix = "its router never returns that", "return it from the router, or remove the route"
    elif not (fork.ordered or facts.solver.possible([route.test])) and is_only_way(facts, route):
        why, fix = "its router's earlier tests cover it", "test for it before those"
    elif fork.ordered and is_covered(facts, fork, position):
        why = "earlier transitions cover it" if position else "its condition is never true"
        fix = "move it before the transition that covers it, or remove it"
    elif name := never_written(facts, step, all_of(own)):
        others = reporting.writers(facts, name)
        verb = "writes" if len(others) == 1 else "write"
        why = f"{reporting.named(others)} never {verb} such a value to `{name}`"
        respelling = _respelling(facts, name, all_of(own))
        fix = did_you_mean(respelling) if respelling else "test for a value that is written"
        premise = Effect("untested" if respelling else "unwritten", name)
    elif not fork.ordered and (name := shuts_out(facts, step, route)):
        others = reporting.writers(facts, name)
        why = f"its test fails on an unset `{name}` and on all that {reporting.write_by(others)}"
        fix = f"mend the test on `{name}` or its default, since no other way leads to that node"
    else:
        return
    deciding = [step, *(writer for name in route.test.keys for writer in facts.writers(name))]
    is_about_values = bool(others) or not fork.ordered
    if is_about_values and respelling is None and any(each.configured for each in deciding):
        return
    target = f"`{route.targets[0]}`" if route.targets else "the end"
    label = f" on `{route.label}`" if route.label else ""
    yield reporting.problem(
        facts,
        NAME,
        step,
        f"the transition from `{reporting.name_of(step)}` to {target}{label} is never taken: {why}",
        fix,
        severity="warning",
        location=route.location,
        others=others,
        respelling=respelling,
        subject=route.targets[0] if route.targets else route.label,
        route=route,
        premises=[premise],
    )


def _respelling(facts: Facts, name: str, test: Term) -> Respelling | None:
    values = (step.after(name) for step in facts.ranges.changers.get(name, ()))
    named = [part for value in values if value for part in parts(value)]
    speller = Speller(
        each.tag
        for each in (*facts.ranges.written(name), *named)
        if each.op == "const" and each.kind is str
    )
    for part in parts(test):
        if part.op == "const" and part.kind is str:
            if (right := speller.nearest(part.tag)) and right != part.tag:
                return Respelling(part.tag, right)
    return None
