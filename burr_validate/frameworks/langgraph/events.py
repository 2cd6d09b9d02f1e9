"""The events that `astream_events` gives."""

from collections.abc import Iterator

from langchain_core.messages import AIMessage, AIMessageChunk, ToolMessage

from burr_validate.frameworks.langgraph.chunks import (
    PERHAPS,
    message,
    metadata,
    node_names,
    runs_tools,
)
from burr_validate.frameworks.pieces import a_dict, a_name, anything, steps_in, unseen
from burr_validate.model.consumers import Delivery, Moment, NameSet, Occasion, Piece
from burr_validate.model.workflow import Workflow
from burr_validate.terms.term import FALSE

_RUNNABLES = ("chain", "chat_model", "llm", "parser", "prompt", "retriever", "tool")
_KINDS = NameSet(
    "kind of event",
    [
        "on_custom_event",
        *(f"on_{each}_{phase}" for each in _RUNNABLES for phase in ("start", "stream", "end")),
        *(f"on_{each}_error" for each in _RUNNABLES),
    ],
    is_the_apps=False,
)


def events(workflow: Workflow | None, version: str, is_whole: bool) -> Iterator[Delivery]:
    """`is_whole` says that no filter is given, and that no run is around this one."""
    nodes = node_names(workflow, nested=True) if workflow else None
    tools = [tool.name for step in steps_in(workflow) for tool in step.tools] if workflow else None
    tool_names = NameSet("tool", tools, is_open=True) if tools else None

    def event(
        kind: str, field: str, value: Piece, moment: Moment = PERHAPS, node: str | None = None
    ) -> Delivery:
        names = tool_names if "tool" in kind else nodes and nodes._replace(is_open=True)
        data = {field: value, **({"input": unseen("an input")} if field == "output" else {})}
        parts = {
            "event": a_name(kind, _KINDS),
            "name": a_name(None, names),
            "data": a_dict(f"the data of an `{kind}` event", data, is_open=not field),
            "metadata": metadata(node, nodes),
            **{name: anything("a field") for name in ("run_id", "tags", "parent_ids")},
        }
        if moment.occasion is Occasion.ALWAYS:  # It is the graph's own.
            absent = {"langgraph_node": Piece("", when=FALSE)}
            text, fix = "the metadata of the graph's own event", "read it with `get`"
            parts["metadata"] = a_dict(text, absent, is_open=True, fix=fix)
            parts.update({name: unseen("a field") for name in ("name", "tags", "parent_ids")})
        elif node:
            parts.update({name: unseen("a field") for name in ("name", "tags")})
        fix = "read its `event` and its `data`"
        return Delivery(a_dict("an event, which is a dict", parts, fix=fix), moment)

    for phase, field in (("start", "input"), ("stream", "chunk"), ("end", "output")):
        yield event(f"on_chain_{phase}", field, unseen(f"an {field}"))
        if is_whole and phase != "stream":
            yield event(f"on_chain_{phase}", field, unseen(f"an {field}"), Moment(Occasion.ALWAYS))
    yield event("on_chat_model_start", "input", unseen("an input"))
    yield event("on_chat_model_stream", "chunk", message(AIMessageChunk))
    yield event(
        "on_chat_model_end", "output", message(AIMessage) if version == "v2" else unseen("a reply")
    )
    yield event("on_tool_start", "input", unseen("an input"))
    yield event("on_tool_end", "output", unseen("what a tool gives"))
    yield event("on_custom_event", "", unseen("its data"))
    for name, step in workflow.steps.items() if workflow and is_whole else ():
        if runs_tools(step):
            moment = Moment(Occasion.STEP, name)
            yield event("on_tool_end", "output", message(ToolMessage, False), moment, step.name)
