"""Makes runs of LangGraph's checkpoints, without importing or unpickling anything."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import ormsgpack

from burr_validate.model.saved import (
    Arrival,
    Instance,
    Packed,
    Place,
    Question,
    SavedRun,
    Tracked,
    Unknown,
)

_NEXT, _JOIN, _SENDS = "branch:to:", "join:", "__pregel_tasks"
_INTERRUPT, _RESUME, _ERROR = "__interrupt__", "__resume__", "__error__"
_PULL = "~__pregel_pull, "  # How the path of a node's own task starts.
_OF_CLASSES = range(6)  # The extension types that hold a module, a class and its arguments.
_FORMAT = 4


class PendingWrite(NamedTuple):
    task_id: str
    channel: str
    value: Any
    path: str = ""


class _Extension(Packed):
    __slots__ = ("code", "data")

    def __init__(self, code: int, data: bytes) -> None:
        self.code, self.data = code, data

    def opened(self) -> Any:
        return _unpacked(self.code, self.data)


def decode(kind: str | None, data: Any, lazily: bool = False) -> Any:
    """Raises a ValueError for bytes that are damaged. A pickled or encrypted value is unknown."""
    if kind == "msgpack":
        hook = _Extension if lazily else _unpacked
        return ormsgpack.unpackb(data, ext_hook=hook, option=ormsgpack.OPT_NON_STR_KEYS)
    if kind == "json":
        return json.loads(data)
    return None if kind == "null" else Unknown()


def _unpacked(code: int, data: bytes) -> Any:
    if code not in _OF_CLASSES:
        return Unknown()
    module, name, given, *_ = decode("msgpack", data)
    if (module, name) == ("langgraph.types", "Send"):
        return given[0], given[1]
    return Instance(module, name, *((given,) if isinstance(given, dict) else (None, given)))


def _opened(value: Any) -> Any:
    """Objects in a list stay packed: a chat's messages are most of a checkpoint."""
    return value.opened() if type(value) is _Extension else value


def join_name(channel: str) -> tuple[str, str]:
    sources, _, target = channel.removeprefix(_JOIN).rpartition(":")
    return f"{sources}:{target}", target


def tracked(channel: str) -> Tracked:
    if channel.startswith(_NEXT):
        return Tracked("node", channel.removeprefix(_NEXT))
    return (
        Tracked("join", join_name(channel)[0])
        if channel.startswith(_JOIN)
        else Tracked("key", channel)
    )


class _Layout(NamedTuple):
    """What checkpoints with the same channels have in common."""

    place: Place
    keys: tuple[str, ...]
    joins: tuple[str, ...]
    unsaved: tuple[str, ...]  # Keys that have a version, and no value in the checkpoint itself.


class CheckpointReader:
    def __init__(self) -> None:
        self._layouts: dict[tuple[object, ...], _Layout] = {}

    def run(self, thread: str, checkpoint: Any, writes: Sequence[PendingWrite]) -> SavedRun:
        """Raises a ValueError, KeyError or TypeError for what is not a checkpoint."""
        if type(checkpoint) is not dict:
            raise ValueError("it is pickled, encrypted or not a checkpoint")
        if checkpoint["v"] < _FORMAT:
            raise ValueError("it has the format of a LangGraph older than 0.6")
        values, versions = checkpoint["channel_values"], checkpoint["channel_versions"]
        seen = checkpoint["versions_seen"]
        resumed = seen.get(_INTERRUPT)
        changed = [c for c in versions if versions[c] != resumed.get(c)] if resumed else versions
        mark = tuple(values), tuple(versions), tuple(seen), tuple(changed) if resumed else None
        if (layout := self._layouts.get(mark)) is None:
            layout = self._layouts[mark] = _layout(values, versions, seen, changed)
        place, payloads = layout.place, [*map(_opened, values.get(_SENDS) or ())]
        if layout.joins:
            place = place._replace(arrivals=tuple(_arrivals(layout.joins, values)))
        if not (place.at or place.arrivals or payloads):
            return SavedRun(thread, place, {name: values[name] for name in layout.keys})
        state = {name: _opened(values[name]) for name in layout.keys}
        run = SavedRun(thread, place, state, payloads, unsaved=layout.unsaved)
        return _with_writes(run, writes) if writes else run


def _is_key(channel: str) -> bool:
    return not channel.startswith((_NEXT, _JOIN, "__"))


def _layout(values: Any, versions: Any, seen: Any, changed: Iterable[str]) -> _Layout:
    place = Place(
        at=tuple(sorted(name.removeprefix(_NEXT) for name in values if name.startswith(_NEXT))),
        ran=frozenset(name for name in seen if not name.startswith("__")),
        unseen=frozenset(tracked(name) for name in changed if not name.startswith("__")),
    )
    return _Layout(
        place,
        tuple(sorted(filter(_is_key, values))),
        tuple(name for name in values if name.startswith(_JOIN)),
        tuple(name for name in versions if _is_key(name) and name not in values),
    )


def _arrivals(channels: Sequence[str], values: Mapping[str, Any]) -> Iterable[Arrival]:
    for channel in channels:
        held = values[channel]
        held = held[0] if isinstance(held, (list, tuple)) else held  # A deferred join has a flag.
        sources = decode("msgpack", held.data)[2] if type(held) is _Extension else held
        if sources:
            yield Arrival(*join_name(channel), frozenset(sources))


def _with_writes(run: SavedRun, writes: Sequence[PendingWrite]) -> SavedRun:
    """Those of a step that did not end: its questions, and what its finished tasks wrote."""
    unfinished = {each.task_id for each in writes if each.channel in (_INTERRUPT, _ERROR)}
    finished = [w for w in writes if w.task_id not in unfinished and w.channel != _RESUME]
    answers = {
        w.task_id: len(w.value) for w in writes if w.channel == _RESUME and type(w.value) is list
    }
    questions = [
        Question(answers.get(write.task_id, 0), (each.fields or {}).get("value"))
        for write in writes
        if write.channel == _INTERRUPT and isinstance(write.value, (list, tuple))
        for each in map(_opened, write.value)
        if type(each) is Instance
    ]
    if not finished:
        return run._replace(questions=questions)
    done = frozenset(each.path.removeprefix(_PULL) for each in finished)
    arriving = tuple(
        Arrival(*join_name(each.channel), frozenset([each.value]))
        for each in finished
        if each.channel.startswith(_JOIN)
    )
    return run._replace(
        place=run.place._replace(done=None if "" in done else done, arriving=arriving),
        pending={each.channel: _opened(each.value) for each in finished if _is_key(each.channel)},
        questions=questions,
    )


def nested(runs: Mapping[str, tuple[str, SavedRun]], namespace: str = "") -> SavedRun:
    """A thread's run, with those of its sub-graphs. Each has the id of its latest checkpoint."""
    latest, run = runs[namespace]
    inner = {}
    for name, (checkpoint_id, _) in sorted(runs.items(), key=lambda each: each[1][0]):
        parent, _, last = name.rpartition("|")
        node = last.partition(":")[0]
        if name and parent == namespace and checkpoint_id > latest:
            inner[node] = nested(runs, name)
    return run._replace(inner=inner) if inner else run
