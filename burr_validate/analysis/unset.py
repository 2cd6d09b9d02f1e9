"""Reads that need a key which nothing provides. They stand unless no run gets to them."""

import enum
from collections.abc import Iterator
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.sites import Site
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits, Witness
from burr_validate.model.workflow import Cause, Fault, Step
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, FALSE, LOST, origin_of, parts


class Confidence(enum.IntEnum):
    """How sure it is that a run fails at a read. The surest comes first."""

    FAILS = 0
    MAY_BE_WRITTEN = 1  # On every path to it, a step writes keys that have no name.
    MAY_NOT_RUN = 2
    FAILS_EARLIER = 3  # No run gets this far until another error is mended.


class UnsetRead(NamedTuple):
    site: Site
    found: Witness
    confidence: Confidence = Confidence.FAILS


def unset_reads(facts: Facts) -> list[UnsetRead]:
    """Those at which a run is shown to fail first. For another key, the first that may be met."""
    failing = [UnsetRead(site, found) for site, found in facts.failures if facts.is_unset(site)]
    reads = [read for read in failing if read.found.answer is Answer.SAT]
    unrefuted = {id(read.site) for read in failing}
    proved = {read.site.hazard.key for read in reads}
    best: dict[str, UnsetRead] = {}
    for site in sorted(_sites(facts), key=lambda site: _depth(facts, site.step)):
        old = best.get(name := site.hazard.key)
        if name in proved or (old and old.confidence is Confidence.FAILS):
            continue
        if (read := _judged(facts, site)) is not None:
            if read.confidence is Confidence.FAILS and id(site) not in unrefuted and _fails(facts):
                read = read._replace(confidence=Confidence.FAILS_EARLIER)
            best[name] = old if old and old.confidence <= read.confidence else read
    return [*reads, *best.values()]


def _fails(facts: Facts) -> bool:
    """Whether a run is shown to fail in a way that no caller can prevent."""
    for site, found in facts.failures:
        if found.answer is Answer.SAT:
            is_callers = site.hazard.fault is not Fault.ABSENT_READ and not facts.writers(
                site.hazard.key
            )
            if facts.is_unset(site) or not (is_callers or found.meets_unseen_caller):
                return True
    return facts.outer is not None and _fails(facts.outer.facts)


def _sites(facts: Facts) -> Iterator[Site]:
    sites = facts.sites[Fault.ABSENT_READ]
    names = {site.hazard.key for site in sites}
    unset = {name for name in names if not facts.is_provided(name) and not facts.reserves(name)}
    return (site for site in sites if site.hazard.key in unset) if unset else iter(())


def _depth(facts: Facts, step: Step) -> int:
    return min((each.depth for each in facts.supersteps_of(step)), default=0)


def _judged(facts: Facts, site: Site) -> UnsetRead | None:
    found = facts.reach(site.step, site.goal, Limits(survive=False))
    if found.answer is not Answer.UNKNOWN:
        return UnsetRead(site, found) if found.answer else None
    if site.hazard.cause is Cause.PERHAPS:
        return UnsetRead(site, found, Confidence.MAY_NOT_RUN)
    last = site.hazard.when[-1:]
    if (last and last[0].flags & LOST) or (site.choice and site.step.open is not FALSE):
        return UnsetRead(site, found, Confidence.MAY_BE_WRITTEN)
    if not (writers := unseen_writers(facts, site.step)):
        return UnsetRead(site, found)
    avoid = {superstep for step in writers for superstep in facts.supersteps_of(step)}
    if facts.outer is None:
        around = facts.reach(site.step, site.goal, Limits(survive=False, avoid=avoid))
        if around.answer is not Answer.UNSAT and not around.spent and around.superstep:
            return UnsetRead(site, around)
    return UnsetRead(site, found, Confidence.MAY_BE_WRITTEN)


def idle_reads(facts: Facts) -> Iterator[tuple[Site, Witness]]:
    """Reads that survive a missing key, as `get` does, and whose key is never there."""
    workflow, seen = facts.workflow, set()
    passed = workflow.known_keys if workflow.input_keys is None else workflow.input_keys
    dropped = {site.hazard.key for site in facts.sites[Fault.DROPPED_WRITE]}  # That is the mistake.
    failing = {site.hazard.key for site, _ in facts.failures if facts.is_unset(site)}
    for site in (*facts.sites[Fault.HIDDEN_OPTIONAL_READ], *facts.sites[Fault.OPTIONAL_READ]):
        step, name = site.step, site.hazard.key
        if (step, name) in seen or name in dropped or facts.reserves(name):
            continue
        if site.hazard.fault is Fault.OPTIONAL_READ:
            # Another caller may pass it. A declared key that is never set is a mistake of its own.
            if facts.is_provided(name) or name in passed or name in step.reads or name in failing:
                continue
            if _varies(facts, step) or unseen_writers(facts, step):
                continue
        found = facts.reach(step, site.goal, Limits(survive=False))
        if found.answer is not Answer.UNSAT:
            seen.add((step, name))
            yield site, found


def early_reads(facts: Facts) -> Iterator[tuple[Site, Witness]]:
    """Reads that survive a missing key, beside its writer, whose update comes a superstep later."""
    for site in facts.sites[Fault.OPTIONAL_READ]:
        step, name = site.step, site.hazard.key
        beside = {task for each in facts.supersteps_of(step) for task in each.tasks}
        writers = facts.writers(name)
        if (
            step in writers
            or beside.isdisjoint(writers)
            or step in facts.graph.downstream(*writers)
        ):
            continue
        calls = facts.root.workflow.scenario.calls
        if (
            facts.outer
            or unseen_writers(facts, step)
            or any(name in (c.state or ()) for c in calls)
        ):
            continue
        first = parts(facts.workflow.initial_value(name))
        if any(part is ABSENT or origin_of(part) is Origin.PERHAPS_GIVEN for part in first):
            found = facts.reach(step, (), Limits(survive=False))
            if found.answer is Answer.SAT:
                yield site, found


def _varies(facts: Facts, step: Step) -> bool:
    """Whether the same code also runs on another state, which may have other keys."""
    if facts.outer and len(facts.outer.step.children) > 1:
        return True
    return sum(each.name == step.name for each in facts.reachable) > 1


def unseen_writers(facts: Facts, step: Step) -> list[Step]:
    """The steps before this one, in its graph or around it, that write keys which have no name."""
    unnamed = [each for each in facts.ranges.havocking if each.open is not FALSE]
    found = [each for each in unnamed if not facts.has_paths or step in facts.downstream(each)]
    return found + (unseen_writers(facts.outer.facts, facts.outer.step) if facts.outer else [])


def is_of_model(site: Site) -> bool:
    """Whether a model that is built for the step, or for its router, demands the key."""
    return site.hazard.cause is Cause.ENTRY and not (site.choice and site.choice.fork.ordered)


def wrong_schemas(facts: Facts) -> set[tuple[Step, int | None]]:
    """The `reader` of each site whose model demands a key that nothing provides.

    That function is never called, so nothing else in it is a further mistake.
    """
    entries = (site for site in facts.suspects if site.hazard.cause is Cause.ENTRY)
    return {site.reader for site in entries if is_of_model(site) and facts.is_unset(site)}
