"""Patches Burr, for the rest of the process, so that building records and nothing runs."""

import copy
import inspect
import sys
from collections.abc import Iterable
from typing import Any

from burr.core import Action, Application, ApplicationBuilder, State
from burr.core.graph import Graph, GraphBuilder

from burr_validate.frameworks.burr import setup
from burr_validate.frameworks.burr.runs import RUN_METHODS
from burr_validate.frameworks.burr.stores import disarm_stores
from burr_validate.frameworks.interception import ORIGIN, Listener, Origin, Outline, code_place
from burr_validate.terms.stand_in import StandIn

# Attributes of ours on a builder: the graphs it was given, and whether `build` was called.
_PARTS = "_burr_validate_parts"
_FINISHED = "_burr_validate_finished"

# A graph's builder, by the list of transitions, which every copy of the graph shares.
_builders: dict[int, tuple[object, Any]] = {}


def arm(listener: Listener) -> None:
    disarm_stores()
    _watch_graph_builder(listener)
    _watch_application_builder(listener)
    for name in RUN_METHODS:
        if hasattr(Application, name):
            setattr(Application, name, _stopper(listener, getattr(Application, name)))
    setattr(Graph, "visualize", lambda *_, **__: None)  # It writes files and opens a viewer.


def _mark_origins(builder_class: Any, listener: Listener) -> None:
    stock = builder_class.__init__

    def __init__(self: Any) -> None:
        stock(self)
        if not sys._getframe(1).f_globals.get("__name__", "").startswith("burr.core."):
            setattr(self, ORIGIN, listener.origin())

    builder_class.__init__ = __init__


def _watch_graph_builder(listener: Listener) -> None:
    stock_build, stock_with_graph = GraphBuilder.build, GraphBuilder.with_graph

    def with_graph(self: GraphBuilder, graph: Graph) -> GraphBuilder:
        setattr(self, _PARTS, (*getattr(self, _PARTS, ()), graph))
        return stock_with_graph(self, graph)

    def build(self: GraphBuilder) -> Graph:
        graph = stock_build(self)
        _builders[id(graph.transitions)] = graph.transitions, self
        if hasattr(self, ORIGIN):
            listener.built(graph, graph)
        return graph

    _mark_origins(GraphBuilder, listener)
    setattr(GraphBuilder, "with_graph", with_graph)
    setattr(GraphBuilder, "build", build)


def _watch_application_builder(listener: Listener) -> None:
    stock_with_state = ApplicationBuilder.with_state
    stock_initialize_from = ApplicationBuilder.initialize_from

    def with_state(self: Any, state: Any = None, **values: Any) -> Any:
        held = state._state if isinstance(state, State) else state
        return stock_with_state(self, State({**held}) if _is_stub(held) else state, **values)

    def initialize_from(self: Any, *arguments: Any, **keywords: Any) -> Any:
        stock_initialize_from(self, *arguments, **keywords)
        if _is_stub(self.default_state):
            self.default_state = {**self.default_state}
        return self

    def build(self: Any) -> Any:
        setup.finished_graph(self)
        frozen = _snapshot(self)
        application = _without_stores(frozen)
        listener.built(frozen, application, last_call=True)
        return application

    async def abuild(self: Any) -> Any:
        return build(self)

    _mark_origins(ApplicationBuilder, listener)
    for method in (with_state, initialize_from, build, abuild):
        setattr(ApplicationBuilder, method.__name__, method)
    setattr(ApplicationBuilder, "with_tracker", lambda self, *_, **__: self)


def _is_stub(state: object) -> bool:
    """Unpacking a stub gives no keys, and tells the loader that some may be hidden."""
    return isinstance(state, StandIn)


def _snapshot(builder: Any) -> Any:
    """The builder as it is now. The user's code may go on to change it and build again."""
    frozen = copy.copy(builder)
    graphs = frozen.graph_builder = copy.copy(builder.graph_builder)
    graphs.actions, graphs.transitions = list(graphs.actions), list(graphs.transitions)
    if builder.state_initializer is not None:
        frozen.default_state = {**(builder.default_state or {})}
    setattr(frozen, _FINISHED, True)
    return frozen


def _without_stores(builder: Any) -> Any:
    """A real application at the start of a first run, with no hook, persister or tracker."""
    bare = copy.copy(builder)
    bare.state = State({**setup.initial_state(builder)})
    bare.lifecycle_adapters = []
    bare.state_persister = bare.state_initializer = bare.tracker = None
    application = bare._build_common()
    application._builder = builder
    return application


def _stopper(listener: Listener, stock: Any) -> Any:
    def stop(self: Any, *arguments: Any, **keywords: Any) -> None:
        given = inspect.signature(stock).bind_partial(self, *arguments, **keywords).arguments
        listener.ran(self, {name: it for name, it in given.items() if name.startswith("halt_")})

    return stop


def recognises(value: object) -> bool:
    """Whether it is an app. A builder that has no actions yet is not."""
    if issubclass(type(value), ApplicationBuilder):
        value = getattr(value, "graph_builder")
    if issubclass(type(value), GraphBuilder):
        return bool(getattr(value, "actions"))
    return issubclass(type(value), (Application, Graph))


def is_step(value: object) -> bool:
    """Whether it is an action or a class of actions, which only a run may call."""
    if isinstance(value, type):
        return issubclass(value, Action)
    return (
        isinstance(value, Action) or inspect.isfunction(value) and "action_function" in vars(value)
    )


def key(app: Any) -> object:
    """Equal for two objects that stand for one build."""
    return id(app.transitions if isinstance(app, Graph) else app)


def _builder_of(app: Any) -> Any:
    if isinstance(app, Application):
        return app.builder
    if isinstance(app, Graph):
        return _builders.get(id(app.transitions), (None, None))[1]
    return app


def outline(app: Any) -> Outline:
    builder = _builder_of(app)
    graph = app.graph if isinstance(app, Application) else getattr(app, "graph_builder", app)
    actions = [(action.name, code_place(getattr(action, "fn", action))) for action in graph.actions]
    if isinstance(graph, Graph):
        wiring = [(arrow.from_.name, arrow.to.name) for arrow in graph.transitions]
    else:  # Read as it is: it may be only the start of a graph, which Burr would refuse to build.
        wiring = [(source, target) for source, target, _ in graph.transitions]
    if isinstance(builder, ApplicationBuilder):
        wiring.append(("<start>", str(builder.start)))
        wiring += [("<key>", key) for key in setup.initial_state(builder)]
    return Outline(
        getattr(builder, ORIGIN, Origin()),
        frozenset(actions),
        frozenset(wiring),
        isinstance(app, Application) or hasattr(app, _FINISHED),
    )


def parts(app: Any) -> list[object]:
    """The graphs that were merged into it by `with_graph`, at any depth."""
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
    """The keys that it declares as reads, and that its initial state lacks."""
    found = setup.setup_of(app)
    declared = (key for entry in setup.declarations(found.graph) for key in entry.reads)
    return [key for key in dict.fromkeys(declared) if key not in (found.state or ())]
