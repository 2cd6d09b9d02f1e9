"""`check` beside langgraph-lint 0.1.0: who is right, and who is quicker.

The rival has rules of its own, so it is judged kindly. It catches a mistake if any finding names
the node at fault, and raises a false alarm only with a finding that its command shows by default.
"""

import signal
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.timing import Figure, best_times
from benchmarks.verifying import problems_of, require_report
from langgraph.errors import InvalidUpdateError
from langgraph_lint import Finding, Severity, lint

from burr_validate import check
from tests.apps.pages import apps_with_builder
from tests.differential.comparison import imported

SIZES = (100, 1_000, 6_000)
PATIENCE = 30  # Seconds for one call of the rival.

HEADER = """
from typing import Literal, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict):
    question: str
    kind: str
    source: str
    answer: str
    score: int


graph = StateGraph(State)
graph.add_edge(START, "classify_0")
"""
# Five nodes with a router, a guarded read and a fan-out.
STAGE = """

def classify_{n}(state: State):
    return {{"kind": "search" if state["question"].endswith("?") else "chat"}}


def route_{n}(state: State) -> Literal["search_{n}", "answer_{n}"]:
    return "search_{n}" if state["kind"] == "search" else "answer_{n}"


def search_{n}(state: State):
    return {{"source": state["question"].lower()}}


def answer_{n}(state: State):
    if state["kind"] == "search":
        return {{"answer": "See " + state["source"]}}
    return {{"answer": "No source"}}


def grade_{n}(state: State):
    return {{"score": len(state["answer"])}}


def shorten_{n}(state: State):
    return {{"answer": state["answer"][:80]}}


for node in (classify_{n}, search_{n}, answer_{n}, grade_{n}, shorten_{n}):
    graph.add_node(node)
graph.add_conditional_edges("classify_{n}", route_{n})
graph.add_edge("search_{n}", "answer_{n}")
graph.add_edge("answer_{n}", "grade_{n}")
graph.add_edge("answer_{n}", "shorten_{n}")
graph.add_edge("grade_{n}", {following})
graph.add_edge("shorten_{n}", {following})
"""
# The one mistake is of a kind that both tools look for.
FORGOTTEN = """

def forgotten(state: State):
    return {"answer": state["answer"].strip()}


graph.add_node(forgotten)
"""


class OutOfPatience(BaseException):
    """Not an `Exception`, which the rival would catch."""


def alarms(findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity != Severity.LOW]


def timed_lint(graph: Any) -> tuple[float, list[Finding] | None]:
    """The rival's time and findings, with None for findings if it had to be stopped."""

    def give_up(*_: object) -> None:
        raise OutOfPatience

    before, start = signal.signal(signal.SIGALRM, give_up), time.perf_counter()
    signal.alarm(PATIENCE)
    try:
        findings = lint(graph)
    except OutOfPatience:
        findings = None
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)
    return time.perf_counter() - start, findings


def on_the_cases() -> list[Figure]:
    with ExitStack() as stack:
        cases = [
            (app, stack.enter_context(app.imported(f"case{number}")))
            for number, app in enumerate(apps_with_builder("langgraph"))
        ]
        return _on_imported(cases)


def _on_imported(cases: list[tuple[Any, Any]]) -> list[Figure]:
    total, ours, theirs = Counter(), Counter(), Counter()
    jobs = []
    for app, case in cases:
        expected = [(p.rule, p.action, key) for p in app.problems for key in p.keys or [None]]
        graph, kind = case.builder(), "broken" if expected else "sound"
        job = partial(check, graph, **getattr(case, "OPTIONS", {}))
        total[kind] += 1
        ours[kind] += Counter(problems_of(job())) != Counter(expected)
        try:
            findings, at_fault = lint(graph), {action for _, action, _ in expected}
        except InvalidUpdateError:  # LangGraph itself refuses while the rival draws the graph.
            theirs[kind] += not expected
            continue
        jobs.append((job, partial(lint, graph)))
        if expected:
            theirs[kind] += not any(finding.node in at_fault for finding in findings)
        else:
            theirs[kind] += bool(alarms(findings))
    our_time, their_time = best_times(
        lambda: [job() for job, _ in jobs], lambda: [job() for _, job in jobs], rounds=3
    )
    figures = []
    for kind, verb in (("broken", "misses"), ("sound", "flags")):
        figures += [
            Figure(f"of {total[kind]} {kind} cases, check {verb}", ours[kind], 0, ""),
            Figure(f"of {total[kind]} {kind} cases, langgraph-lint {verb}", theirs[kind], unit=""),
        ]
    return [*figures, Figure("check / langgraph-lint, all cases", our_time / their_time, 1)]


def source_of(nodes: int) -> str:
    ends = [*(f'"classify_{n}"' for n in range(1, nodes // 5)), "END"]
    stages = (STAGE.format(n=n, following=following) for n, following in enumerate(ends))
    return HEADER + "".join(stages) + FORGOTTEN


def on_a_graph(nodes: int) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        with imported(source_of(nodes), Path(folder, f"graph_of_{nodes}.py")) as module:
            graph = module.graph.compile()
            job = partial(check, graph, initial_state_keys=["question"])
            require_report(job(), [("unreachable-action", "forgotten", None)], f"{nodes} nodes")
            their_time, findings = timed_lint(graph)
            if findings is not None and their_time < PATIENCE / 5:
                our_time, their_time = best_times(job, partial(lint, graph), rounds=3)
            else:
                (our_time,) = best_times(job, rounds=1)
    ratio = Figure(f"check / langgraph-lint, {nodes:,} nodes", our_time / their_time, 1)
    if findings is None:
        return [ratio._replace(name=f"{ratio.name} (at most: it was stopped at {PATIENCE} s)")]
    wrong = {finding.node for finding in alarms(findings)} ^ {"forgotten"}
    return [
        ratio,
        Figure(f"nodes that langgraph-lint gets wrong, of {nodes:,}", len(wrong), unit=""),
    ]


def run() -> list[Figure]:
    return [*on_the_cases(), *(figure for nodes in SIZES for figure in on_a_graph(nodes))]
