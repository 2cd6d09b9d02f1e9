import io
import json
import subprocess
import sys

import pytest

from burr_validate.diagnostics.diagnostic import Diagnostic, Hop, note
from burr_validate.diagnostics.plain import path_text
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.output import github, json_format, terminal
from tests.output.reading import Terminal, annotations, shown, valid_sarif, without_colour


def one_problem(file, line=1, column=1, message="wrong"):
    place = Span(str(file), line, column)
    problem = Diagnostic("unset-key", "error", message, place, "a", ("k",), hops=(Hop("a"),))
    return Results([AppSummary("app", diagnostics=(problem,))])


def uri_in(results):
    (result,) = valid_sarif(results)["runs"][0]["results"]
    return result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]


@pytest.fixture
def colours(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.delenv("NO_COLOR", raising=False)


def test_a_terminal_gets_the_same_lines_in_colour(results, colours):
    coloured = shown(results, Terminal())

    assert "\x1b[1;31merror[read-before-write]" in coloured
    assert without_colour(coloured) == shown(results)


def test_no_color_leaves_no_escape_code(results, colours, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")

    assert shown(results, Terminal()) == shown(results)


def test_piped_text_does_not_import_rich():
    code = (
        "import sys; from burr_validate.output import terminal;"
        "from burr_validate.diagnostics import results;"
        "terminal.show(results.Results(), sys.stdout); print('rich' in sys.modules)"
    )

    printed = subprocess.check_output([sys.executable, "-c", code], text=True)

    assert printed.splitlines() == ["No app was checked.", "False"]


def test_failures_alone_never_read_as_a_pass(results):
    text = shown(Results([], results.failures))

    assert text.splitlines()[-1] == "No app was checked. 1 target could not be checked."


@pytest.mark.parametrize(
    "saved",
    [
        "#\nif é:\n    x = s['k']\n".encode(),
        "#\r\nif é:\r\n    x = s['k']\r\n".encode("utf-8-sig"),
        "# coding: latin-1\nif é:\n    x = s['k']".encode("latin-1"),
        "#\nif é:\n\t\t\t\tx =\ts['k']  \n".encode(),
    ],
    ids=["clean", "bom and crlf", "coding line", "tabs"],
)
def test_the_excerpt_marks_the_column_however_the_file_was_saved(tmp_path, saved):
    (tmp_path / "app.py").write_bytes(saved)

    lines = shown(one_problem(tmp_path / "app.py", 3, 9)).splitlines()

    assert lines[2:4] == ["  3 | x = s['k']", "    |     ^"]


def test_the_mark_allows_for_wide_characters_and_long_lines(tmp_path):
    (tmp_path / "app.py").write_text("a" * 5000 + "名前 = HERE" + "b" * 5000, encoding="utf-8")

    source, mark = shown(one_problem(tmp_path / "app.py", 1, 5006)).splitlines()[2:4]

    assert mark.index("^") == source.index("HERE") + 2
    assert len(source) < 250


def test_a_file_that_is_gone_costs_only_the_excerpt(tmp_path):
    assert shown(one_problem(tmp_path / "gone.py")).splitlines()[2] == "  path: a"


def test_a_stream_that_cannot_hold_a_name_gets_it_spelt_out():
    stream = io.TextIOWrapper(io.BytesIO(), encoding="ascii")

    terminal.show(one_problem("app.py", message="clé"), stream)

    stream.flush()
    assert b"cl\\xe9" in stream.buffer.getvalue()


def test_paths_are_relative_even_when_reached_through_a_link(tmp_path, monkeypatch):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")
    monkeypatch.chdir(tmp_path / "link")
    results = one_problem(tmp_path / "link" / "a,b: 100%.py")

    (problem,) = json.loads(json_format.render(results))["apps"][0]["problems"]
    ((_, properties, _),) = annotations(github.render(results))

    assert problem["file"] == properties["file"] == "a,b: 100%.py"
    assert uri_in(results) == "a%2Cb%3A%20100%25.py"


def test_sarif_paths_outside_the_working_folder_are_relative_too(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")

    assert uri_in(one_problem(tmp_path / "app.py")) == "../app.py"


def test_sarif_makes_no_link_or_placeholder_of_a_name():
    results = one_problem("app.py", message="[a](1) {0} state['k']")

    (result,) = valid_sarif(results)["runs"][0]["results"]

    assert result["message"]["text"].splitlines()[0] == "\\[a\\](1) {{0}} state['k']"


def test_a_clean_run_is_valid_sarif_with_no_results():
    (run,) = valid_sarif(Results([AppSummary("app", "", (note("a", "A note."),))]))["runs"]

    assert run["results"] == []
    assert run["invocations"][0]["executionSuccessful"] is True


def test_a_long_path_is_shown_by_its_ends_and_a_routed_start_by_its_condition():
    hops = [Hop("a0", "urgent"), *(Hop(f"a{number}") for number in range(1, 100))]

    text = path_text(hops)

    assert text.startswith("(start) -[urgent]-> a0 -> a1 ")
    assert "a11 -> (76 more) -> a88" in text and text.endswith("a99")
