"""Our diagnostics and repairs, as the protocol has them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lsprotocol import types

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.diagnostics.results import Results
from burr_validate.diagnostics.span import Span, file_and_cell
from burr_validate.fixes.applying import digest
from burr_validate.output.digest import gaps, mistakes
from burr_validate.output.places import target_place
from burr_validate.server.documents import Documents

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "failure": types.DiagnosticSeverity.Error,
    "unchecked": types.DiagnosticSeverity.Hint,
}


def by_file(results: Results) -> dict[Path, list[Diagnostic]]:
    """What the editor shows in each file. Targets are named from the working folder."""
    placed = [(each, apps[0]) for each, apps in (*mistakes(results), *gaps(results))]
    for failure in results.failures:
        text = f"{failure.target} could not be checked: {failure.message}"
        placed.append((Diagnostic("not-checked", "failure", text, fix=failure.fix), failure.target))
    found: dict[Path, list[Diagnostic]] = {}
    for diagnostic, target in placed:
        span = diagnostic.span or target_place(target)
        if span and file_and_cell(span.file)[1] is None:
            path = Path(span.file).resolve()
            span = span._replace(file=str(path))
            found.setdefault(path, []).append(replace(diagnostic, span=span))
    return found


def converted(diagnostic: Diagnostic, documents: Documents) -> types.Diagnostic:
    text = diagnostic.text
    if diagnostic.kind == "unchecked":
        text = f"`{diagnostic.action}` is unchecked: {text}"
    details = {"note": diagnostic.note, "fix": diagnostic.fix}
    return types.Diagnostic(
        documents.range(diagnostic.span or Span("", 1)),
        "\n".join([text, *(f"{label}: {each}" for label, each in details.items() if each)]),
        _SEVERITIES[diagnostic.kind],
        code=diagnostic.code,
        source="burr-validate",
        related_information=[
            types.DiagnosticRelatedInformation(documents.location(span), text)
            for span, text in _related(diagnostic)
            if span and file_and_cell(span.file)[1] is None
        ],
    )


def _related(diagnostic: Diagnostic) -> Iterator[tuple[Span | None, str]]:
    for number, hop in enumerate(diagnostic.hops, 1):
        condition = f", when {hop.condition}" if hop.condition else ""
        yield hop.location or diagnostic.span, f"Step {number} of the path: {hop.action}{condition}"
    yield from ((hop.location, f"Also involved: {hop.action}") for hop in diagnostic.related)


def code_actions(
    shown: list[Diagnostic], asked: types.Range, documents: Documents
) -> Iterator[types.CodeAction]:
    """The repairs of the problems on these lines, if they were made for the text as it is now."""
    for diagnostic in shown:
        span, repair = diagnostic.span, diagnostic.repair
        if not (span and repair):
            continue
        lines = documents.lines(Path(repair.edits[0].span.file).resolve())
        is_here = span.line <= asked.end.line + 1 and asked.start.line < (
            span.end_line or span.line
        )
        if is_here and repair.digest == digest("\n".join(lines).removeprefix("\ufeff")):
            title = diagnostic.fix
            if respelling := diagnostic.respelling:
                title = f"change `{respelling.wrong}` to `{respelling.right}`"
            yield types.CodeAction(
                title[:1].upper() + title[1:] + " (may change a run)" * (not repair.is_safe),
                types.CodeActionKind.QuickFix,
                diagnostics=[converted(diagnostic, documents)],
                is_preferred=repair.is_safe,
                edit=documents.workspace_edit(list(repair.edits)),
            )
