"""The exerciser actor: claims jobs from the ledger and works each in a thread."""

from contextlib import suppress

import anyio
from anyio import to_thread

from vinv.actors import checking, exploring
from vinv.actors.assignment import Assignment, Superseded
from vinv.actors.names import EXERCISER, LEDGER
from vinv.messages import orders
from vinv.messages.codec import from_json, to_json
from vinv.messages.errors import VinvError
from vinv.messages.jobs import Claim, Failure, Job, Settle, Wake
from vinv.supervision.actor import Context
from vinv.workspace.layout import Workspace


async def exerciser(workspace: Workspace, context: Context) -> None:
    wake, woken = anyio.create_memory_object_stream[Wake](1)
    in_hand = anyio.Lock()

    async def work_through_jobs() -> None:
        while True:
            while job := await context.ask(LEDGER, Claim(EXERCISER), Job | None):
                assignment = Assignment(workspace, context, job)
                async with in_hand:
                    with context.working():
                        await to_thread.run_sync(_work, assignment, abandon_on_cancel=True)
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


def _work(assignment: Assignment) -> None:
    with suppress(Superseded):
        try:
            assignment.commit(result=to_json(_carry_out(assignment)))
        except VinvError as error:
            assignment.commit(failure=Failure(error.problem, error.next_step))


def _carry_out(assignment: Assignment) -> object:
    order = from_json(assignment.job.order, orders.Order)
    match order:
        case orders.Explore():
            return exploring.explore(assignment, order)
        case orders.Plan():
            return checking.plan(assignment, order)
        case orders.Replay():
            return checking.replay(assignment, order)
        case orders.Regress():
            return checking.regress(assignment, order)
        case orders.Observe():
            return checking.observe(assignment, order)
