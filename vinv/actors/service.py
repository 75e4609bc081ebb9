"""The actor of one service. It ends when the app does, so that its supervisor restarts it."""

from typing import NoReturn

import anyio
from anyio import to_thread

from vinv.messages.control import Reset, Revive, Tail
from vinv.messages.service import AppExit
from vinv.services.world import World
from vinv.supervision.actor import Context
from vinv.supervision.errors import Crashed

POLL_S = 0.5


class ServiceActor:
    """Outlives its restarts, so that the exerciser still learns how the app last ended."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._untold: AppExit | None = None
        self._busy = anyio.Lock()

    async def run(self, context: Context) -> None:
        context.pid = lambda: self._world.pid
        await self._revive()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._watch)
            await context.serve(Reset | Revive | Tail, self._handle)

    async def _watch(self) -> NoReturn:
        while True:
            await anyio.sleep(POLL_S)
            async with self._busy:
                if not self._world.alive():
                    raise Crashed("the app ended")

    async def _handle(self, message: Reset | Revive | Tail) -> AppExit | str | None:
        if isinstance(message, Tail):
            return await to_thread.run_sync(self._world.output)
        async with self._busy:
            if isinstance(message, Reset):
                await to_thread.run_sync(self._world.reset, abandon_on_cancel=True)
                self._untold = None
            elif not self._world.alive():
                raise Crashed("the app ended")
            else:
                await self._revive()
            ended, self._untold = self._untold, None
            return ended

    async def _revive(self) -> None:
        ended = await to_thread.run_sync(self._world.revive, abandon_on_cancel=True)
        self._untold = ended or self._untold
