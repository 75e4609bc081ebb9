"""Joins the protocol's methods to a session."""

import asyncio
from pathlib import Path

import anyio
from lsprotocol import types
from pygls.lsp.server import LanguageServer

from vinv import __version__
from vinv.lsp import commands
from vinv.lsp.session import Session
from vinv.messages.agent import AgentChoice
from vinv.messages.errors import VinvError
from vinv.operations.background import Jobs, background_jobs

READ_EVERY_S = 2.0
_ACTIONS = types.CodeActionOptions([types.CodeActionKind.QuickFix])


class _Background:
    """Reads the findings again and again, and runs the jobs, until the editor shuts down."""

    def __init__(self, server: LanguageServer, session: Session, agent: AgentChoice) -> None:
        self._server, self._session, self._agent = server, session, agent
        self._orders: asyncio.Queue[tuple[str, str, str]] = asyncio.Queue()
        self._under_way: set[tuple[str, str, str]] = set()
        self._life: tuple[anyio.CancelScope, asyncio.Task[None]] | None = None

    def start(self) -> None:
        scope = anyio.CancelScope()
        self._life = scope, asyncio.create_task(self._run(scope))

    async def stop(self) -> None:
        if self._life:
            scope, task = self._life
            scope.cancel()
            await task

    def order(self, command: str, root: str, finding_id: str) -> None:
        if (order := (command, root, finding_id)) not in self._under_way:
            self._under_way.add(order)
            self._orders.put_nowait(order)

    async def _run(self, scope: anyio.CancelScope) -> None:
        with scope:
            async with background_jobs() as jobs, anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_reading)
                while True:
                    tasks.start_soon(self._carry_out, jobs, *await self._orders.get())

    async def _keep_reading(self) -> None:
        while True:
            await self._session.refresh()
            await anyio.sleep(READ_EVERY_S)

    async def _carry_out(self, jobs: Jobs, command: str, root: str, finding_id: str) -> None:
        try:
            known = {repo.workspace.root: repo.workspace for repo in self._session.repos.all()}
            if (workspace := known.get(Path(root))) is None:
                raise VinvError(f"{root} is not open in this editor.")
            job = commands.start(jobs, command, workspace, finding_id, self._agent)
            await commands.report(self._server, jobs, job, finding_id)
            await self._session.refresh()
        except VinvError as error:
            commands.tell(self._server, str(error), types.MessageType.Error)
        finally:
            self._under_way.discard((command, root, finding_id))


def build_server(repo: Path | None, agent: AgentChoice) -> LanguageServer:
    # Whole texts: pygls applies a partial change by lines that also break at a form feed.
    server = LanguageServer("vinv", __version__, types.TextDocumentSyncKind.Full)
    session = Session(server, agent)
    background = _Background(server, session, agent)

    @server.feature(types.INITIALIZED)
    def initialized(params: types.InitializedParams) -> None:
        folders = [folder.uri for folder in server.workspace.folders.values()]
        named = repo.as_uri() if repo else None
        for uri in filter(None, (named, *folders, server.workspace.root_uri)):
            session.follow(uri)
        background.start()

    @server.feature(types.SHUTDOWN)
    async def shutdown(params: None) -> None:
        await background.stop()

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    async def opened(params: types.DidOpenTextDocumentParams) -> None:
        session.follow(params.text_document.uri)
        await session.refresh()

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        session.edited(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover(params: types.HoverParams) -> types.Hover | None:
        return await session.hover(params)

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, _ACTIONS)
    def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        return session.code_actions(params)

    @server.command(commands.REPLAY)
    def replay(root: str, finding_id: str) -> None:
        background.order(commands.REPLAY, root, finding_id)

    @server.command(commands.FIX)
    def fix(root: str, finding_id: str) -> None:
        background.order(commands.FIX, root, finding_id)

    return server
