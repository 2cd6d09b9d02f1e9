"""The nodes and routers that `create_agent` and `create_react_agent` add.

Their code is not read: it is long, it changes with each release, and no mistake in it would be the
user's. What they do is stated here, and only the user's functions that they call are read.
"""

from collections.abc import Collection, Iterator, Mapping
from types import MethodType
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable

from burr_validate.frameworks.langgraph import runnables
from burr_validate.frameworks.langgraph.messages import last_calls
from burr_validate.frameworks.langgraph.middleware import (
    JUMP,
    MESSAGES,
    cells,
    hook_of,
    is_installed,
    module_of,
    named_keys,
    undecorated,
)
from burr_validate.frameworks.langgraph.overlay import LangGraphOverlay
from burr_validate.frameworks.langgraph.routing import Choice, Target
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Execution,
    Record,
    lookup,
    record_of,
    unknown_of,
)
from burr_validate.interpreter.wrappers import innermost
from burr_validate.model.workflow import Step
from burr_validate.terms.logic import all_of, cases, negate, one_of
from burr_validate.terms.stand_in import StandIn
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import (
    NONE,
    PathCondition,
    Term,
    const,
    key,
    live,
    lost,
    run_constant,
    sequence,
    symbol,
)

_FACTORIES = ("langchain.agents.factory", "langgraph.prebuilt.chat_agent_executor")
_TOOLS = "tools"


def _enclosed(function: Any) -> list[tuple[str, Any]]:
    """All that a factory's function holds, itself or through the factory's other functions."""
    found = list(cells(innermost(function)).items())
    seen = {id(function)}
    for _, value in found:
        if module_of(value) in _FACTORIES and id(value) not in seen:
            seen.add(id(value))
            found += cells(innermost(value)).items()
    return found


def is_prebuilt(function: Any) -> bool:
    """Whether an agent factory, or a middleware of some library, supplies it."""
    return module_of(function) in _FACTORIES or (
        hook_of(function) is not None and is_installed(undecorated(function))
    )


def node_update(
    execution: Execution,
    overlay: LangGraphOverlay,
    function: Any,
    given: Term,
    keys: Collection[str],
) -> Record:
    if module_of(function) not in _FACTORIES:
        return named_keys(execution, function, keys)
    held, state = dict(_enclosed(function)), record_of(execution, given)
    if "structured" in innermost(function).__name__:
        return Record("dict", {"structured_response": symbol()})
    hooks = list(_users_hooks(function))
    if state is not None and not held.get("pre_model_hook"):
        messages = lookup(execution, state, MESSAGES, None)
        if not hooks and not callable(held.get("prompt")):
            overlay.send(execution, messages)
    prompt, model = held.get("prompt"), held.get("model")
    if issubclass(type(prompt), Runnable):
        if runnables.is_followed(prompt):
            runnables.run(execution, prompt, given)
    elif callable(prompt) and not issubclass(type(prompt), StandIn):
        named = Record("dict", runnables.injected_into(prompt, ("config", "store")))
        execution.invoke(live(prompt), Call([given], named))
    if held.get("is_dynamic_model") is True and not issubclass(type(model), StandIn):
        execution.invoke(live(model), Call([given, run_constant("runtime")], NO_KEYWORDS))
    update = wrapped_updates(execution, overlay, function, given, keys)
    entries = {MESSAGES: sequence("list", (unknown_of(AIMessage, Origin.REPLY),))}
    if held.get("initial_response_format") or held.get("structured_output_tools"):
        entries["structured_response"] = symbol()
    return update.written(entries, None)


def _hooks(function: Any) -> Iterator[Any]:
    """The middleware that wraps a call of the model, or of a tool."""
    for value in (function, *(value for _, value in _enclosed(function))):
        if hook := hook_of(value):
            yield undecorated(hook)


def _users_hooks(function: Any) -> Iterator[Any]:
    return (hook for hook in _hooks(function) if not is_installed(hook))


def wrapped_updates(
    execution: Execution,
    overlay: LangGraphOverlay,
    function: Any,
    given: Term,
    keys: Collection[str],
) -> Record:
    """Reads the middleware around a call. Gives what the commands that it makes may write."""
    entries: dict[str, Term] = {}
    known = len(overlay.commands)
    for hook in _hooks(function):
        if is_installed(hook):
            if "Command" in innermost(hook).__globals__:
                entries.update(named_keys(execution, hook, keys).entries)
            continue
        fields = {"state": given, "runtime": run_constant("runtime")}
        arguments = [execution.allocate(Record("model", fields)), live(runnables.pass_on)]
        count = innermost(hook).__code__.co_argcount - (type(hook) is MethodType)
        execution.invoke(live(hook), Call(arguments[:count], NO_KEYWORDS))
    for command in overlay.commands[known:]:
        update = command.args[1]
        if update.op != "dict" and update is not NONE:
            return Record("dict", open=lost(bool))
        entries.update({name: symbol() for name in update.tag or () if update.op == "dict"})
    return Record("dict", {n: v for n, v in entries.items() if n not in (MESSAGES, JUMP)})


def choices_of_router(function: Any, step: Step, ends: Mapping[Any, str]) -> list[Choice]:
    """Where a factory's router leads, in terms of the state that its node was given."""
    held = dict(_enclosed(function))
    jumps = {"end": "end_destination", "model": "model_destination"}
    named = {_TOOLS: _TOOLS, **{jump: held[cell] for jump, cell in jumps.items() if cell in held}}
    found = []
    stays: PathCondition = ()
    for write in step.writes:
        if write.key == JUMP and len(named) > 1:
            for when, value in cases(write.value, write.when):
                if value.op != "const":
                    labels = list(ends)
                elif value.tag in named:
                    labels = [named[value.tag]]
                else:
                    continue
                found.append(Choice((*stays, *when), [_any_of(labels)], write.location))
                stays += (negate(all_of(when)),)
    if "default_destination" in held:
        return [*found, Choice(stays, [_any_of([held["default_destination"]])], None)]
    others = [label for label in ends if label != _TOOLS]
    if _TOOLS in ends and others:
        calls = last_calls(step.after(MESSAGES) or key(MESSAGES))
        found.append(Choice((*stays, calls), [_any_of([_TOOLS])], None))
        stays += (negate(calls),)
    return [*found, Choice(stays, [_any_of(others or list(ends))], None)]


def _any_of(labels: Collection[Any]) -> Target:
    return Target(one_of(map(const, labels), lambda: symbol(bool)))
