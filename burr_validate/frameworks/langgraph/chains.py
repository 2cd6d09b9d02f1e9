"""Chains that a node puts together as it runs, such as `RunnableLambda(function) | model`."""

from typing import Any

from langchain_core.runnables import Runnable, RunnableSequence

from burr_validate.frameworks.langgraph import runnables
from burr_validate.interpreter.api import (
    NO_KEYWORDS,
    Call,
    Interpreter,
    Record,
    call_method,
    record_of,
)
from burr_validate.terms.term import Term, const, sequence, symbol

_STEPS = "steps"
_SAME_STEPS = ("with_config", "with_retry", "with_types")
_CALLED, _INVOKED = const("called"), const("invoked")


def of_function(m: Interpreter, call: Call) -> Term | None:
    function = call.get(0, "func")
    return function and _chain(m, (sequence("tuple", (_CALLED, function)),))


def piped(m: Interpreter, call: Call) -> Term | None:
    """`first | ...`, if the state could be followed into it and it is no live chain."""
    if not call.complete or len(call.args) < 2:
        return None
    first, *rest = call.args
    is_followed = _is_runnable(first.held) and runnables.is_followed(first.held)
    if not (_steps(m, first) or (is_followed and not _is_runnable(rest[-1].held))):
        return None
    return _chain(m, tuple(step for each in (first, *rest) for step in _as_steps(m, each)))


def method(m: Interpreter, record: Record, name: str, call: Call) -> Term | None:
    if record.cls is not RunnableSequence or _STEPS not in record.entries:
        return None
    if name in _SAME_STEPS:
        return m.allocate(record)
    value = call.get(0, "input")
    if value is None or name not in ("invoke", "ainvoke", "stream", "astream"):
        return None
    for how, step in (each.args for each in record.entries[_STEPS].args):
        given = Call([value], NO_KEYWORDS, call.node)
        value = m.invoke(step, given) if how == _CALLED else call_method(m, step, "invoke", given)
    return value if name.endswith("invoke") else symbol()


def _is_runnable(value: Any) -> bool:
    return issubclass(type(value), Runnable)


def _chain(m: Interpreter, steps: tuple[Term, ...]) -> Term:
    return m.allocate(Record("model", {_STEPS: sequence("tuple", steps)}, cls=RunnableSequence))


def _steps(m: Interpreter, value: Term) -> tuple[Term, ...]:
    record = record_of(m, value) if value.op == "ref" else None
    is_chain = record is not None and record.cls is RunnableSequence
    return record.entries[_STEPS].args if record and is_chain else ()


def _as_steps(m: Interpreter, value: Term) -> tuple[Term, ...]:
    is_function = value.op == "live" and not _is_runnable(value.held)
    return _steps(m, value) or (sequence("tuple", (_CALLED if is_function else _INVOKED, value)),)
