"""The indexer actor: the one writer of `index.db`. Under a live `vinv run` it follows saves."""

import os
from contextlib import suppress

import anyio
import pykka
from anyio import to_thread

from vinv.actors.names import EMBEDDER, WATCHING_COMMAND
from vinv.index.build import refresh
from vinv.index.survey import survey
from vinv.index.vectors.models import find_model
from vinv.index.watch import until_outdated
from vinv.messages.errors import VinvError
from vinv.messages.index import Refresh, Refreshed
from vinv.messages.vectors import Embed
from vinv.supervision.actor import Context
from vinv.supervision.errors import AskFailed
from vinv.workspace.layout import Workspace
from vinv.workspace.lock import last_holder

NICENESS = 10  # beside a live run, whose exerciser must not wait for it


class _Parsers(pykka.ThreadingActor):
    """tree-sitter's parsers are not thread-safe, so every build queues for this one thread."""

    use_daemon_thread = True

    def __init__(self, workspace: Workspace, context: Context) -> None:
        super().__init__()
        self._workspace = workspace
        self._context = context

    def on_receive(self, message: Refresh) -> Refreshed:
        return refresh(self._workspace, message.rebuild, self._context.advanced)


async def indexer(workspace: Workspace, context: Context) -> None:
    holder = last_holder(workspace)
    follows = holder is not None and holder.command == WATCHING_COMMAND
    if follows:
        os.nice(NICENESS)
    parsers = _Parsers.start(workspace, context)

    async def build(message: Refresh) -> Refreshed:
        with context.working():
            future: pykka.Future[Refreshed] = parsers.ask(message, block=False)
            return await to_thread.run_sync(future.get, abandon_on_cancel=True)

    async def wake_embedder() -> None:
        with suppress(VinvError, AskFailed):  # keywords work with no model or embedder
            find_model(workspace)
            await context.tell(EMBEDDER, Embed())

    async def follow_saves() -> None:
        while True:
            before = await to_thread.run_sync(survey, workspace.root)
            await build(Refresh())
            await wake_embedder()
            await until_outdated(before)

    async with anyio.create_task_group() as tasks:
        if follows:
            tasks.start_soon(follow_saves)
        await context.serve(Refresh, build)
