"""The tools that a node offers its model, against those that the nodes after it can run."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from langchain_core.runnables import Runnable

from burr_validate.diagnostics.span import Span
from burr_validate.frameworks.langgraph.agents.closures import cells, is_installed
from burr_validate.frameworks.langgraph.agents.recording import given_tools
from burr_validate.frameworks.langgraph.agents.toolset import is_tool
from burr_validate.interpreter.api import Interpreter, freeze, innermost, layers
from burr_validate.model.workflow import Fault, Hazard, Step
from burr_validate.terms.logic import all_of, negate
from burr_validate.terms.shapes import own_attributes
from burr_validate.terms.stand_in import StandIn, is_stand_in
from burr_validate.terms.term import LOST, PathCondition, Term, parts

_INSIDE = ("bound", "runnable", "first", "last", "func")
_DEEPEST = 6


class Offer(NamedTuple):
    """A tool that a model is told of."""

    name: str
    when: PathCondition = ()
    place: Span | None = None


def name_of_tool(tool: Any) -> str | None:
    """None for what the provider runs itself, and for what the loader made up."""
    name = None
    if is_tool(tool):
        name = tool.name
    elif type(tool) is FunctionType or (isinstance(tool, type) and not issubclass(tool, StandIn)):
        name = tool.__name__
    elif type(tool) is dict and ("input_schema" in tool or tool.get("type") == "function"):
        name = tool.get("function", tool).get("name")
    return name if type(name) is str and not is_stand_in(name) else None


def added(tools: Term, when: PathCondition, place: Span | None) -> Iterator[Offer]:
    """The tools that a list is known to hold, beside any that are not known."""
    if tools.op == "ite":
        test, yes, no = tools.args
        yield from added(yes, (*when, test), place)
        yield from added(no, (*when, negate(test)), place)
    elif tools.op in ("list", "tuple", "+", "append"):
        for each in tools.args:
            yield from added(each, when, place)
    elif name := name_of_tool(tools.held):
        yield Offer(name, when, place)


def bound_at(m: Interpreter, node: ast.Call) -> list[Offer]:
    """What `bind_tools` is given in a body. The model itself is seldom known."""
    if getattr(node.func, "attr", None) != "bind_tools":
        return []
    given = node.args[:1] or [each.value for each in node.keywords if each.arg == "tools"]
    if not given or any(
        isinstance(n, (ast.Call, ast.Await, ast.Starred)) for n in ast.walk(given[0])
    ):
        return []
    return list(added(freeze(m, m.value_of(given[0])), m.conditions, m.place(node)))


def bound_before(function: Any) -> list[Offer]:
    """The tools of the models that a node's function names, which were bound as the app loaded."""
    body = innermost(function)
    if type(body) is not FunctionType or is_installed(body):
        return []
    scopes: list[Mapping[str, Any]] = [body.__globals__]
    for layer in layers(function):
        if type(layer) is not FunctionType:
            scopes.append(own_attributes(layer.__self__ if type(layer) is MethodType else layer))
    held = [scope[name] for scope in scopes for name in body.__code__.co_names if name in scope]
    tools = (tool for value in (*held, *cells(body).values()) for tool in _bound_in(value))
    return [Offer(name) for name in dict.fromkeys(map(name_of_tool, tools)) if name]


def _bound_in(value: Any, depth: int = 0) -> Iterator[Any]:
    if depth > _DEEPEST or is_tool(value) or not issubclass(type(value), (Runnable, StandIn)):
        return
    fields = own_attributes(value)
    method, arguments, _ = fields.get("_made_by") or ("", (), {})
    kept = fields.get("kwargs")
    tools: Any = arguments[0] if method == "bind_tools" and arguments else None
    tools = tools or given_tools(value) or (kept.get("tools") if type(kept) is dict else None)
    if type(tools) in (list, tuple) and "_tools_by_name" not in fields:
        yield from tools
        return
    middle = fields.get("middle")
    for inner in (
        *(fields.get(name) for name in _INSIDE),
        *(middle if type(middle) is list else ()),
    ):
        yield from _bound_in(inner, depth + 1)


def unserved(step: Step, offers: Iterable[Offer], steps: Mapping[str, Step]) -> Iterator[Hazard]:
    """Each call of such a tool is answered with an error by the `ToolNode` that it reaches."""
    routes = [route for fork in step.forks for route in fork.routes]
    after = {name: steps[name] for route in routes for name in route.targets}
    nodes = [each for each in after.values() if each.tools]
    served = {tool.name for node in nodes for tool in node.tools}
    if not nodes or step.may_reach or any(map(is_stand_in, served)):
        return
    # The step or its router may pick some calls out by their name, and serve those otherwise.
    elsewhere = [r.test for r in routes if not any(after[name].tools for name in r.targets)]
    tests = [*elsewhere, *(all_of(write.when) for write in step.writes)]
    words = {part.tag for test in tests for part in parts(test) if part.op == "const"}
    if "name" in words or any(test.flags & LOST for test in elsewhere):
        return
    for name, when, place in offers:
        if name not in served:
            detail = f"offers its model the tool `{name}`, which `{nodes[0].name}` does not have"
            fix = f"add `{name}` to the tools of `{nodes[0].name}`, or do not bind it"
            yield Hazard(Fault.UNKNOWN_TOOL, name, when, place, detail, fix=fix)
