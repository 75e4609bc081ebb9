"""Reaches the repo's host, or becomes it, and follows a job there."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from typing import NoReturn, TypeVar

import anyio

from vinv.actors.names import DIALECT, EXERCISER, INDEX_COMMAND, LEDGER
from vinv.messages.base import Message
from vinv.messages.codec import from_json, to_json
from vinv.messages.errors import VinvError
from vinv.messages.jobs import Cancel, JobView, Look, Submit
from vinv.supervision.actor import Asker
from vinv.supervision.errors import ActorDown, AskFailed, first_leaf
from vinv.supervision.link import Link
from vinv.supervision.router import Router, Status
from vinv.supervision.watchdog import INSPECTOR, Inspect
from vinv.workspace.disk import require_room
from vinv.workspace.layout import Workspace
from vinv.workspace.lock import Held, claiming, last_holder

R = TypeVar("R")
Observer = Callable[[JobView], None]
POLL_S = 0.1
IDLE_POLL_S = 3.0
NO_JOB = 0
MOST_VAIN_RESTARTS = 8  # with backoff, a worker can crash too slowly for its supervisor to give up
HANDOVER_S = 20.0  # how long a host may be starting or stopping


@asynccontextmanager
async def visiting(workspace: Workspace) -> AsyncIterator[Asker | None]:
    """The running host, or None. Starts nothing."""
    stream = None
    if holder := last_holder(workspace):
        with suppress(OSError):
            stream = await anyio.connect_unix(holder.socket)
    if stream is None:
        yield None
        return
    link = Link(stream, Router().deliver)
    with _explained():
        async with stream, anyio.create_task_group() as tasks:
            tasks.start_soon(link.run)
            host = Asker(link.deliver, DIALECT)
            try:
                await inspect(host)
            except ActorDown:  # it was on its way out
                host_is_up = False
            else:
                host_is_up = True
            yield host if host_is_up else None
            tasks.cancel_scope.cancel()


@asynccontextmanager
async def holding_repo(workspace: Workspace, command: str) -> AsyncIterator[Asker]:
    """Become the host. Raises `Held` if there is one, unless that only indexes and gives way."""
    deadline = anyio.current_time() + HANDOVER_S
    workspace.create_state()
    async with AsyncExitStack() as stack:
        stack.enter_context(claiming(workspace))
        while True:
            try:
                host = await stack.enter_async_context(_hosting(workspace, command))
                break
            except Held as held:
                stays = held.holder and held.holder.command != INDEX_COMMAND
                if stays or anyio.current_time() > deadline:
                    raise
                await anyio.sleep(POLL_S)
        yield host


@asynccontextmanager
async def _hosting(workspace: Workspace, command: str) -> AsyncIterator[Asker]:
    from vinv.actors.host import hosting

    with _explained():
        async with hosting(workspace, command) as host:
            yield host


@asynccontextmanager
async def any_host(workspace: Workspace, command: str) -> AsyncIterator[Asker]:
    """The running host, or else a new one for as long as the block lasts."""
    deadline = anyio.current_time() + HANDOVER_S
    async with AsyncExitStack() as stack:
        while not (host := await stack.enter_async_context(visiting(workspace))):
            try:
                host = await stack.enter_async_context(_hosting(workspace, command))
                break
            except Held:
                if anyio.current_time() > deadline:
                    raise
                await anyio.sleep(POLL_S)
        yield host


async def inspect(host: Asker) -> tuple[Status, ...]:
    return await host.ask(INSPECTOR, Inspect(), tuple[Status, ...], HANDOVER_S)


async def run_job(
    workspace: Workspace,
    host: Asker,
    order: Message,
    result: type[R],
    observer: Observer | None = None,
    unstored: str = "",
    actor: str = EXERCISER,
) -> R:
    """Cancelling this cancels the job. `observer` sees each note and each finding's change once."""
    revision, notes, worker = _revision(workspace), 0, _Worker(workspace, host, actor)
    job = await host.ask(LEDGER, Submit(actor, to_json(order), unstored), int)
    try:
        while True:
            view = await host.ask(LEDGER, Look(job, revision, notes), JobView)
            revision, notes = view.revision, notes + len(view.notes)
            if observer:
                observer(view)
            if view.result is not None:
                return from_json(view.result, result)
            if view.failure:
                raise VinvError(view.failure.problem, view.failure.next_step)
            await worker.check(view)
            await anyio.sleep(POLL_S)
    finally:
        with anyio.CancelScope(shield=True), suppress(AskFailed):
            await host.tell(LEDGER, Cancel(job), within_s=1)


async def follow_findings(workspace: Workspace, host: Asker, observer: Observer) -> NoReturn:
    """Between passes, show what other commands' jobs find."""
    revision = _revision(workspace)
    while True:
        await anyio.sleep(IDLE_POLL_S)
        view = await host.ask(LEDGER, Look(NO_JOB, revision), JobView)
        revision = view.revision
        observer(view)


def _revision(workspace: Workspace) -> int:
    from vinv.ledger.ledger_reader import read_revision  # which `vinv status` is quicker without

    return read_revision(workspace)


class _Worker:
    """The one that has a job in hand."""

    def __init__(self, workspace: Workspace, host: Asker, name: str) -> None:
        self._workspace, self._host, self._name = workspace, host, name
        self._news: object = None
        self._restarts_by_then = 0

    async def check(self, view: JobView) -> None:
        if view.state == "cancelled":
            raise ActorDown("the job was cancelled")
        statuses = await inspect(self._host)
        if any(status.restarts for status in statuses):
            require_room(self._workspace.state)  # no restart would cure that
        given_up = [status for status in statuses if status.state == "degraded"]
        for own in (status for status in statuses if status.name == self._name):
            if (news := (view.revision, view.progress)) != self._news:
                self._news, self._restarts_by_then = news, own.restarts
            if own in given_up or own.restarts - self._restarts_by_then > MOST_VAIN_RESTARTS:
                worst = max([own, *given_up], key=lambda status: status.restarts)
                raise ActorDown(f"{worst.name} kept ending ({worst.last_exit})")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ExceptionGroup as group:
        error = first_leaf(group)
        if isinstance(error, AskFailed):
            raise VinvError(
                f"The work could not be finished: {error}.",
                "Run the command again. If this repeats, see the logs in .vinv/logs/.",
            ) from error
        raise error from None
