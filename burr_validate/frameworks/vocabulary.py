"""The names by which each framework's apps are made, wired and run. It imports no framework."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Argument(NamedTuple):
    method: str
    position: int
    name: str


class Vocabulary(NamedTuple):
    makers: Mapping[str, tuple[str, ...]]  # By top-level package: what gives a builder or an app.
    builders: tuple[str, ...]  # The classes of its builders.
    chained: tuple[str, ...]  # How the methods start that return the builder.
    finishers: tuple[str, ...]  # The methods that make an app of a builder.
    steps: tuple[str, ...]  # Those that add steps.
    edges: tuple[str, ...]  # Those whose every argument says where a run goes.
    routers: tuple[str, ...]  # Those that take a function which chooses the way.
    takes_bodies: tuple[str, ...]  # The calls that are handed functions which a run will call.
    seeding: tuple[str, ...]  # The methods that decide the starting state.
    runs: tuple[str, ...]  # The methods of an app that run its steps.
    # For a builder that loads a saved run: what names it, and the state without it and over it.
    saved_as: tuple[Argument, ...] = ()
    first_and_later_state: tuple[Argument, ...] = ()
    restarts: tuple[str, ...] = ()  # The words with which a caller sends a run back to its start.

    @property
    def maker_names(self) -> tuple[str, ...]:
        """The makers of all its packages."""
        return tuple(name for names in self.makers.values() for name in names)

    @property
    def wiring(self) -> tuple[str, ...]:
        """The methods of a builder that decide its steps and their order."""
        return (*self.steps, *self.edges, *self.routers)


BURR = Vocabulary(
    makers=dict.fromkeys(("burr", "burr_validate"), ("ApplicationBuilder", "GraphBuilder")),
    builders=("ApplicationBuilder", "GraphBuilder"),
    chained=("with_", "initialize_from"),
    finishers=("build", "abuild"),
    steps=("with_actions",),
    edges=("with_transitions", "with_entrypoint", "with_graph", "with_graphs"),
    routers=(),
    takes_bodies=("with_actions",),
    seeding=("with_state", "initialize_from"),
    runs=(
        *("step", "iterate", "run", "stream_result", "stream_iterate"),
        *("astep", "aiterate", "arun", "astream_result", "astream_iterate"),
    ),
    saved_as=(
        Argument("with_identifiers", 0, "app_id"),
        Argument("with_identifiers", 1, "partition_key"),
    ),
    first_and_later_state=(
        Argument("initialize_from", 2, "default_state"),
        Argument("initialize_from", 7, "override_state_values"),
    ),
    restarts=("reset_to_entrypoint", "PRIOR_STEP"),
)

LANGGRAPH = Vocabulary(
    makers={
        "langgraph": ("StateGraph", "MessageGraph", "create_react_agent", "entrypoint"),
        "langchain": ("create_agent",),
        "deepagents": ("create_deep_agent", "async_create_deep_agent"),
        "langgraph_supervisor": ("create_supervisor",),
        "langgraph_swarm": ("create_swarm",),
    },
    builders=("StateGraph",),
    chained=("add_", "set_", "with_"),
    finishers=("compile",),
    steps=("add_node",),
    edges=("add_edge", "add_sequence", "set_entry_point", "set_finish_point"),
    routers=("add_conditional_edges", "set_conditional_entry_point"),
    takes_bodies=("add_node", "add_sequence", "add_conditional_edges", "ToolNode"),
    seeding=(),
    runs=(
        *("invoke", "stream", "stream_events", "batch", "batch_as_completed", "transform"),
        *("ainvoke", "astream", "astream_events", "abatch", "abatch_as_completed", "atransform"),
        "astream_log",
    ),
    restarts=("delete_thread", "adelete_thread"),
)


def _united(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(dict.fromkeys(first + second))


# For reading source, where it is not yet known which framework a name belongs to.
ANY = Vocabulary({**BURR.makers, **LANGGRAPH.makers}, *map(_united, BURR[1:], LANGGRAPH[1:]))
