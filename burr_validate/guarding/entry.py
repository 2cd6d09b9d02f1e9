"""`guard`: the way in."""

import sys
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from burr_validate.frameworks.burr import guarded as burr
from burr_validate.guarding.policy import FieldPolicy
from burr_validate.guarding.schema import fields_in, is_schema
from burr_validate.guarding.strict import Parsing
from burr_validate.options import names
from burr_validate.spelling import Speller

Target = TypeVar("Target")

_KINDS = "a pydantic model, a TypedDict or a dataclass"


def guard(target: Target, schema: Any = None, *, only: Iterable[str] | None = None) -> Target:
    """A copy of a Burr builder or a LangGraph `StateGraph`, whose actions' writes are checked.

    An action that writes what `schema` does not allow raises `StateViolation`, and its write does
    not take effect. `schema` is a pydantic model, a TypedDict or a dataclass, by default the
    graph's own. `only` names the actions to guard, by default all of them.
    """
    if schema is not None and not is_schema(schema):
        raise TypeError(f"schema must be a class, {_KINDS}, not {_described(schema)}")
    chosen = None if only is None else names("only", only)
    guarded: Target
    if burr.is_builder(target):
        guarded = _guard_burr(target, schema, chosen)
    elif _is_langgraph(target, "StateGraph"):
        guarded = _guard_langgraph(target, schema, chosen)
    else:
        built = burr.is_built(target) or _is_langgraph(target, "CompiledStateGraph")
        advice = ": guard it before `build()` or `compile()`" if built else ""
        raise TypeError(
            "guard takes a Burr builder or a LangGraph StateGraph, "
            f"not {_described(target)}{advice}"
        )
    return guarded


def _guard_burr(builder: Any, schema: Any, only: tuple[str, ...] | None) -> Any:
    schema = burr.own_schema(builder) if schema is None else schema
    if not is_schema(schema):
        raise _no_schema("the builder has no typed state (`with_typing`)")
    _require_known(only, burr.action_names(builder))
    return burr.guarded_builder(builder, FieldPolicy(fields_in([schema])), only)


def _guard_langgraph(graph: Any, schema: Any, only: tuple[str, ...] | None) -> Any:
    from burr_validate.frameworks.langgraph import guarded as langgraph

    if langgraph.has_no_keys(graph):
        raise ValueError("guard checks state by its keys, but this graph's state is one value")
    if schema is None and not langgraph.GraphSchemas(graph):
        raise _no_schema("the graph's state declares no keys")
    _require_known(only, langgraph.node_names(graph))
    twin = langgraph.copy_of(graph)
    if schema is None:
        rules = FieldPolicy(None, langgraph.GraphSchemas(twin))
    else:
        # LangGraph builds the graph's own model before each node, so that its validators run.
        stage = Parsing.TO_PARSE if schema is graph.state_schema else Parsing.KEPT
        rules = FieldPolicy(fields_in([schema], stage))
    langgraph.guard_nodes(twin, rules, only)
    return twin


def _is_langgraph(target: object, cls: str) -> bool:
    module = sys.modules.get("langgraph.graph.state")
    return module is not None and isinstance(target, getattr(module, cls))


def _described(value: object) -> str:
    if isinstance(value, type):
        return f"the class {value.__name__}"
    return f"an object of type {type(value).__name__}"


def _no_schema(cause: str) -> ValueError:
    return ValueError(f"guard needs a schema, and {cause}: pass {_KINDS} as `schema`")


def _require_known(only: tuple[str, ...] | None, known: Collection[str]) -> None:
    for name in only or ():
        if not isinstance(name, str):
            raise TypeError(f"only takes the names of actions as strings, not {_described(name)}")
    if unknown := [name for name in dict.fromkeys(only or ()) if name not in known]:
        listed = ", ".join(f"`{name}`" for name in unknown)
        hint = Speller(known).hint(unknown[0])
        raise ValueError(f"`only` names {listed}, but the graph has no such action{hint}")
