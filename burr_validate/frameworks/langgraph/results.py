"""What each call of a LangGraph graph hands to its caller."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from langgraph import types
from langgraph.types import PregelTask, StateSnapshot

from burr_validate.frameworks.hooks.arguments import Arguments
from burr_validate.frameworks.langgraph import chunks
from burr_validate.frameworks.langgraph.agents.functional import stands_for_entrypoint
from burr_validate.frameworks.langgraph.calls import STREAM_MODES
from burr_validate.frameworks.langgraph.chunks import PERHAPS, Chunk, PauseSeen
from burr_validate.frameworks.langgraph.events import events
from burr_validate.frameworks.pieces import a_dict, a_name, a_tuple, anything, as_returned, unseen
from burr_validate.model.consumers import Delivery, Moment, NameSet, Occasion, Piece
from burr_validate.model.scenario import Does, RunCall
from burr_validate.model.workflow import Workflow
from burr_validate.terms.term import NONE, Term, const

_MODES = NameSet("stream mode", STREAM_MODES, is_the_apps=False)
_RESULT = "the final state, which is a dict"


class Format(NamedTuple):
    """The options that decide the shape of a chunk."""

    modes: Sequence[str]
    is_listed: bool  # The modes are given as a list, so each chunk says its own.
    subgraphs: bool
    version: str

    @property
    def note(self) -> str:
        modes = list(self.modes) if self.is_listed else self.modes[0]
        options = [f"stream_mode={modes!r}".replace("'", '"'), *["subgraphs=True"] * self.subgraphs]
        options += ['version="v2"'] * (self.version == "v2")
        return f"the call streams with {' and '.join(f'`{each}`' for each in options)}"


def deliveries(
    workflow: Workflow | None, call: RunCall, arguments: Arguments
) -> list[list[Delivery]]:
    method = call.method
    assert method is not None
    name = method.name.removeprefix("a")
    found: list[list[Delivery]] = []
    nodes = getattr(workflow.origin, "nodes").values() if workflow else ()
    if "output_keys" in arguments.keywords or any(map(stands_for_entrypoint, nodes)):
        workflow = None
    if name == "stream":
        found = [list(_stream(workflow, each)) for each in _formats(arguments, "updates")]
    elif name == "invoke":
        found = [list(_invoked(workflow, each)) for each in _formats(arguments, "values")]
    elif name == "stream_events":
        is_whole = not call.is_nested and arguments.complete
        is_whole &= not any("clude_" in word for word in arguments.keywords)
        versions = _options(arguments, "version", ["v2", "v1"])
        found = [list(events(workflow, v, is_whole)) for v in versions[:1] if v in ("v1", "v2")]
    elif name in ("get_state", "get_state_history"):
        found = [[Delivery(each, PERHAPS) for each in _snapshots(workflow, call)]]
    elif name == "batch":
        results = Piece(
            "a list of final states",
            kind=list,
            parts={0: chunks.state(workflow, _RESULT)},
            is_open=True,
        )
        is_plain = not arguments.keywords.keys() - {"inputs", "config"} and arguments.complete
        found = [[Delivery(results, PERHAPS)]] * is_plain
    elif method.does is Does.WRITE_SAVED:
        found = [[Delivery(unseen("a config", dict), PERHAPS)]]
    if name in ("stream", "invoke") and not found:
        found = [[Delivery(unseen("the result"), PERHAPS)]]
    is_stream = method.yields or "history" in name
    return [
        [d._replace(piece=as_returned(method, d.piece, is_stream)) for d in each] for each in found
    ]


def _options(arguments: Arguments, name: str, usual: Sequence[object]) -> Sequence[object]:
    """What a keyword may be. The first of `usual` is its default."""
    given = arguments.keywords.get(name)
    if given is None:
        return usual[:1] if arguments.complete else usual
    return [given.tag] if given.op == "const" else usual


def _formats(arguments: Arguments, default: str) -> list[Format]:
    given = arguments.get(None, "stream_mode")
    modes: Sequence[Term] = (
        given.args if given.op == "list" else [const(default) if given is NONE else given]
    )
    if not modes or any(each.op != "const" or each.tag not in STREAM_MODES for each in modes):
        return []
    return [
        Format([each.tag for each in modes], given.op == "list", bool(subgraphs), str(version))
        for version, subgraphs in itertools.product(
            _options(arguments, "version", ["v1", "v2"]),
            _options(arguments, "subgraphs", [False, True]),
        )
        if version in ("v1", "v2")
    ]


def _stream(workflow: Workflow | None, form: Format) -> Iterator[Delivery]:
    for mode in form.modes:
        for chunk in chunks.chunks_of(mode, workflow, form.subgraphs, form.version == "v1"):
            yield Delivery(_item(chunk, mode, form), chunk.moment, form.note)


def _item(chunk: Chunk, mode: str, form: Format) -> Piece:
    text = "the namespace of the outer graph, an empty tuple"
    namespace = a_tuple(text, fix="test that the namespace is not empty first")
    if chunk.is_inner:
        namespace = a_tuple("a namespace", anything("a name", str))._replace(is_open=True)
    label = a_name(mode, _MODES)
    if form.version == "v2":
        # A schema that is a model is handed over as one.
        data = unseen("the state") if mode == "values" else chunk.data
        parts = {"type": label, "ns": namespace, "data": data}
        parts |= {"interrupts": unseen("the pauses", tuple)} if mode == "values" else {}
        return a_dict("a dict of a `type`, an `ns` and the `data`", parts, fix="read its `data`")
    named = {"namespace": namespace} if form.subgraphs else {}
    named |= {"mode": label} if form.is_listed else {}
    if not named:
        return chunk.data
    text = f"a tuple of {', '.join(f'the {each}' for each in named)} and the data"
    fix = f"unpack each item as `{', '.join(named)}, data`"
    return a_tuple(text, *named.values(), chunk.data, fix=fix)


def _invoked(workflow: Workflow | None, form: Format) -> Iterator[Delivery]:
    if form.is_listed or form.modes != ["values"]:
        for each in _stream(None, form):
            text, fix = "a list of chunks", "take the chunks from the list one by one"
            yield Delivery(
                Piece(text, kind=list, parts={0: each.piece}, is_open=True, fix=fix),
                PERHAPS,
                form.note,
            )
    elif form.version == "v2":
        parts = {"value": unseen("the final state"), "interrupts": unseen("the pauses", tuple)}
        cls = getattr(types, "GraphOutput", None)
        yield Delivery(
            Piece("a `GraphOutput`", kind=cls, parts=parts) if cls else unseen("the result"),
            PERHAPS,
        )
    else:
        note = "a pause before or after a node leaves no mark in the result"
        is_static = workflow is not None and bool(workflow.halts)
        yield Delivery(_result(workflow, None), Moment(Occasion.END), note * is_static)
        for pause in chunks.pauses(workflow) if workflow else ():
            yield Delivery(_result(workflow, pause), pause.moment)


def _result(workflow: Workflow | None, pause: PauseSeen | None) -> Piece:
    piece = chunks.state(workflow, _RESULT, pause, list)
    fix = "read its keys, or ask `get_state` where the run stands"
    return piece._replace(visible=workflow.output_keys if workflow else None, fix=fix)


def _snapshots(workflow: Workflow | None, call: RunCall) -> Iterator[Piece]:
    if (
        workflow
        and call.is_on_empty_thread
        and (call.has_fresh_thread or workflow.store == "memory")
    ):
        text = "the empty dict of a thread that has not run yet"
        yield _snapshot(a_dict(text, {}, fix="read it with `get`"), None, None, has_next=False)
        return
    names = chunks.node_names(workflow) if workflow else None
    values = chunks.state(workflow, "the saved state, which is a dict")
    for pause in chunks.pauses(workflow):
        yield _snapshot(values, names, pause)
    yield _snapshot(values, names, None)
    yield _snapshot(values, names, None, has_next=False)


def _snapshot(
    values: Piece, names: NameSet | None, pause: PauseSeen | None, has_next: bool = True
) -> Piece:
    def listed(text: str, item: Piece) -> Piece:
        fix = "look in the tuple with `in`, or take its first item"
        return a_tuple(text, *[item] * has_next, fix=fix)._replace(is_open=has_next)

    node, pauses = a_name(pause and pause.node, names), chunks.interrupts(pause)
    pauses = (
        pauses._replace(text="a tuple of `Interrupt`s", fix="read `[0].value` of it")
        if pause
        else pauses
    )
    fields = {name: unseen("a field") for name in PregelTask._fields}
    task = Piece(
        "a `PregelTask`", kind=PregelTask, parts={**fields, "name": node, "interrupts": pauses}
    )
    parts = {
        **{name: unseen("a field") for name in StateSnapshot._fields},
        "values": values,
        "next": listed("the tuple of the nodes that come next", node)._replace(names=names),
        "tasks": listed("a tuple of tasks", task),
        "interrupts": pauses,
    }
    return Piece(
        "a `StateSnapshot`", kind=StateSnapshot, parts=parts, fix="the state is in its `values`"
    )
