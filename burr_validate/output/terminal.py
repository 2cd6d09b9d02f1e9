"""`--format text`: each problem with its line of source, its path and its fix."""

import linecache
import os
from collections.abc import Iterator
from typing import TextIO
from unicodedata import combining, east_asian_width

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.plain import details, place_text, printable, remarks, summary_text
from burr_validate.diagnostics.results import Failure, Results
from burr_validate.diagnostics.span import Span
from burr_validate.diagnostics.summary import AppSummary

Line = list[tuple[str, str]]  # Pieces of text, each with its style as rich spells it.

_STYLES = {"error": "bold red", "warning": "bold yellow"}
_LABEL = "cyan"
# A longer line of source is cut to this many characters on each side of the column.
_EXCERPT_REACH = 100


def show(results: Results, stream: TextIO) -> None:
    """Writes the whole report. No line is wrapped, so a message can be searched for."""
    lines = [line for app in results.apps for line in app_lines(app)]
    write(lines + closing_lines(results), stream, colour=wants_colour(stream))


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")


def write(lines: list[Line], stream: TextIO, *, colour: bool) -> None:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    lines = [
        [
            (text.encode(encoding, "backslashreplace").decode(encoding), style)
            for text, style in line
        ]
        for line in lines
    ]
    if colour:
        from rich.console import Console
        from rich.text import Text

        console = Console(file=stream, force_terminal=True, force_jupyter=False, soft_wrap=True)
        console.print(Text("\n").join(Text.assemble(*line) for line in lines))
    else:
        stream.write("".join("".join(text for text, _ in line) + "\n" for line in lines))


def app_lines(app: AppSummary) -> list[Line]:
    lines = [[("app: ", _LABEL), (printable(app.target), "bold")]]
    for problem in app.problems:
        lines += [*_problem_lines(problem), []]
    lines += [[(f"{label}: ", _LABEL), (text, "")] for label, text in remarks(app)]
    return [*lines, []] if lines[-1] else lines


def closing_lines(results: Results) -> list[Line]:
    """The failures, then the totals."""
    lines = [line for failure in results.failures for line in (*_failure_lines(failure), [])]
    lines += [[("note: ", _LABEL), (printable(note.text), "")] for note in results.notes]
    severities = {problem.kind for problem in results.problems}
    if results.failures or "error" in severities:
        style = _STYLES["error"]
    else:
        style = "bold green" if results.apps and not severities else _STYLES["warning"]
    return [*lines, [(summary_text(results), style)]]


def _problem_lines(problem: Diagnostic) -> Iterator[Line]:
    style = _STYLES[problem.kind]
    place = f"{place_text(problem.span)}: " if problem.span else ""
    kind = f"{problem.kind}[{problem.code}]"
    yield [(place, "bold"), (kind, style), (f" {printable(problem.text)}", "")]
    if span := problem.span:
        source = problem.source or linecache.getline(span.file, span.line)
        yield from _excerpt(source.rstrip(), span, style)
    for label, text in details(problem):
        yield [(f"  {label}: ", _LABEL), (text, "")]


def _excerpt(source: str, place: Span, style: str) -> Iterator[Line]:
    """The first line of the span, underlined, or nothing if it cannot be read."""
    if not source:
        return
    column = max(place.column - 1, 0)
    before, after = source[:column].lstrip(), source[column:]
    if not before:
        after = after.lstrip()
    if len(before) > _EXCERPT_REACH:
        before = "..." + before[-_EXCERPT_REACH:]
    if len(after) > _EXCERPT_REACH:
        after = after[:_EXCERPT_REACH] + "..."
    end = place.end_column - 1 if place.end_line == place.line else len(source)
    marked = after[: max(end - column, 1) if place.end_line else 1]
    before, after, marked = (printable(p.replace("\t", " ")) for p in (before, after, marked))
    number = f"  {place.line} "
    yield [(f"{number}| ", "dim"), (before + after, "")]
    yield [
        (" " * len(number) + "| ", "dim"),
        (" " * _width(before) + "^" * max(_width(marked), 1), style),
    ]


def _width(text: str) -> int:
    return sum(1 + (east_asian_width(c) in "WF") for c in text if not combining(c))


def _failure_lines(failure: Failure) -> Iterator[Line]:
    head = [("error: ", _STYLES["error"]), (printable(failure.target), "bold")]
    yield from _paragraph([*head, (" could not be checked: ", "")], failure.cause)
    if failure.hint:
        yield from _paragraph([("  hint: ", _LABEL)], failure.hint)


def _paragraph(head: Line, text: str) -> Iterator[Line]:
    """Further lines get a margin, so that none can pass for a line of the report."""
    first, *rest = text.splitlines() or [""]
    yield [*head, (printable(first), "")]
    for line in rest:
        yield [("    | ", "dim"), (printable(line), "")]
