"""The nodes and routers that `create_agent` and `create_react_agent` add.

Their code is not read: it is long, it changes with each release, and no mistake in it would be the
user's. What they do is stated here, and only the user's functions that they call are read.
"""

from collections.abc import Collection, Iterator, Mapping
from types import FunctionType, MethodType
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.types import interrupt

from burr_validate.frameworks.langgraph import runnables
from burr_validate.frameworks.langgraph.messages import last_calls
from burr_validate.frameworks.langgraph.overlay import LangGraphOverlay, pass_on
from burr_validate.frameworks.langgraph.routing import Choice, Target
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Execution,
    Record,
    definition,
    lookup,
    record_of,
)
from burr_validate.interpreter.wrappers import innermost, layers
from burr_validate.model.workflow import Step
from burr_validate.syntax.files import library_of
from burr_validate.terms.logic import all_of, cases, choose, negate, one_of
from burr_validate.terms.term import (
    ABSENT,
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
_MIDDLEWARE = "langchain.agents.middleware.types"
_MESSAGES, _JUMP, _TOOLS = "messages", "jump_to", "tools"


def _module_of(function: Any) -> str | None:
    function = innermost(function)
    return function.__globals__.get("__name__") if type(function) is FunctionType else None


def _is_installed(function: Any) -> bool:
    function = innermost(function)
    return type(function) is FunctionType and bool(library_of(function.__code__.co_filename))


def _cells(function: Any) -> dict[str, Any]:
    found = {}
    if type(function) is FunctionType:
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            try:
                found[name] = cell.cell_contents
            except ValueError:  # The factory did not set it for this agent.
                continue
    return found


def _enclosed(function: Any) -> list[tuple[str, Any]]:
    """All that a factory's function holds, itself or through the factory's other functions."""
    found = list(_cells(innermost(function)).items())
    seen = {id(function)}
    for _, value in found:
        if _module_of(value) in _FACTORIES and id(value) not in seen:
            seen.add(id(value))
            found += _cells(innermost(value)).items()
    return found


def _hook_of(function: Any) -> MethodType | None:
    """The method of a middleware that is under a wrapper."""
    for each in layers(function):
        if type(each) is MethodType:
            if any(cls.__module__ == _MIDDLEWARE for cls in type(each.__self__).__mro__):
                return each
    return None


def undecorated(function: Any) -> Any:
    """The user's function, if a decorator such as `before_model` made a middleware of it."""
    if _module_of(function) == _MIDDLEWARE:
        return _cells(innermost(function)).get("func", function)
    return function


def is_prebuilt(function: Any) -> bool:
    """Whether an agent factory, or a middleware of some library, supplies it."""
    return _module_of(function) in _FACTORIES or (
        _hook_of(function) is not None and _is_installed(undecorated(function))
    )


def named_keys(execution: Execution, function: Any, keys: Collection[str]) -> Record:
    """A library's function is taken to write each key of the graph that its file names."""
    function = innermost(function)
    text = execution.sources.file(function.__code__.co_filename).text
    if any(function.__globals__.get(name) is interrupt for name in function.__code__.co_names):
        execution.findings.interrupt = definition(execution.sources, function)
    entries = {name: symbol() for name in keys if f'"{name}"' in text or f"'{name}'" in text}
    for name in {_MESSAGES, _JUMP} & entries.keys():
        value = sequence("list", (symbol(),)) if name == _MESSAGES else symbol()
        entries[name] = choose(symbol(bool), value, ABSENT)
    return Record("dict", entries)


def node_update(
    execution: Execution,
    overlay: LangGraphOverlay,
    function: Any,
    given: Term,
    keys: Collection[str],
) -> Record:
    if _module_of(function) not in _FACTORIES:
        return named_keys(execution, function, keys)
    held, state = dict(_enclosed(function)), record_of(execution, given)
    if "structured" in innermost(function).__name__:
        return Record("dict", {"structured_response": symbol()})
    hooks = list(_users_hooks(function))
    if state is not None and not held.get("pre_model_hook"):
        messages = lookup(execution, state, _MESSAGES, None)
        if not hooks and not callable(held.get("prompt")):
            overlay.send(execution, messages)
    prompt, model = held.get("prompt"), held.get("model")
    if issubclass(type(prompt), Runnable):
        if runnables.is_followed(prompt):
            runnables.run(execution, prompt, given)
    elif callable(prompt):
        named = Record("dict", runnables.injected_into(prompt, ("config", "store")))
        execution.invoke(live(prompt), Call([given], named))
    if type(innermost(model)) is FunctionType and not _is_installed(model):
        execution.invoke(live(model), Call([given, run_constant("runtime")], NO_KEYWORDS))
    update = wrapped_updates(execution, overlay, function, given, keys)
    entries = {_MESSAGES: sequence("list", (symbol(),))}
    if held.get("initial_response_format") or held.get("structured_output_tools"):
        entries["structured_response"] = symbol()
    return update.written(entries, None)


def _hooks(function: Any) -> Iterator[Any]:
    """The middleware that wraps a call of the model, or of a tool."""
    for value in (function, *(value for _, value in _enclosed(function))):
        if hook := _hook_of(value):
            yield undecorated(hook)


def _users_hooks(function: Any) -> Iterator[Any]:
    return (hook for hook in _hooks(function) if not _is_installed(hook))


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
        if _is_installed(hook):
            if "Command" in innermost(hook).__globals__:
                entries.update(named_keys(execution, hook, keys).entries)
            continue
        fields = {"state": given, "runtime": run_constant("runtime")}
        arguments = [execution.allocate(Record("model", fields)), live(pass_on)]
        count = innermost(hook).__code__.co_argcount - (type(hook) is MethodType)
        execution.invoke(live(hook), Call(arguments[:count], NO_KEYWORDS))
    for command in overlay.commands[known:]:
        update = command.args[1]
        if update.op != "dict" and update is not NONE:
            return Record("dict", loose=lost(bool))
        entries.update({name: symbol() for name in update.tag or () if update.op == "dict"})
    return Record("dict", {n: v for n, v in entries.items() if n not in (_MESSAGES, _JUMP)})


def choices_of_router(function: Any, step: Step, ends: Mapping[Any, str]) -> list[Choice]:
    """Where a factory's router leads, in terms of the state that its node was given."""
    held = dict(_enclosed(function))
    jumps = {"end": "end_destination", "model": "model_destination"}
    named = {_TOOLS: _TOOLS, **{jump: held[cell] for jump, cell in jumps.items() if cell in held}}
    found = []
    stays: PathCondition = ()
    for write in step.writes:
        if write.key == _JUMP and len(named) > 1:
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
        calls = last_calls(step.after(_MESSAGES) or key(_MESSAGES))
        found.append(Choice((*stays, calls), [_any_of([_TOOLS])], None))
        stays += (negate(calls),)
    return [*found, Choice(stays, [_any_of(others or list(ends))], None)]


def _any_of(labels: Collection[Any]) -> Target:
    return Target(one_of(map(const, labels), lambda: symbol(bool)))
