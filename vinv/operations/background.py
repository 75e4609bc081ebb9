"""Long work that a caller starts, leaves, and asks about later."""

import secrets
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Literal

import anyio
from anyio.abc import TaskGroup
from msgspec.structs import replace

from vinv.messages.base import Record
from vinv.messages.errors import VinvError
from vinv.messages.jobs import JobView
from vinv.messages.overview import JobStatus

Work = Callable[[Callable[[JobView], None]], Awaitable[Record]]
MAX_UNFINISHED = 32
MAX_REMEMBERED = 200


@dataclass
class _Job:
    status: JobStatus
    finished: anyio.Event = field(default_factory=anyio.Event)

    def observe(self, view: JobView) -> None:
        self.status = replace(self.status, progress=view.progress or self.status.progress)


class Jobs:
    """Runs one job at a time: the first to end would take the host it started from the rest."""

    def __init__(self, tasks: TaskGroup) -> None:
        self._tasks = tasks
        self._turn = anyio.Lock()
        self._jobs: dict[str, _Job] = {}

    def unfinished(self) -> tuple[JobStatus, ...]:
        return tuple(job.status for job in self._jobs.values() if not job.finished.is_set())

    def start(
        self, kind: Literal["sweep", "fix", "replay", "verify", "index"], work: Work
    ) -> JobStatus:
        if len(self.unfinished()) >= MAX_UNFINISHED:
            raise VinvError(f"{MAX_UNFINISHED} jobs are waiting.", "Let some finish first.")
        if len(self._jobs) >= MAX_REMEMBERED:
            del self._jobs[next(iter(self._jobs))]
        job = _Job(JobStatus(secrets.token_hex(4), kind, "queued"))
        self._jobs[job.status.job_id] = job
        self._tasks.start_soon(self._run, job, work)
        return job.status

    async def wait(self, job_id: str, seconds: float) -> JobStatus:
        if (job := self._jobs.get(job_id)) is None:
            raise VinvError(
                f"There is no job {job_id!r}. A job's id lasts as long as the server that gave it.",
                "What finished jobs found is still stored; list the issues, or start a new job.",
            )
        with anyio.move_on_after(seconds):
            await job.finished.wait()
        return job.status

    async def _run(self, job: _Job, work: Work) -> None:
        async with self._turn:
            job.status = replace(job.status, state="running")
            try:
                result = await work(job.observe)
                job.status = replace(job.status, state="done", progress=None, result=result)
            except VinvError as error:
                job.status = replace(job.status, state="failed", error=str(error))
            except Exception:  # one job's fault must not end the server
                job.status = replace(job.status, state="failed", error=traceback.format_exc(-4))
            job.finished.set()


@asynccontextmanager
async def background_jobs() -> AsyncIterator[Jobs]:
    """Leaving the block cancels what is unfinished."""
    async with anyio.create_task_group() as tasks:
        yield Jobs(tasks)
        tasks.cancel_scope.cancel()
