"""Tells a listener of each LangGraph graph that is compiled, and of how it is called."""

import copy
import inspect
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any, cast
from weakref import WeakKeyDictionary

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.func import entrypoint
from langgraph.graph.state import CompiledStateGraph, StateGraph
from langgraph.pregel import Pregel

from burr_validate.frameworks.fingerprints import BIRTHPLACE, Birthplace, Fingerprint, code_place
from burr_validate.frameworks.hooks import Hooks, Listener, Makeup, Policy, users_place
from burr_validate.frameworks.hooks.arguments import arguments_of
from burr_validate.frameworks.interception import HookedCall, Patches
from burr_validate.frameworks.langgraph import calls as calls
from burr_validate.frameworks.langgraph import connections
from burr_validate.frameworks.langgraph.agents.functional import builder_of, is_entrypoint
from burr_validate.model.scenario import Does
from burr_validate.terms.stand_in import StandIn

_TASK_ID = "__pregel_task_id"  # In the configuration of whatever runs inside a node.
_HOOKS = cast(Hooks, sys.modules[__name__])


def install(patches: Patches, listener: Listener, policy: Policy) -> None:
    watch = _GraphWatch(listener)
    patches.hook(StateGraph, "compile", watch.compiling)
    patches.hook(entrypoint, "__call__", watch.decorating)
    if policy is Policy.STOP:
        patches.hook(StateGraph, "__init__", watch.starting)
    for name in calls.METHODS:
        # The methods that it inherits end up in its own, but only after work of their own.
        if name in vars(Pregel) or (policy is Policy.STOP and hasattr(Pregel, name)):
            patches.hook(Pregel, name, watch.calling)


class _GraphWatch:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._threads: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()  # By checkpointer.

    def starting(self, call: HookedCall) -> None:
        setattr(call.owner, BIRTHPLACE, self._listener.birthplace())

    def compiling(self, call: HookedCall) -> Callable[[Any], None]:
        def built(graph: Any) -> None:
            connections.note_build(graph.checkpointer, call.caller)
            self._listener.built(_HOOKS, _snapshot(graph), graph)

        return built

    def decorating(self, call: HookedCall) -> Callable[[Any], None]:
        def built(app: Any) -> None:
            setattr(builder_of(app), BIRTHPLACE, self._listener.birthplace())
            connections.note_build(app.checkpointer, call.caller)
            self._listener.built(_HOOKS, app, app)

        return built

    def calling(self, call: HookedCall) -> None:
        if (
            call.caller.f_globals.get("__name__") == Pregel.__module__
        ):  # As `invoke` calls `stream`.
            return
        graph, method, arguments = call.owner, calls.METHODS[call.name], arguments_of(call)
        entry = calls.call_of(graph, method, arguments).at(users_place(call.caller))
        configs = (*call.args, call.keywords.get("config"), var_child_runnable_config.get())
        if any(_TASK_ID in _configurable(config) for config in configs):
            entry = replace(entry, brings_store=True, is_nested=True).without_config()
        connections.note_call(graph.checkpointer)
        is_first = True
        if calls.remembers(graph) and method.does is not Does.READ_SAVED:
            is_first = self._is_new(graph.checkpointer, entry.thread and entry.thread.tag)
        if entry.starts is None and (entry.state is not None or method.does is not Does.RUN):
            entry = replace(entry, starts=is_first)
        self._listener.called(_HOOKS, graph, entry)

    def _is_new(self, store: Any, thread: object) -> bool:
        if not (isinstance(store, BaseCheckpointSaver) and isinstance(store, Hashable)):
            return False
        known = self._threads.setdefault(store, set())
        name = str(thread) if isinstance(thread, (str, int)) else ""
        is_new = name not in known
        known.add(name)
        return is_new


def _configurable(config: Any) -> Mapping[str, Any]:
    found = dict.get(config, "configurable") if issubclass(type(config), dict) else None
    return found if type(found) is dict else {}


def _snapshot(graph: Any) -> Any:
    """The compiled graph with a builder of its own, since the first can be added to."""
    builder = copy.copy(graph.builder)
    for name, part in vars(graph.builder).items():
        if isinstance(part, (dict, set)):
            setattr(builder, name, part.copy())
    builder.branches.update({source: dict(group) for source, group in builder.branches.items()})
    frozen = copy.copy(graph)
    frozen.builder = builder
    return frozen


def recognises(value: object) -> bool:
    if issubclass(type(value), StateGraph):
        return bool(getattr(value, "nodes"))
    return issubclass(type(value), CompiledStateGraph) or is_entrypoint(value)


def is_step(value: object) -> bool:
    """A tool, or another runnable."""
    return any(base.__name__ == "Runnable" for base in type(value).__mro__)


def _setup(app: Any) -> frozenset[tuple[str, ...]]:
    if isinstance(app, StateGraph):
        return frozenset()
    return frozenset(
        [
            ("checkpointer", type(app.checkpointer).__qualname__),
            *(("before", name) for name in app.interrupt_before_nodes),
            *(("after", name) for name in app.interrupt_after_nodes),
        ]
    )


def key(app: Any) -> object:
    """`with_config` makes a copy, which shares the builder."""
    return id(builder_of(app)), _setup(app)


def fingerprint(app: Any) -> Fingerprint:
    builder = builder_of(app)
    wiring: list[tuple[str, ...]] = [*builder.edges]
    wiring += [(*sources, target) for sources, target in builder.waiting_edges]
    wiring += [
        (source, _place(branch.path), *sorted(set(map(str, (branch.ends or {}).values()))))
        for source, named in builder.branches.items()
        for branch in named.values()
    ]
    wiring += [(name, type(channel).__name__, "") for name, channel in builder.channels.items()]
    wiring.append((code_place(builder.state_schema), code_place(builder.input_schema)))
    return Fingerprint(
        getattr(builder, BIRTHPLACE, Birthplace()),
        frozenset((name, _place(node.runnable)) for name, node in builder.nodes.items()),
        frozenset(wiring),
        setup=_setup(app),
        finished=builder is not app,
    )


def _code(runnable: Any) -> Any:
    runnable = inspect.getattr_static(runnable, "_unguarded", runnable)  # It is the same graph.
    found = (inspect.getattr_static(runnable, name, None) for name in ("func", "afunc"))
    return next((each for each in found if each is not None), runnable)


def _place(runnable: Any) -> str:
    code = _code(runnable)
    if isinstance(code, CompiledStateGraph):
        inner = fingerprint(code)
        return repr((sorted(inner.actions), sorted(inner.wiring)))
    return "" if isinstance(code, StandIn) else code_place(code)


def makeup(app: Any) -> Makeup:
    builder = builder_of(app)
    code = [_code(node.runnable) for node in builder.nodes.values()]
    code += [_code(each.path) for group in builder.branches.values() for each in group.values()]
    for graph in [each for each in code if isinstance(each, CompiledStateGraph)]:
        code.remove(graph)
        code += makeup(graph).code
    return Makeup([node.defer for node in builder.nodes.values()], code, stands_alone=False)


def parts(app: Any) -> list[object]:
    """LangGraph merges no graphs: each one inside another is a sub-graph."""
    return []


def stored_options(app: Any) -> dict[str, Any]:
    return {}


def has_state(app: Any) -> bool:
    return False


def unseeded_reads(app: Any) -> Iterable[str]:
    return ()
