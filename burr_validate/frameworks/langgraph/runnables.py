"""LangChain's runnables: the functions inside them, and what a chain does with the state."""

from typing import Any

from langchain_core.prompts import BasePromptTemplate
from langchain_core.runnables import RunnableLambda, RunnableSequence
from langchain_core.runnables.base import RunnableBindingBase

from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Interpreter,
    Record,
    call_unread,
    lookup,
    peek,
    record_of,
)
from burr_validate.terms.term import Term, lift, live, run_constant, symbol
from langgraph._internal._runnable import RunnableCallable

# What LangGraph passes by name. These two are the same all through a run.
_STEADY = ("config", "runtime")


def bare(runnable: Any) -> Any:
    """A runnable without the wrappers that leave its input and output alone."""
    while True:
        inner = runnable.__dict__.get("_unguarded")
        if inner is None and isinstance(runnable, RunnableBindingBase):
            inner = runnable.bound
        if inner is None:
            return runnable
        runnable = inner


def function_of(runnable: Any) -> Any:
    if type(runnable) in (RunnableCallable, RunnableLambda):
        return getattr(runnable, "func", None) or getattr(runnable, "afunc", None)
    return None


def call_of(runnable: Any, given: Term) -> Call:
    """How a runnable calls its function."""
    names = getattr(runnable, "func_accepts", ())
    if not names:
        return Call([given], NO_KEYWORDS)
    extras = {name: run_constant(name) if name in _STEADY else symbol() for name in names}
    return Call([given], Record("dict", extras))


def is_followed(runnable: Any) -> bool:
    """Whether it is known what the runnable does with a state that it is given."""
    runnable = bare(runnable)
    if isinstance(runnable, RunnableSequence):
        return is_followed(runnable.first)
    return isinstance(runnable, BasePromptTemplate) or function_of(runnable) is not None


def run(m: Interpreter, runnable: Any, given: Term, at: Any = None) -> Term:
    """What `runnable.invoke(given)` gives. `at` is that call in the source."""
    runnable = bare(runnable)
    if isinstance(runnable, RunnableSequence):
        for part in runnable.steps:
            given = run(m, part, given, at)
        return given
    if (function := function_of(runnable)) is not None:
        return m.invoke(lift(function), call_of(runnable, given)._replace(node=at))
    record = record_of(m, given)
    if isinstance(runnable, BasePromptTemplate) and record and record.style == "dict":
        for name in runnable.input_variables:
            lookup(m, record, name, at)
        for name in runnable.optional_variables:
            peek(m, record, name)
        return symbol()
    return call_unread(m, None, Call([live(runnable), given], NO_KEYWORDS, at))
