"""What Burr does with the state that an action returns."""

from collections.abc import Iterator

from burr_validate.frameworks.effects import Effects
from burr_validate.interpreter.execution import Reader
from burr_validate.interpreter.iteration import known_items
from burr_validate.interpreter.machine import Snapshot
from burr_validate.interpreter.records import Record, View
from burr_validate.interpreter.values import content, freeze, mutated, record_of
from burr_validate.model.span import Location
from burr_validate.model.workflow import Fault, Step
from burr_validate.terms import algebra
from burr_validate.terms.logic import cases, choose, negate, spread
from burr_validate.terms.term import ABSENT, FALSE, NONE, TRUE, Guard, Term, const, key, outside

FROM_A_TASK = "no sub-graph has it either"
_LAST = const(-1)
_UNKNOWN = Record("immutable", {}, View(), TRUE, TRUE)


def last_yield(reader: Reader, yields: Term) -> Term:
    items = known_items(reader, yields)
    if not items:
        return spread(content(reader, yields), _last)
    last = items[0][1]
    for there, item in items[1:]:
        last = choose(there, item, last)
    return last


def _last(items: Term) -> Term:
    if items.op == "each":
        return choose(algebra.truthy(items), items.args[1], NONE)
    return NONE if algebra.truthy(items) is FALSE else algebra.item(items, _LAST)


def returned_states(
    reader: Reader, end: Snapshot, streaming: bool
) -> Iterator[tuple[Guard, Term, Record | None]]:
    """The state in a returned value, which may be a result and a state."""
    value = last_yield(reader, end.value) if streaming else end.value
    if value.op == "tuple" and len(value.args) == 2:
        value = value.args[1]
    record = record_of(reader, value)
    if record is not None or value.op != "ite":
        yield end.guard, value, record
        return
    for guard, option in cases(value, end.guard):
        yield from returned_states(reader, end._replace(guard=guard, value=option), False)


def apply_states(
    effects: Effects, step: Step, returns: list[Snapshot], streaming: bool, strict: bool
) -> None:
    """`strict` is for a class with `update`, where a new undeclared key raises."""
    reader = effects.reader
    for end in reader.at_each(returns):
        for guard, value, record in returned_states(reader, end, streaming):
            if value is NONE or (record is not None and record.style != "immutable"):
                for held in (end.value, *end.variables.values()):
                    freeze(reader, held)  # The return is at fault, not the updates that it lacks.
                for name in step.declared_writes:
                    effects.hazard(Fault.SKIPPED_WRITE, name, guard, end.place, "returns no state")
                if not step.declared_writes:
                    reader.gaps["it returns no state on some path, which Burr refuses"] = None
                continue
            if record is None:
                reader.used_updates.update(range(len(reader.updates)))
            _apply(effects, step, record or _UNKNOWN, guard, end.place, strict)
    note_discards(effects)


def _apply(
    effects: Effects, step: Step, record: Record, guard: Guard, place: Location | None, strict: bool
) -> None:
    reader, declared = effects.reader, step.declared_writes
    reader.used_updates |= record.lineage
    changes: dict[str, Term] = {}
    for name, raw in record.entries.items():
        if not isinstance(name, str) or name.startswith("__"):
            continue
        name = name if type(name) is str else str.__str__(name)
        changes[name] = value = freeze(reader, raw)
        if raw.op == "key" and raw.tag == name:
            continue
        for write in effects.write(name, value, guard, record.places.get(name) or place):
            if name not in declared:
                if strict:
                    when = (*write.when, algebra.is_absent(key(name)))
                    detail = "Burr raises on a new key"
                    effects.hazard(Fault.REFUSED_WRITE, name, when, write.location, detail)
                effects.hazard(Fault.UNDECLARED_WRITE, name, write.when, write.location)
    for name in mutated(reader).entries:
        if name not in changes:
            changes[name] = freeze(reader, record.value(name))
    if record.loose is not FALSE:
        if not reader.gaps:
            reader.gaps["it writes keys that cannot be named; its declared writes are trusted"] = (
                None
            )
        for name in declared:
            changes[name] = choose(record.loose, outside(), changes.get(name) or record.value(name))
    wipes = FALSE if record.shared is TRUE else negate(record.shared)
    for name in declared:
        after = changes.get(name) or choose(wipes, ABSENT, key(name))
        if (missing := _lacks(after, name)) is not FALSE and not name.startswith("__"):
            effects.hazard(Fault.SKIPPED_WRITE, name, (*guard, missing), place)
    effects.end(guard, changes, wipes, record.loose)


def _lacks(value: Term, name: str) -> Term:
    """When the key is absent. A copy of another key is not, as reading that would have raised."""
    if value.op == "ite":
        return spread(value, lambda each: _lacks(each, name))
    return algebra.is_absent(value) if value is ABSENT or value.keys == {name} else FALSE


def note_discards(effects: Effects) -> None:
    reader = effects.reader
    if len(reader.used_updates) == len(reader.updates):
        return
    # In a loop or a helper one call makes several updates. One that is used clears them all.
    used = {
        (reader.updates[n][2], name) for n in reader.used_updates for name in reader.updates[n][0]
    }
    for names, guard, place in reader.updates:
        for name in names:
            if (place, name) not in used:
                redone = effects.always_writes(name, guard)
                fault = Fault.DISCARDED_AND_REDONE if redone else Fault.DISCARDED
                effects.hazard(fault, str(name), guard, place)
