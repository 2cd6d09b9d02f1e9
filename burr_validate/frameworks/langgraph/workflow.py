"""A LangGraph graph, compiled or not, as a workflow. It reads the builder, never `get_graph()`.

Any release of LangGraph can import this module. The rest is imported once a graph is to be read.
"""

from dataclasses import replace
from typing import Any

from langgraph.graph.state import CompiledStateGraph, StateGraph

from burr_validate.frameworks.langgraph import connections, versions
from burr_validate.frameworks.langgraph.agents.functional import PREVIOUS, is_entrypoint
from burr_validate.frameworks.langgraph.bindings import bare
from burr_validate.frameworks.langgraph.checkpointers import lacks
from burr_validate.frameworks.stores import store_of
from burr_validate.model.scenario import Scenario
from burr_validate.model.workflow import Workflow
from burr_validate.project.files import Sources
from burr_validate.terms.term import NONE


def recognises(target: object) -> bool:
    if isinstance(target, StateGraph):
        return True
    app = bare(target) if hasattr(target, "__dict__") else None
    return isinstance(app, CompiledStateGraph) or is_entrypoint(app)


def stored_options(target: object) -> dict[str, Any]:
    return {}


def read(target: Any, scenario: Scenario, sources: Sources) -> Workflow:
    versions.require_supported()
    from burr_validate.frameworks.langgraph.graphs import GraphReader
    from burr_validate.frameworks.langgraph.options import options_of

    graph = target if isinstance(target, StateGraph) else bare(target)
    runs = [call.method for call in scenario.calls if call.method and call.runs]
    reader = GraphReader(graph, sources, all(method.is_async for method in runs))
    is_outermost = scenario.is_served or any(
        c.method and c.runs and not c.brings_store for c in scenario.calls
    )
    workflow = reader.read(scenario.halt_before or (), scenario.halt_after or (), is_outermost)
    workflow.options = options_of(graph, reader.graph, scenario, sources)
    if scenario.entrypoint is not None:
        workflow.start_at(scenario.entrypoint, "node")
    return enter(workflow, target, scenario, sources)


def enter(workflow: Workflow, target: Any, scenario: Scenario, sources: Sources) -> Workflow:
    """A copy of a workflow that `read` gave, for another scenario with the same halts."""
    from burr_validate.frameworks.langgraph.agents.entrypoints import takes_keys
    from burr_validate.frameworks.langgraph.schemas import Schemas
    from burr_validate.frameworks.langgraph.seeding import seeded
    from burr_validate.frameworks.langgraph.serialising import limits_of

    app: Any = target if isinstance(target, StateGraph) else bare(target)
    if is_entrypoint(app) and not any(takes_keys(node.bound) for node in app.nodes.values()):
        calls = [replace(call, state={}) if call.is_open else call for call in scenario.calls]
        scenario = replace(scenario, state={}, calls=calls, notes=())  # No key is wanted.
    workflow = seeded(workflow, Schemas(workflow.origin, sources), scenario)
    if not isinstance(target, StateGraph):
        if is_entrypoint(app):
            workflow.initial = {**workflow.initial, PREVIOUS: NONE}
        checkpointer = bare(target).checkpointer
        workflow.store, workflow.resumes_need_store = store_of(checkpointer), True
        if workflow.store == "none" and scenario.brings_store:
            workflow.store = "unknown"
        workflow.unsaveable = limits_of(checkpointer)
        workflow.store_fault = connections.fault_of(checkpointer)
        workflow.sync_only_store = lacks(checkpointer, "aget_tuple")
        workflow.async_only_store = lacks(checkpointer, "get_tuple")
    return workflow
