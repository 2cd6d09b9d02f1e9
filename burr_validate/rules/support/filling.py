"""Whether a key holds something before a step, without resting on a caller that is not seen."""

from burr_validate.analysis.facts import Facts
from burr_validate.model.workflow import Step
from burr_validate.terms.algebra import mutated, truthy
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import ABSENT, FALSE, key, leaves, origin_of, parts


def _fills(step: Step, name: str) -> bool:
    values = (write.value for write in step.writes if write.key == name)
    return any(v not in (key(name), mutated(key(name))) and truthy(v) is not FALSE for v in values)


def is_written(facts: Facts, name: str) -> bool:
    """Whether some step puts something new in the key."""
    return any(_fills(step, name) for step in facts.writers(name))


def fillers(facts: Facts, step: Step, name: str) -> list[Step]:
    """The steps that can do so before this one runs."""
    found = (each for each in facts.writers(name) if _fills(each, name))
    return [each for each in found if step in facts.downstream(each)]


def is_filled_before(facts: Facts, step: Step, name: str) -> bool:
    return bool(fillers(facts, step, name)) or is_given(facts, name)


def is_given(facts: Facts, name: str) -> bool:
    """Whether a run is known to start with something in the key."""
    for value in leaves(facts.workflow.initial_value(name)):
        if value.keys and facts.outer:
            around, step, _ = facts.outer
            if any(is_filled_before(around, step, each) for each in value.keys):
                return True
        elif value is not ABSENT and truthy(value) is not FALSE:
            if all(origin_of(part) is not Origin.PERHAPS_GIVEN for part in parts(value)):
                return True
    return False
