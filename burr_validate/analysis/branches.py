"""Which routes of a fork no value takes, and which values no route takes."""

from collections.abc import Iterator
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Witness
from burr_validate.model.workflow import Fork, Step, Write
from burr_validate.terms.algebra import holds, identical
from burr_validate.terms.logic import cases, negate
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import ABSENT, FALSE, NONE, TRUE, PathCondition, Term, key, leaves


class UntakenValue(NamedTuple):
    writer: Step
    write: Write
    value: Term
    found: Witness


def is_covered(facts: Facts, fork: Fork, position: int) -> bool:
    """Whether the routes before this one leave it nothing."""
    test = fork.routes[position].test
    earlier = [route.test for route in fork.routes[:position]]
    if test is TRUE and len(earlier) == 1 and earlier[0].size <= 3 and earlier[0] is not TRUE:
        return False  # A default after one plain test.
    if test.op == "==" and all(e.op == "==" and e.args[0] == test.args[0] for e in earlier):
        if all(each.args[1].op == "const" for each in (test, *earlier)):  # A dispatch table.
            return any(each.args[1].tag == test.args[1].tag for each in earlier)
    return not facts.solver.possible([test, *map(negate, earlier)])


def never_written(facts: Facts, step: Step, test: Term) -> str | None:
    """A key whose writers all write values that fail the test."""
    for name in sorted(test.keys):
        written = facts.ranges.written(name)
        if not written or any(value.op != "const" for value in written) or name[:2] == "__":
            continue
        first = facts.workflow.initial_value(name)
        values = [*written, NONE] if first is NONE else written
        if not any(facts.may_pass(test, name, value) for value in values):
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
            if is_setting and not superstep.depth:
                return True
            if any(edge.pauses and edge.given is None for edge in superstep.incoming):
                return True
            sources = [edge.source for edge in superstep.incoming if edge.source not in seen]
            seen.update(sources)
            pending += sources
    return False


def untaken_values(facts: Facts, step: Step, fork: Fork) -> Iterator[UntakenValue]:
    """The known values, written by this step or an earlier one, for which it takes no route."""
    tested = dict.fromkeys(name for route in fork.routes for name in sorted(route.test.keys))
    for name in tested:
        after = step.after(name) or key(name)
        earlier = [w for w in facts.writers(name) if w is not step] if name in after.keys else []
        for writer in (step, *earlier):
            for write in (write for write in writer.writes if write.key == name):
                if write.value is TRUE and _is_stop_flag(facts, fork, name):
                    continue
                for when, value in _known_values(write):
                    if writer is step:
                        found = _own(facts, step, fork, name, value, when)
                    else:
                        found = _inherited(facts, step, fork, writer, name, value)
                    if found:
                        yield UntakenValue(writer, write, value, found)


def _is_stop_flag(facts: Facts, fork: Fork, name: str) -> bool:
    """Whether the run goes on only while the key is False. Raising it is then the way to stop."""
    return all(facts.may_pass(route.test, name, FALSE) for route in fork.routes)


def _known_values(write: Write) -> Iterator[tuple[PathCondition, Term]]:
    for when, value in cases(write.value, write.when):
        if value.op == "const":
            yield when, value
        elif value.kind is bool:
            yield (*when, value), TRUE
            yield (*when, negate(value)), FALSE


def _is_taken(facts: Facts, step: Step, fork: Fork, values: dict[str, Term], *when: Term) -> bool:
    tests = (substitute(route.test, values.get) for route in fork.routes)
    return any(facts.solver.possible((*when, substitute(test, step.after))) for test in tests)


def _own(
    facts: Facts, step: Step, fork: Fork, name: str, value: Term, when: PathCondition
) -> Witness | None:
    if _is_taken(facts, step, fork, {name: value}, *when):
        return None
    found = facts.reach(step, (*when, *facts.survived(step)))
    return None if found.answer is Answer.UNSAT else found


def _inherited(
    facts: Facts, step: Step, fork: Fork, writer: Step, name: str, value: Term
) -> Witness | None:
    """It counts only on a proved path, on which that writer is the last to write the key."""
    if not facts.has_paths or _is_taken(facts, step, fork, {name: value}):
        return None
    is_value = identical if value.kind is bool else holds
    stops = BranchChoice(step, fork, len(fork.routes)).taken()
    still = is_value(step.after(name) or key(name), value)
    found = facts.reach(step, (step.completes, still, *stops, *facts.survived(step)))
    writers = [task for e in found.edges for task in e.source.tasks if name in task.changes]
    is_proved = found.answer is Answer.SAT and not found.meets_unseen_caller
    return found if is_proved and writers[-1:] == [writer] else None
