"""Says in plain words why a path could not be proved, and what would get it checked."""

import os

from burr_validate.analysis.witness import Doubt, Witness
from burr_validate.diagnostics.span import Span
from burr_validate.model.workflow import Gap, Step
from burr_validate.terms.logic import conjuncts
from burr_validate.terms.names import RunConstant, shown
from burr_validate.terms.term import FALSE, LOST, Term, parts
from burr_validate.terms.unknowns import source_of

_PLAINER = "work that value out with plain tests on the state or on one result"


def line_of(place: Span | None) -> str:
    """A place to follow a name in a sentence."""
    return f" ({os.path.basename(place.file)}:{place.line})" if place else ""


def doubt_in(found: Witness, place: Span | None) -> Gap:
    """`place` is that of the claim."""
    if found.spent:
        fix = "let fewer keys and loops decide the way there, or guard the use where it stands"
        return Gap("the search for a path ran out of its budget", fix=fix)
    if found.doubt is None and found.outer and found.outer.doubt:
        return doubt_in(found.outer, None)
    if found.doubt and not found.doubt.edge and found.doubt.wanted:
        names = _names(*found.doubt.wanted)
        subject = f"`{names[0]}`" if names else "a setting"
        reason = f"it is not known whether {subject} can start with a value that passes every test"
        return Gap(f"{reason} on the way", fix=f"test {subject} once, and route on the answer")
    if found.doubt:
        return _at(found.doubt, found, place)
    return Gap("not every way to it is known", fix="give the entrypoint, and name every route")


def _at(doubt: Doubt, found: Witness, place: Span | None) -> Gap:
    edge, tasks = doubt.edge, doubt.superstep.tasks
    choices = [each for each in edge.choices if each.route] if edge else []
    routes = [r for each in choices for r in each.fork.routes[: each.position + 1]]
    names = _names(*doubt.wanted, *(route.test for route in routes)) if edge else []
    written = [(t, n, v) for n in names for t in tasks if (v := t.after(n)) and v.flags]
    if written:
        step, name, _ = max(written, key=lambda each: each[2].flags & LOST)
        return _of_write(step, name)
    if source := _source(*(edge.conditions if edge else found.goal)):
        return Gap(f"that depends on {source}, which cannot be worked out", fix=_PLAINER)
    unsure = (route.location for route in routes if route.test.flags and route.location)
    if edge is not None:
        step = choices[0].step if choices else tasks[0]
        where = line_of(next(unsure, step.location))
        return Gap(f"it is not known when `{step.name}`{where} goes this way", fix=_PLAINER)
    tested = _names(*(test for test in conjuncts(found.goal) if test.flags))
    subject = f" on `{tested[0]}`" if tested else ""
    where = f"line {place.line}" if place else "it"
    return Gap(f"a test{subject} on the way to {where} cannot be worked out", fix=_PLAINER)


def _of_write(step: Step, name: str) -> Gap:
    places = [write.location for write in step.writes if write.key == name]
    writer = f"`{step.name}`{line_of(next(iter(places), step.location))}"
    if name not in step.changes or (not places and step.open is not FALSE):
        reason = f"{writer} writes keys that cannot be named, and `{name}` may be one"
        return Gap(reason, fix=f"let `{step.name}` name each key that it writes")
    source = _source(step.changes[name])
    why = f"which comes from {source}" if source else "which cannot be worked out"
    reason = f"that depends on what {writer} leaves in `{name}`, {why}"
    return Gap(reason, fix=_PLAINER)


def _source(*terms: Term) -> str:
    """The expression behind an unknown in the terms. One that was lost track of comes first."""
    unknowns = [part for term in terms for part in parts(term) if part.flags and not part.args]
    worst = max((each.flags & LOST for each in unknowns), default=0)
    for each in unknowns:
        if each.flags & LOST == worst and (source := source_of(each)):
            place = Span(source.file, source.line) if source.file and source.line else None
            return f"`{source.text}`{line_of(place)}"
    return ""


def _names(*tests: Term) -> list[str]:
    keys = (name for test in tests for name in sorted(test.keys))
    return list(dict.fromkeys(shown(n) for n in keys if not isinstance(n, RunConstant)))
