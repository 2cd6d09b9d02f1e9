"""Tells a listener of each Burr application that is built, and of how it is called."""

import copy
import inspect
import sys
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, cast
from weakref import WeakKeyDictionary

from burr.core import Action, Application, ApplicationBuilder, State
from burr.core.graph import Graph, GraphBuilder

from burr_validate.frameworks.burr import calls as calls
from burr_validate.frameworks.burr import setup
from burr_validate.frameworks.fingerprints import (
    BIRTHPLACE,
    Birthplace,
    Fingerprint,
    code_place,
    fine_print,
)
from burr_validate.frameworks.hooks import Hooks, Listener, Makeup, Policy, users_place
from burr_validate.frameworks.hooks.arguments import Arguments, arguments_of
from burr_validate.frameworks.interception import HookedCall, Patches
from burr_validate.model.scenario import Does, RunCall
from burr_validate.terms.term import mapping, symbol

# Attributes of ours on a builder: the graphs it was given, and whether `build` was called.
_PARTS = "_burr_validate_parts"
_FINISHED = "_burr_validate_finished"
_MUTABLE = (list, set, dict, deque, defaultdict, OrderedDict)

# A graph's builder, by the list of transitions, which every copy of the graph shares.
_builders: dict[int, tuple[object, Any]] = {}
_HOOKS = cast(Hooks, sys.modules[__name__])


def install(patches: Patches, listener: Listener, policy: Policy) -> None:
    watch = _ApplicationWatch(listener)
    for name in calls.METHODS:
        if hasattr(Application, name):
            patches.hook(Application, name, watch.calling)
    if policy is Policy.OBSERVE:
        for name in calls.VOCABULARY.finishers:
            patches.hook(ApplicationBuilder, name, watch.building)
        return
    for builder in (GraphBuilder, ApplicationBuilder):
        patches.hook(builder, "__init__", watch.starting)
    patches.hook(GraphBuilder, "with_graph", _merging)
    patches.hook(GraphBuilder, "build", watch.building_graph)

    def build(builder: Any) -> Any:
        setup.finished_graph(builder)
        frozen = _snapshot(builder)
        application = _without_stores(frozen)
        listener.built(_HOOKS, frozen, application, last_call=True)
        return application

    async def abuild(builder: Any) -> Any:
        builder._is_async = True
        return build(builder)

    patches.replace(ApplicationBuilder, "build", build)
    patches.replace(ApplicationBuilder, "abuild", abuild)


class _ApplicationWatch:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._last_runs: WeakKeyDictionary[Any, RunCall] = WeakKeyDictionary()

    def starting(self, call: HookedCall) -> None:
        if not call.caller.f_globals.get("__name__", "").startswith("burr.core."):
            setattr(call.owner, BIRTHPLACE, self._listener.birthplace())

    def building_graph(self, call: HookedCall) -> Callable[[Any], None]:
        def built(graph: Graph) -> None:
            _builders[id(graph.transitions)] = graph.transitions, call.owner
            if hasattr(call.owner, BIRTHPLACE):
                self._listener.built(_HOOKS, graph, graph)

        return built

    def building(self, call: HookedCall) -> Callable[[Any], None] | None:
        if call.owner.graph_builder is None:  # Burr is about to refuse it.
            return None
        frozen = _snapshot(call.owner)  # Now, as loading a saved run changes the builder.
        frozen._is_async = frozen.is_async or call.name == "abuild"
        return lambda app: self._listener.built(_HOOKS, frozen, app)

    def calling(self, call: HookedCall) -> None:
        # Burr's methods call one another with halts of their own making.
        if call.caller.f_globals.get("__name__") == Application.__module__:
            return
        app, method = call.owner, calls.METHODS[call.name]
        writes = method.does is Does.WRITE_SAVED
        last = self._last_runs.get(app)
        entry = replace(
            calls.call_of(app, method, _changes(call) if writes else arguments_of(call)),
            location=users_place(call.caller),
            starts=False if last else None if calls.remembers(app) else True,
            follows=[last] if last else (),
            chooses_steps=calls.CHOOSER in vars(app),
        )
        if not writes:
            self._last_runs[app] = replace(entry, follows=())
        self._listener.called(_HOOKS, app, entry)


def _merging(call: HookedCall) -> None:
    graphs = (*call.args, *call.keywords.values())
    setattr(call.owner, _PARTS, (*getattr(call.owner, _PARTS, ()), *graphs))


def _changes(call: HookedCall) -> Arguments:
    """`update_state` is given the whole state. Its writes are the keys that differ."""
    old = call.owner.state
    changed = {
        name: symbol()
        for new in (*call.args, *call.keywords.values())
        if isinstance(new, State)
        for name in new
        if name not in old or fine_print(new[name]) != fine_print(old[name])
    }
    return Arguments([mapping(changed)], {})


def _snapshot(builder: Any) -> Any:
    """The builder as it is now. The user's code may go on to change it, or a run its state."""
    frozen = copy.copy(builder)
    graphs = frozen.graph_builder = copy.copy(builder.graph_builder)
    graphs.actions, graphs.transitions = list(graphs.actions or ()), list(graphs.transitions or ())
    frozen.lifecycle_adapters = list(builder.lifecycle_adapters)
    state = {name: _detached(value) for name, value in setup.initial_state(builder).items()}
    if builder.state_initializer is not None:
        frozen.default_state = state
    elif builder.state is not None:
        frozen.state = State(state, builder.state.typing_system)
    setattr(frozen, _FINISHED, True)
    return frozen


def _detached(value: Any, depth: int = 4) -> Any:
    """A copy of plain containers. Other objects, such as clients, cannot safely be copied."""
    if depth == 0 or type(value) not in _MUTABLE:
        return value
    if isinstance(value, list):
        return [_detached(item, depth - 1) for item in value]
    twin = value.copy()
    if isinstance(value, dict):
        for name, item in value.items():
            twin[name] = _detached(item, depth - 1)
    return twin


def _without_stores(builder: Any) -> Any:
    """A real application at the start of a first run, with no hook, persister or tracker."""
    bare = copy.copy(builder)
    bare.state = State({**setup.initial_state(builder)})
    bare.lifecycle_adapters = []
    bare.state_persister = bare.state_initializer = bare.tracker = None
    application = bare._build_common()
    application._builder = builder
    return application


def recognises(value: object) -> bool:
    if issubclass(type(value), ApplicationBuilder):
        value = getattr(value, "graph_builder")
    if issubclass(type(value), GraphBuilder):
        return bool(getattr(value, "actions"))
    return issubclass(type(value), (Application, Graph))


def is_step(value: object) -> bool:
    if isinstance(value, type):
        return issubclass(value, Action)
    return (
        isinstance(value, Action) or inspect.isfunction(value) and "action_function" in vars(value)
    )


def key(app: Any) -> object:
    return id(app.transitions if isinstance(app, Graph) else app)


def _builder_of(app: Any) -> Any:
    if isinstance(app, Application):
        return app.builder
    if isinstance(app, Graph):
        return _builders.get(id(app.transitions), (None, None))[1]
    return app


def _graph_of(app: Any) -> Any:
    return app.graph if isinstance(app, Application) else getattr(app, "graph_builder", app)


def fingerprint(app: Any) -> Fingerprint:
    builder, graph = _builder_of(app), _graph_of(app)
    actions = [(action.name, code_place(_code(action))) for action in graph.actions]
    if isinstance(graph, Graph):
        wiring = [(arrow.from_.name, arrow.to.name) for arrow in graph.transitions]
    else:  # Read as it is: it may be only the start of a graph, which Burr would refuse to build.
        wiring = [(source, target) for source, target, _ in graph.transitions]
    is_set_up = isinstance(builder, ApplicationBuilder)
    return Fingerprint(
        getattr(builder, BIRTHPLACE, Birthplace()),
        frozenset(actions),
        frozenset(wiring),
        builder.start if is_set_up else None,
        frozenset((str(key),) for key in (setup.initial_state(builder) if is_set_up else ())),
        isinstance(app, Application) or hasattr(app, _FINISHED),
    )


def _code(action: Any) -> Any:
    return vars(action).get("_fn", action)


def makeup(app: Any) -> Makeup:
    builder, graph = _builder_of(app), _graph_of(app)
    arrows = graph.transitions
    code = [*graph.actions, *(it.condition if isinstance(graph, Graph) else it[2] for it in arrows)]
    if not isinstance(builder, ApplicationBuilder):
        return Makeup([], code, stands_alone=False)
    stores = (builder.state_initializer, builder.state_persister, builder.typing_system)
    settings = [*setup.initial_state(builder).values(), *stores]
    return Makeup(settings, code, stands_alone=builder.spawn_from_app_id is None)


def parts(app: Any) -> list[object]:
    found: dict[int, object] = {}
    waiting = [app]
    while waiting:
        builder = _builder_of(waiting.pop())
        for part in getattr(getattr(builder, "graph_builder", builder), _PARTS, ()):
            if id(part) not in found:
                waiting.append(found.setdefault(id(part), part))
    return list(found.values())


def stored_options(app: Any) -> dict[str, Any]:
    return setup.stored_options(app)


def has_state(app: Any) -> bool:
    return isinstance(app, (Application, ApplicationBuilder))


def unseeded_reads(app: Any) -> Iterable[str]:
    found = setup.setup_of(app)
    declared = (key for entry in setup.declarations(found.graph) for key in entry.reads)
    return [key for key in dict.fromkeys(declared) if key not in (found.state or ())]
