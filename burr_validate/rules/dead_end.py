"""A reachable action has no transition out, and is no halt.

**Severity:** warning. On Burr it needs the halts.

**Why it matters:** the run ends there without reaching a halt. Usually the way back into a loop was
forgotten.

**How to fix:** add a transition out of it, or make it a halt.

**Stays silent when:** a halt is already reported, since that is the likelier mistake. LangGraph
lets a node end its branch, so there it is reported only if every other ending names `END`, and the
run loses a step by it, or if the run ends while a waiting edge still lacks a branch that was never
started. A node may end a sub-graph with the key on which its parent routes.

**Example**, with the mend as a diff:

```diff
 app = ApplicationBuilder().with_actions(ask=Input("ok"), retry=Result(), done=Result())
 app.with_transitions(("ask", "done", when(ok=True)), ("ask", "retry"))
+app.with_transitions(("retry", "ask"))
 check(app.with_entrypoint("ask"), halt_after=["done"])
```
"""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.joins import stuck_joins
from burr_validate.analysis.pass_through import is_echo
from burr_validate.analysis.supersteps import Superstep
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Step
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Need, Traits
from burr_validate.terms.term import FALSE, TRUE

NAME = "dead-end"
TRAITS = Traits(needs=Need.PATHS | Need.HALTS)


def check(facts: Facts) -> Iterator[Diagnostic]:
    workflow = facts.workflow
    if facts.lost_halts:
        return
    if workflow.semantics.ends_without_halt:
        yield from _forgotten_edge(facts)
        yield from _left_waiting(facts)
        return
    for step in workflow.steps.values():
        if not step.forks and step in facts.reachable and step not in facts.halting:
            yield reporting.problem(
                facts,
                NAME,
                step,
                f"`{step.name}` has no transition out, and is no halt",
                f"add a transition from `{step.name}`, or halt after it",
                severity="warning",
            )


def _forgotten_edge(facts: Facts) -> Iterator[Diagnostic]:
    steps = [step for step in facts.workflow.steps.values() if step in facts.reachable]
    stuck = {step.name: step for step in steps if _is_stuck(facts, step)}
    endings = [step for step in steps if _names_the_end(step)]
    # Where a step is not reached at all, that is the problem to report.
    if len(stuck) != 1 or not endings or facts.unreachable:
        return
    (step,) = stuck.values()
    if _steers_parent(facts, step):
        return
    found = facts.reach_any(
        [each for each in facts.supersteps_of(step) if _ends_at(each, step)], ()
    )
    skipped = next((each for each in endings if _is_lost(facts, step, each)), None)
    if skipped and found.answer is not Answer.UNSAT:
        yield reporting.problem(
            facts,
            NAME,
            step,
            f"`{step.name}` has no edge out, so a run ends there and does not go on to "
            f"`{skipped.name}`",
            f"add an edge from `{step.name}` to the next node, or to `END` if the run is done",
            found=found,
            severity="warning",
            note="every other ending of this graph names `END`",
        )


def _left_waiting(facts: Facts) -> Iterator[Diagnostic]:
    for join, step, missing, found in stuck_joins(facts):
        yield reporting.problem(
            facts,
            NAME,
            step,
            f"a run ends after `{step.name}` and does not go on to `{join.target}`, which still "
            f"waits for `{missing}`",
            f"give `{join.target}` one edge from each branch, and add it with `defer=True`",
            found=found,
            severity="warning",
            note=f"this path does not start `{missing}`",
        )


def _steers_parent(facts: Facts, step: Step) -> bool:
    """Whether the graph around this one chooses its way by a key that the step writes."""
    forks = facts.outer.step.forks if facts.outer else ()
    tested = {name for fork in forks for route in fork.routes for name in route.test.keys}
    return any(write.key in tested and not is_echo(write) for write in step.writes)


def _is_stuck(facts: Facts, step: Step) -> bool:
    has_way = facts.successors(step) or _names_the_end(step)
    is_known = step.open is FALSE and not step.internal and step.completes is not FALSE
    return is_known and not has_way and all(fork.kind == "failure" for fork in step.forks)


def _names_the_end(step: Step) -> bool:
    return step.finishes or any(route.ends for fork in step.forks for route in fork.routes)


def _ends_at(superstep: Superstep, step: Step) -> bool:
    """Whether no other branch goes on, or ends as it should, beside the step."""
    is_alone = all(task.name == step.name for task in superstep.tasks)
    return is_alone and all(edge.target is None for edge in superstep.edges)


def _is_lost(facts: Facts, step: Step, ending: Step) -> bool:
    """Whether a run that stops at `step` misses this step, at which other runs end.

    One that always comes before counts only if it called the tools that `step` is there to run.
    """
    around = Limits(avoid=facts.supersteps_of(ending))
    if facts.reach(step, (), around).answer is Answer.UNSAT:
        called = {chat.key for chat in ending.chats if chat.calls is not FALSE}
        is_prebuilt = step.location is None and not step.children
        return is_prebuilt and any(c.key in called and c.settles is TRUE for c in step.chats)
    written = {write.key for write in ending.writes}
    if written and written <= {write.key for write in step.writes}:
        return False  # The one takes the place of the other.
    # A branch that forked off earlier runs anyway.
    beside = {task for each in facts.supersteps_of(ending) for task in each.tasks} - {ending}
    return not any(step in facts.downstream(task) for task in beside)
