"""LangChain's chains: what each step is given, whether the chain is live or made in the body."""

import ast
import operator
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

from burr_validate.interpreter import iteration, lazy, opaque, values
from burr_validate.interpreter.libraries import replies
from burr_validate.interpreter.libraries.introspection import imported, inherits, is_installed
from burr_validate.interpreter.libraries.langchain import output_shape
from burr_validate.interpreter.libraries.prompts import langchain as prompts
from burr_validate.interpreter.machine import NO_KEYWORDS, Call, Interpreter, Modelled
from burr_validate.interpreter.methods import call_method, merged_arguments
from burr_validate.interpreter.models import Rows, methods
from burr_validate.interpreter.objects import Closure, Partial
from burr_validate.interpreter.records import Record
from burr_validate.interpreter.wrappers import innermost
from burr_validate.terms.logic import all_of
from burr_validate.terms.shapes import own_attributes
from burr_validate.terms.term import NONE, Term, leaves, lift, live, run_constant, symbol
from burr_validate.terms.unknowns import shape_of, unknown

_BASE = "langchain_core.runnables.base"
_RUNNABLE = f"{_BASE}:Runnable"
_SEQUENCE = f"{_BASE}:RunnableSequence"
_LAMBDA = f"{_BASE}:RunnableLambda"
_PARALLEL = f"{_BASE}:RunnableParallel"
_PASSTHROUGH = "langchain_core.runnables.passthrough:RunnablePassthrough"
_ASSIGN = "langchain_core.runnables.passthrough:RunnableAssign"
_BINDINGS = (f"{_BASE}:RunnableBinding", "langchain_core.runnables.retry:RunnableRetry")
_RUNS = "invoke ainvoke stream astream batch abatch"
_SAME_STEPS = "with_config with_retry with_types"

# Gives a step's output for its input, or None if the step is not followed.
StepRun = Callable[[Interpreter, Term, ast.AST | None], Term | None]


class Chain(Modelled):
    """A runnable that the body puts together. `last` gives its output."""

    def __init__(self, run: StepRun, last: Term = NONE) -> None:
        self._run, self._last = run, last

    def method(self, m: Interpreter, name: str, call: Call) -> Term | None:
        if name in _RUNS.split():
            return _run_as(m, self._run, name, call)
        if name in _SAME_STEPS.split():
            return live(self)
        if name == "pipe":
            return _sequence(m, [live(self), *call.args]) if call.complete else None
        if name in ("bind", "with_fallbacks") and self._last.op == "live":
            return unknown(replies.runnable(output_shape(self._last.held)))
        return self._last if name in shape_of(self._last).results else None


def _run_as(m: Interpreter, run: StepRun, method: str, call: Call) -> Term | None:
    given = call.get(0, "inputs" if method.endswith("batch") else "input")
    if given is None:
        return None
    if not method.endswith("batch"):
        result = run(m, given, call.node)
        return result if method.endswith("invoke") else result and symbol()
    if call.get(None, "return_exceptions"):
        return None
    for when, item in iteration.samples(m, given)[:1]:
        m.branch(all_of(when), lambda: run(m, item, call.node) or NONE, lambda: NONE)
    opaque.escape(m, call)
    return symbol(list)


def _is_runnable(value: Term) -> bool:
    cls = type(value.held)
    return cls is Chain or inherits(cls, _RUNNABLE) or "invoke" in shape_of(value).results


def _run_step(m: Interpreter, step: Term, given: Term, at: ast.AST | None) -> Term:
    """LangChain takes a dict for steps that run side by side, and a function for a step."""
    if step.op == "ite":
        return m.each_case(step, lambda each: _run_step(m, each, given, at))
    if (record := values.record_of(m, step)) is not None and record.style == "dict":
        outputs = {name: _run_step(m, each, given, at) for name, each in record.entries.items()}
        return m.allocate(record._replace(entries=outputs))
    is_function = callable(step.held) or type(step.held) in (Closure, Partial)
    if is_function and not _is_runnable(step):
        return _run_function(m, step, given, at)
    return call_method(m, step, "invoke", Call([given], NO_KEYWORDS, at))


def _run_function(m: Interpreter, function: Term, given: Term, at: ast.AST | None) -> Term:
    inner = innermost(function.held)
    names = (
        inner.__code__.co_varnames[: inner.__code__.co_argcount]
        if type(inner) is FunctionType
        else ()
    )
    extras = Record("dict", {"config": run_constant("config")} if "config" in names else {})
    result = lazy.awaited(m, m.invoke(function, Call([given], extras, at)))

    def finished(each: Term) -> Term:
        if lazy.is_generator(each):  # Its chunks are added up.
            lazy.consume(m, each)
            return symbol()
        return _run_step(m, each, given, at) if _is_runnable(each) else each

    return m.each_case(result, finished)


def _in_turn(m: Interpreter, steps: Sequence[Term], given: Term, at: ast.AST | None) -> Term:
    for step in steps:
        m.spend(1)
        given = _run_step(m, step, given, at)
    return given


def _assigned(m: Interpreter, mapper: Term, given: Term, at: ast.AST | None) -> Term:
    added = values.as_mapping(m, _run_step(m, mapper, given, at), None)
    return m.allocate(values.as_mapping(m, given, at).updated(added, None)._replace(style="dict"))


def _run_live(m: Interpreter, runnable: Any, given: Term, at: ast.AST | None) -> Term | None:
    cls, fields = type(runnable), own_attributes(runnable)
    if inherits(cls, prompts.PROMPT):
        return m.each_case(given, lambda each: _run_prompt(m, runnable, each, at))
    if cls is imported(_SEQUENCE):
        steps = [fields["first"], *fields["middle"], fields["last"]]
        return _in_turn(m, list(map(lift, steps)), given, at)
    if cls is imported(_LAMBDA):
        return _run_function(m, lift(fields.get("func") or fields["afunc"]), given, at)
    if inherits(cls, _PARALLEL) and is_installed(cls):  # It may have been given its types.
        return _run_step(m, lift(dict(fields["steps__"])), given, at)
    if cls is imported(_ASSIGN):
        return _assigned(m, live(fields["mapper"]), given, at)
    if cls is imported(_PASSTHROUGH):
        return given if fields["func"] is None and fields["afunc"] is None else None
    if any(cls is imported(each) for each in _BINDINGS) and not fields["custom_output_type"]:
        return _run_live(m, fields["bound"], given, at)
    return None


def _run_prompt(m: Interpreter, prompt: Any, given: Term, at: ast.AST | None) -> Term:
    filled = prompts.invoke(m, prompt, given, at)
    return filled or opaque.call_unread(m, None, Call([given], NO_KEYWORDS, at))


def _run(m: Interpreter, call: Call) -> Term | None:
    runnable, rest = call.args[0].held, call._replace(args=call.args[1:])
    is_followed = inherits(type(runnable), prompts.PROMPT) or type(runnable) is imported(_SEQUENCE)
    if call.callee.__name__.endswith("batch") and not is_followed:
        return None
    return _run_as(m, lambda m, v, at: _run_live(m, runnable, v, at), call.callee.__name__, rest)


def _sequence(m: Interpreter, steps: Sequence[Term]) -> Term | None:
    """Live steps of LangChain's own make a live chain, of which a framework can tell more."""
    if len(steps) < 2 or not any(all(map(_is_runnable, leaves(each))) for each in steps):
        return None
    classes = [type(each.held) for each in steps]
    if all(inherits(cls, _RUNNABLE) and is_installed(cls) for cls in classes):
        return live(imported(_SEQUENCE)(*(each.held for each in steps)))
    return live(Chain(lambda m, given, at: _in_turn(m, steps, given, at), steps[-1]))


def _piped(m: Interpreter, call: Call) -> Term | None:
    return _sequence(m, call.args) if call.complete else None


def _unchanged(m: Interpreter, call: Call) -> Term | None:
    cls = type(call.args[0].held)
    return call.args[0] if cls is imported(_SEQUENCE) or inherits(cls, prompts.PROMPT) else None


def _of_function(m: Interpreter, call: Call) -> Term | None:
    function = call.get(0, "func")
    if function is None:
        return None
    return live(Chain(lambda m, given, at: _run_function(m, function, given, at)))


def _parallel(m: Interpreter, call: Call) -> Term:
    steps = m.allocate(merged_arguments(m, NO_KEYWORDS, call))
    return live(Chain(lambda m, given, at: _run_step(m, steps, given, at)))


def _assign(m: Interpreter, call: Call) -> Term:
    steps = m.allocate(call.keywords)
    return live(Chain(lambda m, given, at: _assigned(m, steps, given, at)))


def _passthrough(m: Interpreter, call: Call) -> Term | None:
    return None if call.values() else live(Chain(lambda m, given, at: given))


MODELS: Rows = {
    operator.or_: _piped,
    _SEQUENCE: _piped,
    _LAMBDA: _of_function,
    _PARALLEL: _parallel,
    _PASSTHROUGH: _passthrough,
    f"{_PASSTHROUGH}.assign": _assign,
    **methods(_RUNNABLE, "pipe", _piped),
    **methods(_RUNNABLE, _RUNS, _run),
    **methods(_RUNNABLE, _SAME_STEPS, _unchanged),
}
