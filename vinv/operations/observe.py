"""Getting what `vinv trace` recorded into the stores."""

from vinv.actors.names import DRAIN_S, TRACER
from vinv.messages.control import Drain
from vinv.messages.finding import Finding
from vinv.messages.orders import Observe
from vinv.operations.client import any_host, run_job
from vinv.operations.findings import current_report, save_report
from vinv.workspace.layout import Workspace


async def observe(workspace: Workspace, capture: str) -> tuple[Finding, ...]:
    """Store a capture whose command has ended. Returns the findings that it made or closed."""
    async with any_host(workspace, "trace") as host:
        findings = await run_job(workspace, host, Observe(capture), tuple[Finding, ...])
    save_report(workspace, current_report(workspace))
    return findings


async def catch_up(workspace: Workspace) -> None:
    """Store what a command that is still being traced has recorded so far."""
    if any(workspace.spools.glob("*/*")):
        async with any_host(workspace, "runtime") as host:
            await host.tell(TRACER, Drain(), 2 * DRAIN_S)
