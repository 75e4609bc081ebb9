"""Writing the trace store. Several processes may, since `vinv trace` can run beside `vinv run`."""

import os
import sqlite3
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing
from pathlib import Path

import aiosqlite
import anyio
import msgspec

from vinv.ledger import store
from vinv.ledger.traces import SCHEMA, SELECT_CAPTURES, CaptureRow, Cursor, Digest

_CAPTURE_TABLES = (
    *("writers", "files", "types", "edges", "value_kinds", "lines"),
    *("run_names", "triggers", "failures", "chunks"),
)
_ADD_RUNS = "ON CONFLICT DO UPDATE SET runs = runs + excluded.runs"
_ADD_OUTCOMES = f"{_ADD_RUNS}, failed = failed + excluded.failed"
_ADD_LINES = """ON CONFLICT DO UPDATE SET
    failed = failed + excluded.failed, passed = passed + excluded.passed,
    outside = max(outside, excluded.outside)"""
_ADD_EDGES = """ON CONFLICT DO UPDATE SET
    calls = calls + excluded.calls, errors = errors + excluded.errors,
    total_ns = total_ns + excluded.total_ns, max_ns = max(max_ns, excluded.max_ns)"""
_ADD_VALUE_KINDS = """ON CONFLICT DO UPDATE SET
    calls = calls + excluded.calls, low = min(low, excluded.low), high = max(high, excluded.high)"""


def add_capture(path: Path, capture_id: str, label: str, command: str) -> None:
    store.migrate(path, SCHEMA)
    with (
        store.explained(path, SCHEMA),
        closing(sqlite3.connect(path, isolation_level=None, timeout=store.BUSY_TIMEOUT_S)) as db,
    ):
        db.execute(
            "INSERT INTO captures (id, label, command, started, updated, owner) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            (capture_id, label, command, time.time(), time.time(), os.getpid()),
        )


@asynccontextmanager
async def open_writer(path: Path) -> AsyncIterator["TraceWriter"]:
    async with store.writing(path, SCHEMA) as db:
        yield TraceWriter(db)


class TraceWriter:
    def __init__(self, db: aiosqlite.Connection) -> None:
        self._db = db

    async def captures(self) -> list[CaptureRow]:
        """Newest first."""
        return [CaptureRow(*row) for row in await self._db.execute_fetchall(SELECT_CAPTURES)]

    async def cursors(self, capture: int) -> dict[str, Cursor]:
        rows = await self._db.execute_fetchall(
            "SELECT name, offset, dropped, carry FROM writers WHERE capture = ?", (capture,)
        )
        return {name: Cursor(*cursor) for name, *cursor in rows}

    async def append(self, capture: int, writer: str, start: int, digest: Digest) -> bool:
        """Add a batch that was read from offset `start`, unless someone else already has.

        Safe to kill anywhere: the batch and the writer's new offset commit together.
        """
        async with self._transaction():
            due = await self._db.execute_fetchall(
                "SELECT 1 FROM captures LEFT JOIN writers ON capture = key AND name = ? "
                "WHERE key = ? AND NOT finished AND coalesce(offset, 0) = ?",
                (writer, capture, start),
            )
            if due:
                await self._insert("REPLACE INTO writers", capture, [(writer, *digest.cursor)])
                await self._add(capture, digest)
        return bool(due)

    async def finish(self, capture: int, command_name: tuple[int, str], unreadable: int) -> None:
        async with self._transaction():
            # Unless it crashed, this is how older crashes of the same command become obsolete.
            await self._insert("INSERT OR IGNORE INTO run_names", capture, [(*command_name, 0, 0)])
            await self._db.execute(
                "UPDATE captures SET finished = 1, unreadable = ? WHERE key = ? AND NOT finished",
                (unreadable, capture),
            )
            await self._db.execute("UPDATE writers SET carry = x'' WHERE capture = ?", (capture,))

    async def delete(self, capture: int) -> None:
        async with self._transaction():
            for table in _CAPTURE_TABLES:
                await self._db.execute(f"DELETE FROM {table} WHERE capture = ?", (capture,))
            await self._db.execute("DELETE FROM captures WHERE key = ?", (capture,))

    async def trim(self, capture: int, excess: int) -> None:
        """Delete a capture's oldest chunks, `excess` bytes or more of them, and keep its counts."""
        async with self._transaction():
            sizes = await self._db.execute_fetchall(
                "SELECT id, length(data) FROM chunks WHERE capture = ? ORDER BY id", (capture,)
            )
            freed, last = 0, 0
            for chunk, size in sizes:
                if freed >= excess:
                    break
                freed, last = freed + size, chunk
            await self._db.execute(
                "DELETE FROM chunks WHERE capture = ? AND id <= ?", (capture, last)
            )
            await self._db.execute(
                "UPDATE captures SET trimmed = 1, bytes = bytes - ? WHERE key = ?", (freed, capture)
            )

    async def _add(self, capture: int, digest: Digest) -> None:
        files = [(file.id, msgspec.msgpack.encode(file)) for file in digest.files]
        types = [(kind.id, kind.name) for kind in digest.types]
        await self._insert("REPLACE INTO files", capture, files)
        await self._insert("REPLACE INTO types", capture, types)
        await self._insert("INSERT INTO edges", capture, digest.edges, _ADD_EDGES)
        await self._insert("INSERT INTO value_kinds", capture, digest.value_kinds, _ADD_VALUE_KINDS)
        await self._insert("INSERT INTO lines", capture, digest.lines, _ADD_LINES)
        await self._insert("INSERT INTO run_names", capture, digest.run_names, _ADD_OUTCOMES)
        await self._insert("INSERT INTO triggers", capture, digest.triggers, _ADD_OUTCOMES)
        await self._insert("INSERT INTO failures", capture, digest.failures, _ADD_RUNS)
        await self._db.executemany(
            f"INSERT INTO chunks VALUES (NULL, {capture:d}{', ?' * 9})", digest.chunks
        )
        await self._db.execute(
            "UPDATE captures SET calls = calls + ?, runs = runs + ?, "
            "failed_runs = failed_runs + ?, bytes = bytes + ?, updated = ? WHERE key = ?",
            (
                digest.calls,
                sum(runs for _, _, runs, _ in digest.run_names),
                sum(failed for _, _, _, failed in digest.run_names),
                sum(len(chunk.data) for chunk in digest.chunks),
                time.time(),
                capture,
            ),
        )

    async def _insert(
        self, into: str, capture: int, rows: Sequence[Sequence[object]], on_conflict: str = ""
    ) -> None:
        if rows:
            values = f"VALUES ({capture:d}{', ?' * len(rows[0])})"
            await self._db.executemany(f"{into} {values} {on_conflict}", rows)

    @asynccontextmanager
    async def _transaction(self) -> AsyncIterator[None]:
        # A cancelled caller must not leave the transaction open for the next one.
        with anyio.CancelScope(shield=True):
            async with store.transaction(self._db):
                yield
