"""Building the code index, and making sure that it is current before it is read."""

from collections.abc import Callable

import anyio
from anyio import to_thread

from vinv.index.report import report
from vinv.index.survey import survey
from vinv.ledger.index import read_index
from vinv.messages.index import IndexProgress, IndexReport, Refresh, Refreshed
from vinv.workspace.layout import Workspace

OnProgress = Callable[[IndexProgress], None]
BUILD_S = 6 * 3600.0  # a backstop: the watchdog ends a build that stops advancing
ASKS_ACROSS_RESTARTS = 10
PROGRESS_S = 0.5


async def build(
    workspace: Workspace, rebuild: bool = False, on_progress: OnProgress | None = None
) -> IndexReport:
    """Returns once the vectors are complete too. Nothing else downloads the model."""
    from vinv.operations.handbook import write_handbook
    from vinv.operations.vectors import with_vectors

    refreshed = await freshen(workspace, rebuild, on_progress)
    built = await to_thread.run_sync(report, workspace, refreshed)
    if not built.files:
        return built
    await to_thread.run_sync(write_handbook, workspace)
    return await with_vectors(workspace, built, on_progress or (lambda _: None))


async def freshen(
    workspace: Workspace, rebuild: bool = False, on_progress: OnProgress | None = None
) -> Refreshed:
    """Starts nothing when the index is current."""
    if not rebuild and await to_thread.run_sync(_is_current, workspace):
        return Refreshed()
    return await _refresh(workspace, rebuild, on_progress)


async def _refresh(
    workspace: Workspace, rebuild: bool, on_progress: OnProgress | None
) -> Refreshed:
    from vinv.actors.names import INDEX_COMMAND, INDEXER
    from vinv.operations.client import any_host
    from vinv.supervision.errors import ActorDown

    began_at = _epoch(workspace)
    async with any_host(workspace, INDEX_COMMAND) as host, anyio.create_task_group() as tasks:

        async def ask() -> Refreshed:
            # A rebuild that has begun is resumed, not begun again.
            message = Refresh(rebuild and _epoch(workspace) == began_at)
            refreshed = await host.ask(INDEXER, message, Refreshed, BUILD_S)
            tasks.cancel_scope.cancel()
            return refreshed

        if on_progress:
            tasks.start_soon(_show_progress, workspace, on_progress)
        for _ in range(ASKS_ACROSS_RESTARTS - 1):
            try:
                return await ask()
            except ActorDown:
                continue
        return await ask()
    raise AssertionError("the block always returns")


async def _show_progress(workspace: Workspace, on_progress: OnProgress) -> None:
    found = await to_thread.run_sync(survey, workspace.root)
    while True:
        with read_index(workspace) as index:
            behind = min(found.behind(index.stamps()), len(found.files))
        on_progress(IndexProgress("files", len(found.files) - behind, len(found.files)))
        await anyio.sleep(PROGRESS_S)


def _is_current(workspace: Workspace) -> bool:
    found = survey(workspace.root)
    with read_index(workspace) as index:
        return index.is_linked and not found.behind(index.stamps())


def _epoch(workspace: Workspace) -> int:
    with read_index(workspace) as index:
        return index.epoch
