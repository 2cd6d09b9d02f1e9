"""Pydantic actions, whose body gets a model of their reads and writes."""

from types import FunctionType
from typing import Any, NamedTuple

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.burr.returns import (
    note_discards,
    refuse_state,
    refuse_unyielded,
    returned_states,
)
from burr_validate.frameworks.effects import Effects, assignments, differences
from burr_validate.interpreter.api import (
    Call,
    Record,
    choices_of,
    coerced,
    entry_hazards,
    freeze,
    kind_of,
    labels_of,
    model_expectations,
    model_view,
    mutations,
    shape_for,
    unknown_of,
)
from burr_validate.model.workflow import Expectation, Fault, Step
from burr_validate.terms.algebra import equal, holds, identical
from burr_validate.terms.logic import choose, spread
from burr_validate.terms.term import (
    ABSENT,
    NONE,
    TRUE,
    PathCondition,
    Term,
    const,
    leaves,
    lift,
    origin_of,
    symbol,
)


class Typed(NamedTuple):
    function: Any
    given: Any  # The model that the body is given.
    taken: Any  # The model that its writes must fit.


def closure_of(function: Any) -> dict[str, Any]:
    if not isinstance(function, FunctionType) or not function.__closure__:
        return {}
    cells = zip(function.__code__.co_freevars, function.__closure__)
    return {name: cell.cell_contents for name, cell in cells}


def typed_parts(function: Any) -> Typed | None:
    """What Burr's wrapper around a pydantic action holds."""
    if getattr(function, "__module__", None) != "burr.integrations.pydantic":
        return None
    cells = closure_of(function)
    return Typed(cells["fn"], cells["SubsetInputType"], cells["SubsetOutputType"])


def expectations(typed: Typed, name: str) -> list[tuple[str, Expectation]]:
    given, taken = (model_expectations(model, name).items() for model in typed[1:])
    return [(key, each._replace(writer=name)) for key, each in taken] + [
        (key, each._replace(reader=name)) for key, each in given
    ]


def read_typed(effects: Effects, step: Step, typed: Typed, inputs: Record, streaming: bool) -> None:
    execution = effects.execution
    execution.findings.hazards += entry_hazards(typed.given, step.location)
    state = execution.allocate(Record("model", {}, model_view(typed.given), TRUE, cls=typed.given))
    returns = execution.returns(typed.function, Call([], inputs.written({"state": state}, None)))
    for end in execution.at_each(returns):
        if streaming and refuse_unyielded(effects, end):
            continue
        for returned in returned_states(execution, end, streaming):
            conditions, _, record, _ = returned
            if not (record and record.style == "model"):
                fix = "yield `result, state` last" if streaming else "return the `state` model"
                if refuse_state(effects, returned, end, fix):
                    continue
            _apply(effects, step, typed, record, conditions, end.place)
            for each in (execution.heap[state.tag], record):
                if isinstance(each, Record) and each.view is not None:
                    _note_strays(effects, step, typed, each, conditions)
            execution.findings.used_updates |= (
                record.lineage if record else set(range(len(execution.findings.updates)))
            )
    note_discards(effects)


def _apply(
    effects: Effects,
    step: Step,
    typed: Typed,
    record: Record | None,
    conditions: PathCondition,
    place: Span | None,
) -> None:
    changes = dict(mutations(effects.execution).entries)
    refusing = {n for n, each in model_expectations(typed.taken).items() if each.rejects(NONE)}
    for name in step.declared_writes:
        value = freeze(effects.execution, record.value(name)) if record else symbol()
        where = record and record.places.get(name) or place
        unassigned = record.view.value(name) if record and record.view else None
        checked = {each: _validated(each, typed.taken, name) for each in leaves(value)}
        for when, option in assignments(value, unassigned, conditions):
            effects.write(name, checked[option], when, where)
        changes[name] = value = spread(value, checked.__getitem__)
        if name in refusing:
            effects.hazard(Fault.SKIPPED_WRITE, name, (*conditions, holds(value, NONE)), place)
    effects.end(conditions, changes)


def _validated(value: Term, model: Any, name: str) -> Term:
    """A value that we know little of has at least the type that it was checked against."""
    annotation = model.model_fields[name].annotation
    if value.op == "const" and value is not NONE and value is not ABSENT:
        return coerced(value, model, name)
    if value.op in ("dict", "list", "append", "put"):
        shape = shape_for(annotation)
        if shape.attributes or (shape.item and shape.item.attributes):  # It is made a model.
            return unknown_of(annotation)
    labels = labels_of(annotation)
    if labels and (value.op in ("attr", "item", "method") or not choices_of(annotation)):
        if value.op in ("attr", "call", "item", "method", "symbol"):
            chosen = const(labels[-1])
            for label in labels[-2::-1]:
                chosen = choose(
                    equal(value, lift(getattr(label, "value", label))), const(label), chosen
                )
            return (
                chosen if choices_of(annotation) else choose(identical(value, NONE), value, chosen)
            )
    if value is ABSENT or value.op in ("symbol", "call"):
        if value is ABSENT or choices_of(annotation) or value.kind is None:
            return unknown_of(annotation, origin_of(value))
    if value.kind is None and value.op not in ("key", "live", "object"):
        return value._replace(kind=kind_of(annotation))
    return value


def _note_strays(
    effects: Effects, step: Step, typed: Typed, record: Record, conditions: PathCondition
) -> None:
    execution, fields = effects.execution, typed.given.model_fields
    for name, value in record.entries.items():
        if name in step.declared_writes or name.startswith("_"):
            continue
        if name in fields or typed.given.model_config.get("extra") == "allow":
            fault, detail = Fault.DROPPED_WRITE, "Burr drops the new value"
        else:
            fault, detail = Fault.REFUSED_WRITE, "its model has no such field, and raises"
        unchanged = record._replace(entries={}).value(name)
        for when in differences(freeze(execution, value), unchanged, conditions):
            effects.hazard(fault, name, when, record.places.get(name), detail)
    for name, field in fields.items():
        changed = execution.findings.changed.get(name)
        if (
            changed
            and name not in step.declared_writes
            and (kind := kind_of(field.annotation)) in (list, dict)
        ):
            detail = f"it changes a copy of the {kind and kind.__name__}, which Burr drops"
            effects.hazard(Fault.DROPPED_WRITE, name, changed[0], changed[1], detail)
