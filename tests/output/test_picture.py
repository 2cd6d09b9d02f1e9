import re
from pathlib import Path
from runpy import run_path
from xml.etree import ElementTree

import graphviz
import pytest

from burr_validate import check
from burr_validate.diagnostics.graph import ActionView, Arrow, GraphView
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.output.picture import picture, save
from tests.apps.pages import apps_with_builder
from tests.output.reading import drawn, headings, needs_dot
from tests.projects.runner import cases_of, preload_for

ROOT = Path(__file__).parents[2]
CASES = [app for app in apps_with_builder() if app.problems]


@pytest.fixture(scope="module")
def support():
    return check(run_path(str(ROOT / "examples/support.py"))["builder"]())


def report_of(case):
    with case.imported() as module:
        return check(module.builder(), **getattr(module, "OPTIONS", {}))


def heavy_arrows(graph):
    return re.findall(r"^\t(.+) -> (\S+) .*penwidth=3", graph.source, re.MULTILINE)


def test_the_witness_alone_is_drawn_heavy(support):
    graph = support.draw()

    assert isinstance(graph, graphviz.Digraph)
    assert heavy_arrows(graph) == [('"(start)"', "classify"), ("classify", "reply")]


@needs_dot
def test_the_marks_read_without_colour(support):
    assert sorted(headings(support.draw())) == [
        [],
        ["classify"],
        ["compose", "skipped writer of draft"],
        ["escalate", "warning[unreachable-action]"],
        ["look_up"],
        ["reply", "error[read-before-write] draft", "pauses after"],
    ]


@needs_dot
def test_the_picture_in_the_docs_says_what_the_example_gives(support):
    def words(svg):
        return sorted(text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text"))

    assert words((ROOT / "docs/picture.svg").read_bytes()) == words(support.draw().pipe("svg"))


@needs_dot
def test_a_notebook_shows_it_inline(support):
    assert "<svg" in support.draw()._repr_mimebundle_()["image/svg+xml"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_every_problem_is_marked_on_its_action_with_its_keys(case):
    report = report_of(case)

    lines = report.draw().source.splitlines()

    assert report.problems
    for problem in report.problems:
        mark = f"{problem.severity}[{problem.rule}] {', '.join(problem.keys)}".strip()
        assert any(f'label="{problem.action}\\n' in line and mark in line for line in lines)


def drawing_of(name, variable, load):
    (case,) = (case for case in cases_of(ROOT / "tests/projects/messages.md") if case.name == name)
    preload_for(case)
    return check(getattr(load(case.files["app.py"]), variable)).draw()


@needs_dot
def test_it_shows_sub_graphs_apart_and_the_end_a_pause_a_send_and_the_keys(load):
    graph = drawing_of("picture", "graph", load)

    nodes = drawn(graph, "node")
    assert [lines[0] for lines in drawn(graph, "cluster")] == ["spelling", "layout"]
    names = [lines[0] for lines in nodes if lines]
    assert [names.count(name) for name in ("load", "tidy", "END")] == [2, 2, 3]
    (review,) = (lines for lines in nodes if lines[:1] == ["review"])
    assert {"pauses at interrupt()", "reads: text", "writes: ok", "routes on: ok"} < set(review)
    assert ["send_off", "pauses before"] in nodes and ["Send"] in drawn(graph, "edge")


def test_it_shows_an_agents_tools(load):
    assert "tools: opening_hours, loans" in drawing_of("tool", "agent", load).source


@needs_dot
def test_a_problem_is_marked_only_in_the_sub_graph_that_has_it(load):
    module = load("""
        from typing import TypedDict
        from langgraph.graph import START, StateGraph

        class Page(TypedDict):
            text: str

        def part(body):
            return StateGraph(Page).add_node("tidy", body).add_edge(START, "tidy").compile()

        graph = StateGraph(Page).add_node("one", part(lambda state: {"text": "a"}))
        graph.add_node("two", part(lambda state: {"txet": "b"}))
        graph.add_node("three", part(lambda state: {"txet": "c"}))
        graph.add_edge(START, "one").add_edge("one", "two").add_edge("two", "three")
        """)

    tidies = [lines for lines in headings(check(module.graph).draw()) if lines[:1] == ["tidy"]]

    assert sorted(tidies) == [["tidy"], *[["tidy", "error[undeclared-write] txet"]] * 2]


@needs_dot
def test_a_very_long_condition_is_cut():
    sketch = GraphView((ActionView("a"), ActionView("b")), (Arrow("a", "b", "x" * 50_000),))

    (label,) = drawn(picture(AppSummary(graph=sketch)), "edge")

    assert "".join(label) == "x" * 300 + "..."


@needs_dot
@pytest.mark.parametrize(
    "name, start", [("g.svg", b"<?xml"), ("g.PNG", b"\x89PNG"), ("g.dot", b"digraph")]
)
def test_save_writes_one_file_in_the_format_of_its_suffix(support, tmp_path, name, start):
    save(support._origin, tmp_path / name)

    assert [file.name for file in tmp_path.iterdir()] == [name]
    assert (tmp_path / name).read_bytes().startswith(start)


def test_without_dot_only_the_dot_format_works(support, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (tmp_path / "g.svg").write_text("the last picture")

    save(support._origin, tmp_path / "g.dot")
    for name in ("g.svg", "g.png"):
        with pytest.raises(ValueError, match="apt install graphviz"):
            save(support._origin, tmp_path / name)

    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {
        "g.dot": support.draw().source,
        "g.svg": "the last picture",
    }


@pytest.mark.parametrize(
    "name, cause",
    [("g.pdf", r"\.svg, \.png or \.dot"), ("g", r"\.svg, \.png"), ("no/g.dot", "No such file")],
)
def test_a_name_that_cannot_be_written_is_refused_with_its_cause(support, tmp_path, name, cause):
    with pytest.raises(ValueError, match=cause):
        save(support._origin, tmp_path / name)

    assert list(tmp_path.iterdir()) == []
