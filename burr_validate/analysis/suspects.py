"""Clears most sites without a search, by where a key can be absent or None at all."""

from collections.abc import Callable, Iterable

from burr_validate.analysis.presence import Presence, Question
from burr_validate.analysis.ranges import ValueRanges
from burr_validate.analysis.sites import Site
from burr_validate.analysis.supersteps import Supersteps
from burr_validate.model.workflow import Workflow
from burr_validate.terms.algebra import holds
from burr_validate.terms.term import FALSE, Term

# A site can fail only where one of these holds. With none, it may fail anywhere.
Candidate = tuple[Site, list[Question]]


def candidates(workflow: Workflow, ranges: ValueRanges, sites: Iterable[Site]) -> list[Candidate]:
    """The sites, without those that need a value which the key is never given."""
    answers: dict[Question, bool] = {}

    def is_possible(question: Question) -> bool:
        if (answer := answers.get(question)) is None:
            name, value = question
            answer = answers[question] = holds(
                workflow.initial_value(name), value
            ) is not FALSE or (
                any(holds(each, value) is not FALSE for each in ranges.written(name))
            )
        return answer

    found: list[Candidate] = []
    for site in sites:
        if site.hazard.key.startswith("__") and not site.supersteps:
            continue  # The framework sets it.
        last = site.hazard.when[-1:]
        if site.choice is not None:
            last = site.choice.on_entry(last)
        questions = _needs(last[0], is_possible) if last else None
        if questions is None or questions:
            found.append((site, questions or []))
    return found


def _needs(test: Term, is_possible: Callable[[Question], bool]) -> list[Question] | None:
    """Questions of which one must hold for the test to. None if it can hold without any."""
    op = test.op
    if op == "holds" and test.args[0].op == "key":
        question = test.args[0].tag, test.tag
        return [question] if is_possible(question) else []
    if op == "and":
        each_needs = (_needs(arg, is_possible) for arg in test.args if arg.keys)
        return min((each for each in each_needs if each is not None), key=len, default=None)
    if op not in ("or", "ite"):
        return [] if test is FALSE else None
    found: dict[Question, None] = {}
    for arg in test.args[op == "ite" :]:
        if (questions := _needs(arg, is_possible)) is None:
            return None
        found.update(dict.fromkeys(questions))
    return list(found)


def suspects(supersteps: Supersteps, presence: Presence, doubtful: list[Candidate]) -> list[Site]:
    if not supersteps.all:
        return [site for site, _ in doubtful]
    found = []
    for site, questions in doubtful:
        for superstep in supersteps.of.get(site.step, ()):
            if not questions or any([presence.may_hold(superstep, each) for each in questions]):
                found.append(site)
                break
    return found
