"""An editor for the tests: pytest-lsp's client, on the real command."""

import asyncio
import re
import sys
from pathlib import Path

import pytest
from lsprotocol import types
from pytest_lsp import client_capabilities, make_test_lsp_client

from tests.cli.conftest import project  # noqa: F401


class Editor:
    def __init__(self, runner, folder):
        self._runner, self.folder = runner, folder
        self.client, self.texts, self._versions = make_test_lsp_client(), {}, {}

    def wait(self, start):
        async def waiting():
            return await asyncio.wait_for(start(), 120)

        return self._runner.run(waiting())

    def start(self, *flags):
        command = sys.executable, "-m", "burr_validate", "server", *flags
        self.wait(lambda: self.client.start_io(*command, cwd=self.folder.parent))
        capabilities = client_capabilities("neovim@v0.10.0")
        params = types.InitializeParams(capabilities, root_uri=self.folder.as_uri())
        self.wait(lambda: self.client.initialize_session(params))

    def stop(self):
        self.wait(self.client.shutdown_session)
        self.wait(self.client.stop)

    def uri(self, name):
        return (self.folder / name).as_uri()

    def open(self, name, text=None):
        self.texts[name] = (self.folder / name).read_bytes().decode() if text is None else text
        self._versions[name] = 1
        item = types.TextDocumentItem(self.uri(name), "python", 1, self.texts[name])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def type(self, name, old, new):
        """Replaces the first `old`, as an incremental change. Nothing is saved."""
        place = types.Range(self.position(name, old), self.position(name, old, len(old)))
        self.texts[name] = self.texts[name].replace(old, new, 1)
        self._versions[name] += 1
        document = types.VersionedTextDocumentIdentifier(self._versions[name], self.uri(name))
        change = types.TextDocumentContentChangePartial(place, new)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    def close(self, name):
        del self.texts[name]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self.document(name)))

    def document(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    def text(self, name):
        return self.texts.get(name) or (self.folder / name).read_bytes().decode()

    def position(self, name, text, further=0):
        *lines, last = self.text(name)[: self.text(name).index(text) + further].split("\n")
        return types.Position(len(lines), len(last.encode("utf-16-le")) // 2)

    def ask(self, request, params):
        return self.wait(lambda: getattr(self.client, f"text_document_{request}_async")(params))

    def actions(self, name, text=""):
        """The server answers this only once it has published what the last edit gives."""
        place = types.Range(self.position(name, text), self.position(name, text))
        context = types.CodeActionContext([])
        return self.ask("code_action", types.CodeActionParams(self.document(name), place, context))

    def diagnostics(self, name):
        self.actions(name)
        return list(self.client.diagnostics.get(self.uri(name), ()))

    def codes(self, name):
        return [each.code for each in self.diagnostics(name)]

    def name_of(self, uri):
        return Path(uri).name

    def split(self, name, place):
        """The file's text before a range, in it, and after it."""
        units = self.text(name).encode("utf-16-le")
        lines = [line.encode("utf-16-le") for line in re.findall(r".*\n?", self.text(name))]
        start, end = (
            len(b"".join(lines[: each.line])) + 2 * each.character
            for each in (place.start, place.end)
        )
        return [part.decode("utf-16-le") for part in (units[:start], units[start:end], units[end:])]

    def apply(self, edit):
        """Makes the edits, and saves the files."""
        for uri, edits in edit.changes.items():
            name = self.name_of(uri)
            for each in sorted(edits, key=lambda it: it.range.start, reverse=True):
                before, _, after = self.split(name, each.range)
                self.texts[name] = before + each.new_text + after
            (self.folder / name).write_bytes(self.texts[name].encode())


@pytest.fixture
def editor(project):  # noqa: F811
    """Gives a function that writes the project's files and starts the server on them."""
    with asyncio.Runner() as runner:
        made = Editor(runner, project.folder)

        def start(files, *flags):
            project.write(files)
            made.start(*flags)
            return made

        yield start
        made.stop()
