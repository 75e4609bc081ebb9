"""The trace store's schema, and the rows that go in and out of it.

Counts are summed as spans arrive, so no query reads all the spans. The spans themselves are kept
in compressed chunks, indexed by the runs, calls and symbols in them.
"""

import enum
import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from vinv.ledger.store import Schema
from vinv.messages.tracing import SourceFile, TypeName

_VERSION_1 = """
CREATE TABLE IF NOT EXISTS captures (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    label TEXT NOT NULL,
    command TEXT NOT NULL,
    started REAL NOT NULL,
    updated REAL NOT NULL,
    owner INTEGER NOT NULL,  -- the pid that should finish it
    finished INTEGER NOT NULL DEFAULT 0,
    calls INTEGER NOT NULL DEFAULT 0,
    runs INTEGER NOT NULL DEFAULT 0,
    failed_runs INTEGER NOT NULL DEFAULT 0,
    bytes INTEGER NOT NULL DEFAULT 0,  -- in its chunks
    trimmed INTEGER NOT NULL DEFAULT 0,  -- its oldest chunks were deleted; its counts are whole
    unreadable INTEGER NOT NULL DEFAULT 0  -- writers whose spool could not be read to the end
);
CREATE TABLE IF NOT EXISTS writers (
    capture INTEGER, name TEXT, offset INTEGER, dropped INTEGER,
    carry BLOB,  -- the symbols of runs that have not ended yet
    PRIMARY KEY (capture, name)
);
CREATE TABLE IF NOT EXISTS files (
    capture INTEGER, id INTEGER, source BLOB, UNIQUE (capture, id)
);
CREATE TABLE IF NOT EXISTS types (
    capture INTEGER, id INTEGER, name TEXT, PRIMARY KEY (capture, id)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS edges (
    capture INTEGER, symbol INTEGER, caller INTEGER,
    calls INTEGER, errors INTEGER, total_ns INTEGER, max_ns INTEGER,
    PRIMARY KEY (capture, symbol, caller)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS value_kinds (
    capture INTEGER, symbol INTEGER, slot INTEGER, tag INTEGER, type INTEGER,
    calls INTEGER, low INTEGER, high INTEGER,
    PRIMARY KEY (capture, symbol, slot, tag, type)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS lines (
    capture INTEGER, line INTEGER, failed INTEGER, passed INTEGER,
    outside INTEGER,  -- whether it ran outside any test or request
    PRIMARY KEY (capture, line)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS run_names (
    capture INTEGER, id INTEGER, name TEXT, runs INTEGER, failed INTEGER, PRIMARY KEY (capture, id)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS triggers (
    capture INTEGER, symbol INTEGER, name INTEGER, runs INTEGER, failed INTEGER,
    PRIMARY KEY (capture, symbol, name)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS failures (  -- failed runs that are alike share a row
    capture INTEGER, signature INTEGER, origin INTEGER, runs INTEGER, name TEXT, name_id INTEGER,
    status INTEGER, writer TEXT, run INTEGER, error BLOB, symbols BLOB, lines BLOB,
    UNIQUE (capture, signature)
);
CREATE INDEX IF NOT EXISTS failures_by_origin ON failures (capture, origin, name_id, runs);
CREATE TABLE IF NOT EXISTS chunks (
    id INTEGER PRIMARY KEY, capture INTEGER, writer TEXT, kind INTEGER,
    first_run INTEGER, last_run INTEGER, first_call INTEGER, last_call INTEGER,
    raised BLOB, symbols BLOB, data BLOB
);
CREATE INDEX IF NOT EXISTS chunks_by_range
    ON chunks (capture, kind, writer, first_run, last_run, first_call, last_call)
"""

SCHEMA = Schema(migrations=(_VERSION_1,), loss="only the traces, which tracing again brings back")


class CaptureRow(NamedTuple):
    key: int
    id: str
    label: str
    command: str
    started: float
    updated: float
    owner: int
    finished: int
    calls: int
    runs: int
    failed_runs: int
    bytes: int
    trimmed: int
    unreadable: int
    dropped: int


SELECT_CAPTURES = """
SELECT *, (SELECT coalesce(sum(dropped), 0) FROM writers WHERE capture = key)
FROM captures ORDER BY key DESC
"""


class Cursor(NamedTuple):
    """How far one writer's spool has been read."""

    offset: int = 0
    dropped: int = 0
    carry: bytes = b""


class Edge(NamedTuple):
    symbol: int
    caller: int
    calls: int
    errors: int
    total_ns: int
    max_ns: int


class ValueKind(NamedTuple):
    symbol: int
    slot: int
    tag: int
    type: int
    calls: int
    low: int
    high: int


class FailureRow(NamedTuple):
    signature: int  # of its name, its origin and the lines it ran
    origin: int  # of its exception and frames
    runs: int  # 0 for a thread that died beside a run
    name: str
    name_id: int
    status: int | None
    writer: str  # with `run`, the first of them
    run: int  # 0 for a crash outside any test or request
    error: bytes
    symbols: bytes  # int64
    lines: bytes  # int64

    def called(self, symbol: int) -> bool:
        return packed(symbol) in self.symbols


def packed(symbol: int) -> bytes:
    return struct.pack("=q", symbol)


class ChunkKind(enum.IntEnum):
    CALLS = 0
    RUNS = 1
    EVENTS = 2


class Chunk(NamedTuple):
    writer: str
    kind: int
    first_run: int
    last_run: int
    first_call: int
    last_call: int
    raised: bytes  # int64 symbols with a call here that raised
    symbols: bytes
    data: bytes


@dataclass
class Digest:
    """What one batch of one writer adds to a capture. Bare tuples are rows in column order."""

    cursor: Cursor
    calls: int = 0
    files: list[SourceFile] = field(default_factory=list)
    types: list[TypeName] = field(default_factory=list)
    edges: list[tuple[int, ...]] = field(default_factory=list)
    value_kinds: list[tuple[int, ...]] = field(default_factory=list)
    lines: list[tuple[int, ...]] = field(default_factory=list)
    run_names: list[tuple[int, str, int, int]] = field(default_factory=list)
    triggers: list[tuple[int, ...]] = field(default_factory=list)
    failures: list[FailureRow] = field(default_factory=list)
    chunks: list[Chunk] = field(default_factory=list)
