"""A transition can never be taken.

**Severity:** warning.

**Why it matters:** earlier transitions cover it, or it tests for a value that its writers never
write. That is usually a wrong order or a misspelt value.

**How to fix:** move it before the transition that covers it, mend the value, or remove it.

**Stays silent when:** a writer's value is not known, a caller may have set the key at a halt, or
the initial value may still be there: that is a setting, which another run may set otherwise.

**Example**, with the mend as a diff:

```diff
 app = ApplicationBuilder().with_actions(rate=Input("score"), send=Result(), praise=Result())
-app.with_transitions(("rate", "send", expr("score > 5")), ("rate", "praise", expr("score > 8")))
+app.with_transitions(("rate", "praise", expr("score > 8")), ("rate", "send", expr("score > 5")))
 check(app.with_entrypoint("rate"))
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.model.workflow import Fork, Route, Step
from burr_validate.report import Hop, Problem
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Traits
from burr_validate.spelling import Speller
from burr_validate.terms.logic import all_of, conjuncts, negate
from burr_validate.terms.term import ABSENT, FALSE, NONE, TRUE, Term, key, leaves, parts

NAME = "dead-transition"
TRAITS = Traits()


def check(facts: Facts) -> Iterator[Problem]:
    for step in facts.all_steps:
        for fork in step.forks:
            if fork.drawn and step in facts.reachable:
                for position, route in enumerate(fork.routes):
                    if position or route.test is not TRUE:
                        yield from _examine(facts, step, fork, position, route)


def _examine(
    facts: Facts, step: Step, fork: Fork, position: int, route: Route
) -> Iterator[Problem]:
    others: list[Hop] = []
    # Routes that exclude each other carry the others' tests, negated. Only their own are judged.
    own = [route.test] if fork.ordered else [t for t in conjuncts([route.test]) if t.op == "=="]
    if route.unknown is not None:
        return
    if route.test is FALSE and not fork.ordered:
        why, fix = "its router never returns that", "return it from the router, or remove the route"
    elif fork.ordered and _is_covered(facts, fork, position):
        why = "earlier transitions cover it" if position else "its condition is never true"
        fix = "move it before the transition that covers it, or remove it"
    elif name := _never_written(facts, step, all_of(own)):
        others = reporting.writers(facts, name)
        why = f"{reporting.named(others)} never writes such a value to `{name}`"
        fix = f"test for a value that is written{_hint(facts, name, route.test)}"
    else:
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
    )


def _is_covered(facts: Facts, fork: Fork, position: int) -> bool:
    test = fork.routes[position].test
    earlier = [route.test for route in fork.routes[:position]]
    if test.op == "==" and all(
        each.op == "==" and each.args[0] == test.args[0] for each in earlier
    ):
        if all(each.args[1].op == "const" for each in (test, *earlier)):  # A dispatch table.
            return any(each.args[1].tag == test.args[1].tag for each in earlier)
    return not facts.solver.possible([test, *map(negate, earlier)])


def _never_written(facts: Facts, step: Step, test: Term) -> str | None:
    """A key whose writers all write values that fail the test."""
    for name in sorted(test.keys):
        written = facts.ranges.written(name)
        if not written or any(value.op != "const" for value in written) or name[:2] == "__":
            continue
        first = facts.workflow.initial_value(name)
        value_range = facts.ranges.collect(name, [*written, NONE if first is NONE else written[0]])
        if value_range and not any(
            facts.may_pass(test, name, value) for value in value_range.values
        ):
            if not _may_be_set_otherwise(facts, step, name, first not in (ABSENT, NONE)):
                return name if facts.writers(name) else None
    return None


def _may_be_set_otherwise(facts: Facts, step: Step, name: str, is_setting: bool) -> bool:
    """Whether the key may, after this step, still hold a setting or what a caller put there."""
    if step in facts.halting and any(halt.static for halt in facts.workflow.halts):
        return True  # An update at a static interrupt is routed as if the step had made it.
    if not facts.has_paths:
        return is_setting and key(name) in leaves(step.after(name) or key(name))
    pending = list(facts.supersteps_of(step))
    seen = set(pending)
    while pending:
        superstep = pending.pop()
        if key(name) in leaves(superstep.after(name) or key(name)):
            if (is_setting and not superstep.depth) or any(
                edge.pauses for edge in superstep.incoming
            ):
                return True
            sources = [edge.source for edge in superstep.incoming if edge.source not in seen]
            seen.update(sources)
            pending += sources
    return False


def _hint(facts: Facts, name: str, test: Term) -> str:
    speller = Speller(value.tag for value in facts.ranges.written(name) if value.kind is str)
    return next((speller.hint(p.tag) for p in parts(test) if p.op == "const" and p.kind is str), "")
