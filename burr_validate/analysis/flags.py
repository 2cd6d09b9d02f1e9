"""Flags that send a run round a loop for another try, and that no later try takes down."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from burr_validate.analysis.counting import loops, ways_round
from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits, Witness
from burr_validate.model.workflow import Step
from burr_validate.terms.algebra import truthy
from burr_validate.terms.logic import all_of, cases, negate
from burr_validate.terms.term import FALSE, NONE, Term, const, key, parts, sequence

_ANY_VALUES = (const("some text"), sequence("list", (const("an item"),)))
_NO_VALUES = (NONE, sequence("list", ()))


class StickyFlag(NamedTuple):
    choice: BranchChoice  # The way round the loop, which needs the flag.
    key: str
    raiser: Step  # Each round runs it again. It raises the flag, or leaves it as it is.
    found: Witness


def sticky_flags(facts: Facts) -> Iterator[StickyFlag]:
    for loop in loops(facts.supersteps.all):
        if any(step.may_reach or step in facts.halting for step in loop):
            continue
        for choice in ways_round(loop):
            for name in _needed_flags(facts, choice):
                if all(_keeps_raised(facts, step, name) for step in loop):
                    if found := _tried_again(facts, loop, choice, name):
                        yield found


def _needed_flags(facts: Facts, choice: BranchChoice) -> list[str]:
    """The keys that the route asks only to hold something."""
    assert choice.route is not None
    earlier = choice.fork.routes[: choice.position] if choice.fork.ordered else ()
    test = all_of((*(negate(each.test) for each in earlier), choice.route.test))
    names = sorted(test.keys - facts.workflow.conversations) if choice.fork.after else []
    return [name for name in names if _asks_for_a_value(facts, test, name)]


def _asks_for_a_value(facts: Facts, test: Term, name: str) -> bool:
    """A test for one label, or one that looks into the value, is on no flag."""
    uses = (part for part in parts(test) if key(name) in part.args)
    if not all(part.op in ("truthy", "holds", "is", "ite", "len") for part in uses):
        return False
    is_enough = all(facts.may_pass(test, name, value) for value in _ANY_VALUES)
    return is_enough and not all(facts.may_pass(test, name, value) for value in _NO_VALUES)


def _keeps_raised(facts: Facts, step: Step, name: str) -> bool:
    """A reset that a reducer undoes is a mistake of its own."""
    if any(write.key == name and truthy(write.value) is FALSE for write in step.writes):
        return False
    for when, value in cases(step.after(name) or key(name)):
        is_text = value.kind is str and value.op != "const" and bool(when)  # As that of an error.
        if not (is_text or _holds_the_old(value, name)):
            if facts.solver.possible((*when, truthy(key(name)), negate(truthy(value)))):
                return False
    return True


def _holds_the_old(value: Term, name: str) -> bool:
    while value.op in ("append", "+") and value.kind is list:
        value = value.args[0]
    return value == key(name)


def _tried_again(
    facts: Facts, loop: Sequence[Step], choice: BranchChoice, name: str
) -> StickyFlag | None:
    assert choice.route is not None
    targets = [facts.workflow.steps[each] for each in choice.route.targets]
    for step in loop:
        options = list(cases(step.after(name) or key(name)))
        succeeds = any(
            value == key(name) and name not in all_of(when).keys for when, value in options
        )
        if len(options) < 2 or not succeeds:
            continue
        if choice.step not in facts.graph.reached(targets, avoid=[step]):
            found = facts.reach(choice.step, choice.taken(), Limits(survive=False))
            if found.answer is not Answer.UNSAT:
                return StickyFlag(choice, name, step, found)
    return None
