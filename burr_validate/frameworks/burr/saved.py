"""The runs that Burr's persisters have saved."""

import json
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

from burr.core import serde
from burr.core.application import PRIOR_STEP
from burr.core.persistence import AsyncBaseStateLoader, BaseStateLoader
from burr.core.state import FIELD_SERIALIZATION
from burr.lifecycle import PreRunStepHook, PreRunStepHookAsync

from burr_validate.frameworks.burr import setup
from burr_validate.frameworks.burr.typed import typed_parts
from burr_validate.frameworks.databases import Database, ForeignStore, database_behind, quoted
from burr_validate.frameworks.saved_runs import RunLoader, Runs, Triggers
from burr_validate.model.saved import CorruptRun, Instance, Place, SavedRun, Unknown

loads_classes = True
_COLUMNS = {"partition_key", "app_id", "sequence_id", "position", "status", "state"}


def _restored(fields: dict[str, Any]) -> Any:
    """What stands for a value that Burr's deserialisers would import or unpickle."""
    if serde.KEY not in fields:
        return fields
    module, _, name = str(fields.pop("__pydantic_class", "")).rpartition(".")
    return Instance(module, name, fields) if fields.pop(serde.KEY) == "pydantic" else Unknown()


_decode_plain = json.JSONDecoder().decode
_decode_tagged = json.JSONDecoder(object_hook=_restored).decode


def _run(
    partition: Any, app_id: Any, position: str, status: str, state: Any, history: Any
) -> SavedRun:
    place = Place((), position) if status == "completed" else Place((position,))
    label = f"{partition}/{app_id}" if partition else str(app_id)
    return tuple.__new__(SavedRun, (label, place, state, (), {}, (), {}, (), history))


def runs_in(database: Database) -> Runs:
    tables = [name for name, columns in database.tables().items() if _COLUMNS <= columns]
    tables = [
        name for name in tables if database.only is None or name.lower() == database.only.lower()
    ]
    if not tables:
        raise database.foreign("table that a Burr persister wrote")
    parts = [_runs_in_table(database, quoted(table)) for table in sorted(tables)]
    return Runs(sum(part.total for part in parts), (run for part in parts for run in part.each))


def _runs_in_table(database: Database, table: str) -> Runs:
    columns = "partition_key, app_id, position, status"
    if database.is_postgres:
        total = database.rows(f"SELECT COUNT(DISTINCT (partition_key, app_id)) FROM {table}")[0][0]
        rows = database.streamed(
            f"SELECT DISTINCT ON (partition_key, app_id) {columns}, state::text FROM {table} "
            "ORDER BY partition_key DESC, app_id DESC, sequence_id DESC"
        )
        earlier = f"FROM {table.replace('%', '%%')} WHERE partition_key = %s AND app_id = %s"
    else:
        latest = f"SELECT rowid, MAX(sequence_id) FROM {table} GROUP BY partition_key, app_id"
        rowids = [row[0] for row in database.rows(latest)]
        batches = database.by_rowid(f"SELECT {columns}, state FROM {table} WHERE rowid", rowids)
        total, rows = len(rowids), (row for batch in batches for row in batch)
        earlier = f"FROM {table} WHERE partition_key IS ? AND app_id = ?"

    def history(*run: str) -> Collection[str]:
        return {row[0] for row in database.rows(f"SELECT DISTINCT position {earlier}", run)}

    def runs() -> Iterator[SavedRun | CorruptRun]:
        for partition, app_id, position, status, text in rows:
            try:
                state = (_decode_tagged if serde.KEY in text else _decode_plain)(text)
            except (ValueError, TypeError, RecursionError):
                state = None
            run = _run(
                partition, app_id, position, status, state, partial(history, partition, app_id)
            )
            is_sound = type(state) is dict and type(position) is str
            yield run if is_sound else CorruptRun(run.id, "its state is not a JSON object")

    return Runs(total, runs())


def runs_of(store: Any, target: Any) -> Runs | Database:
    if isinstance(store, (PreRunStepHook, PreRunStepHookAsync)):
        raise ValueError(
            f"a {type(store).__name__} is a tracker, which does not list its runs:"
            " give the persister that the app saves them with"
        )
    if not isinstance(store, (BaseStateLoader, AsyncBaseStateLoader)):
        raise ForeignStore(
            f"saved takes a path, a URL or a Burr persister, not a {type(store).__name__}"
        )
    fields = vars(store)
    if database := database_behind(fields.get("connection"), fields.get("table_name")):
        return database
    if isinstance(partitions := fields.get("_storage"), Mapping):  # Burr's own, in memory.
        histories = [rows for runs in partitions.values() for rows in runs.values() if rows]
    elif isinstance(store, BaseStateLoader):  # No method lists partitions, so it is the app's own.
        partition: Any = getattr(setup.setup_of(target).builder, "partition_key", None)
        histories = [[store.load(partition, each)] for each in store.list_app_ids(partition)]
    else:
        raise ValueError(f"a live {type(store).__name__} cannot be read: give its path or URL")
    runs = (
        _run(
            last["partition_key"],
            last["app_id"],
            last["position"],
            last["status"],
            dict(last["state"]),
            partial(set, [row["position"] for row in rows]),
        )
        for rows in histories
        if (last := rows[-1])
    )
    return Runs(len(histories), runs)


def as_loaded(target: Any) -> RunLoader:
    _, entrypoint, _, builder = setup.setup_of(target)
    loads = builder is not None and builder.state_initializer is not None
    overrides = dict(builder.override_state_values or {}) if loads else {}
    overrides.update(dict.fromkeys(FIELD_SERIALIZATION.keys() - overrides.keys(), Unknown()))
    by_position = not loads or builder.resume_at_next_action

    def loaded(run: SavedRun) -> SavedRun:
        if overrides:
            given = {k: v for k, v in overrides.items() if type(v) is not Unknown or k in run.state}
            run = run._replace(state={**run.state, **given})
        if by_position:
            return run
        prior = run.state.get(PRIOR_STEP, run.place.after)
        first = (entrypoint,) if entrypoint else ()
        return run._replace(place=Place(after=prior) if type(prior) is str else Place(first))

    return loaded


def triggers(graph: Any) -> Triggers:
    return Triggers()


def declared_types(graph: Any) -> Mapping[str, Any]:
    typed = filter(None, (typed_parts(getattr(action, "_fn", None)) for action in graph.actions))
    return {name: f.annotation for each in typed for name, f in each.given.model_fields.items()}


def keeps_class(cls: type) -> bool:
    return "__pydantic_fields__" in vars(cls)


def default_fix(key: str) -> str:
    return (
        f"read it with a default, as `state.get({key!r}, ...)` or a model's field does, or set it "
        "in `override_state_values`; `default_state` does not reach a saved run"
    )
