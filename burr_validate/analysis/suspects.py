"""Clears most sites without a search, by where a key can be absent or None at all."""

from collections.abc import Iterable

from burr_validate.analysis.presence import Presence, Question
from burr_validate.analysis.ranges import ValueRanges
from burr_validate.analysis.sites import Site
from burr_validate.analysis.supersteps import Supersteps
from burr_validate.model.workflow import Workflow
from burr_validate.terms.algebra import holds
from burr_validate.terms.rewriting import shortfalls
from burr_validate.terms.term import FALSE, Term

# A site can fail only where one of these holds. With none, it may fail anywhere.
Candidate = tuple[Site, list[Question]]
_NOT_ASKED: list[Question] = []


def candidates(workflow: Workflow, ranges: ValueRanges, sites: Iterable[Site]) -> list[Candidate]:
    """The sites, without those that need a value which the key is never given."""
    values = _Values(workflow, ranges)
    found: list[Candidate] = []
    for site in sites:
        if workflow.semantics.reserves(site.hazard.key) and not site.supersteps:
            continue  # The framework sets it.
        last = site.hazard.when[-1:]
        if site.choice is not None:
            last = site.choice.on_entry(last)
        questions = values.needs(last[0]) if last else None
        if questions is None or questions:
            found.append((site, questions or []))
    return found


class _Values:
    """Judges tests by all that each key starts with or is given, in any order."""

    def __init__(self, workflow: Workflow, ranges: ValueRanges) -> None:
        self._workflow = workflow
        self._ranges = ranges
        self._needs: dict[Term, list[Question] | None] = {}

    def needs(self, test: Term) -> list[Question] | None:
        """Questions of which one must hold for the test to. None if it can hold without any."""
        op = test.op
        if op == "holds" or op == "lacks":
            known = self._needs.get(test, _NOT_ASKED)
            if known is _NOT_ASKED:
                known = self._needs[test] = (self._holds if op == "holds" else self._lacks)(test)
            return known
        if op == "and":
            each_needs = (self.needs(arg) for arg in test.args if arg.keys)
            return min((each for each in each_needs if each is not None), key=len, default=None)
        if op not in ("or", "ite"):
            return [] if test is FALSE else None
        found: dict[Question, None] = {}
        for arg in test.args[op == "ite" :]:
            if (questions := self.needs(arg)) is None:
                return None
            found.update(dict.fromkeys(questions))
        return list(found)

    def _holds(self, test: Term) -> list[Question] | None:
        if test.args[0].op != "key":
            return None
        name, value = question = test.args[0].tag, test.tag
        if holds(self._workflow.initial_value(name), value) is not FALSE:
            return [question]
        is_given = any(holds(each, value) is not FALSE for each in self._ranges.written(name))
        return [question] if is_given else []

    def _lacks(self, test: Term) -> list[Question] | None:
        return None if len(test.keys) != 1 or shortfalls(test, self._ranges.ever) else []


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
