import re
from pathlib import Path
from runpy import run_path
from xml.etree import ElementTree

import graphviz
import pytest

from burr_validate import check
from burr_validate.diagnostics.graph import Arrow, GraphView
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.output.picture import picture, save
from tests.apps.pages import apps_with_builder
from tests.output.reading import drawn, needs_dot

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
    assert sorted(drawn(support.draw(), "node")) == [
        [],
        ["classify"],
        ["compose", "skipped writer of draft"],
        ["escalate", "warning[unreachable-action]"],
        ["look_up"],
        ["reply", "error[read-before-write] draft"],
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
        (node,) = [line for line in lines if f'[label="{problem.action}\\n' in line]
        assert f"{problem.severity}[{problem.rule}] {', '.join(problem.keys)}".strip() in node


@needs_dot
def test_a_very_long_condition_is_cut():
    sketch = GraphView(("a", "b"), (Arrow("a", "b", "x" * 50_000),))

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
