"""What can be wrong with a node's tools as a set, whatever their bodies do."""

from collections.abc import Mapping, Sequence
from typing import Any

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.langgraph import runtime
from burr_validate.frameworks.langgraph.agents import middleware
from burr_validate.frameworks.langgraph.agents.closures import is_installed
from burr_validate.frameworks.langgraph.agents.parts import NodeReading
from burr_validate.frameworks.langgraph.agents.recording import given_tools
from burr_validate.frameworks.langgraph.agents.spec import AgentSpec
from burr_validate.frameworks.langgraph.agents.toolset import (
    ToolParameter,
    ToolSpec,
    is_tool,
    tool_spec,
)
from burr_validate.frameworks.langgraph.agents.wrappers import Passage
from burr_validate.frameworks.langgraph.returns import NodeOutcome
from burr_validate.interpreter.api import Execution, definition, innermost
from burr_validate.model.workflow import Fault
from burr_validate.terms.algebra import holds, is_absent
from burr_validate.terms.logic import negate
from burr_validate.terms.term import NONE, PathCondition

_AFTER_THE_MODEL = ("after_model", "aafter_model", "wrap_model_call", "awrap_model_call")


def edits_calls(agent: AgentSpec) -> bool:
    """Whether the user's code sees a model's calls before the tools do."""
    hooks = (middleware.hook_named(m, name) for m in agent.middleware for name in _AFTER_THE_MODEL)
    return agent.has_post_model_hook or any(h and h.is_users and not h.is_prompt for h in hooks)


def note_unfilled(
    run: NodeReading,
    part: Execution,
    parameters: Mapping[str, ToolParameter],
    place: Span | None,
    may_fill: bool | None,
) -> None:
    """`may_fill` says whether the user's code can add arguments to a call. None if not known."""
    for name, parameter in parameters.items():
        if parameter.source == "store":
            when = (*part.conditions, holds(runtime.argument(part, "store"), NONE))
            detail = f"asks for it as `{name}`"
            run.refuse(Fault.NONE_USE, "", when, place, detail, name=runtime.STORE)
        elif parameter.source == "nobody" and parameter.is_required:
            if may_fill is False or (may_fill is None and parameter.is_a_store):
                detail = f"hides its parameter `{name}` from the model, and nothing else fills it"
                fix = "take the value from a `ToolRuntime`, or give the parameter a default"
                fix = f"mark `{name}` with `InjectedStore`" if parameter.is_a_store else fix
                run.refuse(Fault.UNFILLED_PARAMETER, "", part.conditions, place, detail, fix)


def note_shadowed(run: NodeReading, node: Any) -> None:
    """Of two tools with one name the last is kept. To replace a library's is a way to change it."""
    sources = run.execution.sources
    for given in given_tools(node):
        function = innermost(tool_spec(given).function(False) if is_tool(given) else given)
        name = given.name if is_tool(given) else getattr(function, "__name__", None)
        kept = tool_spec(node.tools_by_name[name]) if name in node.tools_by_name else None
        if kept is None or kept.is_made_up or not kept.is_users or is_installed(function):
            continue
        place = definition(sources, function)
        if place and place != definition(sources, kept.function(False)):
            title = f"the tool `{function.__qualname__.rpartition('<locals>.')[2]}`"
            detail = f"never runs, because a later tool has its name `{name}` too"
            fix = "give each tool a name of its own"
            run.refuse(Fault.UNKNOWN_TOOL, title, (), place, detail, fix, kept.name)


def note_rivals(
    run: NodeReading,
    tools: Sequence[ToolSpec],
    writes: Sequence[tuple[ToolSpec, NodeOutcome]],
    passage: Passage,
) -> None:
    """A model may call several tools in one turn, and their commands are then applied together."""
    host = run.overlay.host
    for name, title in passage.writers.items() if len(tools) > 1 else ():
        if name not in host.reducers:
            when = (*passage.conditions, negate(is_absent(passage.update.value(name))))
            detail = f"writes `{name}` around each tool"
            place = passage.update.places.get(name)
            run.refuse(Fault.RIVAL_TOOLS, title, when, place, detail, name=name)
    first: dict[str, ToolSpec] = {}
    for tool, outcome in writes:
        if outcome.to_parent or any(choice.targets for choice in outcome.gotos):
            continue
        for record in outcome.updates:
            for name in record.entries:
                if name in host.keys and name not in host.reducers:
                    if (rival := first.setdefault(name, tool)) is not tool:
                        always: PathCondition = ()
                        place = record.places.get(name) or outcome.place
                        detail = f"writes `{name}`, as does {rival.title}"
                        run.refuse(Fault.RIVAL_TOOLS, tool.title, always, place, detail, name=name)
