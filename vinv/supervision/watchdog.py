"""Finds workers that are frozen, or busy without progress, and has them killed."""

from collections.abc import Iterable
from typing import NoReturn

import anyio
import msgspec

from vinv.supervision.actor import Context
from vinv.supervision.router import Router, Status

INSPECTOR = "supervisor"


class Inspect(msgspec.Struct, frozen=True, tag=True):
    supervisors: bool = False  # list them too


class Renew(msgspec.Struct, frozen=True, tag=True):
    """Restart an actor, or start one that is idle or was given up."""

    name: str


class Kill(msgspec.Struct, frozen=True, tag=True):
    name: str
    pid: int | None
    reason: str


class Patience(msgspec.Struct, frozen=True):
    silent_s: float = 5.0
    stalled_s: float = 120.0
    poll_s: float = 1.0

    def verdicts(self, statuses: Iterable[Status]) -> list[Kill]:
        kills = []
        for status in statuses:
            if (status.silent_s or 0) > self.silent_s:
                reason = f"silent for over {self.silent_s:g} seconds"
            elif status.stalled_s > self.stalled_s:
                reason = f"no progress for over {self.stalled_s:g} seconds"
            else:
                continue
            kills.append(Kill(status.name, status.pid, f"killed by the watchdog: {reason}"))
        return kills


async def inspector(router: Router, context: Context) -> NoReturn:
    """The tree's own actor, named `INSPECTOR`: reports on the others, kills and restarts."""

    async def handle(message: Inspect | Kill | Renew) -> tuple[Status, ...]:
        if isinstance(message, Inspect):
            return router.statuses(supervisors=message.supervisors)
        if cell := router.cells.get(message.name):
            if isinstance(message, Renew):
                cell.renew()
            elif cell.pid() == message.pid:  # not a successor that started meanwhile
                cell.kill(message.reason)
        return router.statuses()

    await context.serve(Inspect | Kill | Renew, handle)


async def watchdog(patience: Patience, context: Context) -> None:
    async def look() -> list[Kill]:
        return patience.verdicts(await context.ask(INSPECTOR, Inspect(), tuple[Status, ...]))

    async def watch() -> None:
        suspects: list[Kill] = []
        while True:
            await anyio.sleep(patience.poll_s)
            # Twice in a row: just after the root was suspended, everyone looks silent once.
            earlier, suspects = suspects, await look()
            for kill in (kill for kill in suspects if kill in earlier):
                await context.tell(INSPECTOR, kill)

    async def handle(message: Inspect) -> list[Kill]:
        return await look()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(watch)
        await context.serve(Inspect, handle)
