"""Describes the agent that `create_agent` or `create_react_agent` has made of a graph.

The factories keep their arguments only in closures. This is the one place that knows the names.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from burr_validate.frameworks.langgraph.agents.closures import (
    Enclosed,
    UnknownRelease,
    cells,
    module_of,
)
from burr_validate.frameworks.langgraph.agents.middleware import Hook, hook_of
from burr_validate.frameworks.langgraph.agents.toolset import is_tool_node
from burr_validate.frameworks.langgraph.bindings import bare
from burr_validate.frameworks.langgraph.runnables import function_of
from burr_validate.interpreter.api import imported
from burr_validate.terms.shapes import own_attributes

TOOLS = "tools"
FORMATTER = "generate_structured_response"  # The node in which `create_react_agent` parses.
_REACT = "langgraph.prebuilt.chat_agent_executor"
_PACKAGES = ("langchain", "deepagents", "langgraph_supervisor")


class AgentSpec(NamedTuple):
    tool_node: Any = None
    middleware: Sequence[Any] = ()  # All that have a hook or a wrapper.
    model_wrappers: Sequence[Any] = ()  # The outermost first.
    prompt: Any = None  # A function or a runnable that is given the state.
    model_chooser: Any = None  # A function that is given the state, and gives the model.
    has_pre_model_hook: bool = False
    has_post_model_hook: bool = False
    # The classes that its answer is parsed into, each None if it is no class. Empty for free text.
    responses: Sequence[Any] = ()
    parses_each_reply: bool = False  # Else a node of its own parses the last one.


class Exits(NamedTuple):
    """Where one of a factory's routers leads."""

    jumps: Mapping[str, str]  # By the value of `jump_to`. Empty if it obeys none.
    default: str | None = None  # Where it goes with no jump, whatever the messages are.


def is_factorys(function: Any) -> bool:
    """Whether an agent library made this node or router, for ends of its own."""
    module = module_of(function)
    is_made = module == _REACT or module.partition(".")[0] in _PACKAGES
    return is_made and hook_of(function) is None


def spec_of(graph: Any) -> AgentSpec | None:
    """None if no agent factory made the graph."""
    runnables = {name: bare(node.runnable) for name, node in graph.nodes.items()}
    functions = {name: function_of(runnable) for name, runnable in runnables.items()}
    model = next((f for name, f in functions.items() if is_factorys(f) and name != FORMATTER), None)
    if model is None:
        return None
    held, node = Enclosed(model), runnables.get(TOOLS)
    spec = AgentSpec(node if node is not None and is_tool_node(node) else None)
    if module_of(model) == _REACT:
        return _react_agent(spec, held, functions)
    if not module_of(model).startswith("langchain."):  # It would run an agent that it holds.
        raise UnknownRelease(module_of(model), "agent")
    wrappers = [hook.owner for hook in chain_of(held["wrap_model_call_handler"])]
    hooks = [hook_of(function) for function in functions.values()]
    hooks += chain_of(tool_wrapper(spec.tool_node)) if spec.tool_node else []
    owners = [*wrappers, *(hook.owner for hook in hooks if hook)]
    strategy = held["initial_response_format"]
    return spec._replace(
        middleware=list({id(each): each for each in owners}.values()),
        model_wrappers=wrappers,
        responses=[] if strategy is None else [own_attributes(strategy).get("schema")],
        parses_each_reply=strategy is not None,
    )


def _react_agent(spec: AgentSpec, held: Enclosed, functions: Mapping[str, Any]) -> AgentSpec:
    if FORMATTER in functions:
        schema = Enclosed(functions[FORMATTER])["response_format"]
        spec = spec._replace(responses=[schema[-1] if type(schema) is tuple else schema])
    return spec._replace(
        prompt=held["prompt"],
        model_chooser=held["model"] if held["is_dynamic_model"] else None,
        has_pre_model_hook="pre_model_hook" in functions,
        has_post_model_hook="post_model_hook" in functions,
    )


def tool_wrapper(node: Any, is_async: bool = False) -> Any:
    """The function through which a `ToolNode` calls each tool. None before LangGraph 1.0."""
    fields = own_attributes(node)
    forms = [fields.get(f"_{form}wrap_tool_call") for form in ("", "a")]
    has_wrappers = isinstance(imported("langgraph.prebuilt.tool_node:ToolCallRequest"), type)
    if has_wrappers and not {"_wrap_tool_call", "_awrap_tool_call"} <= fields.keys():
        raise UnknownRelease("langgraph", "_wrap_tool_call")
    return forms[is_async] or forms[not is_async]


def chain_of(wrapper: Any) -> list[Hook]:
    """The wrappers that a factory has composed into one function, the outermost first."""
    return [] if wrapper is None else list(_composed(wrapper))


def _composed(wrapper: Any) -> Iterator[Hook]:
    if not is_factorys(wrapper):
        yield hook_of(wrapper) or Hook(None, wrapper)
        return
    held = cells(wrapper)
    names = ["single_handler"] if "single_handler" in held else ["outer", "inner"]
    for name in names:
        if name not in held:
            raise UnknownRelease(module_of(wrapper), name)
        yield from _composed(held[name])


def exits_of(router: Any, source: str) -> Exits:
    if module_of(router) == _REACT or source == TOOLS:
        return Exits({})
    held = Enclosed(router)
    jumps = {TOOLS: TOOLS, "end": held["end_destination"], "model": held["model_destination"]}
    if router.__name__ in ("model_to_tools", "model_to_model"):
        return Exits(jumps)
    return Exits(jumps, held["default_destination"])
