"""An editor's side of the protocol: pygls's client, over the pipes of a real `vinv lsp`."""

from contextlib import asynccontextmanager

import anyio
from lsprotocol import types
from pygls.lsp.client import LanguageClient
from pygls.protocol import LanguageServerProtocol

from tests.cli.project import VINV

CAPABILITIES = types.ClientCapabilities(
    text_document=types.TextDocumentClientCapabilities(
        hover=types.HoverClientCapabilities(content_format=[types.MarkupKind.Markdown])
    ),
    window=types.WindowClientCapabilities(work_done_progress=True),
)


class Protocol(LanguageServerProtocol):
    def get_result_type(self, method):
        """lsprotocol would read any code action that has a command as a bare command."""
        is_action = method == types.TEXT_DOCUMENT_CODE_ACTION
        return None if is_action else super().get_result_type(method)


class Editor(LanguageClient):
    def __init__(self, file):
        super().__init__("tests", "1", protocol_cls=Protocol)
        self.document = types.TextDocumentIdentifier(file.as_uri())
        self.shown, self.messages, self.progress_kinds = {}, [], set()
        self.exit_code = None
        self._version = 0

        @self.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self.shown[params.uri] = params.diagnostics

        @self.feature(types.WINDOW_SHOW_MESSAGE)
        def told(params):
            self.messages.append(params.message)

        @self.feature(types.WINDOW_WORK_DONE_PROGRESS_CREATE)
        def allowed(params):
            return None

        @self.feature(types.PROGRESS)
        def progressed(params):
            self.progress_kinds.add(params.value["kind"])

    async def server_exit(self, server):
        self.exit_code = server.returncode

    async def until(self, look):
        with anyio.move_on_after(120):
            while not (seen := look()):
                await anyio.sleep(0.05)
            return seen
        raise AssertionError(f"it never happened: {self.shown} {self.messages}")

    def diagnostic(self, text):
        shown = self.shown.get(self.document.uri, ())
        return next((each for each in shown if text in each.message), None)

    async def message(self):
        await self.until(lambda: self.messages)
        return self.messages.pop(0)

    def type(self, text):
        """Opens the file with this text, or changes it to this. Nothing is saved."""
        uri, self._version = self.document.uri, self._version + 1
        if self._version == 1:
            item = types.TextDocumentItem(uri, "python", 1, text)
            self.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            named = types.VersionedTextDocumentIdentifier(version=self._version, uri=uri)
            change = types.TextDocumentContentChangeWholeDocument(text)
            self.text_document_did_change(
                types.DidChangeTextDocumentParams(text_document=named, content_changes=[change])
            )

    async def hover(self, text, at):
        """`at` is what follows the cursor."""
        before = text[: text.index(at)].split("\n")
        position = types.Position(len(before) - 1, len(before[-1]))
        hover = await self.text_document_hover_async(types.HoverParams(self.document, position))
        return hover and hover.contents.value

    async def actions(self, diagnostic):
        context = types.CodeActionContext([diagnostic])
        params = types.CodeActionParams(self.document, diagnostic.range, context)
        return await self.text_document_code_action_async(params)

    async def execute(self, command, arguments):
        params = types.ExecuteCommandParams(command=command, arguments=arguments)
        await self.workspace_execute_command_async(params)


@asynccontextmanager
async def editing(file, *arguments):
    editor = Editor(file)
    await editor.start_io(*VINV, "lsp", *arguments, cwd=file.anchor)
    try:
        await editor.initialize_async(
            types.InitializeParams(capabilities=CAPABILITIES, root_uri=file.parent.as_uri())
        )
        editor.initialized(types.InitializedParams())
        yield editor
        await editor.shutdown_async(None)
        editor.exit(None)
        await editor.until(lambda: editor.exit_code is not None)
        assert editor.exit_code == 0
    finally:
        if editor.exit_code is None:
            editor._server.kill()
        await editor.stop()
