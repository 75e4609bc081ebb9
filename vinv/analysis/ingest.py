"""Moves what traced processes write from their spools into the trace store."""

import os
import secrets
import shlex
import shutil
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
import anyio.to_thread
import numpy as np
import psutil

from vinv.analysis.digest import digest, stable_id
from vinv.ledger.traces import CaptureRow, Cursor
from vinv.ledger.traces_writer import TraceWriter, add_capture, open_writer
from vinv.messages.errors import VinvError
from vinv.tracer import spool
from vinv.tracer.probe._vinv_probe import redact
from vinv.workspace.layout import Workspace

MAX_CAPTURES = 20
MAX_SPAN_BYTES = 1 << 30  # compressed, over all captures
ABANDONED_AFTER_S = 600  # of silence, once the process that began a capture is gone
BATCH = 131_072  # records; a batch costs mostly by its distinct functions and lines, not its size
LINES_PER_RECORD = 16  # about as much memory as one call
MAX_COMMAND = 200


def new_capture(workspace: Workspace, label: str, command: str | Sequence[str]) -> tuple[str, Path]:
    """Begin a capture. Returns its id and the folder for its processes to write in."""
    workspace.create_state()
    capture_id = secrets.token_hex(3)
    add_capture(workspace.traces_db, capture_id, _harmless(label), _harmless(command))
    # The row comes first, so a folder without one is known to be left over.
    spool_dir = workspace.spools / capture_id
    spool_dir.mkdir(parents=True)
    return capture_id, spool_dir


def _harmless(command: str | Sequence[str]) -> str:
    words = command.split() if isinstance(command, str) else map(shlex.quote, command)
    kept, secret_follows = [], False
    for word in words:
        option, equals, _ = word.partition("=")
        is_secret = option.lstrip("'").startswith("-") and redact.is_sensitive(option)
        if secret_follows:
            kept.append(redact.MARK)
        else:
            kept.append(f"{option}={redact.MARK}" if is_secret and equals else word)
        secret_follows = is_secret and not equals
    return redact.text(" ".join(kept))[:MAX_COMMAND]


@asynccontextmanager
async def open_ingester(workspace: Workspace) -> AsyncIterator["Ingester"]:
    workspace.create_state()
    async with open_writer(workspace.traces_db) as store:
        yield Ingester(workspace, store)


class Ingester:
    """Safe to kill anywhere, and to run twice at once: no span is lost or stored again."""

    def __init__(self, workspace: Workspace, store: TraceWriter) -> None:
        self._spools = workspace.spools
        self._store = store
        self._turn = anyio.Lock()

    async def step(self) -> int:
        """Take one batch from each process that has one. Returns 0 once nothing is waiting."""
        async with self._turn:
            folders = set(os.listdir(self._spools)) if self._spools.is_dir() else set()
            taken = 0
            for capture in await self._store.captures():
                if not capture.finished:
                    folders.discard(capture.id)
                    records, _ = await self._take(capture, await self._store.cursors(capture.key))
                    taken += records
                    if not records and _is_abandoned(capture):
                        await self._drain(capture)
            for left_over in folders:
                shutil.rmtree(self._spools / left_over, ignore_errors=True)
            if taken:
                await self._prune()
            return taken

    async def finish(self, capture_id: str) -> None:
        """Take the rest of a capture whose processes are gone, and delete its spool."""
        async with self._turn:
            for capture in await self._store.captures():
                if capture.id == capture_id and not capture.finished:
                    await self._drain(capture)

    async def discard(self, capture_id: str) -> None:
        """Forget a capture whose command never started."""
        async with self._turn:
            for capture in await self._store.captures():
                if capture.id == capture_id:
                    await self._store.delete(capture.key)
            shutil.rmtree(self._spools / capture_id, ignore_errors=True)

    async def _drain(self, capture: CaptureRow) -> None:
        # An empty read proves nothing if another ingester has just moved on and discarded.
        before, cursors, unreadable = None, await self._store.cursors(capture.key), 0
        while cursors != before:
            _, unreadable = await self._take(capture, cursors)
            before, cursors = cursors, await self._store.cursors(capture.key)
        name = (stable_id(capture.command), capture.command)
        await self._store.finish(capture.key, name, unreadable)
        shutil.rmtree(self._spools / capture.id, ignore_errors=True)
        await self._prune()

    async def _take(self, capture: CaptureRow, cursors: dict[str, Cursor]) -> tuple[int, int]:
        """The numbers of records read, and of writers that could not be."""
        records = unreadable = 0
        for writer in spool.writers(self._spools / capture.id):
            cursor = cursors.get(writer, Cursor())
            try:
                batch = _read(self._spools / capture.id, writer, cursor.offset)
            except (VinvError, OSError):  # every answer from this capture will say so
                unreadable += 1
                continue
            if batch.end != cursor.offset or batch.dropped > cursor.dropped:
                await self._keep(capture, writer, batch, cursor)
                records += max(1, _records(batch))
        return records, unreadable

    async def _keep(
        self, capture: CaptureRow, writer: str, batch: spool.Batch, cursor: Cursor
    ) -> None:
        rows = await anyio.to_thread.run_sync(digest, writer, capture.command, batch, cursor)
        if await self._store.append(capture.key, writer, cursor.offset, rows):
            spool.discard(self._spools / capture.id, writer, batch.end)

    async def _prune(self) -> None:
        """Delete the oldest finished captures, but never the newest, which is trimmed instead."""
        captures = await self._store.captures()
        excess = sum(capture.bytes for capture in captures) - MAX_SPAN_BYTES
        for age, capture in reversed(list(enumerate(captures))):
            if capture.finished and age > 0 and (age >= MAX_CAPTURES or excess > 0):
                await self._store.delete(capture.key)
            elif excess > 0:
                # A tenth more, so that a long capture is not trimmed again after every batch.
                await self._store.trim(capture.key, excess + MAX_SPAN_BYTES // 10)
            else:
                continue
            excess -= capture.bytes


def _read(spool_dir: Path, writer: str, offset: int) -> spool.Batch:
    """One batch, from as many of the writer's segments as it takes to fill it."""
    parts, room = [spool.read(spool_dir, writer, offset, BATCH)], BATCH
    # A damaged segment further on is met again, and counted, when the next batch starts there.
    with suppress(VinvError, OSError):
        while parts[-1].end != offset and (room := room - _records(parts[-1])) > 0:
            offset = parts[-1].end
            parts.append(spool.read(spool_dir, writer, offset, room))
    return spool.Batch(
        end=parts[-1].end,
        pid=parts[0].pid,
        calls=np.concatenate([part.calls for part in parts]),
        lines=np.concatenate([part.lines for part in parts]),
        events=[event for part in parts for event in part.events],
        dropped=max(part.dropped for part in parts),
    )


def _records(batch: spool.Batch) -> int:
    return len(batch.calls) + len(batch.events) + len(batch.lines) // LINES_PER_RECORD


def _is_abandoned(capture: CaptureRow) -> bool:
    silent_s = time.time() - capture.updated
    return silent_s > ABANDONED_AFTER_S and not psutil.pid_exists(capture.owner)
