"""A report as a notebook shows it: a table, and the picture where Graphviz is installed."""

import base64
from html import escape

import graphviz

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.plain import app_remarks, details, place_text, printable, tally_text
from burr_validate.diagnostics.summary import AppSummary
from burr_validate.output.picture import picture

_COLOURS = {"error": "#d1242f", "warning": "#b07800"}
_CELL = 'style="text-align: left; vertical-align: top"'
_HEADINGS = ("Severity", "Rule", "Where", "Problem")
_LARGEST_PICTURE = 200  # Actions. Graphviz takes long to lay out more, and nobody could read it.


def report_html(app: AppSummary) -> str:
    parts = [f"<p><b>{tally_text(app.problems, len(app.unchecked))}.</b></p>"]
    if app.problems:
        head = "".join(f"<th {_CELL}>{heading}</th>" for heading in _HEADINGS)
        rows = "".join(map(_row, app.problems))
        parts.append(f"<table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table>")
    if lines := app_remarks(app):
        parts.append(f"<ul>{''.join(f'<li>{_labelled(*line)}</li>' for line in lines)}</ul>")
    # The two classes keep Jupyter from reading a `$` in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}{_image(app)}</div>'


def _row(problem: Diagnostic) -> str:
    lines = [_text(problem.text), *(_labelled(*line) for line in details(problem))]
    cells = (
        f'<b style="color: {_COLOURS[problem.kind]}">{problem.kind}</b>',
        escape(problem.code),
        escape(place_text(problem.span)) if problem.span else "",
        "<br>".join(lines),
    )
    return f"<tr>{''.join(f'<td {_CELL}>{cell}</td>' for cell in cells)}</tr>"


def _labelled(label: str, text: str) -> str:
    return f"<i>{label}:</i> {_text(text)}"


def _text(text: str) -> str:
    return escape(printable(text))


def _image(app: AppSummary) -> str:
    if not 0 < len(list(app.graph.names())) <= _LARGEST_PICTURE:
        return ""
    try:
        image = picture(app).pipe(format="svg", quiet=True)
    except (graphviz.ExecutableNotFound, graphviz.CalledProcessError):
        return ""
    source = f"data:image/svg+xml;base64,{base64.b64encode(image).decode()}"
    return f'<img alt="The graph, with its problems marked" src="{source}">'
