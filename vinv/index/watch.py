"""Waiting, at no cost, for a save that the index should follow."""

import os
from contextlib import aclosing

import anyio
from anyio import to_thread
from watchfiles import Change, awatch

from vinv.index.languages import language_of
from vinv.index.survey import Survey

FIRST_LOOK_MS = 300
GATHER_MS = 200  # the longest that a burst of saves is left to go on
POLL_S = 2.0


async def until_outdated(survey: Survey) -> None:
    folders = set(survey.folders)

    def matters(change: Change, path: str) -> bool:
        is_folder = f"{path}/" in folders or os.path.isdir(path)
        return is_folder or path.endswith("/.gitignore") or language_of(path) is not None

    # Folder by folder: a recursive watch would spend the system's limit on node_modules.
    events = awatch(
        *folders,
        recursive=False,
        watch_filter=matters,
        debounce=GATHER_MS,
        rust_timeout=FIRST_LOOK_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    looked = False
    try:
        async with aclosing(events):
            async for changes in events:
                # Once unprompted too, for a save made before the watch began.
                if changes or not looked:
                    looked = True
                    if not await to_thread.run_sync(survey.is_current):
                        return
    except OSError:  # a folder went away, or the system has no watches left
        await anyio.sleep(POLL_S)
