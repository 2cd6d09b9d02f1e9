"""Which routes of a fork no value takes, and which values no route takes."""

from collections.abc import Iterator
from typing import NamedTuple

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import BranchChoice
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Witness
from burr_validate.model.workflow import Fork, Route, Step, Write
from burr_validate.terms.algebra import holds, identical
from burr_validate.terms.logic import all_of, cases, conjuncts, negate
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import ABSENT, FALSE, NONE, TRUE, PathCondition, Term, key, leaves


class UntakenValue(NamedTuple):
    writer: Step
    write: Write
    value: Term
    found: Witness


def is_covered(facts: Facts, fork: Fork, position: int) -> bool:
    """Whether the routes before this one leave it nothing."""
    test = fork.routes[position].test
    earlier = [route.test for route in fork.routes[:position]]
    if test is TRUE and len(earlier) == 1 and earlier[0].size <= 3 and earlier[0] is not TRUE:
        return False  # A default after one plain test.
    if test.op == "==" and all(e.op == "==" and e.args[0] == test.args[0] for e in earlier):
        if all(each.args[1].op == "const" for each in (test, *earlier)):  # A dispatch table.
            return any(each.args[1].tag == test.args[1].tag for each in earlier)
    return not facts.solver.possible([test, *map(negate, earlier)])


def never_written(facts: Facts, step: Step, test: Term) -> str | None:
    """A key whose writers all write values that fail the test."""
    for name in sorted(test.keys):
        written = facts.ranges.written(name)
        if not written or facts.reserves(name):
            continue
        first = facts.workflow.initial_value(name)
        values = [value for value in written if value.op == "const"] + [NONE] * (first is NONE)
        if any(facts.may_pass(test, name, value) for value in values):
            continue
        if _are_vetted(facts, name, test, {value for value in written if value.op != "const"}):
            if not _may_be_set_otherwise(facts, step, name, first not in (ABSENT, NONE)):
                return name if facts.writers(name) else None
    return None


def is_only_way(facts: Facts, route: Route) -> bool:
    """A route that is merely never needed, as a last resort often is, leaves no step out."""
    ways = (way for each in facts.all_steps for way in facts.graph.ways_on(each))
    into = (way for way in ways if way.target.name in route.targets)
    return len(route.targets) == 1 and all(way.route is route for way in into)


def shuts_out(facts: Facts, step: Step, route: Route) -> str | None:
    """A key that never lets a run take this route, which is the only way to its target."""
    latches = (name for name in sorted(route.test.keys) if _is_latched(facts, route, name))
    name = never_written(facts, step, route.test) or next(latches, None)
    if any(site.step is step and site.hazard.key == name for site, _ in facts.failures):
        return None  # The test itself fails, which has a report of its own.
    is_shut = name is not None and not facts.may_pass(route.test, name, ABSENT)
    return name if is_shut and is_only_way(facts, route) else None


def _is_latched(facts: Facts, route: Route, name: str) -> bool:
    """Whether a flag counts as raised while it is unset, and only the route's target raises it.

    A caller could pass False for it, but a flag of this kind is the graph's own note.
    """
    if facts.outer or [each.name for each in facts.writers(name)] != list(route.targets):
        return False
    if any(name in (call.state or ()) for call in facts.workflow.scenario.calls):
        return False
    is_shut = not any(facts.may_pass(route.test, name, value) for value in (ABSENT, TRUE))
    return is_shut and facts.ranges.written(name) == [TRUE] and name in facts.doubtful_inputs


def _are_vetted(facts: Facts, name: str, test: Term, values: set[Term]) -> bool:
    """Whether the key gets these unknown values only after checks that rule out the test's label.

    Any other test on an unknown value, such as one for None, is a precaution that is meant.
    """
    if not values:
        return True
    if any(value.kind not in (None, str) for value in values):
        return False
    own = all_of([each for each in conjuncts([test]) if _asks_for_label(each, name)])
    is_given = not values.isdisjoint(facts.ranges.sent.get(name, ()))
    if own is TRUE or is_given:
        return False
    return not any(
        facts.solver.possible((writer.completes, *when, substitute(own, {name: value}.get)))
        for writer in facts.ranges.changing(name)
        for when, value in cases(writer.after(name) or key(name))
        if value in values
    )


def _asks_for_label(test: Term, name: str) -> bool:
    is_label = any(each.op == "const" and each.kind is str for each in test.args)
    return test.op == "==" and test.keys == {name} and is_label


def _may_be_set_otherwise(facts: Facts, step: Step, name: str, is_setting: bool) -> bool:
    """Whether the key may, after this step, still hold a setting or what a caller put there."""
    if step in facts.halting and any(halt.static for halt in facts.workflow.halts):
        return True  # An update at a static interrupt is routed as if the step had made it.
    if not facts.has_paths:
        return is_setting and key(name) in leaves(step.after(name) or key(name))
    pending = list(facts.supersteps_of(step))
    seen = set(pending)
    while pending:
        superstep = pending.pop()
        # A router does not see what the steps beside its own have just written.
        after = step.after(name) if step in superstep.tasks else superstep.after(name)
        if key(name) in leaves(after or key(name)):
            if is_setting and not superstep.depth:
                return True
            if any(edge.pauses and edge.given is None for edge in superstep.incoming):
                return True
            sources = [edge.source for edge in superstep.incoming if edge.source not in seen]
            seen.update(sources)
            pending += sources
    return False


def untaken_values(facts: Facts, step: Step, fork: Fork) -> Iterator[UntakenValue]:
    """The known values, written by this step or an earlier one, for which it takes no route."""
    tested = dict.fromkeys(name for route in fork.routes for name in sorted(route.test.keys))
    for name in tested:
        after = step.after(name) or key(name)
        earlier = [w for w in facts.writers(name) if w is not step] if name in after.keys else []
        for writer in (step, *earlier):
            for write in (write for write in writer.writes if write.key == name):
                if write.value is TRUE and _is_stop_flag(facts, step, fork, name):
                    continue
                for when, value in _known_values(write):
                    if writer is step:
                        found = _own(facts, step, fork, name, value, when)
                    else:
                        found = _inherited(facts, step, fork, writer, name, value)
                    if found:
                        yield UntakenValue(writer, write, value, found)


def _is_stop_flag(facts: Facts, step: Step, fork: Fork, name: str) -> bool:
    """Whether the run goes on only while the key is False. Raising it is then the way to stop.

    It is no such flag if, at another step, True is what keeps the run in the same loop.
    """
    if not all(facts.may_pass(route.test, name, FALSE) for route in fork.routes):
        return False
    ways = (way for each in facts.all_steps for way in facts.graph.ways_on(each))
    on_true = [
        target
        for target, route, _ in ways
        if route and name in route.test.keys and not facts.may_pass(route.test, name, FALSE)
    ]
    return step not in facts.graph.reached(on_true)


def _known_values(write: Write) -> Iterator[tuple[PathCondition, Term]]:
    for when, value in cases(write.value, write.when):
        if value.op == "const":
            yield when, value
        elif value.kind is bool:
            yield (*when, value), TRUE
            yield (*when, negate(value)), FALSE


def _is_taken(facts: Facts, step: Step, fork: Fork, values: dict[str, Term], *when: Term) -> bool:
    tests = (substitute(route.test, values.get) for route in fork.routes)
    return any(facts.solver.possible((*when, substitute(test, step.after))) for test in tests)


def _own(
    facts: Facts, step: Step, fork: Fork, name: str, value: Term, when: PathCondition
) -> Witness | None:
    if _is_taken(facts, step, fork, {name: value}, *when):
        return None
    found = facts.reach(step, (*when, *facts.survived(step)))
    return None if found.answer is Answer.UNSAT else found


def _inherited(
    facts: Facts, step: Step, fork: Fork, writer: Step, name: str, value: Term
) -> Witness | None:
    """It counts only on a proved path, on which that writer is the last to write the key."""
    if not facts.has_paths or _is_taken(facts, step, fork, {name: value}):
        return None
    is_value = identical if value.kind is bool else holds
    stops = BranchChoice(step, fork, len(fork.routes)).taken()
    still = is_value(step.after(name) or key(name), value)
    found = facts.reach(step, (step.completes, still, *stops, *facts.survived(step)))
    writers = [task for e in found.edges for task in e.source.tasks if name in task.changes]
    is_proved = found.answer is Answer.SAT and not found.meets_unseen_caller
    return found if is_proved and writers[-1:] == [writer] else None
