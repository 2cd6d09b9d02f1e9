"""Hazards at which a framework refuses something. Each says itself what is wrong, and the fix."""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.theory import Answer
from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.model.workflow import Fault, Hazard
from burr_validate.rules.support import reporting


def refusals(facts: Facts, rule: str, fault: Fault) -> Iterator[Diagnostic]:
    """They are wrong whatever precedes them, so the way to their step needs no proof."""
    for site, found in reporting.mistakes(facts, fault):
        hazard = site.hazard
        if found.answer is not Answer.SAT and not is_reachable_within(facts, hazard):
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


def is_reachable_within(facts: Facts, hazard: Hazard) -> bool:
    """Whether a run of its step can meet it, whatever the state holds."""
    depends = any(test.keys for test in hazard.when)
    return not depends and facts.solver.answer(hazard.when) is Answer.SAT
