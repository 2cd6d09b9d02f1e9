"""The snapshot file, version 1. `scripts/snapshot_schema.py` publishes its schema."""

import json
import os
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from burr_validate.diagnostics.plain import printable
from burr_validate.model.saved import Either, Instance, Unknown
from burr_validate.support.documents import UnreadableDocument, read_document, versioned_json
from burr_validate.support.errors import UnusableSource
from burr_validate.terms.term import ABSENT

VERSION = 1
MAX_BYTES = 16 * 1024 * 1024
_MOST_CAUSES = 20
KINDS: dict[Any, type] = {kind.__name__: kind for kind in (str, int, float, bool, list, dict)}


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class ValueRecord(_Part):
    """One thing that a key may hold."""

    type: Literal[
        "absent",
        "any",
        "null",
        "str",
        "int",
        "float",
        "bool",
        "list",
        "empty list",
        "dict",
        "object",
    ]
    value: str | int | float | bool | None = Field(
        default=None, description="Only one that the graph tests for or declares."
    )
    class_name: str | None = Field(default=None, description="Of an object, with its module.")
    fields: "dict[str, list[ValueRecord]] | None" = Field(
        default=None, description="All that it has."
    )
    item: "ValueRecord | None" = Field(default=None, description="The objects that a list holds.")


Keys = dict[str, list[ValueRecord]]


class ArrivalRecord(_Part):
    join: str
    target: str
    arrived: list[str]


class PlaceRecord(_Part):
    """Where a run can rest, and what its state holds there. A key that is not listed is absent.

    With no step to run next, the run has finished, and a caller may use its thread again.
    """

    at: list[str] = Field(default=[], description="The steps that run next.")
    after: str | None = Field(
        default=None, description="The step whose transitions say what runs next."
    )
    state: Keys = {}
    ran: list[str] = Field(
        default=[], description="The steps that have run on the shortest way here."
    )
    done: list[str] = Field(default=[], description="Those of `at` that finish before the pause.")
    pending: Keys = Field(default={}, description="What those have written.")
    arrivals: list[ArrivalRecord] = []
    arriving: list[ArrivalRecord] = Field(default=[], description="The joins that `done` reach.")
    payloads: dict[str, Keys] = Field(default={}, description="What each sent step is given.")
    questions: list[str] = Field(
        default=[], description="A digest of each question that the step asks."
    )
    inner: "dict[str, PlaceRecord]" = Field(default={}, description="The place inside a sub-graph.")
    known: list[str] = Field(
        default=[], description="Causes that this graph itself shows from here."
    )


class SnapshotDocument(_Part):
    """A graph, and each place where one of its runs can rest."""

    model_config = ConfigDict(title="burr-validate snapshot")

    version: Literal[1]
    framework: str
    steps: dict[str, list[str]] = Field(description="Each step, with those that it leads to.")
    inputs: list[str] = Field(description="What a first run must be given.")
    places: list[PlaceRecord]


def snapshot_text(document: SnapshotDocument) -> str:
    """One line for each step and place, so that a change shows as a small diff."""
    lines = []
    for name, part in document.model_dump(exclude_defaults=True).items():
        if name == "steps" and part:
            items = [f"{json.dumps(step)}: {json.dumps(part[step])}" for step in sorted(part)]
            text = "{\n    " + ",\n    ".join(items) + "\n  }"
        elif name == "places" and part:
            items = sorted({json.dumps(place, sort_keys=True) for place in part})
            text = "[\n    " + ",\n    ".join(items) + "\n  ]"
        else:
            text = json.dumps(part)
        lines.append(f'  "{name}": {text}')
    return "{\n" + ",\n".join(lines) + "\n}"


def load_snapshot(path: str | os.PathLike[str]) -> SnapshotDocument:
    """The snapshot in a file, or a ValueError that names the file and each cause."""
    try:
        return read_document(path, _parse, MAX_BYTES)
    except UnreadableDocument as cause:
        raise UnusableSource(
            f"{printable(os.fspath(path))} is not a usable snapshot: {cause}"
        ) from None


def _parse(raw: bytes) -> SnapshotDocument:
    try:
        return SnapshotDocument.model_validate(versioned_json(raw, VERSION))
    except ValidationError as error:
        faults = error.errors()[:_MOST_CAUSES]
        causes = (f"`{'.'.join(map(str, each['loc']))}`: {each['msg'].lower()}" for each in faults)
        raise ValueError(printable("; ".join(causes))) from None


def values_of(keys: Keys) -> dict[str, Any]:
    options = {name: [_value(record) for record in records] for name, records in keys.items()}
    return {name: it[0] if len(it) == 1 else Either(it) for name, it in options.items() if it}


def _value(record: ValueRecord) -> Any:
    if record.type in ("absent", "null"):
        return ABSENT if record.type == "absent" else None
    if record.type == "empty list":
        return []
    if record.item is not None:
        return Either([Unknown(list), [_value(record.item)]])
    fields = None if record.fields is None else values_of(record.fields)
    if record.type == "object":
        module, _, name = (record.class_name or "").rpartition(".")
        return Instance(module, name, fields, Unknown() if record.value is None else record.value)
    if record.value is not None:
        return record.value
    return Unknown(KINDS.get(record.type)) if fields is None else fields
