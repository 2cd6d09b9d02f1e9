"""`--format github`: workflow commands, which GitHub Actions shows as annotations."""

from burr_validate.diagnostics.plain import details, printable, remarks, summary_text
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.span import Span
from burr_validate.output.places import cell_details, on_disk, portable_path, target_place

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def render(results: Results) -> str:
    """One annotation for each problem and failure, with no final newline.

    Notes and unchecked actions are ordinary lines of the log.
    """
    lines = []
    for app in results.apps:
        for problem in app.problems:
            place = problem.span or target_place(app.target)
            extras = (*cell_details(problem), *details(problem))
            body = [problem.text, *(f"{label}: {text}" for label, text in extras)]
            lines.append(_annotation(problem.kind, problem.code, place, body))
        lines += [_logged(f"{label}: {app.target}: {text}") for label, text in remarks(app)]
    for failure in results.failures:
        body = f"{failure.target} could not be checked: {failure.cause}".splitlines()
        body += f"hint: {failure.hint}".splitlines() if failure.hint else []
        lines.append(_annotation("error", "not checked", target_place(failure.target), body))
    return "\n".join(
        [*lines, *(_logged(f"note: {note.text}") for note in results.notes), summary_text(results)]
    )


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
