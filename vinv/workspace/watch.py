"""Noticing that the user has saved something that could change how a service behaves."""

import hashlib
from collections.abc import Callable, Collection
from contextlib import aclosing, suppress
from pathlib import Path

import anyio
from anyio import to_thread

from vinv.workspace.files import project_files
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
    folders = await to_thread.run_sync(_source_folders, workspace)
    await until_changed(
        folders,
        matters=lambda path: _is_source(Path(path)) or Path(path).is_dir(),
        has_changed=lambda: fingerprint(workspace) != since,
    )


async def until_changed(
    folders: Collection[Path | str], matters: Callable[[str], bool], has_changed: Callable[[], bool]
) -> None:
    """Asks `has_changed` whenever a path that `matters` is touched, and returns once it has."""
    from watchfiles import awatch

    async def look() -> None:
        if await to_thread.run_sync(has_changed):
            tasks.cancel_scope.cancel()

    # Folder by folder: a recursive watch would spend the system's limit on node_modules.
    events = awatch(
        *folders,
        recursive=False,
        watch_filter=lambda _, path: matters(path),
        debounce=GATHER_MS,
        step=STEP_MS,
        rust_timeout=0,
        ignore_permission_denied=True,
    )
    async with anyio.create_task_group() as tasks, aclosing(events):
        tasks.start_soon(look)  # runs once the watch has begun, and sees a save made before that
        with suppress(OSError):  # a folder went away, or the system has no watches left
            async for _ in events:
                await look()
        while True:
            await anyio.sleep(POLL_S)
            await look()


def _is_source(path: Path) -> bool:
    return path.suffix.lower() in SOURCE_SUFFIXES or path.name.startswith(SOURCE_PREFIXES)


def _source_folders(workspace: Workspace) -> set[Path]:
    root = workspace.root
    folders = {path.parent for path in project_files(root) if _is_source(path)}
    between = {parent for folder in folders for parent in folder.parents}
    return {root} | {folder for folder in folders | between if folder.is_relative_to(root)}
