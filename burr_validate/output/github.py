"""`--format github`: workflow commands, which GitHub Actions shows as annotations."""

from typing import TextIO

from burr_validate.diagnostics.plain import details, printable
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.span import Span
from burr_validate.output.digest import Verbosity, last_line, mistakes, remarks
from burr_validate.output.places import (
    cell_details,
    failure_place,
    on_disk,
    portable_path,
    target_place,
)

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def show(results: Results, stream: TextIO, verbosity: Verbosity) -> None:
    print(render(results, verbosity), file=stream)


def render(results: Results, verbosity: Verbosity = Verbosity.NORMAL) -> str:
    """One annotation for each mistake and failure, with no final newline.

    Notes and unchecked actions are ordinary lines of the log.
    """
    lines = []
    for problem, apps in mistakes(results):
        place = problem.span or target_place(apps[0])
        extras = (*cell_details(problem), *details(problem))
        body = [problem.text, *(f"{label}: {text}" for label, text in extras)]
        lines.append(_annotation(problem.kind, problem.code, place, body))
    for failure in results.failures:
        body = f"{failure.target} could not be checked: {failure.message}".splitlines()
        body += f"hint: {failure.fix}".splitlines() if failure.fix else []
        lines.append(_annotation("error", "not checked", failure_place(failure), body))
    lines += [_logged(f"{label}: {text}") for label, text in remarks(results, verbosity)]
    return "\n".join([*lines, last_line(results)])


def _annotation(level: str, title: str, place: Span | None, body: list[str]) -> str:
    properties: dict[str, object] = {}
    if span := on_disk(place):
        properties = {"file": portable_path(span.file), "line": span.line, "col": span.column}
        if span.end_line == span.line:  # GitHub takes columns only within one line.
            properties |= {"endLine": span.end_line, "endColumn": span.end_column}
    properties["title"] = title
    listed = ",".join(
        f"{name}={printable(str(value)).translate(_IN_PROPERTY)}"
        for name, value in properties.items()
    )
    message = "\n".join(map(printable, body)).translate(_IN_MESSAGE)
    return f"::{level} {listed}::{message}"


def _logged(text: str) -> str:
    """The runner obeys `::` only at the start of a line, but the older `##[` anywhere in one."""
    return printable(text).replace("##[", "## [")
