"""Noticing that the user has saved something that could change how a service behaves."""

import hashlib
from contextlib import aclosing, suppress
from pathlib import Path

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
    from watchfiles import awatch

    while True:
        folders = await to_thread.run_sync(_source_folders, workspace)
        # Folder by folder: a recursive watch would spend the system's limit on node_modules.
        events = awatch(
            *folders,
            recursive=False,
            watch_filter=lambda _, path: _is_source(Path(path)) or Path(path).is_dir(),
            rust_timeout=1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        checked = False
        with suppress(FileNotFoundError):  # a folder went away before its watch began
            async with aclosing(events):
                async for changes in events:
                    # Once unprompted too, for a save made before the watch began.
                    if changes or not checked:
                        checked = True
                        if await to_thread.run_sync(fingerprint, workspace) != since:
                            return


def _is_source(path: Path) -> bool:
    return path.suffix.lower() in SOURCE_SUFFIXES or path.name.startswith(SOURCE_PREFIXES)


def _source_folders(workspace: Workspace) -> set[Path]:
    root = workspace.root
    folders = {path.parent for path in project_files(root) if _is_source(path)}
    between = {parent for folder in folders for parent in folder.parents}
    return {root} | {folder for folder in folders | between if folder.is_relative_to(root)}
