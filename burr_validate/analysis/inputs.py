"""With no caller in sight: which keys a run must be given, and which the graph means to write.

It asks the facts of a workflow in which each key that may have been passed in may also be absent.
A key is an input if some step can need it before any writer has had the chance to run.
"""

from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.pass_through import is_echo
from burr_validate.analysis.sites import Site
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Witness
from burr_validate.model.workflow import Fault, Step


class SkippedWriter(NamedTuple):
    facts: Facts  # Those that the site and its path belong to.
    site: Site
    found: Witness


class Inputs(NamedTuple):
    required: list[str]
    skipped: list[SkippedWriter]


def inputs_of(facts: Facts) -> Inputs:
    if facts.outer or facts.without_inputs is None:
        return Inputs([], [])
    failing: dict[str, list[SkippedWriter]] = {}
    for each in facts.without_inputs.graph_tree():
        for site, found in each.failures:
            if site.hazard.fault in (Fault.ABSENT_READ, Fault.NONE_USE):
                if site.hazard.key in facts.doubtful_inputs:
                    failing.setdefault(site.hazard.key, []).append(SkippedWriter(each, site, found))
    inputs = Inputs([], [])
    for name, failures in failing.items():
        proved = [each for each in failures if each.found.answer is Answer.SAT]
        needs = _Needs(set(), set())
        for failure in failures:
            needs.add(failure)
        if all(needs.can_follow_a_writer(each.facts, each.site) for each in failures):
            inputs.skipped.extend(proved)
        elif proved:
            inputs.required.append(name)
    return inputs


def _sets(step: Step, name: str) -> bool:
    return any(write.key == name and not is_echo(write) for write in step.writes)


class _Needs(NamedTuple):
    """The steps that need one key."""

    before: set[Step]  # Before they write: in the body, or in a sub-graph.
    after: set[Step]  # In a router.

    def add(self, failure: SkippedWriter) -> None:
        facts, site, _ = failure
        (self.after if site.choice and site.choice.fork.after else self.before).add(site.step)
        while facts.outer:
            self.before.add(facts.outer.step)
            facts = facts.outer.facts

    def can_follow_a_writer(self, facts: Facts, site: Site) -> bool:
        step, name = site.step, site.hazard.key
        while True:
            first = self._first_steps(facts)
            writers = [each for each in facts.writers(name) if each in first and _sets(each, name)]
            if writers and (step in writers or step in facts.graph.downstream(*writers)):
                return True
            if facts.outer is None:
                return False
            facts, step, _ = facts.outer

    def _first_steps(self, facts: Facts) -> set[Step]:
        """The steps that can finish before anything has needed the key."""
        pending = [facts.workflow.start] if facts.workflow.start else []
        found = set(pending)
        while pending:
            step = pending.pop()
            for target in () if step in self.after else facts.successors(step):
                if target not in found and target not in self.before:
                    found.add(target)
                    pending.append(target)
        return found
