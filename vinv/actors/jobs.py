"""The loop of a worker that claims jobs from the ledger and works each in a thread."""

from collections.abc import Callable
from contextlib import suppress

import anyio
import structlog
from anyio import to_thread

from vinv.actors.assignment import Assignment, Superseded
from vinv.actors.names import LEDGER
from vinv.messages.codec import to_json
from vinv.messages.errors import VinvError
from vinv.messages.jobs import Claim, Failure, Job, Settle, Wake, kind_of
from vinv.supervision.actor import Context
from vinv.workspace.disk import disk_trouble_explained
from vinv.workspace.layout import Workspace

log = structlog.get_logger()
CarryOut = Callable[[Assignment], object]  # blocks, and returns the job's result


async def take_jobs(name: str, carry_out: CarryOut, workspace: Workspace, context: Context) -> None:
    wake, woken = anyio.create_memory_object_stream[Wake](1)
    in_hand = anyio.Lock()

    async def work_through_jobs() -> None:
        while True:
            while job := await context.ask(LEDGER, Claim(name), Job | None):
                assignment = Assignment(workspace, context, job)
                async with in_hand:
                    with context.working():
                        await to_thread.run_sync(
                            _work, carry_out, assignment, abandon_on_cancel=True
                        )
            await woken.receive()

    async def handle(message: Wake | Settle) -> None:
        if isinstance(message, Settle):
            async with in_hand:
                return
        with suppress(anyio.WouldBlock):
            wake.send_nowait(message)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(work_through_jobs)
        await context.serve(Wake | Settle, handle)


def _work(carry_out: CarryOut, assignment: Assignment) -> None:
    job, outcome = assignment.job, "cancelled"
    log.info("job resumed" if job.cursor else "job began", job=job.id, kind=kind_of(job.order))
    with suppress(Superseded):
        try:
            with disk_trouble_explained():
                result = carry_out(assignment)
            assignment.commit(result=to_json(result))
            outcome = "done"
        except VinvError as error:
            assignment.commit(failure=Failure(error.problem, error.next_step))
            outcome = "failed"
    log.info(f"job {outcome}", job=job.id)
