"""What Burr does with the state that an action returns."""

from collections.abc import Iterator

from burr_validate.frameworks.effects import Effects
from burr_validate.interpreter.api import (
    Execution,
    Record,
    Snapshot,
    View,
    content,
    freeze,
    known_items,
    mutated,
    record_of,
)
from burr_validate.model.span import Span
from burr_validate.model.workflow import Fault, Step
from burr_validate.terms import algebra
from burr_validate.terms.logic import cases, choose, negate, spread
from burr_validate.terms.term import (
    ABSENT,
    FALSE,
    NONE,
    TRUE,
    PathCondition,
    Term,
    const,
    key,
    symbol,
)

_LAST = const(-1)
_UNKNOWN = Record("immutable", {}, View(), TRUE, TRUE)


def last_yield(execution: Execution, yields: Term) -> Term:
    items = known_items(execution, yields)
    if not items:
        return spread(content(execution, yields), _last)
    last = items[0][1]
    for there, item in items[1:]:
        last = choose(there, item, last)
    return last


def _last(items: Term) -> Term:
    if items.op == "each":
        return choose(algebra.truthy(items), items.args[1], NONE)
    return NONE if algebra.truthy(items) is FALSE else algebra.item(items, _LAST)


def returned_states(
    execution: Execution, end: Snapshot, streaming: bool
) -> Iterator[tuple[PathCondition, Term, Record | None]]:
    """The state in a returned value, which may be a result and a state."""
    value = last_yield(execution, end.value) if streaming else end.value
    if value.op == "tuple" and len(value.args) == 2:
        value = value.args[1]
    record = record_of(execution, value)
    if record is not None or value.op != "ite":
        yield end.conditions, value, record
        return
    for conditions, option in cases(value, end.conditions):
        yield from returned_states(
            execution, end._replace(conditions=conditions, value=option), False
        )


def apply_states(
    effects: Effects, step: Step, returns: list[Snapshot], streaming: bool, strict: bool
) -> None:
    """`strict` is for a class with `update`, where a new undeclared key raises."""
    execution = effects.execution
    for end in execution.at_each(returns):
        for conditions, value, record in returned_states(execution, end, streaming):
            if value is NONE or (record is not None and record.style != "immutable"):
                for held in (end.value, *end.variables.values()):
                    freeze(
                        execution, held
                    )  # The return is at fault, not the updates that it lacks.
                for name in step.declared_writes:
                    effects.hazard(
                        Fault.SKIPPED_WRITE, name, conditions, end.place, "returns no state"
                    )
                if not step.declared_writes:
                    execution.gap("it returns no state on some path, which Burr refuses")
                continue
            if record is None:
                execution.findings.used_updates.update(range(len(execution.findings.updates)))
            _apply(effects, step, record or _UNKNOWN, conditions, end.place, strict)
    note_discards(effects)


def _apply(
    effects: Effects,
    step: Step,
    record: Record,
    conditions: PathCondition,
    place: Span | None,
    strict: bool,
) -> None:
    execution, declared = effects.execution, step.declared_writes
    execution.findings.used_updates |= record.lineage
    changes: dict[str, Term] = {}
    for name, raw in record.entries.items():
        if not isinstance(name, str) or name.startswith("__"):
            continue
        name = name if type(name) is str else str.__str__(name)
        changes[name] = value = freeze(execution, raw)
        if raw.op == "key" and raw.tag == name:
            continue
        for write in effects.write(name, value, conditions, record.places.get(name) or place):
            if name not in declared:
                if strict:
                    when = (*write.when, algebra.is_absent(key(name)))
                    detail = "Burr raises on a new key"
                    effects.hazard(Fault.REFUSED_WRITE, name, when, write.location, detail)
                effects.hazard(Fault.UNDECLARED_WRITE, name, write.when, write.location)
    for name in mutated(execution).entries:
        if name not in changes:
            changes[name] = freeze(execution, record.value(name))
    if record.loose is not FALSE:
        if not execution.findings.gaps:
            execution.gap("it writes keys that cannot be named; its declared writes are trusted")
        for name in declared:
            changes[name] = choose(record.loose, symbol(), changes.get(name) or record.value(name))
    wipes = FALSE if record.shared is TRUE else negate(record.shared)
    for name in declared:
        after = changes.get(name) or choose(wipes, ABSENT, key(name))
        if (missing := _lacks(after, name)) is not FALSE and not name.startswith("__"):
            effects.hazard(Fault.SKIPPED_WRITE, name, (*conditions, missing), place)
    effects.end(conditions, changes, wipes, record.loose)


def _lacks(value: Term, name: str) -> Term:
    """When the key is absent. A copy of another key is not, as reading that would have raised."""
    if value.op == "ite":
        return spread(value, lambda each: _lacks(each, name))
    return algebra.is_absent(value) if value is ABSENT or value.keys == {name} else FALSE


def note_discards(effects: Effects) -> None:
    execution = effects.execution
    if len(execution.findings.used_updates) == len(execution.findings.updates):
        return
    # In a loop or a helper one call makes several updates. One that is used clears them all.
    used = {
        (execution.findings.updates[n][2], name)
        for n in execution.findings.used_updates
        for name in execution.findings.updates[n][0]
    }
    for names, conditions, place in execution.findings.updates:
        for name in names:
            if (place, name) not in used:
                redone = effects.always_writes(name, conditions)
                fault = Fault.DISCARDED_AND_REDONE if redone else Fault.DISCARDED
                effects.hazard(fault, str(name), conditions, place)
