"""`--format text`: each problem with its line of source, its path and its fix."""

import linecache
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import TextIO
from unicodedata import combining, east_asian_width

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.plain import details, place_text, printable, short_path, some_of
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.span import Span
from burr_validate.output.digest import Verbosity, grouped, habits, last_line, remarks

Line = list[tuple[str, str]]  # Pieces of text, each with its style as rich spells it.

_STYLES = {"error": "bold red", "warning": "bold yellow"}
_LABEL = "cyan"
_APPS_WIDTH = 100  # A line names the apps that fit in so many characters, and counts the rest.
# A longer line of source is cut to this many characters on each side of the column.
_EXCERPT_REACH = 100


def show(results: Results, stream: TextIO, verbosity: Verbosity = Verbosity.NORMAL) -> None:
    """Writes the whole report. No line is wrapped, so a message can be searched for."""
    write(report_lines(results, verbosity), stream, colour=wants_colour(stream))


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


def report_lines(results: Results, verbosity: Verbosity) -> list[Line]:
    targets, is_brief = [app.target for app in results.apps], verbosity is not Verbosity.VERBOSE
    files = Counter(target.rpartition(":")[0] for target in targets)
    lines = []
    if targets and verbosity is not Verbosity.QUIET:
        lines.append(_apps_line("", targets, is_brief))
    for habit in habits(results, verbosity):
        first, *others = (each.diagnostic for each in habit)
        lines += [*_problem_lines(first), *_also_lines(first, others)]
        apps = list(dict.fromkeys(app for each in habit for app in each.apps))
        home = apps[0].rpartition(":")[0]
        is_obvious = files[home] == 1 and first.span and short_path(first.span.file) == home
        if apps[1:] or (targets[1:] and not is_obvious):
            lines.append(_apps_line("  ", apps, is_brief))
        lines.append([])
    for alike in grouped(results.failures, lambda failure: (failure.message, failure.fix)):
        lines += [*_failure_lines(alike), []]
    if labelled := remarks(results, verbosity):
        lines += [*([(f"{label}: ", _LABEL), (text, "")] for label, text in labelled), []]
    return [*lines, _last_line(results)]


def _apps_line(margin: str, targets: Sequence[str], is_brief: bool) -> Line:
    fitting = sum(width < _APPS_WIDTH for width in accumulate(map(len, targets)))
    names = some_of(targets, max(fitting, 2) if is_brief else None)
    return [(f"{margin}{'apps' if targets[1:] else 'app'}: ", _LABEL), (printable(names), "")]


def _also_lines(first: Diagnostic, others: Iterable[Diagnostic]) -> Iterator[Line]:
    """The further places of a habit, one line for each file."""

    def mention(problems: Sequence[Diagnostic]) -> str:
        keys = dict.fromkeys(key for each in problems for key in each.keys)
        listed = "" if tuple(keys) == first.keys else some_of((f"`{key}`" for key in keys), None)
        lines = [str(line) for line in sorted({each.span.line for each in problems if each.span})]
        place = f" (line{'s' * bool(lines[1:])} {', '.join(lines)})" * bool(lines)
        return f"`{problems[0].action}`{f' with {listed}' * bool(listed)}{place}"

    for group in grouped(others, lambda each: each.span and each.span.file):
        file = f"in {short_path(span.file)}, " if (span := group[0].span) else ""
        mentions = "; ".join(map(mention, grouped(group, lambda each: each.action)))
        yield [("  also: ", _LABEL), (printable(file + mentions), "")]


def _last_line(results: Results) -> Line:
    severities = {problem.kind for problem in results.problems}
    if results.failures or "error" in severities:
        style = _STYLES["error"]
    else:
        style = "bold green" if results.apps and not severities else _STYLES["warning"]
    return [(last_line(results), style)]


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


def _failure_lines(alike: Sequence[Diagnostic]) -> Iterator[Line]:
    failure, targets = alike[0], some_of((each.target for each in alike), None)
    head = [("error: ", _STYLES["error"]), (printable(targets), "bold")]
    yield from _paragraph([*head, (" could not be checked: ", "")], failure.message)
    if failure.fix:
        yield from _paragraph([("  hint: ", _LABEL)], failure.fix)


def _paragraph(head: Line, text: str) -> Iterator[Line]:
    """Further lines get a margin, so that none can pass for a line of the report."""
    first, *rest = text.splitlines() or [""]
    yield [*head, (printable(first), "")]
    for line in rest:
        yield [("    | ", "dim"), (printable(line), "")]
