"""Pydantic actions, whose body gets a model of their reads and writes."""

from types import FunctionType
from typing import Any, NamedTuple

from burr_validate.frontends.annotations import kind_of, model_expectations
from burr_validate.frontends.burr.returns import returned_states
from burr_validate.frontends.effects import Effects, differences
from burr_validate.frontends.models import entry_hazards, model_view
from burr_validate.model.algebra import holds
from burr_validate.model.location import Location
from burr_validate.model.logic import spread
from burr_validate.model.terms import ABSENT, NONE, TRUE, Guard, Term, outside
from burr_validate.model.workflow import Expectation, Fault, Step
from burr_validate.source.machine import Call
from burr_validate.source.objects import choices_of, unknown_of
from burr_validate.source.records import Record
from burr_validate.source.values import freeze, mutated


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
    reader = effects.reader
    reader.hazards += entry_hazards(typed.given, step.location)
    state = reader.allocate(Record("model", {}, model_view(typed.given), TRUE, cls=typed.given))
    returns = reader.returns(typed.function, Call([], inputs.written({"state": state}, None)))
    for end in reader.at_each(returns):
        for guard, value, record in returned_states(reader, end, streaming):
            if value is NONE:
                for name in step.declared_writes:
                    effects.hazard(Fault.SKIPPED_WRITE, name, guard, end.place, "returns no state")
                continue
            _apply(effects, step, typed, record, guard, end.place)
            for each in (reader.heap[state.tag], record):
                if isinstance(each, Record) and each.view is not None:
                    _note_strays(effects, step, typed, each, guard)


def _apply(
    effects: Effects,
    step: Step,
    typed: Typed,
    record: Record | None,
    guard: Guard,
    place: Location | None,
) -> None:
    changes = dict(mutated(effects.reader).entries)
    refusing = {n for n, each in model_expectations(typed.taken).items() if each.rejects(NONE)}
    for name in step.declared_writes:
        annotation = typed.taken.model_fields[name].annotation
        value = freeze(effects.reader, record.value(name)) if record else outside()
        changes[name] = value = spread(value, lambda each: _validated(each, annotation))
        if record is None or record.view is None or name in record.entries:
            effects.write(name, value, guard, record and record.places.get(name) or place)
        if name in refusing:
            effects.hazard(Fault.SKIPPED_WRITE, name, (*guard, holds(value, NONE)), place)
    effects.end(guard, changes)


def _validated(value: Term, annotation: Any) -> Term:
    """A value that we know little of has at least the type that it was checked against."""
    if value is ABSENT or value.op in ("outside", "call"):
        if value is ABSENT or choices_of(annotation) or value.kind is None:
            source = value.tag[1] if value.op == "outside" else ""
            return unknown_of(annotation, source)
    if value.kind is None and value.op not in ("key", "live", "object"):
        return value._replace(kind=kind_of(annotation))
    return value


def _note_strays(effects: Effects, step: Step, typed: Typed, record: Record, guard: Guard) -> None:
    reader, fields = effects.reader, typed.given.model_fields
    for name, value in record.entries.items():
        if name in step.declared_writes or name.startswith("_"):
            continue
        if name in fields or typed.given.model_config.get("extra") == "allow":
            fault, detail = Fault.DROPPED_WRITE, "Burr drops the new value"
        else:
            fault, detail = Fault.REFUSED_WRITE, "its model has no such field, and raises"
        unchanged = record._replace(entries={}).value(name)
        for when in differences(freeze(reader, value), unchanged, guard):
            effects.hazard(fault, name, when, record.places.get(name), detail)
    for name, field in fields.items():
        changed = reader.memo.get(("changed", name))
        if changed and name not in step.declared_writes and kind_of(field.annotation) is list:
            detail = "it changes a copy of the list, which Burr drops"
            effects.hazard(Fault.DROPPED_WRITE, name, changed[0], changed[1], detail)
