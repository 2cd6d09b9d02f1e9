"""Runs an app on the real LangGraph, with the inputs that its `demonstrate(runs)` gives."""

import asyncio

import pytest
from langgraph.graph import StateGraph
from langgraph.types import Command

from burr_validate import check


class Runs:
    """The keys of the first input are what the check gets as `initial_state_keys`."""

    def __init__(self, graph):
        self.app = graph.compile() if isinstance(graph, StateGraph) else graph
        self.config = {"recursion_limit": 30, "configurable": {"thread_id": "1"}}
        self.keys = None

    def run(self, _context=None, **state):
        self.keys = list(state) if self.keys is None else self.keys
        return self.app.invoke(state, self.config, context=_context)

    def arun(self, **state):
        self.keys = list(state)
        return asyncio.run(self.app.ainvoke(state, self.config))

    def resume(self, answer=None):
        return self.app.invoke(None if answer is None else Command(resume=answer), self.config)

    def fails(self, error, **state):
        with pytest.raises(error):
            self.run(**state)


def check_and_run(module, graph, options, demonstrate):
    """Also checks without the initial keys. Less is known then, so nothing new may be claimed."""
    assert demonstrate, "a LangGraph app needs `demonstrate`"
    assert "initial_state_keys" not in options, "the first run gives `initial_state_keys`"
    blind = _check_hands_off(graph, options)
    runs = Runs(graph)
    demonstrate(runs)
    assert runs.keys is not None, "no run shows the truth"

    report = check(graph, initial_state_keys=runs.keys, **options)

    # What is an error once the keys are known may be a warning before.
    known = _claims(report) | {("warning", *claim[1:]) for claim in _claims(report)}
    new = _claims(blind) - known
    untruths = [f"reported only without `initial_state_keys`: {claim}" for claim in new]
    if sum("initial_state_keys" in note for note in blind.notes) != 1:
        untruths.append(f"one note must ask for `initial_state_keys`: {blind.notes}")
    return report, untruths


def _check_hands_off(graph, options):
    """Checks a graph that no run has touched yet, and shows that this leaves it as it was."""
    builder = getattr(graph, "builder", graph)

    def outline():
        values = {name: channel.is_available() for name, channel in builder.channels.items()}
        nodes = {
            name: getattr(spec, "error_handler_node", None) for name, spec in builder.nodes.items()
        }
        parts = {n: list(v) for n, v in vars(builder).items() if isinstance(v, (dict, set))}
        return values, nodes, parts, builder.compiled

    before = outline()
    report = check(graph, **options)
    assert outline() == before, "the check changed the graph"
    return report


def _claims(report):
    return {
        (problem.severity, problem.rule, problem.action, key)
        for problem in report.problems
        for key in problem.keys or [None]
    }
