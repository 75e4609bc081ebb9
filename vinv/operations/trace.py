"""Tracing any command in place."""

import os
import sqlite3
from collections.abc import Sequence
from pathlib import Path

import anyio

from vinv.analysis.coverage import gaps
from vinv.analysis.ingest import new_capture, open_ingester
from vinv.messages.errors import VinvError
from vinv.messages.tracing import TracedCommand, TraceOptions
from vinv.services.secrets import secrets_in_files
from vinv.tracer import spool
from vinv.tracer.command import environment_advice, run_in_place
from vinv.tracer.launch import traced_environment
from vinv.workspace.layout import Workspace

__all__ = ["environment_advice", "gaps", "trace"]

BACKLOG_SEGMENTS = 16


def trace(
    workspace: Workspace,
    command: Sequence[str],
    *,
    allocations: bool = False,
    stdout: int | None = None,
) -> TracedCommand:
    """Blocks until the command ends. `observe` then stores the capture and makes its findings."""
    capture, spool_dir = new_capture(workspace, "trace", command)
    options = TraceOptions(
        root=str(workspace.root),
        spool_dir=str(spool_dir),
        cache_dir=str(workspace.cache / "bytecode"),
        secrets=secrets_in_files(f for f in workspace.root.glob(".env*") if f.is_file()),
        allocations=allocations,
    )
    env = traced_environment(os.environ, options)
    advice = environment_advice(workspace.root, command[0])
    try:
        status = run_in_place(command, env, lambda: _keep_up(workspace, spool_dir), stdout, advice)
    except VinvError:
        anyio.run(_discard, workspace, capture)
        raise
    return TracedCommand(capture, status, recorded=bool(spool.writers(spool_dir)))


async def _discard(workspace: Workspace, capture: str) -> None:
    async with open_ingester(workspace) as ingester:
        await ingester.discard(capture)


def _keep_up(workspace: Workspace, spool_dir: Path) -> bool:
    """A server may be traced for days with no `vinv run` to empty its spool."""

    async def step() -> int:
        async with open_ingester(workspace) as ingester:
            return await ingester.step()

    try:
        return spool.backlog(spool_dir) > BACKLOG_SEGMENTS and anyio.run(step) > 0
    except (VinvError, OSError, sqlite3.Error):  # the command must go on; `observe` will say why
        return False
