"""Tells an observer of each Burr application that is built, and of how it is run."""

import copy
import os
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from burr.core import Application, ApplicationBuilder, State
from burr.core.graph import Graph, GraphBuilder

from burr_validate.frameworks.burr import setup
from burr_validate.frameworks.burr.runs import RUN_METHODS
from burr_validate.frameworks.fingerprints import likeness, origin, outline
from burr_validate.frameworks.observing import (
    HookedCall,
    Identity,
    ObservedBuild,
    Observer,
    Taps,
    names_in,
    users_place,
)

_MUTABLE = (list, set, dict, deque, defaultdict, OrderedDict)


def shape(graph: object) -> Hashable:
    """What stays the same from one call of an app's factory to the next. None if not Burr's."""
    if not isinstance(graph, Graph):
        return None
    actions = tuple(
        (each.name, origin(getattr(each, "_fn", each)), *map(frozenset, (each.reads, each.writes)))
        for each in graph.actions
    )
    return actions, tuple((each.from_.name, each.to.name) for each in graph.transitions)


class BurrWatch:
    def __init__(self, observer: Observer, taps: Taps) -> None:
        self._observer = observer
        self._identities: WeakKeyDictionary[Application[Any], Identity] = WeakKeyDictionary()
        self._started: WeakSet[Application[Any]] = WeakSet()
        for name in ("build", "abuild"):
            taps.tap(ApplicationBuilder, name, self._building)
        for name in RUN_METHODS:
            taps.tap(Application, name, partial(self._running, halts=not name.endswith("step")))
        taps.tap(Application, "update_state", self._updating)

    def _building(self, call: HookedCall) -> Callable[[Any], None]:
        builder = call.owner
        start = builder.start  # Loading the state of a failed step overwrites it.
        place = users_place(call.caller)

        def built(app: Application[Any]) -> None:
            build = _build(builder, app.graph, start)
            self._identities[app] = build.identity
            self._observer.built(build, place)

        return built

    def _running(self, call: HookedCall, halts: bool) -> None:
        identity = self._identities.get(call.owner)
        # Burr's methods call one another with halts of their own making.
        if identity is None or call.caller.f_globals.get("__name__") == Application.__module__:
            return
        self._started.add(call.owner)
        options = ("inputs", "halt_after", "halt_before") if halts else ("inputs",)
        given = {option: names_in(call.arguments.get(option)) for option in options}
        self._observer.ran(identity, nested=False, **given)

    def _updating(self, call: HookedCall) -> None:
        """What the caller sets before the first step is part of the starting state."""
        app, new = call.owner, call.arguments["new_state"]
        if app in self._identities and app not in self._started:
            old = app.state
            keys = [
                key for key in new if key not in old or likeness(new[key]) != likeness(old[key])
            ]
            self._observer.ran(self._identities[app], initial_state_keys=names_in(keys))


def _build(builder: Any, graph: Graph, start: str) -> ObservedBuild:
    state = setup.initial_state(builder)
    options = setup.stored_options(builder)
    if "contract" in options:  # The test may have changed the working folder.
        options["contract"] = os.path.abspath(options["contract"])
    stores = (builder.state_initializer, builder.state_persister, builder.typing_system)
    parts = [*state.values(), *graph.actions, *(each.condition for each in graph.transitions)]
    return ObservedBuild(
        identity=Identity(shape(graph), start),
        outline=(
            frozenset((key, outline(value)) for key, value in state.items()),
            frozenset(options.items()),
            tuple(map(origin, stores)),
        ),
        detail=tuple(map(likeness, parts)),
        snapshot=partial(_snapshot, builder, graph, start),
        options=options,
        stands_alone=builder.spawn_from_app_id is None,
    )


def _snapshot(builder: Any, graph: Graph, start: str) -> object:
    """A builder of the same app, safe from changes to the first and from the run's to its state."""
    twin = copy.copy(builder)
    twin.start = start
    twin.graph_builder = GraphBuilder().with_graph(graph)
    twin.lifecycle_adapters = list(builder.lifecycle_adapters)
    state = {key: _detached(value) for key, value in setup.initial_state(builder).items()}
    if builder.state_initializer is None:
        twin.state = State(state, builder.state.typing_system)
    else:
        twin.default_state = state
    return twin


def _detached(value: Any, depth: int = 4) -> Any:
    """A copy of plain containers. Other objects, such as clients, cannot safely be copied."""
    if depth == 0 or type(value) not in _MUTABLE:
        return value
    if isinstance(value, list):
        return [_detached(item, depth - 1) for item in value]
    twin = value.copy()
    if isinstance(value, dict):
        for key, item in value.items():
            twin[key] = _detached(item, depth - 1)
    return twin


watch = BurrWatch
