"""LangChain's runnables: the functions inside them, and what a chain does with the state."""

from collections.abc import Collection, Iterable, Iterator
from types import FunctionType
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.prompts import BasePromptTemplate, ChatPromptTemplate, MessagesPlaceholder
from langchain_core.runnables import (
    RunnableAssign,
    RunnableLambda,
    RunnableParallel,
    RunnablePassthrough,
    RunnableSequence,
    RunnableWithFallbacks,
)
from langgraph._internal._runnable import RunnableCallable

from burr_validate.frameworks.langgraph import runtime
from burr_validate.frameworks.langgraph.bindings import bare
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Interpreter,
    Record,
    call_method,
    innermost,
)
from burr_validate.terms.term import Term, live


def alternatives(runnable: Any) -> list[Any]:
    """A runnable, and then each one that takes its place when the one before fails."""
    if type(runnable) is RunnableWithFallbacks:
        return [bare(each) for each in (runnable.runnable, *runnable.fallbacks)]
    return [runnable]


def function_of(runnable: Any) -> Any:
    if type(runnable) in (RunnableCallable, RunnableLambda):
        function = getattr(runnable, "func", None)
        return getattr(runnable, "afunc", None) if function is None else function
    return None


def is_async(runnable: Any) -> bool:
    """Whether a sync run fails at it."""
    if type(runnable) is RunnableSequence:
        return any(is_async(bare(each)) for each in runnable.steps)
    return function_of(runnable) is not None and getattr(runnable, "func", None) is None


def injected_names(runnable: Any) -> Collection[str]:
    """The arguments that a runnable gives its function by name."""
    if type(runnable) is RunnableCallable:
        return [*runnable.func_accepts, *runnable.kwargs]
    return parameters_among(function_of(runnable), ("config", "run_manager"))


def parameters_among(function: Any, offered: Iterable[str]) -> list[str]:
    """Those of the offered arguments for which the function has a parameter."""
    function = innermost(function)
    code = function.__code__ if type(function) is FunctionType else None
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if code else ()
    return [name for name in offered if name in names]


def call_with(m: Interpreter, given: Term, names: Iterable[str]) -> Call:
    """A call with the state, and with what LangGraph passes under these names."""
    return Call([given], Record("dict", {name: runtime.argument(m, name) for name in names}))


def call_of(m: Interpreter, runnable: Any, given: Term) -> Call:
    """How a runnable calls its function."""
    return call_with(m, given, injected_names(runnable))


def is_followed(runnable: Any) -> bool:
    """Whether it is known what the runnable does with a state that it is given."""
    runnable = bare(runnable)
    if isinstance(runnable, RunnableSequence):
        return is_followed(runnable.first)
    if type(runnable) in (RunnableParallel, RunnableAssign, RunnablePassthrough):
        return True
    return isinstance(runnable, BasePromptTemplate) or function_of(runnable) is not None


def run(m: Interpreter, runnable: Any, given: Term) -> Term:
    """What `runnable.invoke(given)` gives."""
    return call_method(m, live(bare(runnable)), "invoke", Call([given], NO_KEYWORDS))


def is_chat_model(runnable: Any) -> bool:
    """Whether it hands its input, as it is, to a chat model."""
    runnable = bare(alternatives(bare(runnable))[0])
    if type(runnable) is RunnableSequence:
        return is_chat_model(runnable.first)
    return issubclass(type(runnable), BaseChatModel)


def placeholders(runnable: Any) -> Iterator[str]:
    """The variables whose messages a chain puts in a prompt whole, and gives to a chat model."""
    runnable = bare(runnable)
    if type(runnable) is RunnableSequence and is_chat_model(runnable.steps[1]):
        if type(prompt := bare(runnable.first)) is ChatPromptTemplate:
            slots = [each for each in prompt.messages if type(each) is MessagesPlaceholder]
            yield from (each.variable_name for each in slots[-1:] if not each.n_messages)
