"""A release of an agent library that changes a private name leaves the app unchecked."""

import inspect
import re
import sys
from typing import NotRequired

import pytest
from langgraph.types import Command

from burr_validate import check
from tests.apps.langgraph_kit import model

agents = pytest.importorskip("langchain.agents")
middleware = pytest.importorskip("langchain.agents.middleware")


class Counted(agents.AgentState):
    used: NotRequired[int]


@middleware.wrap_model_call(state_schema=Counted)
def meter(request, handler):
    return middleware.ExtendedModelResponse(handler(request), Command(update={"used": 1}))


@middleware.wrap_model_call
def idle(request, handler):
    return handler(request)


@middleware.after_agent
def bill(state, runtime):
    print(state["used"])


def look():
    """Looks."""


def renamed(module, old):
    """The names of the installed module, as they would be if it had called `old` something else."""
    source = re.sub(rf"\b{old}\b", f"{old}_renamed", inspect.getsource(module))
    names = {"__name__": module.__name__}
    exec(compile(source, module.__file__, "exec"), names)
    return names


@pytest.mark.parametrize(
    "name", ["wrap_model_call_handler", "initial_response_format", "inner", "end_destination"]
)
def test_a_name_in_the_agent_factory(name):
    create_agent = renamed(sys.modules["langchain.agents.factory"], name)["create_agent"]
    agent = create_agent(model("done"), [look], middleware=[idle, meter, bill])
    assert agent.invoke({"messages": ["hi"]})["used"] == 1

    report = check(agent, initial_state_keys=["messages"])

    assert report.problems == []
    assert any(f"`{name}` was not found" in each.reason for each in report.unchecked)


def test_a_name_in_the_sub_agents(monkeypatch):
    deepagents = pytest.importorskip("deepagents")
    module = sys.modules["deepagents.middleware.subagents"]
    build = renamed(module, "subagent_graphs")["_build_task_tool"]
    monkeypatch.setattr(module, "_build_task_tool", build)

    report = check(deepagents.create_deep_agent(model("done")), initial_state_keys=["messages"])

    assert report.problems == []
    assert any("`subagent_graphs` was not found" in each.reason for each in report.unchecked)


def test_a_name_in_the_supervisor():
    pytest.importorskip("langgraph_supervisor")
    module = sys.modules["langgraph_supervisor.supervisor"]
    worker = agents.create_agent(model("nine"), name="clock")
    team = renamed(module, "agent")["create_supervisor"]([worker], model=model("done"))

    report = check(team, initial_state_keys=["messages"])

    assert report.problems == []
    assert any("`agent` was not found" in each.reason for each in report.unchecked)


def test_a_name_in_the_tool_node():
    agent = agents.create_agent(model("done"), [look])
    fields = vars(agent.builder.nodes["tools"].runnable)
    fields["_wrapper"] = fields.pop("_wrap_tool_call")

    report = check(agent, initial_state_keys=["messages"])

    assert report.problems == []
    assert any("`_wrap_tool_call` was not found" in each.reason for each in report.unchecked)
