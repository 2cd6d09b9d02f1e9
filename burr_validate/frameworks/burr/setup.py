"""What a Burr builder, graph or application was given, found without building or loading."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from burr.core import Application, ApplicationBuilder, Condition
from burr.core.application import PRIOR_STEP, _validate_start
from burr.core.graph import Graph, GraphBuilder

from burr_validate.frameworks.burr.semantics import SEMANTICS
from burr_validate.model.declaration import Declaration

if not hasattr(Condition, "_parse_kwarg"):  # Asking for the version would slow each start.
    raise ImportError(
        "burr-validate needs apache-burr 0.42 or later, and an older Burr is installed: run "
        "`pip uninstall burr`, then `pip install --force-reinstall apache-burr`"
    )

# Attributes of ours on a builder.
_OPTIONS = "_burr_validate_options"
_FIRST_START = "_burr_validate_first_start"


class Setup(NamedTuple):
    graph: Graph
    entrypoint: str | None = None
    state: Mapping[str, Any] | None = None  # None for a bare graph, whose state is not known.
    builder: Any = None


def is_burr(target: object) -> bool:
    return isinstance(target, (ApplicationBuilder, Application, Graph, GraphBuilder))


def setup_of(target: Any) -> Setup:
    if isinstance(target, GraphBuilder):
        return Setup(GraphBuilder.build(target))
    if isinstance(target, Graph):
        entrypoint = getattr(target, "entrypoint", None)
        return Setup(target, entrypoint and entrypoint.name)
    if isinstance(target, ApplicationBuilder):
        return Setup(_graph_of(target), _start(target), initial_state(target), target)
    if (builder := target.builder) is None:
        return Setup(target.graph, target.entrypoint)
    start = _start(builder) if builder.state_initializer is not None else target.entrypoint
    return Setup(target.graph, start, initial_state(builder), builder)


def _graph_of(builder: Any) -> Graph:
    """By Burr's own method, so that no `build` of a subclass runs."""
    graph: Graph = ApplicationBuilder._get_built_graph(builder)
    return graph


def _start(builder: Any) -> str | None:
    """None if Burr's own builder has overwritten it with the failed step that it resumes at."""
    resumed = builder.loaded_from_fork and builder.resume_at_next_action
    is_lost = resumed and PRIOR_STEP not in builder.state
    start: str | None = getattr(builder, _FIRST_START, None if is_lost else builder.start)
    return start


def remember_start(builder: Any) -> None:
    """Keeps the entrypoint, which Burr overwrites when it loads the state of a failed step."""
    if builder.state_initializer is not None:
        setattr(builder, _FIRST_START, _start(builder))


def initial_state(builder: Any) -> Mapping[str, Any]:
    """The state of a first run. `builder.state` is no guide once a load has replaced it."""
    state = builder.state if builder.state_initializer is None else builder.default_state
    return {} if state is None else state


def finished_graph(builder: Any) -> Graph:
    """The builder's graph, or the error that Burr's `build()` would raise for it."""
    graph: Graph = builder._get_built_graph()
    _validate_start(builder.start, {action.name for action in graph.actions})
    return graph


def _users(keys: list[str]) -> list[str]:
    return [name for name in keys if not SEMANTICS.reserves(name)]


def declarations(graph: Graph) -> list[Declaration]:
    found = [Declaration(each.name, _users(each.reads), each.writes) for each in graph.actions]
    found += [
        Declaration(transition.from_.name, reads, (), transition.to.name)
        for transition in graph.transitions
        if (reads := _users(transition.condition.reads))
    ]
    return found


def stored_options(target: object) -> dict[str, Any]:
    """What `with_validation` was told."""
    builder = target.builder if isinstance(target, Application) else target
    return dict(getattr(builder, _OPTIONS, {}))


def store_options(builder: object, options: Mapping[str, Any]) -> None:
    setattr(builder, _OPTIONS, {**stored_options(builder), **options})
