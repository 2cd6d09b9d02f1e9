"""The config, the context and the store that the runs of a graph are known to get."""

import ast
from collections.abc import Iterator, Mapping
from typing import Any

from langgraph.graph.state import StateGraph

from burr_validate.frameworks.langgraph.runtime import CONFIG, CONTEXT, STORE
from burr_validate.interpreter.api import has_fields, is_class, shape_for
from burr_validate.model.scenario import RunCall, Scenario
from burr_validate.model.workflow import RunOptions
from burr_validate.project.files import Sources
from burr_validate.terms.symbols import Origin
from burr_validate.terms.term import NONE, Term, is_ground, mapping, symbol
from burr_validate.terms.unknowns import unknown

_REMEDIES: Mapping[str, tuple[str, str]] = {
    CONTEXT: ("that call passes no `context`", "pass `context=` to the call"),
    STORE: ("the graph was made without one", "pass one, as in `store=InMemoryStore()`"),
}
# What LangGraph adds to the config that a step is given, and to its `configurable`.
_TOP = "callbacks configurable max_concurrency metadata recursion_limit run_id run_name tags"
_ADDED = """checkpoint_id checkpoint_map checkpoint_ns __pregel_call __pregel_checkpointer
    __pregel_read __pregel_runtime __pregel_scratchpad __pregel_send __pregel_task_id"""
# These options do nothing under `configurable`.
_ONLY_AT_THE_TOP = ("callbacks", "max_concurrency", "recursion_limit")


def options_of(app: Any, builder: Any, scenario: Scenario, sources: Sources) -> list[RunOptions]:
    """What holds for every run, and then what each call gives."""
    always: dict[str, Term] = {}
    is_given_one = any(each.brings_store for each in (scenario, *scenario.calls))
    if not isinstance(app, StateGraph) and app.store is None and not is_given_one:
        always[STORE] = NONE
    schema = builder.context_schema
    if is_class(schema) and has_fields(schema):
        always[CONTEXT] = unknown(shape_for(schema), Origin.GIVEN)
    found = [RunOptions(always, _REMEDIES)]
    for call in scenario.calls:
        if call.method and call.runs and not call.is_nested:
            values = dict(_given_by(call, CONTEXT in always))
            misplaced, resumes = [*_misplaced(call, sources)], call.starts is False
            added = _ADDED.split()
            found.append(RunOptions(values, _REMEDIES, call.location, misplaced, resumes, added))
    return found


def _given_by(call: RunCall, is_typed: bool) -> Iterator[tuple[str, Term]]:
    if call.configurable is not None:
        added = {name: symbol() for name in _ADDED.split()}
        inner = mapping({**added, **{n: _plain(value) for n, value in call.configurable.items()}})
        yield CONFIG, mapping({**{name: symbol() for name in _TOP.split()}, "configurable": inner})
    if call.context is NONE:
        yield CONTEXT, NONE
    elif call.context is not None and call.context.op == "dict" and not is_typed:
        yield CONTEXT, mapping({name: _plain(value) for name, value in call.context.fields.items()})


def _plain(value: Term) -> Term:
    return value if is_ground(value) else symbol(None, Origin.GIVEN)


def _misplaced(call: RunCall, sources: Sources) -> Iterator[str]:
    top = call.config.fields if call.config is not None else {}
    for name in _ONLY_AT_THE_TOP:
        if name in top.get("configurable", NONE).fields and name not in top:
            files = (file for file in sources.loaded() if not file.library and name in file.text)
            if not any(_reads(node, name) for file in files for node in ast.walk(file.tree)):
                yield name


def _reads(node: ast.AST, name: str) -> bool:
    """Whether the project takes a setting of this name for its own use."""
    if isinstance(node, ast.AnnAssign):
        return getattr(node.target, "id", None) == name
    index = node.args[:1] if isinstance(node, ast.Call) else [getattr(node, "slice", None)]
    return any(getattr(each, "value", None) == name for each in index)
