"""The ledger actor: durable jobs and their results, and the live progress beside them."""

from collections import defaultdict
from contextlib import suppress

import anyio
from anyio.abc import TaskGroup
from msgspec.structs import replace

from vinv.ledger.ledger_schema import LEDGER
from vinv.ledger.ledger_writer import LedgerWriter
from vinv.ledger.store import explained, writing
from vinv.messages import jobs
from vinv.messages.exploration import Progress
from vinv.supervision.actor import Context
from vinv.supervision.errors import AskFailed
from vinv.workspace.layout import Workspace


async def ledger(workspace: Workspace, host: str, context: Context) -> None:
    async with writing(workspace.ledger_db, LEDGER) as db, anyio.create_task_group() as tasks:
        desk = _Desk(LedgerWriter(db, host), context, tasks)

        async def handle(message: jobs.LedgerMessage) -> object:
            with explained(workspace.ledger_db, LEDGER):
                return await desk.handle(message)

        await context.serve(jobs.LedgerMessage, handle)


class _Desk:
    def __init__(self, writer: LedgerWriter, context: Context, tasks: TaskGroup) -> None:
        self._writer = writer
        self._context = context
        self._tasks = tasks
        self._progress: dict[int, Progress] = {}
        self._unstored: dict[int, str] = {}
        self._notes: defaultdict[int, list[str]] = defaultdict(list)

    async def handle(self, message: jobs.LedgerMessage) -> object:
        match message:
            case jobs.Submit():
                job = await self._writer.submit(message)
                self._unstored[job] = message.unstored
                self._tasks.start_soon(self._wake, message.actor)
                return job
            case jobs.Claim():
                claimed = await self._writer.claim(message.actor)
                return claimed and replace(claimed, unstored=self._unstored.get(claimed.id, ""))
            case jobs.Commit():
                return await self._writer.commit(message)
            case jobs.Say():
                return await self._hear(message)
            case jobs.Look():
                return await self._look(message)
            case jobs.ListJobs():
                return [
                    replace(job, progress=self._progress.get(job.id), note=self._last_note(job.id))
                    for job in await self._writer.unfinished()
                ]
            case jobs.Cancel():
                await self._writer.cancel(message.job)
                self._forget(message.job)
            case jobs.SaveEpisode():
                await self._writer.save_episode(message)
            case jobs.Append():
                await self._writer.append(message)
        return None

    async def _wake(self, actor: str) -> None:
        with suppress(AskFailed):  # a worker also looks for jobs whenever it starts
            await self._context.tell(actor, jobs.Wake())

    async def _hear(self, said: jobs.Say) -> bool:
        if (await self._writer.view(said.job)).state != "running":
            return False
        if said.progress:
            self._progress[said.job] = said.progress
        if said.note:
            self._notes[said.job].append(said.note)
        return True

    async def _look(self, look: jobs.Look) -> jobs.JobView:
        view = replace(
            await self._writer.view(look.job, look.after_revision),
            notes=tuple(self._notes[look.job][look.after_notes :]),
            progress=self._progress.get(look.job),
        )
        if view.state not in ("queued", "running"):
            self._forget(look.job)
        return view

    def _last_note(self, job: int) -> str:
        return "".join(self._notes.get(job, [])[-1:])

    def _forget(self, job: int) -> None:
        self._progress.pop(job, None)
        self._notes.pop(job, None)
        self._unstored.pop(job, None)
