"""What the calls of a compiled LangGraph graph mean."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

from langchain_core.runnables.config import CONFIG_KEYS
from langgraph.errors import GraphInterrupt
from langgraph.pregel import Pregel
from langgraph.types import Command, StreamMode

from burr_validate.frameworks.hooks.arguments import (
    Arguments,
    keys_in,
    mismatch,
    names_in,
    object_in,
)
from burr_validate.frameworks.langgraph.agents.functional import builder_of
from burr_validate.frameworks.langgraph.bindings import bare
from burr_validate.frameworks.vocabulary import LANGGRAPH
from burr_validate.model.consumers import Delivery
from burr_validate.model.scenario import Does, Method, RunCall
from burr_validate.model.workflow import UnknownName
from burr_validate.terms.logic import all_of, any_of, cases
from burr_validate.terms.term import NONE, PathCondition, Term, const, leaves, lift, lost

if TYPE_CHECKING:
    from burr_validate.interpreter.api import Overlay
    from burr_validate.model.workflow import Workflow

_SAVED = {
    "get_state": Does.READ_SAVED,
    "get_state_history": Does.READ_SAVED,
    "update_state": Does.WRITE_SAVED,
    "bulk_update_state": Does.WRITE_SAVED,
}
METHODS: Mapping[str, Method] = {
    **{
        name: Method(
            name, Does.RUN, name.startswith("a"), yields="stream" in name, takes_state=True
        )
        for name in LANGGRAPH.runs
    },
    **{name: Method(name, does) for name, does in _SAVED.items()},
    **{f"a{name}": Method(f"a{name}", does, is_async=True) for name, does in _SAVED.items()},
}
VOCABULARY = LANGGRAPH
CLUES = rf"\.\s*(?:{'|'.join(METHODS)})\b"
CHOOSER: str | None = None
STORES: Sequence[str] = ("checkpointer", "store")
STATE: str | None = None
PAUSE_ERROR: type[BaseException] | None = GraphInterrupt
_OTHER_RESULTS = ("stream_mode", "output_keys", "version")  # With these, `invoke` gives no state.
STREAM_MODES: Sequence[str] = get_args(StreamMode)
_OWN = ("checkpoint", "__pregel")  # How the keys start that LangGraph puts in a config.


def call_of(app: Any, method: Method, arguments: Arguments) -> RunCall:
    if refused := mismatch(getattr(Pregel, method.name, _takes_anything), arguments):
        return RunCall(mismatch=refused, caller_writes=())
    is_run = method.does is Does.RUN
    config, context = arguments.get(1 if is_run else 0, "config"), arguments.get(None, "context")
    configurable = _configurable(lift(getattr(app, "config", None)), config)
    call = RunCall(
        method=method,
        caller_writes=(),
        config=None if config.op == "lost" else config,
        context=None if context.op == "lost" else context,
        configurable=configurable,
        thread=_thread_in(configurable),
        has_null_thread=_null_thread(configurable, arguments.when),
        unknown_names=list(_unknown_names(app, method, arguments)),
    )
    if method.does is Does.WRITE_SAVED:
        written, as_node = _written(arguments.get(1, "values"), method), arguments.get(2, "as_node")
        return replace(call, caller_writes=written, skips_step=as_node is not NONE)
    if not is_run:
        return call
    before, after = (
        _interrupts(arguments.get(None, f"interrupt_{w}")) for w in ("before", "after")
    )
    call = replace(call, halt_before=before, halt_after=after)
    given = arguments.get(0, "input")
    if "batch" in method.name or "transform" in method.name:
        return call
    if given is NONE:
        return replace(call, starts=False)
    if (found := object_in(given)) and issubclass(found[0], Command):
        resume = found[1].get("resume")
        resume = None if resume is NONE and "goto" in found[1] else resume
        starts = None if resume in (None, NONE) else False
        written = _written(found[1].get("update", NONE), method)
        return replace(call, starts=starts, resume=resume, caller_writes=written)
    if found:  # A model passes its defaults too, which the caller never meant for the graph.
        builder = getattr(app, "builder", None)
        taken = builder.schemas[builder.input_schema] if builder else ()
        return replace(call, state={name: it for name, it in found[1].items() if name in taken})
    state = keys_in(given)
    # What is not known may be a command that updates a paused run.
    return replace(call, state=state, caller_writes=None if state is None else ())


def _takes_anything(*args: object, **keywords: object) -> None:
    """Stands for a method that the installed release lacks."""


def _unknown_names(app: Any, method: Method, arguments: Arguments) -> Iterator[UnknownName]:
    nodes = list(builder_of(bare(app)).nodes)
    if method.name.endswith("update_state") and "bulk" not in method.name:
        for name in _texts(arguments.get(2, "as_node")):
            if name not in nodes and not name.startswith("__"):
                claim = f"`{method.name}` writes as"
                yield UnknownName(name, "node", nodes, claim, "so it raises", is_grave=True)
    for option in ("interrupt_before", "interrupt_after"):
        for name in names_in(arguments.get(None, option)) or ():
            if name not in (*nodes, "*"):
                claim, effect = f"`{option}` names", "so the run does not pause there"
                yield UnknownName(name, "node", nodes, claim, effect, is_grave=True)
    modes = arguments.get(None, "stream_mode")
    for name in () if "events" in method.name else names_in(modes) or _texts(modes):
        if name not in STREAM_MODES:
            claim, effect = "`stream_mode` names", "so nothing is streamed for it"
            yield UnknownName(name, "stream mode", STREAM_MODES, claim, effect)


def _texts(value: Term) -> list[str]:
    found = (each.tag for each in leaves(value) if each.op == "const")
    return [str.__str__(each) for each in found if isinstance(each, str)]


def _written(values: Term, method: Method) -> tuple[str, ...] | None:
    if "bulk" in method.name:
        return None
    keys = {} if values is NONE else keys_in(values)
    return None if keys is None else tuple(keys)


def _interrupts(nodes: Term) -> tuple[str, ...] | None:
    return ("*",) if nodes == const("*") else names_in(nodes) or None


def _configurable(*configs: Term) -> dict[str, Term] | None:
    """LangGraph moves there whatever a config has at its top level, beside its own options."""
    found: dict[str, Term] = {}
    for config in configs:
        items = {} if config is NONE else keys_in(config)
        if items is None:
            return None
        inner = items.get("configurable", NONE)
        if (configurable := {} if inner is NONE else keys_in(inner)) is None:
            return None
        found |= {name: it for name, it in items.items() if name not in CONFIG_KEYS} | configurable
    return found


def _thread_in(configurable: Mapping[str, Term] | None) -> Term | None:
    if configurable is None:
        return None
    found = configurable.get("thread_id")
    if found is None:
        # One that brings a checkpoint or a checkpointer comes from a run, and is LangGraph's own.
        return None if any(name.startswith(_OWN) for name in configurable) else NONE
    return lost() if NONE in leaves(found) else found


def _null_thread(configurable: Mapping[str, Term] | None, when: PathCondition) -> Term:
    options = cases((configurable or {}).get("thread_id", lost()), when)
    return any_of(all_of(conditions) for conditions, option in options if option is NONE)


def result_of(method: Method, arguments: Arguments, state: Term) -> Term | None:
    is_plain = all(arguments.get(None, name) is NONE for name in _OTHER_RESULTS)
    return state if method.name in ("invoke", "ainvoke") and is_plain else None


def deliveries(
    workflow: "Workflow | None", call: RunCall, arguments: Arguments
) -> Sequence[Sequence[Delivery]]:
    from burr_validate.frameworks.langgraph import results

    return results.deliveries(workflow, call, arguments)


def is_recognisable(call: ast.Call, method: Method) -> bool:
    """The client of LangGraph's server has `runs.stream`, whose parts are of another shape."""
    words = {word.arg for word in call.keywords}
    is_client = (
        "assistant_id" in words or getattr(getattr(call.func, "value"), "attr", "") == "runs"
    )
    is_stream = method.name in ("stream", "astream") and "stream_mode" in words and not is_client
    return is_stream or method.name == "astream_events"


def remembers(app: Any) -> bool:
    store = getattr(app, "checkpointer", True)
    return store is not None and store is not False


def overlay() -> "Overlay":
    from burr_validate.interpreter.api import Call, Interpreter, Overlay, Rows

    def command(m: Interpreter, call: Call) -> Term | None:
        fields = call.keywords
        return m.allocate(fields._replace(style="model", cls=Command)) if fields.closed else None

    class Commands(Overlay):
        def models(self) -> Rows:
            return {Command: command}

    return Commands()
