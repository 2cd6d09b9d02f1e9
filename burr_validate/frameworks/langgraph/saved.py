"""The threads that LangGraph's checkpointers have saved."""

import copy
import itertools
import json
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from langgraph.checkpoint.base import BaseCheckpointSaver

from burr_validate.frameworks.databases import Database, ForeignStore, database_behind
from burr_validate.frameworks.langgraph.checkpoints import (
    CheckpointReader,
    PendingWrite,
    decode,
    nested,
)
from burr_validate.frameworks.saved_runs import RunLoader, Runs, Triggers
from burr_validate.model.saved import CorruptRun, SavedRun, Tracked
from burr_validate.model.workflow import Join

loads_classes = False
_KEY = "thread_id, checkpoint_ns"
_DAMAGE = (ValueError, TypeError, KeyError, AttributeError, IndexError, RecursionError)
_POSTGRES_ROWS = """
SELECT thread_id, checkpoint_ns, checkpoint_id, checkpoint::text,
  (SELECT array_agg(array[convert_to(b.channel, 'UTF8'), convert_to(b.type, 'UTF8'), b.blob])
   FROM jsonb_each_text(CASE jsonb_typeof(checkpoint -> 'channel_versions')
     WHEN 'object' THEN checkpoint -> 'channel_versions' END) v
   JOIN checkpoint_blobs b ON (b.thread_id, b.checkpoint_ns, b.channel)
     = (c.thread_id, c.checkpoint_ns, v.key) AND {is_current}
   WHERE b.type <> 'empty'),
  (SELECT array_agg(array[convert_to(w.task_id, 'UTF8'), convert_to(w.channel, 'UTF8'),
     convert_to(w.type, 'UTF8'), w.blob, convert_to(w.task_path, 'UTF8')])
   FROM checkpoint_writes w WHERE (w.thread_id, w.checkpoint_ns, w.checkpoint_id)
     = (c.thread_id, c.checkpoint_ns, c.checkpoint_id))
FROM ({latest}) c
ORDER BY thread_id DESC
"""
_POSTGRES = _POSTGRES_ROWS.format(
    is_current="b.version = v.value",
    latest="SELECT DISTINCT ON (thread_id, checkpoint_ns) * FROM checkpoints "
    "ORDER BY thread_id DESC, checkpoint_ns DESC, checkpoint_id DESC",
)
# `ShallowPostgresSaver` keeps one checkpoint for each thread, and one version of each value.
_SHALLOW_POSTGRES = _POSTGRES_ROWS.format(
    is_current="TRUE", latest="SELECT *, checkpoint ->> 'id' AS checkpoint_id FROM checkpoints"
)


class _Row(NamedTuple):
    """The latest checkpoint of a thread, or of one of its sub-graphs, still encoded."""

    thread: str
    namespace: str
    checkpoint_id: str
    kind: str | None  # None if it is decoded already.
    checkpoint: Any
    writes: Sequence[Sequence[Any]]  # Each a task, a channel, a kind, the data and a path.
    blobs: Sequence[Sequence[Any]] = ()  # Each a channel, a kind and the data.


def runs_in(database: Database) -> Runs:
    tables = database.tables()
    writes = tables.get("checkpoint_writes" if database.is_postgres else "writes")
    if writes is None or "checkpoint_ns" not in tables.get("checkpoints", ()):
        raise database.foreign("tables that a LangGraph checkpointer wrote")
    if database.is_postgres:
        total = database.rows("SELECT COUNT(DISTINCT thread_id) FROM checkpoints")[0][0]
        is_shallow = "checkpoint_id" not in tables["checkpoints"]
        rows = _postgres_rows(database, _SHALLOW_POSTGRES if is_shallow else _POSTGRES)
        return Runs(total, _threads(rows))
    latest = f"SELECT rowid, MAX(checkpoint_id) FROM checkpoints GROUP BY {_KEY} ORDER BY {_KEY}"
    rowids = [row[0] for row in database.rows(latest)]
    return Runs(len(rowids), _threads(_sqlite_rows(database, rowids, "task_path" in writes)))


def _sqlite_rows(database: Database, rowids: Sequence[int], has_paths: bool) -> Iterator[_Row]:
    own = f"SELECT {_KEY}, checkpoint_id, type, checkpoint, rowid FROM checkpoints WHERE rowid"
    path = "task_path" if has_paths else "''"
    written = (
        f"SELECT c.rowid, task_id, channel, w.type, value, {path} "
        f"FROM checkpoints c JOIN writes w USING ({_KEY}, checkpoint_id) WHERE c.rowid"
    )
    for rows, writes in zip(database.by_rowid(own, rowids), database.by_rowid(written, rowids)):
        by_row: dict[int, list[Any]] = {}
        for write in writes:
            by_row.setdefault(write[0], []).append(write[1:])
        for row in sorted(rows, key=operator.itemgetter(0)):
            yield tuple.__new__(_Row, (*row[:5], by_row.get(row[5], ()), ()))


def _postgres_rows(database: Database, query: str) -> Iterator[_Row]:
    for thread, namespace, checkpoint_id, text, blobs, writes in database.streamed(query):
        yield _Row(
            thread,
            namespace,
            checkpoint_id,
            "json",
            text,
            [
                (t.decode(), c.decode(), k and k.decode(), d, p.decode())
                for t, c, k, d, p in writes or ()
            ],
            [(channel.decode(), kind.decode(), data) for channel, kind, data in blobs or ()],
        )


def _threads(rows: Iterable[_Row]) -> Iterator[SavedRun | CorruptRun]:
    reader = CheckpointReader()
    for thread, own in itertools.groupby(rows, key=operator.attrgetter("thread")):
        try:
            runs = {}
            for row in own:
                runs[row.namespace] = row.checkpoint_id, _run(reader, row)
            run = runs[""][1] if len(runs) == 1 else nested(runs)
        except _DAMAGE:  # The error's own text may quote saved values.
            yield CorruptRun(
                str(thread), "its checkpoint is damaged, pickled, encrypted or too old"
            )
        else:
            yield run


def _value(kind: str | None, data: Any) -> Any:
    return data if kind is None else decode(kind, data, lazily=True)


def _run(reader: CheckpointReader, row: _Row) -> SavedRun:
    checkpoint = _value(row.kind, row.checkpoint)
    for channel, kind, data in row.blobs:
        checkpoint.setdefault("channel_values", {})[channel] = _value(kind, data)
    writes = []
    for task, name, kind, data, path in row.writes:
        writes.append(PendingWrite(task, name, _value(kind, data), path))
    return reader.run(str(row.thread), checkpoint, writes)


class _Decoder:
    """Takes the place of a live checkpointer's serialiser, which would import what it loads."""

    def loads_typed(self, typed: tuple[str, bytes]) -> Any:
        try:
            return decode(*typed, lazily=True)
        except _DAMAGE:
            return {}

    loads = staticmethod(json.loads)


def runs_of(store: Any, target: Any) -> Runs | Database:
    if not isinstance(store, BaseCheckpointSaver):
        raise ForeignStore(
            f"saved takes a path, a URL or a checkpointer, not a {type(store).__name__}"
        )
    if database := database_behind(vars(store).get("conn")):
        return database
    reader: Any = copy.copy(store)
    reader.serde, reader.is_setup = _Decoder(), True
    latest: dict[tuple[str, str], _Row] = {}
    for found in reader.list(None):
        config = found.config["configurable"]
        name = str(config["thread_id"]), config.get("checkpoint_ns", "")
        if name not in latest or latest[name].checkpoint_id < config["checkpoint_id"]:
            writes = [
                (task, key, None, value, "") for task, key, value in found.pending_writes or ()
            ]
            latest[name] = _Row(*name, config["checkpoint_id"], None, found.checkpoint, writes)
    return Runs(len(latest), _threads(latest[name] for name in sorted(latest)))


def as_loaded(target: Any) -> RunLoader:
    return lambda run: run


def triggers(graph: Any) -> Triggers:
    joins = {
        f"{'+'.join(sources)}:{target}": Join(frozenset(sources), target)
        for sources, target in graph.waiting_edges
    }
    parts = [
        *(Tracked("key", name) for name in graph.channels),
        *(Tracked("node", name) for name in graph.nodes),
        *(Tracked("join", name) for name in joins),
    ]
    return Triggers(joins, frozenset(parts))


def declared_types(graph: Any) -> Mapping[str, Any]:
    return {name: channel.ValueType for name, channel in graph.channels.items()}


def keeps_class(cls: type) -> bool:
    return True


def default_fix(key: str) -> str:
    return (
        f"read it with a default, as `state.get({key!r}, ...)` or a model's field does, or resume "
        f"these runs with `Command(update={{{key!r}: ...}})`"
    )
