"""The graphs that a library runs for an agent: a supervisor's workers, and deep sub-agents."""

from collections.abc import Iterator, Mapping
from typing import Any

from langchain_core.messages import HumanMessage
from langgraph.graph.state import CompiledStateGraph

from burr_validate.frameworks.langgraph.agents.closures import Enclosed, module_of
from burr_validate.frameworks.langgraph.agents.middleware import JUMP, MESSAGES, RESPONSE
from burr_validate.frameworks.langgraph.agents.parts import NodeReading
from burr_validate.frameworks.langgraph.agents.toolset import ToolSpec
from burr_validate.frameworks.langgraph.bindings import bare
from burr_validate.frameworks.langgraph.overlay import GraphCall
from burr_validate.frameworks.langgraph.runnables import function_of
from burr_validate.interpreter.api import Execution, Record, record_of, unknown_of
from burr_validate.model.workflow import Fault
from burr_validate.terms.logic import negate
from burr_validate.terms.term import PathCondition, sequence, symbol

_SUPERVISOR = "langgraph_supervisor.supervisor"
_SUB_AGENTS = "deepagents.middleware.subagents"
_KEPT_BY_THE_SUB_AGENT = (MESSAGES, JUMP, RESPONSE, "todos")


def worker_of(runnable: Any) -> Any:
    """The agent to which a supervisor's node hands the state. Any other node stays as it is."""
    function = function_of(runnable)
    if module_of(function) != _SUPERVISOR:
        return runnable
    agent = Enclosed(function).get("agent")
    return runnable if agent is None else bare(agent)


def delegates(tool: ToolSpec) -> bool:
    """Whether it is the `task` tool of deepagents."""
    return module_of(tool.function(False)) == _SUB_AGENTS


def sub_agents(tool: ToolSpec) -> Mapping[str, Any]:
    graphs = Enclosed(tool.function(False))["subagent_graphs"]
    return {name: bare(graph) for name, graph in graphs.items()}


def delegate(
    run: NodeReading, part: Execution, tool: ToolSpec, state: Record | None
) -> Iterator[tuple[PathCondition, Record]]:
    """Runs each sub-agent. Gives when that one is chosen, and the keys that it hands back."""
    keys = [name for name in run.overlay.host.keys if name not in _KEPT_BY_THE_SUB_AGENT]
    task = {MESSAGES: sequence("list", (unknown_of(HumanMessage),))}
    conditions = part.conditions
    for name, graph in sub_agents(tool).items():
        chosen, result = symbol(bool), None
        with part.aside((*conditions, chosen)):
            if isinstance(graph, CompiledStateGraph):
                given = part.allocate(state.written(task, None)) if state else symbol()
                result = record_of(part, run.overlay.run_graph(part, graph, given, GraphCall(name)))
        if result is None or not result.closed:
            changed = keys
        else:
            changed = [n for n in keys if n in result.entries and result.entries[n].op == "symbol"]
            if MESSAGES not in result.entries:
                detail = (
                    f"gives a result with no `{MESSAGES}`, which the tool `{tool.name}` refuses"
                )
                fix = f"add `{MESSAGES}` to its state, and write its answer there"
                title, when = f"the sub-agent `{name}`", (*conditions, chosen)
                run.refuse(Fault.INVALID_RETURN, title, when, None, detail, fix)
        if changed:
            yield (*conditions, chosen), Record("dict", {each: symbol() for each in changed})
            conditions += (negate(chosen),)
