"""Hover, definition, references and rename, for the key or step at a place in the editor."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from burr_validate.diagnostics.diagnostic import of_kind
from burr_validate.diagnostics.plain import printable
from burr_validate.diagnostics.span import Span, file_and_cell
from burr_validate.diagnostics.uses import Namespace, Use, UseKind
from burr_validate.fixes.renaming import RenameRefused, renamed, sharing
from burr_validate.project.imports import ImportGraph
from burr_validate.project.project import Project
from burr_validate.server.documents import Documents, path_of
from burr_validate.server.rechecking import Findings

AtPosition = (
    types.HoverParams
    | types.DefinitionParams
    | types.ReferenceParams
    | types.PrepareRenameParams
    | types.RenameParams
)


class Cursor:
    """Where it stands on no name of ours, each answer is empty, and is left to other servers."""

    def __init__(self, findings: Findings, documents: Documents, params: AtPosition) -> None:
        self._findings, self._documents = findings, documents
        under = sorted(self._under(params), key=_size)
        self._span = under[0][0] if under else None
        self._use = under[0][1] if under else None
        use = self._use
        self._apps = sharing(findings.apps, use) if use else []
        found = (each for app in self._apps for each in app.uses.found)
        self._uses = [each for each in found if use and each[:2] == use[:2]]

    def _under(self, params: AtPosition) -> Iterator[tuple[Span, Use]]:
        path = path_of(params.text_document.uri)
        if path is None or self._documents.is_behind(path):
            return
        point = self._documents.point(path, params.position)
        for use in (use for app in self._findings.apps for use in app.uses.found):
            for span in (use.span, *(each.span for each in use.spellings)):
                is_at = span.line == span.end_line and span[1:3] <= point <= span[3:]
                if is_at and Path(span.file).resolve() == path:
                    yield span, use

    def hover(self) -> types.Hover | None:
        if not (self._use and self._span):
            return None
        name = self._use.name
        if self._use.namespace is Namespace.KEY:
            declared = " or ".join(dict.fromkeys(each.type for each in self._uses if each.type))
            lines = [
                f"State key {name}" + f": {declared}" * bool(declared),
                f"Written by: {_listed(self._actors(UseKind.WRITE))}",
                f"Read by: {_listed(self._actors(UseKind.READ))}",
            ]
        else:
            lines = [
                f"Step {name}",
                f"Writes: {_listed(self._keys(name, UseKind.WRITE))}",
                f"Reads: {_listed(self._keys(name, UseKind.READ))}",
            ]
        content = types.MarkupContent(types.MarkupKind.PlainText, "\n".join(map(printable, lines)))
        return types.Hover(content, self._documents.range(self._span))

    def _actors(self, kind: UseKind) -> Iterator[str]:
        return (each.action or "the calling code" for each in self._uses if each.kind is kind)

    def _keys(self, step: str, kind: UseKind) -> Iterator[str]:
        found = (each for app in self._apps for each in app.uses.found)
        return (each.name for each in found if (each.action, each.kind) == (step, kind))

    def definitions(self) -> list[types.Location]:
        """A schema's field if there is one, else each declaration, else each write."""
        declared = [each for each in self._uses if each.kind is UseKind.DECLARE]
        written = [each for each in self._uses if each.kind is UseKind.WRITE]
        return self._locations([each for each in declared if each.type] or declared or written)

    def references(self, with_declarations: bool) -> list[types.Location]:
        wanted = (each for each in self._uses if with_declarations or each.kind != UseKind.DECLARE)
        return self._locations(wanted)

    def _locations(self, uses: Iterable[Use]) -> list[types.Location]:
        spans = {each.span for each in uses if each.span.line}
        in_files = (span for span in sorted(spans) if file_and_cell(span.file)[1] is None)
        return list(map(self._documents.location, in_files))

    def placeholder(self) -> types.PrepareRenamePlaceholder | None:
        if not (self._use and self._span):
            return None
        return types.PrepareRenamePlaceholder(self._documents.range(self._span), self._use.name)

    def renamed(self, name: str) -> types.WorkspaceEdit | None:
        for path in filter(self._documents.is_behind, self._documents.opened):
            raise _refusal(f"Nothing can be renamed while {path.name} does not parse.")
        if self._use is None:
            return None
        try:
            edits = renamed(self._findings.apps, self._use, name)
        except RenameRefused as reason:
            raise _refusal(str(reason)) from None
        shown = self._findings.shown
        failed = {path: each for path in shown for each in of_kind(shown[path], "failure")}
        edited = {Path(edit.span.file).resolve() for edit in edits}
        files = self._findings.files() if failed else ()
        for path in ImportGraph(Project(self._documents.unsaved()), files, edited).holders:
            if path in failed:
                raise _refusal(f"`{self._use.name}` may have more uses, since {failed[path].text}.")
        return self._documents.workspace_edit(edits)

    def warning(self) -> str:
        if not (self._use and any(app.uses.is_saved for app in self._apps)):
            return ""
        return (
            f"This app has a persister or checkpointer, so its saved runs still hold the old name"
            f" `{self._use.name}`. Run `burr-validate check --saved` before the deploy."
        )


def _size(found: tuple[Span, Use]) -> int:
    return found[0].end_column - found[0].column


def _listed(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names)) or "none"


def _refusal(reason: str) -> JsonRpcException:
    return JsonRpcException(reason, types.LSPErrorCodes.RequestFailed)
