"""Hazards at which a framework refuses something. Each says itself what is wrong, and the fix."""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.theory import Answer
from burr_validate.model.workflow import Fault
from burr_validate.report import Problem
from burr_validate.rules.support import reporting
from burr_validate.rules.support.traits import Unproved
from burr_validate.terms.term import LOST


def refusals(facts: Facts, rule: str, fault: Fault) -> Iterator[Problem | Unproved]:
    """They are wrong whatever precedes them, so only a path that rests on a guess is unproved."""
    for site, found in reporting.mistakes(facts, fault):
        hazard = site.hazard
        if found.answer is not Answer.SAT and (
            hazard.key or any(t.flags & LOST for t in hazard.when)
        ):
            yield reporting.unproved(rule, site.step, f"it {hazard.detail}", found)
        else:
            yield reporting.problem(
                facts,
                rule,
                site.step,
                f"{reporting.reader_text(site)} {hazard.detail}",
                hazard.fix,
                key=hazard.key or None,
                found=found,
                location=hazard.location,
            )
