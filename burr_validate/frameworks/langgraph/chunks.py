"""The data that each of LangGraph's stream modes gives."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolMessage
from langgraph.types import Interrupt

from burr_validate.frameworks.pieces import (
    a_dict,
    a_name,
    a_tuple,
    anything,
    piece_of,
    steps_in,
    unseen,
    workflows_in,
)
from burr_validate.model.answers import Ask
from burr_validate.model.consumers import Moment, NameSet, Occasion, Piece
from burr_validate.model.workflow import Step, Workflow, Write
from burr_validate.terms.logic import all_of, any_of, negate
from burr_validate.terms.term import FALSE, NONE, TRUE, const, lost

INTERRUPT = "__interrupt__"
PERHAPS = Moment(Occasion.PERHAPS)
_AGENT_NODES = ("agent", "model", "tools")  # Of an agent that a node may make as it runs.
_MOST_SPEAKERS = 3
_SET_APART = f'set the chunk with the key `"{INTERRUPT}"` apart first'


class Chunk(NamedTuple):
    data: Piece
    moment: Moment
    is_inner: bool = False  # It comes from a sub-graph.


class PauseSeen(NamedTuple):
    """A pause as a caller sees it."""

    interrupt: Piece
    moment: Moment
    node: str | None = None


def node_names(workflow: Workflow, nested: bool = False) -> NameSet:
    steps = list(steps_in(workflow) if nested else workflow.steps.values())
    names = [step.name for step in steps]
    has_own_code = nested and any(step.location and not step.tools for step in steps)
    is_open = nested and any(step.gaps or step.unread for step in steps)
    return NameSet("node", list(dict.fromkeys([*names, *_AGENT_NODES * has_own_code])), is_open)


def pauses(workflow: Workflow | None) -> Iterator[PauseSeen]:
    """Each call of `interrupt`. Unless all code is read, there may be others."""
    is_open = workflow is None or not any(each.halts for each in workflows_in(workflow))
    for step_id, step in workflow.steps.items() if workflow else ():
        for ask in _distinct(step.asks):
            payload = piece_of(f"what `{step.name}` gives to `interrupt`", ask.payload or lost())
            yield PauseSeen(
                _interrupt(payload), Moment(Occasion.PAUSE, step_id, ask.when), step.name
            )
        inner = [each for child in step.children for each in steps_in(child.workflow)]
        for ask in _distinct([ask for each in inner for ask in each.asks]):
            is_own = ask.payload is not None and not ask.payload.keys
            payload = piece_of("what is given to `interrupt`", is_own and ask.payload or lost())
            is_sure = any(each.asks and not each.asks[0].when for each in inner)
            moment = Moment(Occasion.PAUSE, step_id) if is_sure and not step.asks else PERHAPS
            yield PauseSeen(_interrupt(payload), moment, step.name)
    steps = list(steps_in(workflow)) if workflow else []
    if (
        any(step.gaps or step.unread for step in steps)
        or is_open
        and not any(s.asks for s in steps)
    ):
        some = _interrupt(unseen("the value of a pause"))
        yield PauseSeen(unseen("a pause that no code shows") if workflow else some, PERHAPS)


def _distinct(asks: Sequence[Ask]) -> Iterable[Ask]:
    """A loop or a recursion gets to one call several times. The first stands for the others."""
    return {ask.location: ask for ask in reversed(asks)}.values()


def _interrupt(payload: Piece) -> Piece:
    fields = {field.name: anything("a field") for field in dataclasses.fields(Interrupt)}
    return Piece("an `Interrupt`", kind=Interrupt, parts={**fields, "value": payload})


def interrupts(pause: PauseSeen | None, kind: type = tuple) -> Piece:
    """There is one for each step that pauses at the same time."""
    if pause is None:
        text = "the empty tuple of a pause before or after a node"
        return a_tuple(text, fix="such a pause has no value; test that the tuple is not empty")
    if pause.interrupt.term:
        return pause.interrupt
    text = f"the {kind.__name__} of `Interrupt`s under `{INTERRUPT}`"
    fix = f"read `[0].value` of it, or {_SET_APART}" if kind is tuple else "read `[0].value` of it"
    return Piece(text, kind=kind, parts={0: pause.interrupt}, is_open=True, fix=fix)


def state(
    workflow: Workflow | None, text: str, pause: PauseSeen | None = None, kind: type = tuple
) -> Piece:
    if workflow is None:
        return unseen(text)
    marker = interrupts(pause, kind) if pause else Piece("", when=FALSE)
    # With no keys to list, the state may be one value of any type.
    is_open = workflow.output_keys is None
    return Piece(text, kind=dict, parts={INTERRUPT: marker}, is_state=True, is_open=is_open)


def values(workflow: Workflow | None, marks_pauses: bool) -> Iterator[Chunk]:
    text = "the state, which is a dict"
    yield Chunk(
        state(workflow, text), Moment(Occasion.STATE) if workflow else Moment(Occasion.ALWAYS)
    )
    if workflow:
        yield Chunk(state(workflow, text), Moment(Occasion.END))
        for pause in pauses(workflow) if marks_pauses else ():
            yield Chunk(state(workflow, text, pause), pause.moment)


def updates(workflow: Workflow | None, nested: bool) -> Iterator[Chunk]:
    names = (
        node_names(workflow, nested)._replace(mistaken=workflow.known_keys) if workflow else None
    )

    def chunk(text: str, name: str, update: Piece, fix: str) -> Piece:
        return Piece(text, kind=dict, parts={name: update}, names=names, fix=fix)

    if workflow is None:
        yield Chunk(a_dict("a dict of updates by node", {}, is_open=True), Moment(Occasion.ALWAYS))
    for step_id, step in workflow.steps.items() if workflow else ():
        assert workflow is not None
        for update, moment in _updates_of(workflow, step_id, step):
            text = "a dict whose one key is the node that has just run"
            fix = 'test which node a chunk is from, or stream with `stream_mode="values"`'
            yield Chunk(chunk(text, step.name, update, fix), moment)
    text = f"the chunk of a pause, with the one key `{INTERRUPT}`"
    for pause in pauses(workflow):
        yield Chunk(chunk(text, INTERRUPT, interrupts(pause), _SET_APART), pause.moment)
    if workflow is None or any(each.halts for each in workflows_in(workflow)):
        moment = Moment(Occasion.HALT) if workflow and workflow.halts else PERHAPS
        yield Chunk(chunk(text, INTERRUPT, interrupts(None), _SET_APART), moment)


def _updates_of(workflow: Workflow, step_id: str, step: Step) -> Iterator[tuple[Piece, Moment]]:
    """An update holds what the node wrote, before any reducer. With nothing, it is None."""
    text = f"the update of `{step.name}`"
    moment = PERHAPS if step.internal else Moment(Occasion.STEP, step_id, (step.completes,))
    is_graph = any(child.outputs is not None for child in step.children)
    is_listed = workflow.output_keys is not None and step.location is not None and not step.tools
    if step.unread or step.gaps or step.open is not FALSE or is_graph or not is_listed:
        yield unseen(text), moment
        return
    by_key: dict[str, list[Write]] = {}
    for write in step.writes:
        by_key.setdefault(write.key, []).append(write)
    parts = {}
    for name, writes in by_key.items():
        only = writes[0].value if len({each.value for each in writes}) == 1 else lost()
        when = any_of(all_of(t for t in each.when if t != step.completes) for each in writes)
        piece = piece_of(f"`{name}` in {text}", lost() if writes[0].replaces else only)
        parts[name] = piece._replace(when=when)
    wrote = any_of(part.when for part in parts.values())
    if wrote is not FALSE:
        fix = 'test for the key first, or stream with `stream_mode="values"`'
        update = a_dict(f"{text}, a dict of just what that node writes", parts, fix=fix)
        yield update, moment._replace(when=(*moment.when, wrote))
    if wrote is not TRUE:
        text = f"None, as the update of `{step.name}` is when that node writes nothing"
        nothing = Piece(text, NONE, fix="skip an update that is None")
        yield nothing, moment._replace(when=(*moment.when, negate(wrote)))


def message(cls: type[BaseMessage], is_typical: bool = True) -> Piece:
    """The fields of one that is not typical may be what a caller tells it by."""
    fields = {name: (anything if is_typical else unseen)("a field") for name in cls.model_fields}
    fields["content"] = anything("the content of a message")
    fields["type"] = Piece("the type of a message", const(cls.model_fields["type"].default))
    text = f"{'an' if cls.__name__[0] == 'A' else 'a'} `{cls.__name__}`"
    return Piece(text, kind=cls, parts=fields, fix="test its class first, or read its `content`")


def metadata(node: str | None, names: NameSet | None) -> Piece:
    parts = {"langgraph_node": a_name(node, names), "langgraph_step": anything("a number", int)}
    return a_dict("a dict of metadata", parts, is_open=True)


def runs_tools(step: Step) -> bool:
    return any(chat.settles is TRUE for chat in step.chats) and bool(step.tools)


def messages(workflow: Workflow | None, nested: bool) -> Iterator[Chunk]:
    names = node_names(workflow, nested) if workflow else None

    def pair(token: Piece, node: str | None = None) -> Piece:
        fix = "unpack it as `message, metadata`"
        return a_tuple(
            "a tuple of a message and its metadata", token, metadata(node, names), fix=fix
        )

    for cls in (AIMessageChunk, AIMessage, ToolMessage):
        yield Chunk(pair(message(cls)), PERHAPS)
    steps = (
        {name: step for name, step in workflow.steps.items() if not step.children}
        if workflow
        else {}
    )
    speakers = [name for name, step in steps.items() if workflow and _speaks(workflow, step)]
    for name in speakers[:_MOST_SPEAKERS]:
        yield Chunk(pair(unseen(""), steps[name].name), Moment(Occasion.STEP, name))
    for name, step in steps.items():
        if runs_tools(step):
            yield Chunk(pair(message(ToolMessage, False), step.name), Moment(Occasion.STEP, name))


def _speaks(workflow: Workflow, step: Step) -> bool:
    """Whether it calls a model or returns a message."""
    written = (each for each in step.writes if each.key in workflow.conversations)
    made = (
        item for each in written for item in (each.value, *each.value.args) if item.op != "list"
    )
    return any(chat.sends is not FALSE for chat in step.chats) or any(
        item.op in ("symbol", "call", "object") for item in made
    )


def chunks_of(
    mode: str, workflow: Workflow | None, nested: bool, marks_pauses: bool
) -> Iterator[Chunk]:
    """`nested` says that sub-graphs stream too."""
    if mode == "updates":
        yield from updates(workflow, nested)
    elif mode == "values":
        yield from values(workflow, marks_pauses)
    elif mode == "messages":
        yield from messages(workflow, nested)
    else:
        kind = None if mode == "custom" else dict
        yield Chunk(unseen(f"the data of the mode `{mode}`", kind), PERHAPS)
    if nested:
        kinds: dict[str, type] = {"updates": dict, "messages": tuple}
        yield Chunk(unseen("the data of a sub-graph", kinds.get(mode)), PERHAPS, is_inner=True)
