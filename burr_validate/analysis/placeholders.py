"""Results of unread code that are only ever tested to see whether their key is set yet.

`if state["error"] is None` asks whether an error has been stored. It is no evidence that the code
which makes the error can return None. A test at a place where the key must have been written is.
"""

from collections.abc import Iterator
from functools import cached_property

from burr_validate.analysis.supersteps import Superstep, Supersteps
from burr_validate.analysis.theory import emptied, identity
from burr_validate.model.workflow import Step, Workflow
from burr_validate.terms.algebra import truthy
from burr_validate.terms.logic import negate
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, FALSE, Term, key, leaves, origin_of, parts
from burr_validate.terms.unknowns import is_unknown


class Placeholders:
    def __init__(self, workflow: Workflow, supersteps: Supersteps) -> None:
        self._workflow = workflow
        self._supersteps = supersteps
        self._answers: dict[object, bool] = {}

    @cached_property
    def _stored(self) -> dict[object, list[tuple[Step, str]]]:
        """Where each result is written as it is."""
        found: dict[object, list[tuple[Step, str]]] = {}
        for step in self._workflow.steps.values():
            for write in step.writes:
                if is_unknown(write.value):
                    found.setdefault(identity(write.value), []).append((step, write.key))
        return found

    def is_presumed_filled(self, value: Term) -> bool:
        mark = identity(value)
        if mark not in self._answers:
            stored = self._stored.get(mark, ())
            self._answers[mark] = bool(stored) and not any(
                any(identity(each) == mark for each in _tested(_terms(step)))
                or not self._only_asks_if_set(name)
                for step, name in stored
            )
        return self._answers[mark]

    def _only_asks_if_set(self, name: str) -> bool:
        subject = key(name)
        for step, supersteps in self._supersteps.of.items():
            after = [r.test for fork in step.forks if fork.after for r in fork.routes]
            for is_after, terms in ((False, _terms(step)), (True, after)):
                if subject in _tested([term for term in terms if name in term.keys]):
                    if not self._may_be_unset(supersteps, name, is_after):
                        return False
        return True

    def _may_be_unset(self, supersteps: list[Superstep], name: str, is_after: bool) -> bool:
        before = [edge.source for each in supersteps for edge in each.incoming]
        pending = list(supersteps) if is_after else before
        seen = set(pending)
        while pending:
            superstep = pending.pop()
            values = leaves(superstep.after(name) or key(name))
            if key(name) in values:
                if not superstep.depth:
                    values = leaves(self._workflow.initial_value(name))
                    if any(each.keys or origin_of(each) is Origin.PERHAPS_GIVEN for each in values):
                        return True
                sources = {edge.source for edge in superstep.incoming} - seen
                seen |= sources
                pending += sources
            if any(each is ABSENT or truthy(each) is FALSE for each in values):
                return True
        return False


def _terms(step: Step) -> list[Term]:
    """Those that speak of the step's body."""
    terms = [step.completes, *step.changes.values()]
    terms += [test for hazard in step.hazards for test in hazard.when]
    return terms + [route.test for fork in step.forks if not fork.after for route in fork.routes]


def _tested(terms: list[Term]) -> Iterator[Term]:
    """The values that are tested for being None or empty."""
    for part in (part for term in dict.fromkeys(terms) for part in parts(term)):
        if part.kind is bool and (value := emptied(part) or emptied(negate(part))):
            yield from leaves(value)
