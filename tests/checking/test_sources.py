"""Source reads the same however it was saved. What cannot be read is unchecked, never guessed."""

import ast
import gc
import linecache
import os
import py_compile
import sys
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import pytest

from burr_validate import check
from burr_validate.project import versions
from burr_validate.project.disk import LARGEST_FILE
from tests.checking.apps import EARLY_READ, READ, SUPPORT, found, place_of, reasons

ACTIONS = {"classify", "log", "compose", "reply"}
ACCENTED = SUPPORT.replace(READ, f'"Grüße, " + {READ}')
CODED = "# -*- coding: latin-1 -*-\n" + ACCENTED
# Only its body shows that this `reply` does not need its declared read.
GUARDED = SUPPORT.replace(READ, 'state.get("draft")')

# Each is a text, and the encoding and line ending that it is saved with.
SAVED = {
    "bom": (ACCENTED, "utf-8-sig", "\n"),
    "crlf": (SUPPORT, "utf-8", "\r\n"),
    "cr": (SUPPORT, "utf-8", "\r"),
    "bom and crlf": (ACCENTED, "utf-8-sig", "\r\n"),
    "tabs": (ACCENTED.replace("    ", "\t"), "utf-8", "\n"),
    "form feeds": (ACCENTED.replace("\n\n", "\n\f\n"), "utf-8", "\n"),
    "coding line": (CODED, "latin-1", "\n"),
    "coding line after a shebang": ("#!/usr/bin/env python\n" + CODED, "latin-1", "\r\n"),
    "wide characters": (SUPPORT.replace(READ, f'"你好 🙂" + {READ}'), "utf-8", "\n"),
    "separators in a string": (ACCENTED.replace("Hello", "\u2028\x85\x1c"), "utf-8", "\n"),
    "no last newline": (SUPPORT.rstrip(), "utf-8", "\n"),
}


@pytest.mark.parametrize("text, encoding, newline", SAVED.values(), ids=SAVED)
def test_a_file_reads_the_same_however_it_is_saved(load, text, encoding, newline):
    def report_on(text):
        return check(load(text.replace("\n", newline).encode(encoding)).builder)

    report = report_on(text)
    suppressed = text.replace(f"{READ})", f"{READ})  # burr-validate: ignore[read-before-write]")

    assert (found(report), report.unchecked) == (EARLY_READ, [])
    assert report.problems[0].location[1:] == place_of(READ, text)
    assert report_on(suppressed).problems == []


@pytest.mark.parametrize(
    "lambdas",
    [
        'lambda s: s.get("x"), lambda s: s["draft"]',
        'lambda s: "é" in s, lambda s: s["draft"]',
        'lambda s: False, lambda s: s["draft"] and True',
        '(lambda: lambda s: s.get("x"))(), (lambda: lambda s: s["draft"])()',
        'lambda s, f=lambda: 0: s.get("x"), lambda s, f=lambda: 0: s["draft"]',
    ],
)
def test_lambdas_on_one_line_are_told_apart(load, lambdas):
    source = f"{GUARDED}from burr.core import Condition\nsafe, unsafe = {lambdas}\n"
    app = load(source)

    def errors_with(test):
        builder = app.wired(app.ApplicationBuilder()).with_entrypoint("reply")
        report = check(builder.with_transitions(("reply", "log", app.Condition.lmda(test, []))))
        assert report.unchecked == []
        return [each.location[1:] for each in report.problems if each.severity == "error"]

    assert errors_with(app.safe) == []
    assert errors_with(app.unsafe) == [place_of('s["draft"]', source)]


def run_cells(cells, monkeypatch):
    """As IPython does: the text goes to `linecache`, and each statement is compiled alone."""
    namespace = {"__name__": "__main__"}
    for number, cell in enumerate(cells, 1):
        name = f"<ipython-input-{number}-0123456789ab>"
        lines = [line + "\n" for line in cell.splitlines()]
        monkeypatch.setitem(linecache.cache, name, (len(cell), None, lines, name))
        for statement in ast.parse(cell).body:
            exec(compile(ast.Module([statement], []), name, "exec"), namespace)
    return namespace


def test_notebook_cells_read_like_a_file(monkeypatch):
    cells = SUPPORT.split("\n\n")
    cells[4] = "import json\n" + cells[4].replace(READ, f"json.dumps({READ}) or json.dumps(0)")

    report = check(run_cells(cells, monkeypatch)["builder"])

    assert (found(report), report.unchecked) == (EARLY_READ, [])
    assert report.problems[0].location == (
        "<ipython-input-5-0123456789ab>",
        *place_of(READ, cells[4]),
    )


def test_a_comment_in_a_cell_suppresses(monkeypatch):
    cell = SUPPORT.replace(f"{READ})", f"{READ})  # burr-validate: ignore[read-before-write]")

    assert check(run_cells([cell], monkeypatch)["builder"]).problems == []


def test_a_module_in_an_archive_is_read(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "apps.zip", "w") as archive:
        archive.writestr("zipped.py", ACCENTED.replace("\n", "\r\n").encode("utf-8-sig"))
    monkeypatch.syspath_prepend(tmp_path / "apps.zip")
    builder = import_module("zipped").builder
    del sys.modules["zipped"]

    report = check(builder)

    assert (found(report), report.unchecked) == (EARLY_READ, [])
    assert report.problems[0].location[1:] == place_of(READ, ACCENTED)


def enlarge(file):
    os.truncate(file, LARGEST_FILE + 1)


@pytest.mark.parametrize(
    "damage, reason",
    [
        (Path.unlink, "not available"),
        (enlarge, "larger than 2,000,000 bytes"),
        (lambda file: file.write_text(""), "has changed"),
        (lambda file: file.write_text("# A new first line.\n" + GUARDED), "has changed"),
        (lambda file: file.write_text("def broken(:"), "no longer parses"),
        (lambda file: file.write_bytes(b"\xff\xfe\0\0"), "no longer parses"),
        (lambda file: file.write_text("# coding: nothing\n"), "no longer parses"),
    ],
)
def test_source_that_is_gone_or_spoilt_is_unchecked_and_gives_no_error(load, damage, reason):
    app = load(GUARDED)
    damage(Path(app.__file__))
    linecache.checkcache(app.__file__)  # Python may still hold a copy, which would serve.

    report = check(app.builder)

    assert report.ok
    assert {each.action for each in report.unchecked if reason in each.reason} == ACTIONS


def test_without_source_the_declarations_are_still_checked():
    namespace = {}
    exec(SUPPORT.replace('reads=["draft"]', 'reads=["darft"]'), namespace)

    report = check(namespace["builder"])

    assert set(reasons(report)) == ACTIONS
    assert [(each.rule, each.keys) for each in report.problems] == [("unset-key", ("darft",))]


EDITS = [
    ('"Hello"', '"Jello"'),
    ("draft=", "craft="),
    ("n > 1", "n < 1"),
    ("n > 1", "n > 2"),
    ("n > 1", "m > 1"),
    ("n + 1", "n - 1"),
    ("n + 1", "n + 1."),
    ("\n    m = 0", "\n        m = 0"),
    ("print(n)\n    try:\n        print(m)", "try:\n        print(n)\n        print(m)"),
]
COUNTING = SUPPORT.replace(
    "compose(state):",
    """compose(state, n=0, m=0):
    if n > 1:
        n = n + 1
    m = 0
    print(n)
    try:
        print(m)
    except OSError:
        pass""",
)


@pytest.mark.parametrize("cached", [False, True], ids=["no bytecode", "stale bytecode"])
@pytest.mark.parametrize("old, new", EDITS)
def test_the_least_edit_since_import_leaves_that_action_unchecked(load, old, new, cached):
    app = load(COUNTING)
    file = Path(app.__file__)
    before = file.stat()
    if cached:
        py_compile.compile(app.__file__)
    file.write_text(COUNTING.replace(old, new))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    assert reasons(check(app.builder)) == {
        "compose": "its source has changed since it was imported"
    }


def test_an_edit_that_changes_no_code_is_read_as_it_now_stands(load):
    app = load(SUPPORT)
    edited = SUPPORT.replace(f"sent={READ})", f"sent = {READ})  # Tidied.")
    Path(app.__file__).write_text(edited)

    report = check(app.builder)

    assert (found(report), report.unchecked) == (EARLY_READ, [])
    assert report.problems[0].location[1:] == place_of(READ, edited)


def test_a_file_that_is_loaded_again_is_read_again(load):
    assert found(check(load(SUPPORT).builder)) == EARLY_READ

    report = check(load(GUARDED).builder)

    assert (report.problems, report.unchecked) == ([], [])


@pytest.fixture
def parses(monkeypatch):
    """The paths that are parsed, in order."""
    seen, stock = [], versions.parse
    monkeypatch.setattr(
        versions, "parse", lambda text, path: seen.append(path) or stock(text, path)
    )
    return seen


def test_checks_in_many_threads_parse_a_file_once_and_leave_the_process_alone(
    load, parses, monkeypatch
):
    check(load(GUARDED).builder)  # Whatever a first check imports may set filters of its own.
    app = load(SUPPORT + "# A version that no other test has.\n")
    parses.clear()
    filters = list(warnings.filters)

    with monkeypatch.context() as patch, ThreadPoolExecutor(8) as threads:
        for name in ("catch_warnings", "simplefilter", "filterwarnings"):
            patch.delattr(warnings, name)
        for name in ("disable", "enable", "freeze", "set_threshold", "collect"):
            patch.delattr(gc, name)
        reports = list(threads.map(check, [app.builder] * 24))

    assert [found(report) for report in reports] == [EARLY_READ] * 24
    assert parses == [app.__file__]
    assert warnings.filters == filters


def test_the_versions_that_were_used_longest_ago_make_room(parses):
    kept = versions.Versions(characters=12)

    for path in "abacab":
        kept.of(path, "x = 1\n")

    assert parses == list("abcb")


def test_an_unknown_escape_is_read_as_python_reads_it_with_no_second_warning():
    text = r"""a, b, c, d = "\d\\d\n", rb"\w", f"\s{1}\{2}", "\N{BULLET}\q" """
    with warnings.catch_warnings(action="ignore"):
        expected = ast.dump(ast.parse(text), include_attributes=True)

    with warnings.catch_warnings(action="error"):
        assert ast.dump(versions.parse(text, "a.py"), include_attributes=True) == expected
