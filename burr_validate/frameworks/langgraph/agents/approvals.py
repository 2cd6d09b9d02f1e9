"""The tools that an agent's approvals name. LangChain never compares them with those it has."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from burr_validate.frameworks.langgraph.agents import middleware
from burr_validate.frameworks.langgraph.agents.closures import is_installed
from burr_validate.frameworks.langgraph.agents.spec import AgentSpec
from burr_validate.model.workflow import Step, Tool, UnknownName
from burr_validate.support.spelling import Speller
from burr_validate.terms.stand_in import is_stand_in


def gates_of(agent: AgentSpec) -> dict[str, Any]:
    return {n: v for owner in agent.middleware for n, v in middleware.gated_tools(owner).items()}


def unknown_gates(
    agent: AgentSpec, steps: Mapping[str, Step], inherited: Collection[str]
) -> Iterator[UnknownName]:
    """Its sub-agents inherit its gates, so their tools count too."""
    gates, tools = gates_of(agent), list(_tools(steps))
    known = list(dict.fromkeys(tool.name for tool in tools))
    if any(map(is_stand_in, known)):
        return
    ungated = [tool.name for tool in tools if tool.name not in gates]
    step = next((name for name, each in steps.items() if each.interrupt), "")
    for name, settings in gates.items():
        is_librarys = type(settings) is dict and is_installed(settings.get("when"))
        if type(name) is not str or is_librarys or is_stand_in(name):
            continue
        if name not in known and name not in inherited:
            # A list of gates that several agents share names tools which only some of them have.
            is_alone = not any(each in known for each in gates)
            is_open = is_alone and any(tool.location and tool.name in ungated for tool in tools)
            is_grave = is_open or Speller(ungated).nearest(name) is not None
            effect = "so no call waits for that approval"
            yield UnknownName(
                name, "tool", known, "`interrupt_on` names", effect, None, is_grave, step
            )


def _tools(steps: Mapping[str, Step]) -> Iterator[Tool]:
    for step in steps.values():
        yield from step.tools
        for child in step.children:
            yield from _tools(child.workflow.steps) if child.name else ()
