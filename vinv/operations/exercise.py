"""The operations that send requests to services."""

from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, Protocol

import anyio
from anyio import to_thread
from msgspec.structs import replace

from vinv.actors.names import EXERCISER, WATCHING_COMMAND
from vinv.ledger.ledger_reader import read_outstanding_writes
from vinv.messages.errors import VinvError
from vinv.messages.exploration import ReplayResult
from vinv.messages.jobs import JobView, Settle
from vinv.messages.orders import Explore, Plan, Regress, Replay
from vinv.messages.outcomes import Plans, Regressions
from vinv.messages.remote import Write
from vinv.messages.report import Report
from vinv.operations import findings
from vinv.operations.client import Observer, any_host, follow_findings, holding_repo, run_job
from vinv.supervision.actor import Asker
from vinv.supervision.errors import AskFailed
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings
from vinv.workspace.watch import fingerprint, next_save

TEARDOWN_S = 30.0


class Audience(Protocol):
    """Whoever sits in front of `vinv run`."""

    def pass_began(self) -> None: ...
    def show(self, view: JobView) -> None: ...
    def pass_ended(self, outcome: Report | VinvError) -> None: ...


async def explore(workspace: Workspace, order: Explore, observer: Observer | None = None) -> Report:
    """One pass, on the running host if there is one."""
    async with any_host(workspace, "mcp") as host:
        return await _one_pass(workspace, host, order, observer)


async def campaign(workspace: Workspace, order: Explore, observer: Observer) -> Report:
    load_settings(workspace)
    async with any_host(workspace, "campaign") as host:
        return await _one_pass(workspace, host, order, observer)


async def run_once(workspace: Workspace, order: Explore, observer: Observer) -> Report:
    load_settings(workspace)  # a mistake in them needs no tree to be found
    async with holding_repo(workspace, "run --once") as host:
        return await _one_pass(workspace, host, order, observer)


async def run_against(
    workspace: Workspace,
    order: Explore,
    base_url: str,
    observer: Observer,
    on_unfinished: Callable[[list[Write]], None],
) -> Report:
    """One pass over a service that the user started. Even if cancelled, it first cleans up."""
    jobs = set()

    def observe(view: JobView) -> None:
        jobs.add(view.id)
        observer(view)

    async with holding_repo(workspace, "run --base-url") as host:
        try:
            return await _one_pass(workspace, host, order, observe, base_url)
        except BaseException:
            with anyio.CancelScope(shield=True), suppress(AskFailed):
                await host.tell(EXERCISER, Settle(), TEARDOWN_S)
            on_unfinished(
                [write for job in jobs for write in read_outstanding_writes(workspace, job)]
            )
            raise


async def run_and_watch(workspace: Workspace, order: Explore, audience: Audience) -> Report:
    """Check again on every save. Returns only if the first pass could start nothing."""
    load_settings(workspace)
    async with holding_repo(workspace, WATCHING_COMMAND) as host:
        source = await to_thread.run_sync(fingerprint, workspace)
        audience.pass_began()
        report = await _one_pass(workspace, host, order, audience.show)
        if any(service.state == "served" for service in report.services):
            audience.pass_ended(report)
            await _watch(workspace, host, order, audience, source)
        return report


async def plan(
    workspace: Workspace, order: Plan, base_url: str = "", observer: Observer | None = None
) -> Plans:
    async with any_host(workspace, "run --plan") as host:
        return await run_job(workspace, host, order, Plans, observer, base_url)


async def replay(
    workspace: Workspace, finding_id: str, observer: Observer | None = None
) -> ReplayResult:
    order = Replay(findings.find(workspace, finding_id).id)
    async with any_host(workspace, "replay") as host:
        result = await run_job(workspace, host, order, ReplayResult, observer)
    findings.save_report(workspace, findings.current_report(workspace))
    return result


async def regress(
    workspace: Workspace, order: Regress, observer: Observer | None = None
) -> Regressions:
    async with any_host(workspace, "regress") as host:
        return await run_job(workspace, host, order, Regressions, observer)


async def _one_pass(
    workspace: Workspace, host: Asker, order: Explore, observer: Observer | None, base_url: str = ""
) -> Report:
    order = replace(order, source=await to_thread.run_sync(fingerprint, workspace))
    report = await run_job(workspace, host, order, Report, observer, base_url)
    report = findings.with_findings(workspace, report)
    findings.save_report(workspace, report)
    return report


async def _watch(
    workspace: Workspace, host: Asker, order: Explore, audience: Audience, source: str
) -> NoReturn:
    async def check_again() -> None:
        audience.pass_began()
        try:
            audience.pass_ended(await _one_pass(workspace, host, order, audience.show))
        except VinvError as error:  # half-typed settings must not end the watch
            audience.pass_ended(error)
        await follow()

    async def follow() -> None:
        await follow_findings(workspace, host, audience.show)

    meanwhile = follow
    while True:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(meanwhile)
            await next_save(workspace, source)
            tasks.cancel_scope.cancel()  # a pass over files that have changed since is of no use
        source = await to_thread.run_sync(fingerprint, workspace)
        meanwhile = check_again
