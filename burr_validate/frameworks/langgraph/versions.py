"""All that differs between the releases of LangGraph that are served, from 0.6 on."""

import re
from importlib import import_module
from typing import Any, NamedTuple

from langgraph.graph import state as _state
from langgraph.version import __version__

from burr_validate.frameworks.langgraph.agents.closures import UnknownRelease

_OLDEST = (0, 6)


def require_supported() -> None:
    release = tuple(map(int, re.findall(r"\d+", __version__)[:2]))
    if release and release < _OLDEST:
        raise ValueError(
            f"LangGraph {__version__} is installed, and burr-validate needs 0.6 or later"
        )


class _NotInThisRelease:
    """Takes the place of a class that came later. Nothing is an instance of it."""


def _class(module: str, name: str) -> Any:
    try:
        return getattr(import_module(module), name, _NotInThisRelease)
    except ImportError:
        return _NotInThisRelease


Overwrite = _class("langgraph.types", "Overwrite")  # From 1.0.
DeltaChannel = _class("langgraph.channels.delta", "DeltaChannel")  # From 1.2.
TranscriptChannel = _class("langgraph.channels.transcript", "TranscriptChannel")  # From 1.3.


def overwritten(fields: dict[Any, Any]) -> Any:
    """The value that a dict holds if it spells an `Overwrite`, and else None."""
    find = getattr(import_module("langgraph.channels.binop"), "_get_overwrite", None)
    return find(fields)[1] if find else None


def is_error_handler(spec: Any) -> bool:
    """Nodes have error handlers from 1.2."""
    return bool(getattr(spec, "is_error_handler", False))


def error_handler_of(spec: Any) -> str | None:
    return getattr(spec, "error_handler_node", None)


def default_error_handler(graph: Any) -> Any:
    return getattr(getattr(graph, "_node_defaults", None), "error_handler", None)


def is_built(schema: Any, keys: list[str]) -> bool:
    """Whether a node is given an instance of its schema. Before 1.1, that is all but dicts."""
    return _state._pick_mapper(keys, schema) is not None


class ToolSettings(NamedTuple):
    messages_key: str
    errors_escape: bool  # Else a tool's failure becomes a message.


def _fields(node: Any) -> dict[str, Any]:
    return {name.lstrip("_"): value for name, value in vars(node).items()}


def tool_settings(node: Any) -> ToolSettings:
    """Before 1.0, a `ToolNode` has public fields, and by default it catches every failure."""
    fields = _fields(node)
    policy = fields.get("handle_tool_errors", True)
    is_default = getattr(policy, "__module__", None) == "langgraph.prebuilt.tool_node"
    if "messages_key" not in fields:
        raise UnknownRelease("langgraph", "messages_key")
    return ToolSettings(fields["messages_key"], policy is False or is_default)
