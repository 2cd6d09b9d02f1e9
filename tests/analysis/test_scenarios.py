"""What a scenario tells the rules: a caller's writes and reads, no caller at all, and a resume."""

from dataclasses import replace
from typing import TypedDict

import pytest
from burr.core import ApplicationBuilder, action, when
from langgraph.graph import END, START, StateGraph

from burr_validate import check
from burr_validate.analysis.facts import Facts
from burr_validate.frameworks.registry import framework_of
from burr_validate.model.scenario import Scenario
from burr_validate.project.files import Sources
from burr_validate.rules.support.running import run_rules
from burr_validate.terms.term import const


def found(problems):
    return [(each.severity, each.rule, each.action, *each.keys) for each in problems]


def read(target, scenario=Scenario()):
    return framework_of(target).reader.read(target, scenario, Sources())


def problems_of(workflow):
    diagnostics = run_rules(list(Facts(workflow).graph_tree()))
    return [
        (each.kind, each.code, each.action, *each.keys) for each in diagnostics if each.is_problem
    ]


@action(reads=[], writes=["urgent"])
def sort(state, text: str):
    return state.update(urgent="!" in text)


@action(reads=[], writes=["draft"])
def compose(state):
    return state.update(draft="Dear all")


@action(reads=["draft"], writes=["sent"])
def send(state):
    return state.update(sent=state["draft"])


def desk(last=send):
    builder = ApplicationBuilder().with_actions(sort, compose, last=last).with_entrypoint("sort")
    return builder.with_transitions(
        ("sort", "last", when(urgent=True)), ("sort", "compose"), ("compose", "last")
    )


@pytest.mark.parametrize(
    "writes, severity", [(None, "warning"), ([], "error"), (["note"], "error"), (["draft"], None)]
)
def test_a_failure_after_a_halt_depends_on_what_the_caller_writes(writes, severity):
    halts = {"halt_before": ["last"], "halt_after": ["last"]}
    app = desk().build()
    app.run(**halts, inputs={"text": "Now!"})
    app.update_state(app.state.update(**dict.fromkeys(writes or (), "Hi")))
    if severity:
        with pytest.raises(KeyError, match="draft"):
            app.run(**halts)
    else:
        assert app.run(**halts)[2]["sent"] == "Hi"

    report = check(desk(), caller_writes=writes, **halts)

    assert found(report.problems) == [(severity, "read-before-write", "last", "draft")] * bool(
        severity
    )


@pytest.mark.parametrize(
    "writes, halt, expected",
    [
        (None, "sort", "unset-key"),
        (["draft"], "sort", None),
        (["draft"], "send", "read-before-write"),
    ],
)
def test_only_the_caller_can_excuse_a_key_that_no_action_writes(writes, halt, expected):
    builder = ApplicationBuilder().with_actions(sort, send).with_transitions(("sort", "send"))

    report = check(builder.with_entrypoint("sort"), halt_after=[halt, "send"], caller_writes=writes)

    assert found(report.problems) == [("error", expected, "send", "draft")] * bool(expected)


class Search(TypedDict):
    question: str
    pages: list
    notes: str
    answer: str


def fetch(state):
    return {"pages": [state["question"]]}


def answer(state):
    return {"answer": state["pages"][0]}


def rewrite(state):
    return {"question": state["answer"]}


def searching(skips):
    graph = StateGraph(Search).add_sequence([fetch, answer]).add_node(rewrite)
    graph.add_conditional_edges("answer", lambda s: END if s["answer"] else "rewrite")
    first = "answer" if skips else "fetch"
    graph.add_conditional_edges(START, lambda s: "fetch" if "?" in s["question"] else first)
    return graph.add_edge("rewrite", "fetch")


@pytest.mark.parametrize("skips", [False, True])
def test_with_no_caller_an_input_is_noted_and_a_skipped_writer_is_a_warning(skips):
    report = check(searching(skips))

    assert found(report.problems) == [("warning", "read-before-write", "answer", "pages")] * skips
    (note,) = [each for each in report.notes if "must be given" in each]
    assert "`question`" in note and "pages" not in note and "answer" not in note


def joined():
    graph = StateGraph(Search).add_node(fetch).add_node(answer)
    graph.add_node("note", lambda state: {"notes": "none"}).add_edge(["fetch", "note"], "answer")
    return graph.add_edge(START, "fetch").add_edge(START, "note")


@pytest.mark.parametrize(
    "saved, arrived, fails", [({}, ["fetch"], True), ({"pages": const("a")}, ["fetch"], False)]
)
def test_a_run_can_start_in_the_middle_with_a_join_partly_arrived(saved, arrived, fails):
    whole = read(joined(), Scenario(state={"question": const("Why?")}))
    resumed = replace(whole, initial=saved)
    resumed.resume(["note"], arrived=[whole.joins[0]._replace(arrived=frozenset(arrived))])

    problems = problems_of(resumed)

    assert problems == [("error", "read-before-write", "answer", "pages")] * fails
    paths = [each.path for each in run_rules([Facts(resumed)]) if each.is_problem]
    assert paths == [("note", "answer")] * fails
    assert problems_of(whole) == []


def test_the_analysis_leaves_a_workflow_as_it_is():
    inner = StateGraph(Search).add_node(fetch).add_edge(START, "fetch").compile()
    outer = StateGraph(Search).add_sequence([("inner", inner), ("echo", lambda state: state)])
    workflow = read(outer.add_edge(START, "inner"), Scenario(state={"question": const("Why?")}))
    before = repr(workflow.steps)

    summarised = Facts(workflow).workflow

    assert repr(workflow.steps) == before
    assert "pages" in summarised.steps["inner"].changes and not workflow.steps["inner"].changes
