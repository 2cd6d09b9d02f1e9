"""Burr's builders and graph, with validation."""

import functools
import logging
from collections.abc import Callable, Iterable
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    Literal,
    ParamSpec,
    Self,
    TypeVar,
    Unpack,
)

from burr.core import application as stock_application
from burr.core import graph as stock_graph
from burr.core.action import Action
from burr.core.application import Application
from burr.core.typing import TypingSystem

from burr_validate.api.report import GraphValidationError, Problem, Unchecked, problem_of
from burr_validate.config.options import BuildOptions, names, normalised
from burr_validate.diagnostics.graph import GraphView
from burr_validate.frameworks.burr import setup
from burr_validate.rules.support.declarations import unset_keys

logger = logging.getLogger("burr_validate")

Validate = bool | Literal["deep"]

if TYPE_CHECKING:
    import typing_extensions

    StateType = typing_extensions.TypeVar("StateType", default=Any)
    _Arguments = ParamSpec("_Arguments")
    _Builder = TypeVar("_Builder")
    _NewState = TypeVar("_NewState")

    class _Chained(Generic[_Arguments]):
        """One of Burr's chained methods, typed as returning the builder that it was called on."""

        def __init__(self, method: Callable[Concatenate[Any, _Arguments], Any]) -> None: ...

        def __get__(self, builder: _Builder, owner: Any) -> Callable[_Arguments, _Builder]: ...

    _Action = Action | Callable[..., Any]
    _Stock = stock_application.ApplicationBuilder[Any]
    _StockGraph = stock_graph.GraphBuilder
else:
    StateType = TypeVar("StateType")


class Graph(stock_graph.Graph):
    """Burr's graph, which can check its declarations."""

    def validate(self, initial_state_keys: Iterable[str] = ()) -> list[str]:
        """Says which actions and transitions read keys that nothing declares or seeds."""
        initial_keys = names("initial_state_keys", initial_state_keys)
        return [problem.message for problem in unset_keys(setup.declarations(self), initial_keys)]


class GraphBuilder(stock_graph.GraphBuilder):
    """Burr's graph builder, which builds a graph that has `validate`."""

    if TYPE_CHECKING:

        def with_actions(self, *action_list: _Action, **action_dict: _Action) -> Self: ...

        with_graph = _Chained(_StockGraph.with_graph)
        with_transitions = _Chained(_StockGraph.with_transitions)

    def build(self) -> Graph:
        graph = super().build()
        return Graph(actions=graph.actions, transitions=graph.transitions)


class ApplicationBuilder(stock_application.ApplicationBuilder[StateType]):
    """Burr's application builder, which can refuse a broken graph."""

    if TYPE_CHECKING:
        initialize_from = _Chained(_Stock.initialize_from)
        with_entrypoint = _Chained(_Stock.with_entrypoint)
        with_graph = _Chained(_Stock.with_graph)
        with_graphs = _Chained(_Stock.with_graphs)
        with_hooks = _Chained(_Stock.with_hooks)
        with_identifiers = _Chained(_Stock.with_identifiers)
        with_parallel_executor = _Chained(_Stock.with_parallel_executor)
        with_spawning_parent = _Chained(_Stock.with_spawning_parent)
        with_state_persister = _Chained(_Stock.with_state_persister)
        with_tracker = _Chained(_Stock.with_tracker)
        with_transitions = _Chained(_Stock.with_transitions)

        def with_actions(self, *action_list: _Action, **action_dict: _Action) -> Self: ...

        def with_state(self, state: Any = None, **kwargs: Any) -> Self: ...

        def with_typing(
            self, typing_system: TypingSystem[_NewState]
        ) -> "ApplicationBuilder[_NewState]": ...

    def with_validation(self, **options: Unpack[BuildOptions]) -> Self:
        """Keeps options for `validate="deep"` and `check`. It does not switch validation on."""
        for name in options.keys() & {"saved", "against"}:
            raise TypeError(f"a build never looks at saved state: give `{name}` to `check`")
        setup.store_options(self, normalised(options))
        return self

    def build(self, validate: Validate = False) -> Application[StateType]:
        """Builds the application. `True` checks declarations first, and `"deep"` runs `check`."""
        _before_build(self, validate)
        return super().build()

    async def abuild(self, validate: Validate = False) -> Application[StateType]:
        """As `build`, for async persisters and hooks."""
        _before_build(self, validate)
        return await super().abuild()


def _before_build(builder: Any, validate: object) -> None:
    if validate is True:
        declared = setup.declarations(setup.finished_graph(builder))
        if problems := unset_keys(declared, setup.initial_state(builder)):
            raise GraphValidationError(map(problem_of, problems))
    elif isinstance(validate, str) and validate == "deep":
        from burr_validate.api.checking import check

        setup.finished_graph(builder)
        report = check(builder)
        _log_once(report._origin.graph, tuple(report.problems), tuple(report.unchecked))
        report.raise_for_errors()
    elif validate is not False:
        raise ValueError(f'validate must be False, True or "deep", not {validate!r}')
    setup.remember_start(builder)


@functools.lru_cache(maxsize=256)
def _log_once(graph: GraphView, problems: tuple[Problem, ...], gaps: tuple[Unchecked, ...]) -> None:
    """A web service may build its app for each request."""
    for problem in problems:
        if problem.severity == "warning":
            logger.warning("%s", problem)
    for gap in gaps:
        logger.info("unchecked: %r: %s", gap.action, gap.reason)


def install() -> None:
    """Gives Burr's own classes these methods. A second call changes nothing."""
    stock: Any = stock_application.ApplicationBuilder
    if hasattr(stock, "with_validation"):
        return
    stock_build, stock_abuild = stock.build, stock.abuild

    @functools.wraps(stock_build)
    def build(self: Any, validate: Validate = False) -> Any:
        _before_build(self, validate)
        return stock_build(self)

    @functools.wraps(stock_abuild)
    async def abuild(self: Any, validate: Validate = False) -> Any:
        _before_build(self, validate)
        return await stock_abuild(self)

    for method in (build, abuild):
        delattr(method, "__wrapped__")  # Or `inspect.signature` would hide the new argument.
    stock.build, stock.abuild = build, abuild
    stock.with_validation = ApplicationBuilder.with_validation
    setattr(stock_graph.Graph, "validate", Graph.validate)
