"""Puts what the callers answer in the place of what a step asks for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.moments import resumes_until
from burr_validate.analysis.theory import Answer
from burr_validate.model.answers import AnswerUse, Ask
from burr_validate.model.scenario import RunCall
from burr_validate.model.workflow import Step
from burr_validate.terms.algebra import truthy
from burr_validate.terms.logic import cases
from burr_validate.terms.operations import Operation, raises
from burr_validate.terms.rewriting import replaced
from burr_validate.terms.term import ABSENT, FALSE, NONE, TRUE, Term, key, leaves, parts

_CONNECTIVES = ("not", "and", "or", "truthy")
_REFUSALS = frozenset(
    "n no nope false 0 cancel cancelled decline declined deny denied refuse refused reject "
    "rejected abort stop disapprove".split()
)


class AskSite(NamedTuple):
    facts: Facts
    step: Step
    ask: Ask


class Response(NamedTuple):
    """One value that a call answers with."""

    call: RunCall
    value: Term
    input: str = ""


def ask_sites(facts: Facts) -> list[AskSite]:
    return [
        AskSite(each, step, ask)
        for each in facts.graph_tree()
        for step in each.workflow.steps.values()
        for ask in step.asks
    ]


def responses(facts: Facts) -> list[Response]:
    found = []
    for call in facts.workflow.scenario.calls:
        given = {**call.input_values, **({"": call.resume} if call.resume else {})}
        for name, value in () if call.is_for_variant or call.runs_others else given.items():
            options = (each for each in leaves(value) if each not in (NONE, ABSENT))
            found += [Response(call, each, name) for each in options]
    return found


def may_answer(facts: Facts, response: Response) -> list[AskSite]:
    """The asks that the value may be the answer to. Empty if there may be others."""
    steps = [step for each in facts.graph_tree() for step in each.workflow.steps.values()]
    found = [each for each in ask_sites(facts) if each.ask.input == response.input]
    if response.input:
        return found
    if any(step.unread or step.gaps for step in steps):
        return []
    if resumes_until(response.call) != 1 or facts.workflow.start is None or facts.workflow.halts:
        return found
    first = steps_until_pause(facts)
    return [each for each in found if each.facts is not facts or each.step in first]


def steps_until_pause(facts: Facts) -> list[Step]:
    """The steps that a first call may start."""
    workflow = facts.workflow
    before, after = (
        {workflow.steps[n] for halt in workflow.halts if halt.before is it for n in halt.steps}
        for it in (True, False)
    )
    found = [workflow.start] if workflow.start else []
    for step in found:
        if step not in after and not surely_pauses(step):
            found += [it for it in facts.successors(step) if it not in found and it not in before]
    return found


def surely_pauses(step: Step) -> bool:
    return any(not ask.when and not ask.input for ask in step.asks)


def failing_use(asking: AskSite, value: Term) -> AnswerUse | None:
    """The first thing that the step does with this answer and that raises."""
    answer, unknowns = asking.ask.answer, {each for each in parts(value) if each.flags}
    for use in asking.ask.uses:
        operand = use.operand and replaced(use.operand, answer, value)
        for conditions, subject in cases(replaced(use.value, answer, value)):
            failure = raises(use.operation, subject, operand)
            if failure is None or issubclass(failure.error, use.caught):
                continue
            when = [
                *(replaced(test, answer, value) for test in use.when),
                *conditions,
                failure.when,
            ]
            # The caller may know more of its own values than that they could be anything.
            is_open = any(not unknowns.isdisjoint(parts(test)) for test in when)
            if not is_open and asking.facts.solver.answer(when) is Answer.SAT:
                return use
    return None


def ignored_rejections(facts: Facts) -> Iterator[tuple[AskSite, Response]]:
    """Each answer of which only the truth is asked, with a refusal that is true."""
    given = responses(facts)
    for asking in ask_sites(facts) if given else ():
        own = [each for each in given if asking in may_answer(facts, each)]
        if not own or not _is_only_tested(asking):
            continue
        is_kept = bool(_holders(asking)) or any(
            u.operation is Operation.PASS for u in asking.ask.uses
        )
        for response in (each for each in own if truthy(each.value) is TRUE):
            others = [each for each in may_answer(facts, response) if each != asking]
            are_alike = all(
                each.value.op == response.value.op and truthy(each.value) is TRUE for each in own
            )
            if are_alike or all(map(_is_only_tested, others)):
                varies = are_alike and not is_kept and not others and _varies(own)
                if is_refusal(response.value) or varies:
                    yield asking, response
                    break


def is_refusal(value: Term) -> bool:
    """Whether it says no, or holds a flag that may."""
    if value.op in ("dict", "object", "list", "tuple", "ite"):
        return any(map(is_refusal, value.args[value.op == "ite" :]))
    if value.op == "const" and isinstance(value.tag, str):
        return value.tag.strip().lower() in _REFUSALS
    return value is FALSE or value.kind is bool and value is not TRUE


def _varies(given: Sequence[Response]) -> bool:
    """Whether containers carry a choice, which a test of the container cannot see."""
    values = [each.value for each in given]
    has_choice = len(set(values)) > 1 or any(each.flags for each in values)
    return has_choice and values[0].op in ("dict", "object")


def _is_only_tested(asking: AskSite) -> bool:
    """Whether its truth decides something, and nothing else about it does."""
    answer, uses = asking.ask.answer, asking.ask.uses
    if any(use.operation not in (Operation.TEST, Operation.PASS) for use in uses):
        return False
    tests = [use.value for use in uses if use.operation is Operation.TEST]
    holders = _holders(asking)
    steps = list(asking.facts.all_steps)
    if any(step.escapes & holders for step in steps):
        return False
    terms = [*tests, *(term for step in steps for term in _terms(step))]
    roles = {role for term in terms for role in _roles(term, {answer, *map(key, holders)})}
    is_tested = any(answer in parts(test) for test in tests) or True in roles
    return is_tested and False not in roles


def _holders(asking: AskSite) -> set[str]:
    """The keys in which the step stores the answer as it is."""
    changes = asking.step.changes.items()
    return {name for name, value in changes if asking.ask.answer in leaves(value)}


def _terms(step: Step) -> Iterator[Term]:
    yield from (step.completes, *step.changes.values())
    yield from (test for hazard in step.hazards for test in hazard.when)
    for fork in step.forks:
        yield from (route.test for route in fork.routes)


def _roles(term: Term, subjects: set[Term], is_test: bool | None = None) -> Iterator[bool]:
    """For each use of a subject: whether it is a test of its truth. To store it is no use."""
    if term in subjects:
        yield from () if is_test is None else (is_test,)
    elif term.op == "ite":
        yield from _roles(term.args[0], subjects, True)
        for side in term.args[1:]:
            yield from _roles(side, subjects, is_test)
    elif term.op == "is" and NONE in term.args:
        return
    elif term.op != "holds" or term.tag not in (NONE, ABSENT):
        for arg in term.args:
            yield from _roles(arg, subjects, term.op in _CONNECTIVES)
