"""What a run with many apps says, and that its summaries are plain data."""

import subprocess
import sys
from pathlib import Path
from runpy import run_path

from burr_validate.diagnostics.diagnostic import Diagnostic, detail, note
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.engine.checking import check_app
from burr_validate.loading.messages import decode, encode
from burr_validate.output.digest import Verbosity, habits, remarks


def run_of(*lists, notes=()):
    apps = [AppSummary(f"app{n}", diagnostics=tuple(each)) for n, each in enumerate(lists)]
    return Results(apps, notes=list(notes))


def test_notes_that_list_names_are_one_for_the_run():
    results = run_of([note("a", "Stubbed {names}.", "xy")], [note("a", "Stubbed {names}.", "yz")])

    assert remarks(results, Verbosity.NORMAL) == [("note", "Stubbed `x`, `y`, `z`.")]


def test_notes_take_five_lines_at_most_and_verbose_gives_all():
    many = [*(note(f"kind{n}", f"Note {n}.") for n in range(9)), detail("d", "A detail.")]
    results = run_of(many, many[7:9], notes=[note("baseline", "Of the run.")])

    assert [text for _, text in remarks(results, Verbosity.NORMAL)] == [
        "Note 7.",
        "Note 8.",
        "Note 0. [app0]",
        "6 more notes (--verbose shows all).",
        "Of the run.",
    ]
    assert len(remarks(results, Verbosity.VERBOSE)) == 11


def test_like_unchecked_entries_are_one_that_names_each_action():
    gaps = [Diagnostic("unread", "unchecked", f"why {a}", action=a, fix="do this") for a in "abc"]

    assert remarks(run_of(gaps, gaps), Verbosity.NORMAL) == [
        ("unchecked", "`a`: why a"),
        ("  also", "2 more like it, in `b` and `c`"),
        ("  to have it checked", "do this"),
    ]


def test_three_warnings_on_the_wiring_with_one_fix_are_a_habit_and_two_are_not():
    dead = [Diagnostic("dead", "warning", f"to {to}", fix="do this", subject=to) for to in "abc"]

    assert list(map(len, habits(run_of(dead), Verbosity.NORMAL))) == [3]
    assert list(map(len, habits(run_of(dead[:2]), Verbosity.NORMAL))) == [1, 1]


def test_a_summary_goes_to_json_and_back_and_is_read_without_a_framework():
    example = Path(__file__).parents[2] / "examples" / "support.py"
    summary, _ = check_app(run_path(str(example))["builder"](), {})
    code = (
        "import sys; from burr_validate.loading.messages import decode;"
        "print(len(decode(sys.stdin.buffer.read()).problems),"
        " {'burr', 'pydantic', 'pickle'} & sys.modules.keys())"
    )

    printed = subprocess.check_output([sys.executable, "-c", code], input=encode(summary))

    assert decode(encode(summary)) == summary and printed.split() == [b"2", b"set()"]
