"""One guarded run of a LangGraph node: what it writes, and what the channels would make of it."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

from langgraph._internal._config import recast_checkpoint_ns
from langgraph._internal._constants import CONF, CONFIG_KEY_CHECKPOINT_NS, CONFIG_KEY_READ, PUSH
from langgraph._internal._fields import get_cached_annotated_keys, get_update_as_tuples
from langgraph.errors import ParentCommand
from langgraph.types import Command, Send
from pydantic import BaseModel

from burr_validate.frameworks.guard_protocol import Rules, Watch
from burr_validate.frameworks.langgraph.guarded_channels import check_later, reduces, reduction_of

ROOT = "__root__"  # The one channel of `StateGraph(dict)`.

# In a sub-graph's configuration: the runs of the nodes around it.
_OUTER_RUNS = "__burr_validate_runs"

Writes = list[tuple[str, Any]]


class GuardScope(NamedTuple):
    graph: Any
    rules: Rules
    parent: "GuardScope | None" = None


class NodeRun:
    """A context in which the node runs."""

    def __init__(
        self,
        name: str,
        scope: GuardScope,
        input_schema: Any,
        given: Any,
        config: Any,
        checked: bool,
        is_subgraph: bool,
    ) -> None:
        self._name, self._scope, self._is_subgraph = name, scope, is_subgraph
        self._settings = settings = (config or {}).get(CONF, {})
        self.config = config
        if CONFIG_KEY_READ not in settings:  # Called by hand, outside any run of the graph.
            self._checked = False
            return
        self._checked = checked
        if is_subgraph:
            runs = (*settings.get(_OUTER_RUNS, ()), self)
            self.config = {**config, CONF: {**settings, _OUTER_RUNS: runs}}

        self._channels = settings[CONFIG_KEY_READ](list(scope.graph.channels), False)
        self._state = dict(_as_keys(self._channels.items()))
        handed = _values_in(given)
        # Of a model, LangGraph leaves out the fields that still hold a default of None.
        self._handed = {k for k, v in handed.items() if k in self._state or v is not None}
        if PUSH in config.get("metadata", {}).get("langgraph_triggers", ()):
            # What a `Send` brings is new to the state, and LangGraph drops only its unknown keys.
            kept = handed if ROOT in scope.graph.channels else scope.graph.channels
            self._given = {k: v for k, v in handed.items() if k not in kept} | self._state
        else:
            self._given = handed | self._state
        self._watch = scope.rules.watch(name)
        if checked:
            seen = {*handed, *scope.graph.schemas.get(input_schema, ())}
            for key, value in (self._given | self._channels).items():
                if key in seen:
                    self._watch.note(key, value)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        if not self._checked or error is None:
            return
        if isinstance(error, ParentCommand):
            command, here = error.args[0], self._settings.get(CONFIG_KEY_CHECKPOINT_NS, "")
            if command.graph in (here, recast_checkpoint_ns(here), self._name):
                self.finish(dataclasses.replace(command, graph=None))
            elif command.graph == Command.PARENT:
                self.finish(command)
        self._watch.abandon(dict(_as_keys(self._channels.items())))

    def finish(self, output: Any) -> Any:
        """Checks the node's output, and gives it back as it is."""
        if not self._checked:
            return output
        writes: Writes = []
        upwards: Writes = []
        for part in _parts(output):
            goes_up = isinstance(part, Command) and part.graph == Command.PARENT
            (upwards if goes_up else writes).extend(
                _writes(part, ROOT in self._scope.graph.channels)
            )

        if self._is_subgraph and isinstance(output, dict):  # Its private keys are meant to drop.
            writes = [write for write in writes if write[0] in self._scope.graph.channels]

        # A node that returns all that it was given is passing state on, not writing each key.
        written = dict(_as_keys(writes + upwards))
        passes_on = self._is_subgraph or self._handed <= {*written, *self._scope.graph.managed}
        given = self._given if passes_on else None
        now = dict(_as_keys(self._channels.items()))
        mutated = self._watch.mutated()
        for key, value in now.items():
            if key in mutated and (key not in written or self._reduces(key)):
                self._watch.check(key, value, now)
            elif ROOT in mutated and key not in written:
                self._watch.check(key, value, now, self._state)
        self._check(self._watch, writes, given)
        if upwards and (outer := self._outer_run()):
            try:
                outer._check(outer._scope.rules.watch(self._name), upwards, given)
            except ValueError:
                self._watch.undo()
                raise
        return output

    def _reduces(self, key: str) -> bool:
        return reduces(self._scope.graph.channels.get(key))

    def _outer_run(self) -> "NodeRun | None":
        runs = reversed(self._settings.get(_OUTER_RUNS, ()))
        return next((run for run in runs if run._scope is self._scope.parent), None)

    def _check(self, watch: Watch, writes: Writes, given: Mapping[str, Any] | None) -> None:
        graph = self._scope.graph
        updates: dict[str, list[Any]] = {}
        for key, value in _as_keys(writes):
            if key not in graph.managed:
                updates.setdefault(key, []).append(value)
        after = self._state | {k: v[-1] for k, v in updates.items() if not self._reduces(k)}
        for key, values in updates.items():
            if not self._reduces(key):
                for value in values:
                    watch.check(key, value, after, given)
            else:
                live, template = self._settings[CONFIG_KEY_READ].args[1], graph.channels[key]
                reduction = reduction_of(key, values, after, template, live, graph.channels)
                if not (reduction and watch.check_reduced(reduction, after, given)):
                    check_later(key, template, live, self._scope.rules.watch(self._name), after)


def _parts(output: Any) -> Iterator[Any]:
    if isinstance(output, (list, tuple)) and any(isinstance(part, Command) for part in output):
        for part in output:
            yield from _parts(part)
    elif output is not None and not isinstance(output, Send):
        yield output


def _writes(part: Any, has_root: bool) -> Writes:
    """The writes of one output, with those to unknown keys, which LangGraph would drop."""
    if isinstance(part, Command):
        update = part.update
        return _writes(update, False) if _names_in(update) else list(part._update_as_tuples())
    if has_root:
        return [(ROOT, part)]
    if isinstance(part, dict):
        return list(part.items())
    names = _names_in(part) or get_cached_annotated_keys(type(part))
    return list(get_update_as_tuples(part, names))


def _names_in(record: Any) -> list[str]:
    if isinstance(record, BaseModel):
        return list(type(record).model_fields)
    if dataclasses.is_dataclass(record):
        return [field.name for field in dataclasses.fields(record)]
    return []


def _values_in(given: Any) -> dict[str, Any]:
    if isinstance(given, dict):
        return dict(given)
    return {name: getattr(given, name, None) for name in _names_in(given)}


def _as_keys(writes: Any) -> Iterator[tuple[str, Any]]:
    """Writes by key, where the state as a whole is one dict."""
    for key, value in writes:
        if key == ROOT and isinstance(value, dict):
            yield from value.items()
        else:
            yield key, value
