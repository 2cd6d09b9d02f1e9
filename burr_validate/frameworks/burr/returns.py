"""What Burr does with the state that an action returns."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.burr.semantics import SEMANTICS
from burr_validate.frameworks.effects import Effects, unrun_code
from burr_validate.interpreter.api import (
    Execution,
    Record,
    Snapshot,
    View,
    content,
    freeze,
    is_coroutine,
    known_items,
    mutations,
    record_of,
)
from burr_validate.model.workflow import Fault, Hazard, Step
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
    lost,
    mapping,
    symbol,
)

_DATA = (bool, int, float, str, bytes, list, tuple, frozenset, dict)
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


def _described(execution: Execution, value: Term) -> str | None:
    """What a value certainly is, unless that may be a state."""
    if (record := record_of(execution, value)) is not None:
        names = {"dict": "dict", "model": getattr(record.cls, "__name__", "model")}
        return f"a {names[record.style]}" if record.style in names else None
    value = content(execution, value)
    if value is NONE:
        return "None"
    if lazy := unrun_code(value):
        return lazy
    return f"a {value.kind.__name__}" if value.kind and value.kind in _DATA else None


def refuse_result(
    effects: Effects, result: Term, conditions: PathCondition, place: Span | None
) -> None:
    """Burr takes only a dict for an action's result."""
    for when, option in cases(result, conditions):
        record = record_of(effects.execution, option)
        if record and (record.style == "dict" or issubclass(record.cls or object, dict)):
            continue
        is_state = record and record.style == "immutable"
        text = "a state" if is_state else _described(effects.execution, option)
        if text and option.kind is not dict:
            fix = 'put it in a dict, as in `{"result": value}`'
            refuse(
                effects, f"gives {text} as its result, where Burr needs a dict", fix, when, place
            )


def refuse(
    effects: Effects, detail: str, fix: str, when: PathCondition, place: Span | None
) -> None:
    if FALSE not in when:
        hazard = Hazard(Fault.INVALID_RETURN, "", when, place, detail, fix=fix)
        effects.execution.findings.hazards.append(hazard)


class Returned(NamedTuple):
    conditions: PathCondition
    state: Term
    record: Record | None
    result: Term | None = None


def returned_states(execution: Execution, end: Snapshot, streaming: bool) -> Iterator[Returned]:
    """The state in a returned value, which may be a result and a state."""
    value = last_yield(execution, end.value) if streaming else end.value
    result = None
    if value.op == "tuple" and len(value.args) == 2:
        result, value = value.args
    record = record_of(execution, value)
    if record is not None or value.op != "ite":
        yield Returned(end.conditions, value, record, result)
        return
    for conditions, option in cases(value, end.conditions):
        for each in returned_states(
            execution, end._replace(conditions=conditions, value=option), False
        ):
            yield each._replace(result=each.result or result)


def refuse_state(
    effects: Effects, returned: Returned, end: Snapshot, fix: str, writes: Sequence[str] = ()
) -> bool:
    """Whether what stands in the place of the state is certainly none. None skips the `writes`."""
    execution = effects.execution
    if (text := _described(execution, returned.state)) is None:
        return False
    for held in (end.value, *end.variables.values()):
        freeze(execution, held)  # The return is at fault, not the updates that it lacks.
    if returned.state is NONE and writes:
        for name in writes:
            when = returned.conditions
            effects.hazard(Fault.SKIPPED_WRITE, name, when, end.place, "returns no state")
        return True
    first = returned.result and record_of(execution, returned.result)
    detail = f"returns {text} where Burr needs the state"
    if first and first.style == "immutable":
        detail, fix = "returns the state before the result", "return `result, state`"
    elif is_coroutine(returned.state):
        fix = "make the action `async def`, and `await` the call"
    refuse(effects, detail, fix, returned.conditions, end.place)
    return True


def refuse_unyielded(effects: Effects, end: Snapshot) -> bool:
    """Whether a streaming action returns its last pair, which Burr takes only from a `yield`."""
    execution = effects.execution
    if end.value.op == "tuple" and end.value.args:  # It is no generator.
        is_refused = record_of(execution, end.value.args[-1]) is not None
    else:
        last = [each.state for each in returned_states(execution, end, streaming=True)]
        is_refused = _returns_a_value(execution, end.place) and set(last) == {NONE}
    if is_refused:
        execution.findings.used_updates.update(range(len(execution.findings.updates)))
        detail = "returns its last result and state, where Burr needs them yielded"
        refuse(effects, detail, "write `yield` in place of `return`", end.conditions, end.place)
    return is_refused


def _returns_a_value(execution: Execution, place: Span | None) -> bool:
    if place is None or not place.column:
        return False
    text = execution.sources.file(place.file).lines[place.line - 1][place.column - 1 :]
    return re.match(r"return\b\s*(?!None\b)[^\s#;]", text) is not None


def apply_states(
    effects: Effects, step: Step, returns: list[Snapshot], streaming: bool, strict: bool
) -> None:
    """`strict` is for a class with `update`, where a new undeclared key raises."""
    execution = effects.execution
    fix = "yield `result, state.update(...)` last" if streaming else "return `state.update(...)`"
    for end in execution.at_each(returns):
        if streaming and refuse_unyielded(effects, end):
            continue
        for returned in returned_states(execution, end, streaming):
            conditions, _, record, result = returned
            if record is None or record.style != "immutable":
                if refuse_state(effects, returned, end, fix, step.declared_writes):
                    continue
                execution.findings.used_updates.update(range(len(execution.findings.updates)))
            if result is not None and strict:
                refuse(effects, "returns a pair from `update`", fix, conditions, end.place)
            elif result is None and streaming and record:
                refuse(effects, "yields a state with no result", fix, conditions, end.place)
            elif result is not None:
                refuse_result(effects, result, conditions, end.place)
            is_pair = result is not None or record is None
            given = freeze(execution, result or lost()) if is_pair or strict else mapping({})
            step.results = [*step.results, given]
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
        if not isinstance(name, str) or SEMANTICS.reserves(name):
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
    for name in mutations(execution).entries:
        if name not in changes:
            changes[name] = freeze(execution, record.value(name))
    if record.open is not FALSE:
        if not execution.findings.gaps:
            execution.gap("it writes keys that cannot be named; its declared writes are trusted")
        for name in declared:
            changes[name] = choose(record.open, symbol(), changes.get(name) or record.value(name))
    clears = FALSE if record.shared is TRUE else negate(record.shared)
    for name in declared:
        after = changes.get(name) or choose(clears, ABSENT, key(name))
        if (missing := _lacks(after, name)) is not FALSE and not SEMANTICS.reserves(name):
            effects.hazard(Fault.SKIPPED_WRITE, name, (*conditions, missing), place)
    effects.end(conditions, changes, clears, record.open)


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
