"""A node that uses the long-term store, in a graph that was compiled without one."""

from collections.abc import Iterator
from types import FunctionType
from typing import Any

from langgraph.config import get_store

from burr_validate.frameworks.langgraph import runnables
from burr_validate.frameworks.langgraph.bindings import bare
from burr_validate.interpreter.api import Execution, Overlay, Record, Rows, attempt
from burr_validate.interpreter.wrappers import innermost
from burr_validate.model.workflow import Cause, Fault, Hazard
from burr_validate.project.files import Sources
from burr_validate.terms.names import ScopedName
from burr_validate.terms.rewriting import substitute
from burr_validate.terms.term import FALSE, NONE, TRUE, Term, key, symbol

# The store is read as a key of its own, so that each use which fails on None is found.
_NAME = ScopedName("store")
_NO_STORE: dict[str, Term] = {_NAME: NONE}
_DETAIL = "uses the store, which is None because the graph was compiled without one"
_FIX = "pass one to `compile`, as in `compile(store=InMemoryStore())`"


class _NoStore(Overlay):
    def models(self) -> Rows:
        return {get_store: lambda m, call: key(_NAME)}


def uses_of_store(sources: Sources, runnable: Any, state: Record | None) -> Iterator[Hazard]:
    """Where the node fails if there is no store."""
    runnable = bare(runnable)
    function = runnables.function_of(runnable)
    body = innermost(function)
    if type(body) is not FunctionType:
        return
    injected = runnables.injected_names(runnable)
    if {"store", "get_store"}.isdisjoint((*injected, *body.__code__.co_names)):
        return
    execution = Execution(sources, _NoStore())
    call = runnables.call_of(runnable, execution.allocate(state) if state else symbol())
    runtime = execution.allocate(Record("model", {"store": key(_NAME)}, open=TRUE))
    given = {n: it for n, it in (("store", key(_NAME)), ("runtime", runtime)) if n in injected}
    call = call._replace(keywords=call.keywords.written(given, None))
    attempt(lambda: execution.returns(function, call))
    for hazard in execution.findings.hazards:
        if (hazard.fault, hazard.key, hazard.cause) == (Fault.NONE_USE, _NAME, Cause.BODY):
            when = tuple(substitute(test, _NO_STORE.get) for test in hazard.when)
            if FALSE not in when:
                yield Hazard(Fault.UNFILLED_PARAMETER, "", when, hazard.location, _DETAIL, fix=_FIX)
