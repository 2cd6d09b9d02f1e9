"""One editor's session: its notifications start checks, and its requests are answered from them."""

import os
import sys
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.workspace import PositionCodec

from burr_validate.diagnostics.diagnostic import Diagnostic
from burr_validate.project.layout import project_root
from burr_validate.server import diagnostics, navigation
from burr_validate.server.documents import Documents, path_of
from burr_validate.server.rechecking import Findings, Rechecker, RequestMaker

_WATCHED = "**/{*.py,*.toml,*.json,*.yaml,*.yml,*.j2,*.jinja,*.jinja2,.env}"


class EditorSession(LanguageServer):
    def __init__(self, request_for: RequestMaker) -> None:
        super().__init__("burr-validate", version("burr-validate"))
        self.documents = Documents(PositionCodec(), {})
        self.rechecker = Rechecker(request_for, self._publish)
        self._published: dict[Path, list[Diagnostic]] = {}
        self._said: list[str] = []

    def recheck(self) -> None:
        self.rechecker.recheck(self._folders(), self.documents.unsaved())

    def _folders(self) -> list[Path]:
        """Those that the editor has open, or else the projects of its Python files."""
        uris = [*self.workspace.folders] or [self.workspace.root_uri or ""]
        if folders := [path for path in map(path_of, uris) if path]:
            return folders
        files = (path for path in self.documents.opened if path.suffix.lower() == ".py")
        return list(dict.fromkeys(project_root(path.parent) or path.parent for path in files))

    def _publish(self, findings: Findings) -> None:
        documents = self.documents
        for path in sorted({*findings.shown, *self._published, *documents.opened}):
            found = findings.shown.get(path, [])
            if documents.is_behind(path) and found == self._published.get(path, []):
                continue  # The editor has moved the last results along with the text.
            shown = [diagnostics.converted(each, documents) for each in found]
            number = documents.opened[path].version if path in documents.opened else None
            params = types.PublishDiagnosticsParams(documents.uri(path), shown, number)
            self.text_document_publish_diagnostics(params)
        self._published = findings.shown
        unplaced = [f"{each.target}: {each.message}" for each in findings.failures]
        for text in (text for text in [*findings.refusals, *unplaced] if text not in self._said):
            if text in findings.refusals:
                self.tell(text, types.MessageType.Error)
            else:
                self.window_log_message(types.LogMessageParams(types.MessageType.Warning, text))
        self._said = [*findings.refusals, *unplaced]

    def tell(self, text: str, kind: types.MessageType) -> None:
        self.window_show_message(types.ShowMessageParams(kind, f"burr-validate: {text}"))

    async def cursor(self, params: navigation.AtPosition) -> navigation.Cursor:
        findings = await self.rechecker.current(wants_uses=True)
        return navigation.Cursor(findings, self.documents, params)


def _initialized(session: EditorSession, _: types.InitializedParams) -> None:
    session.documents = Documents(session.workspace.position_codec, {})
    workspace = session.client_capabilities.workspace
    watching = workspace and workspace.did_change_watched_files
    if watching and watching.dynamic_registration:
        options = types.DidChangeWatchedFilesRegistrationOptions(
            [types.FileSystemWatcher(_WATCHED)]
        )
        wanted = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        session.client_register_capability(types.RegistrationParams([wanted]))
    session.recheck()


def _opened(session: EditorSession, params: types.DidOpenTextDocumentParams) -> None:
    document = params.text_document
    session.documents = session.documents.with_text(document.uri, document.version, document.text)
    session.recheck()


def _changed(session: EditorSession, params: types.DidChangeTextDocumentParams) -> None:
    document = params.text_document
    for change in params.content_changes:
        session.documents = session.documents.with_change(document.uri, document.version, change)
    session.recheck()


def _closed(session: EditorSession, params: types.DidCloseTextDocumentParams) -> None:
    session.documents = session.documents.without(params.text_document.uri)
    session.recheck()


async def _code_actions(
    session: EditorSession, params: types.CodeActionParams
) -> list[types.CodeAction]:
    findings, path = await session.rechecker.current(), path_of(params.text_document.uri)
    shown = findings.shown.get(path, []) if path else []
    return list(diagnostics.code_actions(shown, params.range, session.documents))


async def _hover(session: EditorSession, params: types.HoverParams) -> types.Hover | None:
    return (await session.cursor(params)).hover()


async def _definition(
    session: EditorSession, params: types.DefinitionParams
) -> list[types.Location]:
    return (await session.cursor(params)).definitions()


async def _references(
    session: EditorSession, params: types.ReferenceParams
) -> list[types.Location]:
    return (await session.cursor(params)).references(params.context.include_declaration)


async def _prepare_rename(
    session: EditorSession, params: types.PrepareRenameParams
) -> types.PrepareRenamePlaceholder | None:
    return (await session.cursor(params)).placeholder()


async def _rename(session: EditorSession, params: types.RenameParams) -> types.WorkspaceEdit | None:
    cursor = await session.cursor(params)
    edit = cursor.renamed(params.new_name)
    if warning := edit and cursor.warning():
        session.tell(warning, types.MessageType.Warning)
    return edit


def _session(request_for: RequestMaker) -> EditorSession:
    session = EditorSession(request_for)
    quick_fixes = types.CodeActionOptions([types.CodeActionKind.QuickFix])
    session.feature(types.INITIALIZED)(_initialized)
    session.feature(types.TEXT_DOCUMENT_DID_OPEN)(_opened)
    session.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    session.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    for event in (
        types.TEXT_DOCUMENT_DID_SAVE,
        types.WORKSPACE_DID_CHANGE_WATCHED_FILES,
        types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS,
    ):
        session.feature(event)(lambda _: session.recheck())
    session.feature(types.TEXT_DOCUMENT_CODE_ACTION, quick_fixes)(_code_actions)
    session.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    session.feature(types.TEXT_DOCUMENT_DEFINITION)(_definition)
    session.feature(types.TEXT_DOCUMENT_REFERENCES)(_references)
    session.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)(_prepare_rename)
    session.feature(types.TEXT_DOCUMENT_RENAME)(_rename)
    return session


def serve(request_for: RequestMaker) -> None:
    """The protocol gets the standard streams to itself, as a library may print when it loads."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(sys.stderr.fileno(), 1)
    session = _session(request_for)
    try:
        session.start_io(requests, replies)
    finally:
        session.rechecker.close()
