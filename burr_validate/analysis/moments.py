"""Finds a run in which a call hands a value to its caller, at a given moment."""

from collections.abc import Collection, Iterator, Sequence

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.supersteps import Edge, Superstep
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import NOT_FOUND, Limits, Witness
from burr_validate.model.consumers import Moment, Occasion
from burr_validate.model.scenario import RunCall
from burr_validate.model.workflow import Step
from burr_validate.terms.logic import all_of, negate
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import FALSE, PathCondition, Term, origin_of, parts

_MOST_EDGES = 40


def witness_of(
    facts: Facts, call: RunCall, moment: Moment, last_steps: Collection[str] = ()
) -> tuple[Step, Witness] | None:
    """The last step before the moment, and the run. The caller stops at the `last_steps`."""
    steps, occasion = facts.workflow.steps, moment.occasion
    if occasion is Occasion.ALWAYS:
        is_possible = facts.solver.possible(moment.when)
        return (facts.graph.first or Step(""), Witness(Answer.UNKNOWN)) if is_possible else None
    if occasion is Occasion.PERHAPS or not facts.has_paths or _has_own_sample(facts, call):
        return None
    step = steps[moment.step] if moment.step else None
    ended = [steps[name] for name in last_steps if steps[name] is not step]
    search = _CallSearch(facts, call, {each for it in ended for each in facts.supersteps_of(it)})
    if step and occasion in (Occasion.STEP, Occasion.PAUSE):
        found = search.to_step(step, moment.when, pauses=occasion is Occasion.PAUSE)
        return (step, found) if found.answer is Answer.SAT else None
    for edge in _edges(facts, call, occasion, step)[:_MOST_EDGES]:
        if (found := search.along(edge, moment.when)).answer is Answer.SAT:
            return edge.source.tasks[-1], found
    return None


def _has_own_sample(facts: Facts, call: RunCall) -> bool:
    """Such a call is judged on the values that it passes, which may keep a run from a step."""
    scenario = facts.workflow.scenario
    return call.is_known_start and not scenario.is_sample and scenario.state is None


def _edges(facts: Facts, call: RunCall, occasion: Occasion, step: Step | None) -> list[Edge]:
    if occasion is not Occasion.STATE:
        found = returns_of(facts, call, step)
        return [edge for edge in found if edge.pauses] if occasion is Occasion.HALT else found
    supersteps = facts.supersteps_of(step) if step else facts.supersteps.all
    # Branches that take turns in the search really run at once, so no caller sees those states.
    return [edge for each in supersteps if not each.aside for edge in each.edges]


def returns_of(facts: Facts, call: RunCall, at: Step | None = None) -> list[Edge]:
    """The edges at which the call returns, for a halt `at` this step or for any cause."""
    workflow = facts.workflow
    own = (call.halt_after or (), call.halt_before or ())
    found = []
    for halt in workflow.halts:
        if halt.given in own[halt.before] or (halt.static and call.starts):
            for step in (workflow.steps[name] for name in halt.steps):
                for superstep in facts.supersteps_of(step) if at in (None, step) else ():
                    edges = superstep.incoming if halt.before else superstep.edges
                    found += [edge for edge in edges if edge.pauses]
    if workflow.semantics.ends_without_halt or (call.halts_known and not any(own)):
        found += [e for each in facts.supersteps.all for e in each.edges if e.target is None]
    return found


def pausing(facts: Facts) -> set[Superstep]:
    """The supersteps in which a body may pause."""
    steps = (step for step in facts.workflow.steps.values() if step.interrupt or step.pauses_inside)
    return {superstep for step in steps for superstep in facts.supersteps_of(step)}


def resumes_until(call: RunCall) -> int | None:
    """How many calls, this one too, have gone on with its run. None if that is not known."""
    count = 0
    earlier: RunCall | None = call
    while earlier and not earlier.repeats:
        if earlier.runs and earlier.starts is not False:
            return count if earlier.starts else None
        count, earlier = count + earlier.runs, earlier.previous
    return None


class _CallSearch:
    """Keeps to the part of a run that one call makes."""

    def __init__(self, facts: Facts, call: RunCall, avoid: set[Superstep]) -> None:
        self._facts, self._call, self._avoid = facts, call, avoid
        self._pausing = pausing(facts)
        self._takes_state = facts.workflow.semantics.calls_take_state
        self._is_first = call.starts is not False if self._takes_state else bool(call.starts)

    def _limits(self, goal: Sequence[Superstep]) -> Limits:
        passed = self._pausing.difference(goal) if self._is_first else set()
        return Limits(pause=not self._is_first, avoid=self._avoid | passed)

    def to_step(self, step: Step, when: PathCondition, pauses: bool) -> Witness:
        supersteps = self._facts.supersteps_of(step)
        if not pauses and self._is_first:
            when += tuple(self._goes_on(step))
        found = self._facts.reach_any(supersteps, when, self._limits(supersteps))
        return self._if_own(found, is_answered=not pauses and bool(step.interrupt))

    def along(self, edge: Edge, when: PathCondition) -> Witness:
        """`when` speaks of the state after the edge."""
        source = edge.source
        goal = [substitute(test, source.after) for test in when]
        if FALSE in goal:
            return NOT_FOUND
        goal += [test for task in source.tasks for test in self._facts.survived(task)]
        if self._is_first:
            goal += [test for task in source.tasks for test in self._goes_on(task)]
        found = self._facts.reach_any([source], (*edge.conditions, *goal), self._limits([source]))
        found = self._if_own(found, is_answered=source in self._pausing)
        found = found._replace(edges=(*found.edges, edge))
        is_fixed = self._call.fixed_inputs or self._call.resume is not None
        is_steered = is_fixed and _is_chosen_by_inputs(found.edges)
        return NOT_FOUND if is_steered else found

    def _goes_on(self, step: Step) -> Iterator[Term]:
        """When the step does not pause."""
        asks = [ask for ask in step.asks if not ask.input]
        yield from (negate(all_of(ask.when)) for ask in asks)
        if (step.interrupt or step.pauses_inside) and not asks:
            yield FALSE

    def _if_own(self, found: Witness, is_answered: bool) -> Witness:
        """A call that goes on with a run sees only what comes after its own pause."""
        call, workflow = self._call, self._facts.workflow
        if found.answer is not Answer.SAT or self._is_first:
            return found
        if not self._takes_state:
            is_own = found.pauses or not (workflow.halts and call.method or call.follows)
            return found if is_own else NOT_FOUND
        passed = is_answered + sum(e.pauses + (e.source in self._pausing) for e in found.edges)
        wanted = resumes_until(call)
        others = {each.location for each in workflow.scenario.calls if each.starts is False}
        is_alone = len(others) == 1 or len(self._pausing) + len(workflow.halts) == 1
        is_own = passed == wanted if wanted else passed > 0 and is_alone
        return found if is_own else NOT_FOUND


def _is_chosen_by_inputs(edges: Sequence[Edge]) -> bool:
    """Whether the path depends on what an input is. The call may never pass such a value."""
    derived: set[str] = set()

    def depends(term: Term) -> bool:
        inputs = (Origin.DEMANDED, Origin.OPTIONAL_INPUT)
        return not derived.isdisjoint(term.keys) or any(origin_of(p) in inputs for p in parts(term))

    for edge in edges:
        if any(map(depends, edge.conditions)):
            return True
        for task in edge.source.tasks:
            derived.update([name for name, value in task.changes.items() if depends(value)])
    return False
