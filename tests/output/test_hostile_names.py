"""Names that mean something to a terminal, a CI runner or Graphviz stay text."""

import json
from dataclasses import replace

import pytest
from burr.core import ApplicationBuilder, State, action, when

from burr_validate import check
from burr_validate.diagnostics.diagnostic import not_checked, note
from burr_validate.diagnostics.plain import printable
from burr_validate.diagnostics.results import Results
from burr_validate.output import github, json_format
from burr_validate.output.picture import picture
from tests.output.reading import (
    Terminal,
    annotations,
    drawn,
    headings,
    needs_dot,
    shown,
    valid_sarif,
    without_colour,
)

NAMES = [
    'say "hi"',
    "it's",
    "one\n::error::two",
    "one\r::warning::two\u2028",
    "<b>",
    "<b>bold</b>",
    "[/x]",
    "[red]:smile:",
    "::error::",
    "##[error]",
    "100% %0A",
    "a:b:n",
    "\x1b[31mred\x9b\x07",
    "back\\",
    '\\N\\l\\"',
    "&lt; & &#10;",
    "{a|b}",
    "node",
    "\ud800",
]


@pytest.fixture(params=NAMES, ids=ascii)
def name(request):
    return request.param


@pytest.fixture
def hostile(name):
    """The name is a failing action, its key, part of a condition, a note and a failure."""

    @action(reads=[], writes=["kind"])
    def first(state: State, kind: str) -> State:
        return state.update(kind=kind)

    @action(reads=[], writes=[name])
    def writer(state: State) -> State:
        return state.update(**{name: 1})

    @action(reads=[name], writes=["out"])
    def reader(state: State) -> State:
        return state.update(out=state[name])

    report = check(
        ApplicationBuilder()
        .with_actions(first, writer, **{name: reader})
        .with_transitions(("first", name, when(kind=name)), ("first", "writer"), ("writer", name))
        .with_entrypoint("first")
    )
    found = *report._origin.diagnostics, note("a", name), note("b", "{names}", [name])
    return Results(
        [replace(report._origin, target=name, diagnostics=found)], [not_checked(name, name, name)]
    )


def test_json_gives_the_name_back_exactly(hostile, name):
    text = json_format.render(hostile)

    (problem,) = json.loads(text)["apps"][0]["problems"]
    assert (problem["action"], problem["keys"], problem["path"]) == (name, [name], ["first", name])
    assert text.isascii() and text.replace("\n", "").isprintable()


def test_sarif_gives_the_name_back_exactly(hostile, name):
    (result,) = valid_sarif(hostile)["runs"][0]["results"]

    assert result["locations"][0]["logicalLocations"] == [{"name": name}]
    assert f"`{name}`" in result["message"]["text"]


def test_github_gets_one_annotation_for_the_problem_and_one_for_the_failure(hostile, name):
    text = github.render(hostile)

    problem, failure = annotations(text)
    assert (problem[1]["title"], failure[1]["title"]) == ("read-before-write", "not checked")
    assert f"`{printable(name)}`" in problem[2]
    assert text.replace("\n", "").isprintable()


def test_text_spells_the_name_out_with_or_without_colour(hostile, name, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)

    text = shown(hostile)

    assert f"`{printable(name)}`" in text
    assert text.replace("\n", "").isprintable()
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())
    assert without_colour(shown(hostile, Terminal())) == text


@needs_dot
def test_the_picture_shows_the_name_as_written(hostile, name):
    graph = picture(hostile.apps[0])

    spelt = printable(name)
    assert sorted(headings(graph)) == sorted(
        [
            [],
            ["first"],
            ["writer", f"skipped writer of {spelt}"],
            [spelt, f"error[read-before-write] {spelt}"],
        ]
    )
    assert len(drawn(graph, "edge")) == 4
