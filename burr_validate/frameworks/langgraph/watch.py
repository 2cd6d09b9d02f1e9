"""Tells an observer of each LangGraph graph that is compiled, and of how it is run."""

import copy
import dataclasses
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.graph.state import CompiledStateGraph, StateGraph
from langgraph.pregel import Pregel
from langgraph.types import Command
from pydantic import BaseModel

from burr_validate.frameworks.fingerprints import likeness, origin
from burr_validate.frameworks.langgraph.runs import STREAM_METHODS
from burr_validate.frameworks.observing import (
    HookedCall,
    Identity,
    ObservedBuild,
    Observer,
    Taps,
    names_in,
    users_place,
)

_TASK_ID = "__pregel_task_id"  # In the configuration of whatever runs inside a node.


def shape(graph: object) -> Hashable:
    """What stays the same from one call of a graph's factory to the next. None if no builder."""
    if not isinstance(graph, StateGraph):
        return None
    return (
        tuple((name, _runnable_shape(node.runnable)) for name, node in graph.nodes.items()),
        frozenset(graph.edges | graph.waiting_edges),
        tuple(
            (source, _runnable_shape(branch.path), frozenset((branch.ends or {}).values()))
            for source, branches in graph.branches.items()
            for branch in branches.values()
        ),
        tuple((key, type(channel)) for key, channel in graph.channels.items()),
        tuple(map(origin, (graph.state_schema, graph.input_schema))),
    )


def _runnable_shape(runnable: Any) -> Hashable:
    if isinstance(runnable, CompiledStateGraph):
        return shape(runnable.builder)
    return origin(_function(runnable))


def _function(runnable: Any) -> Any:
    return getattr(runnable, "func", None) or getattr(runnable, "afunc", None) or runnable


class LangGraphWatch:
    def __init__(self, observer: Observer, taps: Taps) -> None:
        self._observer = observer
        # Kept for builders too, since `with_config` runs a copy of the compiled graph.
        self._identities: WeakKeyDictionary[Any, Identity] = WeakKeyDictionary()
        self._threads_run: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()
        taps.tap(StateGraph, "compile", self._compiling)
        for name in STREAM_METHODS:
            taps.tap(Pregel, name, self._running)
        for name in ("update_state", "aupdate_state"):
            taps.tap(Pregel, name, self._updating)

    def _compiling(self, call: HookedCall) -> Callable[[Any], None]:
        def compiled(graph: Any) -> None:
            build = _build(graph)
            self._identities[graph] = self._identities[graph.builder] = build.identity
            self._observer.built(build, users_place(call.caller))

        return compiled

    def _running(self, call: HookedCall) -> None:
        graph = call.owner
        if (identity := self._identity(graph)) is None:
            return
        self._threads_run.setdefault(graph, set()).add(_thread(call))
        options = {}
        if (keys := _keys(call.arguments["input"])) is not None:
            options["initial_state_keys"] = keys
        for when in ("before", "after"):
            if nodes := call.arguments.get(f"interrupt_{when}"):
                options[f"halt_{when}"] = names_in(graph.builder.nodes if nodes == "*" else nodes)
        configs = (call.arguments.get("config"), var_child_runnable_config.get())
        nested = any(_TASK_ID in _configurable(config) for config in configs)
        self._observer.ran(identity, nested=nested, **options)

    def _updating(self, call: HookedCall) -> None:
        """What the caller puts on a thread before its first run is part of the starting state."""
        identity, keys = self._identity(call.owner), _keys(call.arguments["values"])
        if identity and keys and _thread(call) not in self._threads_run.get(call.owner, ()):
            self._observer.ran(identity, initial_state_keys=keys)

    def _identity(self, graph: Any) -> Identity | None:
        if not isinstance(graph, CompiledStateGraph):
            return None
        return self._identities.get(graph) or self._identities.get(graph.builder)


def _configurable(config: Any) -> Mapping[str, Any]:
    return (config.get("configurable") or {}) if isinstance(config, Mapping) else {}


def _thread(call: HookedCall) -> str:
    return str(_configurable(call.arguments.get("config")).get("thread_id"))


def _keys(given: Any) -> list[str] | None:
    """The keys that an input sets. None for a resumption, which says nothing of the start."""
    if isinstance(given, Command):
        return _keys(given.update) if given.resume is None else None
    if isinstance(given, Mapping):
        return names_in(given)
    if isinstance(given, BaseModel):
        return [key for key, value in given if value is not None or key in given.model_fields_set]
    if dataclasses.is_dataclass(given):
        return [field.name for field in dataclasses.fields(given)]
    return None


def _build(graph: Any) -> ObservedBuild:
    builder = graph.builder
    runnables = [node.runnable for node in builder.nodes.values()]
    runnables += [each.path for group in builder.branches.values() for each in group.values()]
    interrupts = (graph.interrupt_before_nodes, graph.interrupt_after_nodes)
    return ObservedBuild(
        identity=Identity(shape(builder)),
        outline=(
            origin(graph.checkpointer),
            tuple(map(frozenset, interrupts)),
            tuple(node.defer for node in builder.nodes.values()),
        ),
        detail=tuple(likeness(_function(runnable)) for runnable in runnables),
        snapshot=partial(_snapshot, graph),
        options={},
        stands_alone=False,
    )


def _snapshot(graph: Any) -> object:
    """The compiled graph with a builder of its own, since the first can be added to."""
    builder = copy.copy(graph.builder)
    for name, part in vars(graph.builder).items():
        if isinstance(part, (dict, set)):
            setattr(builder, name, part.copy())
    builder.branches.update({source: dict(group) for source, group in builder.branches.items()})
    twin = copy.copy(graph)
    twin.builder = builder
    return twin


watch = LangGraphWatch
