"""What goes wrong in the code that is handed a run's results."""

from collections.abc import Iterator

from burr_validate.analysis.facts import Facts
from burr_validate.analysis.moments import returns_of, witness_of
from burr_validate.analysis.sites import Site
from burr_validate.analysis.witness import Witness
from burr_validate.model.consumers import Consumption, Misreading, StateRead
from burr_validate.model.scenario import RunCall
from burr_validate.model.workflow import Fault, Step
from burr_validate.terms.term import FALSE

_NEEDED = (Fault.ABSENT_READ, Fault.HIDDEN_READ)
_HIDDEN = (Fault.HIDDEN_READ, Fault.HIDDEN_OPTIONAL_READ)


def consumptions(facts: Facts) -> Iterator[tuple[RunCall, Consumption]]:
    workflow = facts.workflow
    calls = (*workflow.scenario.calls, *workflow.scenario.doubtful_calls)
    hooks = (RunCall(consumer=each) for each in workflow.consumers)
    for call in () if facts.outer else (*calls, *hooks):
        if call.consumer:
            yield call, call.consumer(workflow, call)


def misreadings(facts: Facts) -> Iterator[tuple[Misreading, Step, Witness]]:
    """At each place, the first that a run is shown to meet."""
    seen = set()
    for call, consumption in consumptions(facts):
        for each in consumption.misreadings:
            if each.location not in seen:
                if found := witness_of(facts, call, each.moment, consumption.last_steps):
                    seen.add(each.location)
                    yield each, *found


def _reads(facts: Facts) -> Iterator[tuple[RunCall, Consumption, StateRead]]:
    for call, consumption in consumptions(facts):
        yield from ((call, consumption, read) for read in consumption.reads)


def never_there(facts: Facts) -> Iterator[Site]:
    """Reads of a key that no result has. The fault says if it is hidden, and if it is needed."""
    for call, _, (_, hazard) in _reads(facts):
        name, fault = hazard.key, hazard.fault
        has_looked = sum(name in test.keys for test in hazard.when) > (fault in _NEEDED)
        if fault is Fault.MISSING_FIELD or has_looked or facts.reserves(name):
            continue
        if not facts.is_provided(name):
            hazard = hazard._replace(
                fault=Fault.ABSENT_READ if fault in _NEEDED else Fault.OPTIONAL_READ
            )
        elif fault not in _HIDDEN:
            continue
        ends = [edge.source.tasks[-1] for edge in returns_of(facts, call)]
        step = next((each for each in ends if each.name), facts.graph.first)
        may_be_written = any(each.open is not FALSE for each in facts.ranges.havocking)
        if step and (fault in _HIDDEN or not may_be_written):
            yield Site(step, hazard._replace(when=()))


def failed_reads(facts: Facts, fault: Fault) -> Iterator[tuple[Site, Witness]]:
    """Reads that a run is shown to fail, of a key that something provides, or of a field in it."""
    seen = set()
    for call, consumption, (moment, hazard) in _reads(facts):
        is_written = facts.writers(hazard.key) or fault is Fault.MISSING_FIELD
        if hazard.fault is fault and is_written and hazard.location not in seen:
            moment = moment._replace(when=(*moment.when, *hazard.when))
            if found := witness_of(facts, call, moment, consumption.last_steps):
                seen.add(hazard.location)
                yield Site(found[0], hazard), found[1]
