"""Runs a table of small graphs: each on the real LangGraph, and then through `check`.

A table is text. Its head is shared by all its graphs, and each graph starts with `## title`. A
graph's source leaves it in `graph`. After `--` come real runs, which show the truth and give
`initial_state_keys`. A comment states each problem on the line where it must be reported:

    # error RULE ACTION [KEY] [via PATH...]      # warning ...      # unchecked ACTION

With `~` before the severity, the line is not compared.
"""

import asyncio
import re
from collections import Counter

import pytest
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.graph import StateGraph
from langgraph.types import Command
from pydantic import ValidationError

from burr_validate import check

IMPORTS = """\
import functools, operator
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Annotated, Any, Literal, NotRequired, Optional
from typing_extensions import TypedDict
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.runnables import RunnableConfig, RunnableLambda
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import InjectedState, ToolNode, create_react_agent, tools_condition
from langgraph.runtime import Runtime
from langgraph.types import Command, Overwrite, RetryPolicy, Send, interrupt
from pydantic import BaseModel, Field, field_validator
from tests.langgraph_idioms.kit import answers, line, model, wire
"""
_PROBLEM = re.compile(r"# (~?)(error|warning) ([\w-]+) (\w+)(?: (?!via )(\w+))?(?: via ([\w ]+))?")
_CONFIG = {"recursion_limit": 30, "configurable": {"thread_id": "1"}}


def each_graph(table):
    head, *graphs = re.split(r"^## ", table, flags=re.MULTILINE)
    rows = [text.split("\n", 1) for text in graphs]
    sources = [pytest.param(IMPORTS + head + body, id=title) for title, body in rows]
    return pytest.mark.parametrize("source", sources)


class Runs:
    def __init__(self, graph):
        self.app = graph.compile() if isinstance(graph, StateGraph) else graph
        self.keys = None

    def run(self, _context=None, **state):
        self.keys = list(state) if self.keys is None else self.keys
        return self.app.invoke(state, _CONFIG, context=_context)

    def arun(self, **state):
        self.keys = list(state)
        return asyncio.run(self.app.ainvoke(state, _CONFIG))

    def resume(self, answer=None):
        return self.app.invoke(None if answer is None else Command(resume=answer), _CONFIG)

    def fails(self, error, **state):
        with pytest.raises(error):
            self.run(**state)


def verify(load, source):
    text, truth = source.split("\n--\n")
    module = load(text)
    blind = _check_hands_off(module.graph)
    runs = Runs(module.graph)
    names = {name: getattr(runs, name) for name in ("run", "arun", "resume", "fails", "app")}
    errors = {"Endless": GraphRecursionError, "Clash": InvalidUpdateError}
    names.update(errors, Invalid=ValidationError, raises=pytest.raises, config=_CONFIG)
    exec(truth, {**vars(module), **names})
    assert runs.keys is not None, "no run shows the truth"

    report = check(module.graph, initial_state_keys=runs.keys)

    expected = {
        (severity, rule, action, key or None): (None if anywhere else number, path.split())
        for number, row in enumerate(text.splitlines(), 1)
        for anywhere, severity, rule, action, key, path in _PROBLEM.findall(row)
    }
    found = _listed(report)
    assert Counter(mark for mark, _ in found) == Counter(list(expected)), str(report)
    for mark, problem in found:
        number, path = expected[mark]
        assert number in (None, problem.location and problem.location.line), str(report)
        assert path in ([], list(problem.path)), str(report)
    unchecked = set(re.findall(r"# unchecked (\w+)", text))
    assert {gap.action for gap in report.unchecked} == unchecked, str(report)

    # Without the initial keys less is known, so nothing new may be claimed.
    assert {mark for mark, _ in _listed(blind)} <= set(expected), str(blind)
    assert sum("initial_state_keys" in note for note in blind.notes) == 1


def _check_hands_off(graph):
    """Checks a graph that no run has touched yet, and shows that this leaves it as it was."""
    builder = getattr(graph, "builder", graph)

    def outline():
        values = {name: channel.is_available() for name, channel in builder.channels.items()}
        nodes = {name: spec.error_handler_node for name, spec in builder.nodes.items()}
        parts = {n: list(v) for n, v in vars(builder).items() if isinstance(v, (dict, set))}
        return values, nodes, parts, builder.compiled

    before = outline()
    report = check(graph)
    assert outline() == before
    return report


def _listed(report):
    return [
        ((problem.severity, problem.rule, problem.action, key), problem)
        for problem in report.problems
        for key in problem.keys or [None]
    ]
