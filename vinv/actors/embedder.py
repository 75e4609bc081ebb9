"""The embedder actor: the one writer of `vectors.db`. It holds no model while it is idle."""

import anyio
from anyio import to_thread
from msgspec.structs import replace

from vinv.index.vectors.fill import fill
from vinv.index.vectors.models import find_model
from vinv.messages.errors import VinvError
from vinv.messages.jobs import Failure
from vinv.messages.vectors import Embed, Filling, HowFar
from vinv.supervision.actor import Context
from vinv.workspace.layout import Workspace


async def embedder(workspace: Workspace, context: Context) -> None:
    """Starts with a round, which after a kill is the rest of the one that was cut short."""
    filling, asked = Filling(), anyio.Event()

    def report(progress: Filling) -> None:
        nonlocal filling
        filling = progress
        context.advanced()

    def one_round() -> Failure | None:
        try:
            fill(workspace, find_model(workspace), report)
        except VinvError as error:
            return Failure(error.problem, error.next_step)
        return None

    async def work() -> None:
        nonlocal filling, asked
        while True:
            with context.working():
                failure = await to_thread.run_sync(one_round, abandon_on_cancel=True)
            filling = replace(filling, finished=not asked.is_set(), failure=failure)
            await asked.wait()
            asked = anyio.Event()

    async def handle(message: Embed | HowFar) -> Filling:
        nonlocal filling
        if isinstance(message, Embed):
            asked.set()
            if filling.finished:
                filling = Filling()
        return filling

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(work)
        await context.serve(Embed | HowFar, handle)
