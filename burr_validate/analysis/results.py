"""The keys that a caller takes from the state which its call returns."""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.sites import Site
from burr_validate.analysis.supersteps import Edge
from burr_validate.analysis.theory import Answer
from burr_validate.analysis.witness import Limits, Witness
from burr_validate.model.scenario import Does, ResultRead, RunCall
from burr_validate.model.workflow import Cause, Fault, Hazard
from burr_validate.terms.algebra import is_absent
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import FALSE, Term, key, origin_of, parts

_MOST_RETURNS = 40


def never_there(facts: Facts) -> Iterator[Site]:
    """Reads of a key that no result has. The fault says if it is hidden, and if it is needed."""
    outputs = facts.workflow.output_keys
    for call, read in _reads(facts):
        if outputs is not None and read.key not in outputs and facts.is_provided(read.key):
            fault = Fault.HIDDEN_READ if read.required else Fault.HIDDEN_OPTIONAL_READ
        elif not facts.is_provided(read.key):
            fault = Fault.ABSENT_READ if read.required else Fault.OPTIONAL_READ
        else:
            continue
        ends = [edge.source.tasks[-1] for edge in _returns(facts, call)]
        step = next((each for each in ends if each.name), facts.graph.first)
        is_hidden = outputs is not None and read.key not in outputs
        if step and (is_hidden or not any(s.open is not FALSE for s in facts.ranges.havocking)):
            yield Site(step, Hazard(fault, read.key, (), read.location, cause=Cause.CALLER))


def not_yet_there(facts: Facts) -> Iterator[tuple[Site, Witness]]:
    """Reads of a key that the call is shown to return without, though something writes it."""
    for call, read in _reads(facts):
        runs = call.method is None or call.method.does is Does.RUN
        if not (runs and read.required and read.always and facts.writers(read.key)):
            continue
        for edge in _returns(facts, call)[:_MOST_RETURNS]:
            source, step = edge.source, edge.source.tasks[-1]
            absent = is_absent(source.after(read.key) or key(read.key))
            if absent is FALSE or not source.depth:
                continue
            survived = [test for task in source.tasks for test in facts.survived(task)]
            goal = (*edge.conditions, *survived, absent)
            found = facts.reach_any([source], goal, Limits(pause=not call.starts))
            is_own = call.starts or found.pauses or not (facts.workflow.halts or call.follows)
            if found.answer is Answer.SAT and is_own:
                if not (call.fixed_inputs and _is_chosen_by_inputs([*found.edges, edge])):
                    hazard = Hazard(Fault.ABSENT_READ, read.key, (absent,), read.location)
                    yield Site(step, hazard._replace(cause=Cause.CALLER)), found
                    break


def _reads(facts: Facts) -> Iterator[tuple[RunCall, ResultRead]]:
    for call in () if facts.outer else facts.workflow.scenario.calls:
        yield from ((call, read) for read in call.reads if not facts.reserves(read.key))


def _returns(facts: Facts, call: RunCall) -> list[Edge]:
    """The edges at which the call returns."""
    workflow = facts.workflow
    own = (call.halt_after or (), call.halt_before or ())
    found = []
    for halt in workflow.halts:
        if halt.given in own[halt.before] or (halt.static and call.starts):
            for name in halt.steps:
                for superstep in facts.supersteps_of(workflow.steps[name]):
                    found += superstep.incoming if halt.before else superstep.edges
    if workflow.semantics.ends_without_halt or (call.halts_known and not any(own)):
        found += [e for each in facts.supersteps.all for e in each.edges if e.target is None]
    return found


def _is_chosen_by_inputs(edges: list[Edge]) -> bool:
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
