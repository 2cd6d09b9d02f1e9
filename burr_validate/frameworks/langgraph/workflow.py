"""A LangGraph graph, compiled or not, as a workflow. It reads the builder, never `get_graph()`."""

from collections.abc import Mapping
from typing import Any

from langgraph.graph.state import CompiledStateGraph, StateGraph

from burr_validate.frameworks.langgraph.graphs import GraphReader
from burr_validate.frameworks.langgraph.runnables import bare
from burr_validate.frameworks.langgraph.schemas import ROOT
from burr_validate.frameworks.stores import store_of
from burr_validate.model.entry import Entry
from burr_validate.model.workflow import Workflow
from burr_validate.syntax.files import Sources
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import Term


def recognises(target: object) -> bool:
    if isinstance(target, StateGraph):
        return True
    return hasattr(target, "__dict__") and isinstance(bare(target), CompiledStateGraph)


def stored_options(target: object) -> dict[str, Any]:
    return {}


def read(target: Any, entry: Entry, sources: Sources) -> Workflow:
    target = target if isinstance(target, StateGraph) else bare(target)
    reader = GraphReader(target, sources)
    workflow = reader.read()
    reader.add_halts(workflow, entry.halt_before or (), entry.halt_after or ())
    workflow.entry = entry
    if entry.entrypoint is not None:
        workflow.start_at(entry.entrypoint, "node")
    if isinstance(target, CompiledStateGraph):
        workflow.store, workflow.resumes_need_store = store_of(target.checkpointer), True
    _seed(workflow, reader, entry.state)
    return workflow


def _seed(workflow: Workflow, reader: GraphReader, given: Mapping[str, Term] | None) -> None:
    schemas = reader.schemas
    accepted = [name for name in schemas.keys_of(reader.graph.input_schema) if name != ROOT]
    if given is None:
        workflow.others = "unknown" if schemas.is_root else "absent"
        workflow.notes = [
            "The initial keys are not known, so any key of the input schema may have been passed "
            "in, and the rules on absent keys stay silent for those. Give initial_state_keys to "
            "switch them on."
        ]
    elif schemas.is_root:
        workflow.initial = given
    elif dropped := [name for name in given if name not in accepted]:
        workflow.notes = [
            f"The input schema lacks {dropped}, so LangGraph drops them on the way in."
        ]
    passed = [name for name in accepted if given is None or name in given]
    origin = Origin.PERHAPS_GIVEN if given is None else Origin.OPAQUE
    workflow.initial = {**workflow.initial, **{n: schemas.unknown(n, origin) for n in passed}}
