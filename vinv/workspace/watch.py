"""Noticing that the user has saved something that could change how a service behaves."""

import hashlib
from collections.abc import Callable, Collection
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path

import anyio
from anyio import to_thread

from vinv.workspace.files import project_files, project_folders
from vinv.workspace.layout import Workspace

# Not databases, logs or uploads: the user's own dev server writes those all the time.
SOURCE_SUFFIXES = {
    ".py",
    ".toml",
    ".ini",
    ".cfg",
    ".yaml",
    ".yml",
    ".sql",
    ".html",
    ".jinja",
    ".j2",
}
SOURCE_PREFIXES = (".env", ".flaskenv", "Procfile", "requirements", "openapi", "swagger")
STEP_MS = 150  # between looks at the events, which is all that an idle watch costs
GATHER_MS = 300  # the longest that a burst of saves is left to go on
POLL_S = 2.0


def fingerprint(workspace: Workspace) -> str:
    digest = hashlib.sha256()
    # Settings files are usually ignored by git, and so are not among the project's files.
    for path in sorted({*project_files(workspace.root), *workspace.root.glob(".env*")}):
        if _is_source(path):
            with suppress(OSError):
                stat = path.stat()
                digest.update(ascii((path, stat.st_mtime_ns, stat.st_size)).encode())
    return digest.hexdigest()


async def next_save(workspace: Workspace, since: str) -> None:
    """Returns once the fingerprint is no longer `since`."""

    def is_saved() -> bool:
        return fingerprint(workspace) != since

    def has_changed(watched: set[Path]) -> bool:
        return is_saved() or _folders(workspace) != watched  # a new one needs a watch of its own

    while not await to_thread.run_sync(is_saved):
        folders = await to_thread.run_sync(_folders, workspace)
        await until_changed(folders, _may_hold_source, partial(has_changed, folders))


async def until_changed(
    folders: Collection[Path | str], matters: Callable[[str], bool], has_changed: Callable[[], bool]
) -> None:
    """Asks `has_changed` whenever a path that `matters` is touched, and returns once it has."""
    from watchfiles import awatch

    async def look() -> None:
        if await to_thread.run_sync(has_changed):
            tasks.cancel_scope.cancel()

    async def stop_when_cancelled() -> None:
        """The watch waits in a thread, which only this event can end."""
        try:
            await anyio.sleep_forever()
        finally:
            stop.set()

    stop = anyio.Event()
    # Folder by folder: a recursive watch would spend the system's limit on node_modules.
    events = awatch(
        *folders,
        recursive=False,
        watch_filter=lambda _, path: matters(path),
        debounce=GATHER_MS,
        step=STEP_MS,
        rust_timeout=0,
        stop_event=stop,
        ignore_permission_denied=True,
    )
    async with anyio.create_task_group() as tasks, aclosing(events):
        tasks.start_soon(stop_when_cancelled)
        tasks.start_soon(look)  # runs once the watch has begun, and sees a save made before that
        with suppress(OSError):  # a folder went away, or the system has no watches left
            async for _ in events:
                await look()
        while True:
            await anyio.sleep(POLL_S)
            await look()


def _is_source(path: Path) -> bool:
    return path.suffix.lower() in SOURCE_SUFFIXES or path.name.startswith(SOURCE_PREFIXES)


def _may_hold_source(path: str) -> bool:
    return _is_source(Path(path)) or Path(path).is_dir()


def _folders(workspace: Workspace) -> set[Path]:
    return {workspace.root / prefix for prefix, *_ in project_folders(workspace.root)}
