"""What the rules share: a witness as a problem, with its path and the actions involved."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.sites import Site
from burr_validate.analysis.supersteps import Edge
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits, Witness
from burr_validate.diagnostics.diagnostic import Diagnostic, Effect, Hop, Respelling, Severity
from burr_validate.diagnostics.graph import Arrow
from burr_validate.diagnostics.plain import some_of
from burr_validate.diagnostics.span import Span
from burr_validate.model.workflow import Cause, Fault, Route, Step
from burr_validate.rules.support.doubts import doubt_in, line_of
from burr_validate.terms.names import ScopedName, shown

START = "__start__"  # The name of the pseudo-step whose forks choose the first steps.
END = "__end__"
_MOST_NAMED = 3
_PREMISES: dict[Fault, Literal["unwritten", "undeclared"]] = {
    Fault.ABSENT_READ: "unwritten",
    Fault.OPTIONAL_READ: "unwritten",
    Fault.NONE_USE: "unwritten",
    Fault.SKIPPED_WRITE: "unwritten",
    Fault.HIDDEN_READ: "undeclared",
    Fault.HIDDEN_OPTIONAL_READ: "undeclared",
}


def name_of(step: Step) -> str:
    return step.name or START


def first_step(facts: Facts) -> Step:
    """The step that a problem of the graph as a whole names."""
    return facts.root.graph.first or Step("")


def listing(names: Iterable[str], last: str = "and") -> str:
    return some_of((f"`{name}`" for name in dict.fromkeys(names)), _MOST_NAMED, last)


def within(facts: Facts) -> tuple[str, ...]:
    """The steps that lead into a sub-graph, the outermost first."""
    return (*within(facts.outer.facts), facts.outer.step.name) if facts.outer else ()


def hops(facts: Facts, step: Step, found: Witness) -> list[Hop]:
    """The steps of a finding. Of steps that run side by side, it has the one that leads on."""
    edges: Sequence[Edge] = found.edges
    is_known = found.answer is Answer.SAT or found.sure_from
    if not is_known and (supersteps := facts.supersteps_of(step)):
        edges, superstep = [], supersteps[0]
        while superstep.depth:
            edges.append(superstep.incoming[0])
            superstep = superstep.incoming[0].source
        edges.reverse()
    path = []
    steps = facts.workflow.steps
    for edge in reversed(edges):
        if step.name in edge.source.aside:
            continue
        source, condition = edge.source.tasks[-1], ""
        for choice in edge.choices:
            if choice.route and any(steps[name] is step for name in choice.route.targets):
                source, condition = choice.step, choice.route.label
                if not condition and choice.position and choice.fork.ordered:
                    condition = "default"
        path.append(Hop(step.name, condition, step.location, within(facts)))
        step = source
    if facts.outer:
        path += hops(facts.outer.facts, facts.outer.step, found.outer or Witness(Answer.UNKNOWN))[
            ::-1
        ]
    return path[::-1]


def problem(
    facts: Facts,
    rule: str,
    step: Step,
    message: str,
    fix: str,
    *,
    key: str | None = None,
    found: Witness = Witness(Answer.UNKNOWN),
    severity: Severity = "error",
    location: Span | None = None,
    note: str = "",
    others: Iterable[Hop] = (),
    respelling: Respelling | None = None,
    subject: str = "",
    route: Route | None = None,
    effects: Iterable[Effect] = (),
    premises: Iterable[Effect] = (),
) -> Diagnostic:
    """Without a proved finding, the path is just the shortest chain of transitions.

    With no `location`, a problem of a `route` is placed at the code that adds that route.
    """
    if found.sure_from:
        caveat = f"it is an error if any run gets to `{found.sure_from.tasks[0].name}`"
        severity, note = "warning", f"{note}; {caveat}" if note else caveat
    transition = None
    if route and route.targets and not location:
        transition = Arrow(step.name, route.targets[0], route.label)
    return Diagnostic(
        rule,
        severity,
        message,
        location or step.location,
        name_of(step),
        () if key is None else (shown(key),),
        fix,
        note,
        hops=tuple(hops(facts, step, found)),
        related=tuple(others),
        subject=subject,
        effects=tuple(effects),
        premises=tuple(premises),
        respelling=respelling,
        transition=transition,
    )


def at_site(
    facts: Facts,
    rule: str,
    site: Site,
    found: Witness,
    message: str,
    fix: str,
    *,
    severity: Severity = "error",
    note: str = "",
    others: Iterable[Hop] = (),
    respelling: Respelling | None = None,
    effects: Iterable[Effect] = (),
) -> Diagnostic:
    name = site.hazard.key
    premise = None if isinstance(name, ScopedName) else _PREMISES.get(site.hazard.fault)
    return problem(
        facts,
        rule,
        site.step,
        message,
        site.hazard.fix or fix,
        key=site.hazard.key or None,
        found=found,
        severity=severity,
        location=site.hazard.location,
        note=note,
        others=others,
        respelling=respelling,
        route=site.choice.route if site.choice and site.choice.fork.ordered else None,
        effects=effects,
        premises=[Effect(premise, name)] if premise else (),
    )


def across_halts(found: Witness, note: str = "") -> tuple[Severity, str]:
    """A caller can write state while a run is paused, so such a path may be harmless."""
    if not found.meets_unseen_caller:
        return "error", note
    caveat = "the path passes a halt, where the caller may change the state"
    return "warning", f"{note}; {caveat}" if note else caveat


def unchecked(
    code: str, step: Step, reason: str, place: Span | None = None, fix: str = "", claim: str = ""
) -> Diagnostic:
    """One action's doubts about the same `claim` are listed once."""
    place, subject = place or step.location, claim or reason
    return Diagnostic(code, "unchecked", reason, place, name_of(step), fix=fix, subject=subject)


def unproved(
    rule: str, step: Step, claim: str, found: Witness, place: Span | None = None
) -> Diagnostic:
    doubt = doubt_in(found, place)
    reason = f"could not prove or rule out that {claim}: {doubt.reason}"
    return unchecked(rule, step, reason, place, doubt.fix, claim)


def failures(
    facts: Facts,
    fault: Fault,
    wanted: Callable[[Site], bool] | None = None,
    answer: Answer = Answer.SAT,
) -> Iterator[tuple[Site, Witness]]:
    """The sites of a fault that can be a run's first failure."""
    for site, found in facts.failures:
        judged = Answer.SAT if found.sure_from else found.answer
        if site.hazard.fault is fault and judged is answer and (not wanted or wanted(site)):
            yield site, found


def unproved_failures(
    facts: Facts, rule: str, claim: str, fault: Fault, wanted: Callable[[Site], bool] | None = None
) -> Iterator[Diagnostic]:
    """The sites for which that is neither shown nor ruled out. `claim` has a place for the key."""
    seen = {(s.step, s.hazard.key) for s, _ in failures(facts, fault, wanted)}
    for site, found in failures(facts, fault, wanted, Answer.UNKNOWN):
        name, place = site.hazard.key, site.hazard.location
        if (site.step, name) not in seen:
            seen.add((site.step, name))
            yield unproved(rule, site.step, claim.format(f"`{name}`"), found, place)


def mistakes(facts: Facts, *faults: Fault) -> Iterator[tuple[Site, Witness]]:
    """Sites that are wrong in themselves, whatever comes before, unless no run gets there."""
    seen = set()
    for site in (site for fault in faults for site in facts.sites[fault]):
        if site.choice and not facts.solver.possible(site.hazard.when):
            continue
        if (mark := (site.step, site.hazard.key, site.hazard.fault)) not in seen:
            found = facts.reach(site.step, site.goal, Limits(survive=False))
            is_run = found.answer is Answer.SAT or site.hazard.cause is not Cause.PERHAPS
            if found.answer is not Answer.UNSAT and is_run:
                seen.add(mark)
                yield site, found


def writers(facts: Facts, key: str) -> list[Hop]:
    found = []
    for step in facts.writers(key):
        places = [write.location for write in step.writes if write.key == key]
        found.append(Hop(step.name, "", next(iter(places), None) or step.location, within(facts)))
    return found or (writers(facts.outer.facts, key) if facts.outer else [])


def named(parties: Sequence[Hop]) -> str:
    """`compose` (support.py:24), or just the names if there are several."""
    text = listing(party.action for party in parties)
    return text + line_of(parties[0].location) if len(parties) == 1 else text


def write_by(parties: Sequence[Hop]) -> str:
    """`compose` (support.py:24) writes, or `a` and `b` write."""
    return f"{named(parties)} {'writes' if len(parties) == 1 else 'write'}"


def reader_text(site: Site) -> str:
    name = f"`{name_of(site.step)}`"
    if site.hazard.cause is Cause.CALLER:
        return "the caller"
    if site.choice is None:
        return site.hazard.within or name
    route = site.choice.route
    if site.choice.fork.ordered and route and route.targets:
        return f"the condition from {name} to `{route.targets[0]}`"
    return f"the router after {name}"
