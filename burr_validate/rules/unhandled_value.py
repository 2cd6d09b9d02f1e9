"""An action, or one before it, writes a known value that none of its transitions takes.

**Severity:** a warning on Burr, where it needs the halts. An error on LangGraph, where it means a
route that does not exist, or a `jump_to` that a middleware's hook does not declare.

**Why it matters:** the run just stops there, with no error. In LangGraph a label that the path map
lacks raises, and an unknown node ends the branch with only a log line.

**How to fix:** add a transition for the value, or a default. If the stop is meant, make it a halt.

**Stays silent when:** the value comes from outside, the action is a halt, or the caller chooses
the next action itself. An action may also end the run by setting a flag to `True`, where every
transition needs it to be `False`.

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

from burr_validate.analysis.branches import untaken_values
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits
from burr_validate.diagnostics.diagnostic import Diagnostic, Effect, Hop, Respelling
from burr_validate.model.workflow import Fault, Fork, Step
from burr_validate.rules.support import reporting
from burr_validate.rules.support.reads import did_you_mean
from burr_validate.rules.support.refusals import refusals
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.support.spelling import Speller
from burr_validate.terms.names import shown
from burr_validate.terms.term import TRUE, Term, parts

NAME = "unhandled-value"
TRAITS = Traits(needs=Need.HALTS)


def check(facts: Facts) -> Iterator[Diagnostic]:
    workflow = facts.workflow
    must_go_on = not workflow.semantics.ends_without_halt and not workflow.scenario.chooses_steps
    yield from refusals(facts, NAME, Fault.IGNORED_JUMP)
    for step in facts.all_steps:
        for fork in step.forks:
            for position, route in enumerate(fork.routes):
                if route.unknown is not None:
                    yield from _missing_route(facts, BranchChoice(step, fork, position))
            if must_go_on and fork.routes[-1].test is not TRUE and step not in facts.halting:
                yield from _missing_transitions(facts, step, fork)


def _missing_route(facts: Facts, choice: BranchChoice) -> Iterator[Diagnostic]:
    step, fork, position = choice
    route, name = fork.routes[position], reporting.name_of(step)
    label = route.unknown or ""
    if not facts.solver.possible([route.test]):
        return  # Beside the tests of a large body, the search might not get to see that.
    found = facts.reach(step, choice.taken(), Limits(survive=False))
    if found.answer is Answer.UNSAT:
        return
    if found.answer is Answer.UNKNOWN and route.falls_off:
        yield reporting.unproved(NAME, step, "its router returns nothing", found, route.location)
        return
    if found.answer is Answer.UNKNOWN and not route.refusal and _is_used_elsewhere(facts, label):
        claim = f"its router returns `{label}`, which its path map lacks"
        yield reporting.unproved(NAME, step, claim, found, route.location)
        return
    known = [each.label for each in fork.routes if fork.drawn and each.unknown is None]
    right = Speller(known or map(shown, facts.workflow.steps)).nearest(label)
    respelling = Respelling(label, right) if right and not route.falls_off else None
    message = f"`{name}` routes to `{label}`, which does not exist"
    fix = "name a node of the graph"
    if known:
        spelt = "END" if label == reporting.END else label
        message = f"the router after `{name}` returns `{spelt}`, which its path map lacks"
        fix = f"{_instead(fork, label)}add `{spelt}` to the path map"
    if route.refusal:
        message, fix, respelling = f"the router after `{name}` {route.refusal}", route.fix, None
    elif route.falls_off:
        fix = "return a label on every path through the router"
    yield reporting.problem(
        facts,
        NAME,
        step,
        message,
        did_you_mean(respelling) if respelling else fix,
        found=found,
        location=route.location,
        respelling=respelling,
        subject=label,
        effects=[Effect("unrouted", step.name), *_cut_off(facts, right)],
    )


def _cut_off(facts: Facts, meant: str | None) -> list[Effect]:
    first = facts.workflow.steps.get(meant or "")
    steps = (first, *facts.downstream(first)) if first else ()
    return [Effect("unreached", name) for name in sorted({step.name for step in steps})]


def _instead(fork: Fork, label: str) -> str:
    """The start of a fix, if the router returns the place where a label of its path map leads."""
    for route in fork.routes:
        if route.unknown is None and route.label and label in (route.targets or [reporting.END]):
            return f"return `{route.label}`, which leads there, or "
    return ""


def _is_used_elsewhere(facts: Facts, label: str) -> bool:
    """A router that several nodes share has labels for each, so such a one is no misspelling."""
    routes = (route for step in facts.all_steps for fork in step.forks for route in fork.routes)
    return any(route.label == label and route.unknown is None for route in routes)


def _missing_transitions(facts: Facts, step: Step, fork: Fork) -> Iterator[Diagnostic]:
    for writer, write, value, found in untaken_values(facts, step, fork):
        whose = "its transitions" if writer is step else f"the transitions from `{step.name}`"
        fix = f"add a transition for this value, or a default; or halt after `{step.name}`"
        if tested := _tested_like(facts, fork, write.key, value):  # Either may be the misspelt one.
            fix = f"did you mean `{tested}`? If not, let the transition test for {value.tag!r}"
        yield reporting.problem(
            facts,
            NAME,
            step,
            f"`{writer.name}` writes {value.tag!r} to `{write.key}`, and none of {whose} takes "
            "that, so the run stops there",
            fix,
            key=write.key,
            found=found,
            severity="warning",
            location=write.location,
            others=[] if writer is step else [Hop(writer.name, "", write.location)],
            subject=repr(value.tag),
            effects=[Effect("untested", write.key)] if tested else (),
        )


def _tested_like(facts: Facts, fork: Fork, name: str, value: Term) -> str | None:
    """A text that a transition tests for, and that nothing writes."""
    written = facts.ranges.written(name)
    tested = (
        part for route in fork.routes if name in route.test.keys for part in parts(route.test)
    )
    texts = [p.tag for p in tested if p.op == "const" and p.kind is str and p not in written]
    return Speller(texts).nearest(value.tag) if value.kind is str else None
