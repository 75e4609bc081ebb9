"""Looking for waste."""

from msgspec.structs import replace

from vinv.messages.orders import Profile
from vinv.messages.report import Report
from vinv.operations import findings
from vinv.operations.client import Observer, any_host, run_job
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings


async def profile(workspace: Workspace, order: Profile, observer: Observer | None = None) -> Report:
    """Its findings are the advice alone, the largest saving first."""
    load_settings(workspace)  # a mistake in them needs no tree to be found
    async with any_host(workspace, "profile") as host:
        report = await run_job(workspace, host, order, Report, observer)
    findings.save_report(workspace, findings.current_report(workspace))
    advised = [
        (f.advice.rank, f) for f in findings.with_findings(workspace, report).findings if f.advice
    ]
    return replace(report, findings=tuple(f for _, f in sorted(advised, key=lambda each: each[0])))
