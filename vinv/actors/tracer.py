"""The tracer actor: copies spooled records into `traces.db`, from the offset it last stored."""

import anyio

from vinv.actors.names import DRAIN_S
from vinv.analysis.ingest import open_ingester
from vinv.messages.control import Drain
from vinv.supervision.actor import Context
from vinv.workspace.layout import Workspace

POLL_S = 0.5
IDLE_POLL_S = 4.0
BUSY_RECORDS = 10_000  # fewer in a step means that it has caught up


async def tracer(workspace: Workspace, context: Context) -> None:
    async with open_ingester(workspace) as ingester, anyio.create_task_group() as tasks:

        async def step() -> int:
            with context.working():
                return await ingester.step()

        async def keep_up() -> None:
            pause_s = POLL_S
            while True:
                records = await step()
                pause_s = POLL_S if records else min(pause_s * 1.25, IDLE_POLL_S)
                if records < BUSY_RECORDS:
                    await anyio.sleep(pause_s)

        async def drain(message: Drain) -> None:
            deadline = anyio.current_time() + DRAIN_S
            while await step() and anyio.current_time() < deadline:
                pass
            if message.finished:
                await ingester.finish(message.finished)

        tasks.start_soon(keep_up)
        await context.serve(Drain, drain)
