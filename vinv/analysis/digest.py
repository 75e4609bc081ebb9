"""Reduces a batch of spans to the rows that the trace store adds up."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from vinv.analysis.chunks import CallEvent, Calls, pack_calls, pack_events
from vinv.analysis.summaries import magnitudes, type_ids
from vinv.ledger.traces import ChunkKind, Cursor, Digest, FailureRow
from vinv.messages.tracing import Crashed, Failure, RunEnded, SourceFile, TypeName
from vinv.tracer.probe._vinv_probe.layout import FILE_SHIFT
from vinv.tracer.spool import Batch, Outcome, Tag

Ints = NDArray[np.int64]

MAX_CARRIED = 100_000  # pairs of a run and a symbol; runs that never end must not pile up
MAX_NAME = 300


def stable_id(*parts: object) -> int:
    digest = hashlib.blake2b(msgspec.msgpack.encode(parts), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def digest(writer: str, command: str, batch: Batch, before: Cursor) -> Digest:
    """`command` names what the process does outside tests and requests."""
    events: defaultdict[type, list[Any]] = defaultdict(list)
    for event in batch.events:
        events[type(event)].append(event)
    ended: list[RunEnded] = events[RunEnded]
    runs = _Runs(writer, ended, _called(before.carry, batch.calls), batch.lines)
    crashes: list[Crashed] = events[Crashed]
    return Digest(
        cursor=Cursor(batch.end, max(before.dropped, batch.dropped), runs.carry()),
        calls=len(batch.calls),
        files=events[SourceFile],
        types=events[TypeName],
        edges=_edges(batch.calls),
        value_kinds=_value_kinds(batch.calls),
        lines=runs.lines(),
        run_names=runs.names()
        + [(stable_id(command), command, 1, 1) for crash in crashes if not crash.run],
        triggers=runs.triggers(),
        failures=[
            *(runs.failure(r.run, r.name, r.status, r.error) for r in ended if r.failed),
            *(runs.crash(crash, command) for crash in crashes),
        ],
        chunks=[
            *pack_calls(writer, batch.calls),
            *pack_events(writer, ChunkKind.RUNS, ended),
            *pack_events(
                writer, ChunkKind.EVENTS, [e for e in batch.events if isinstance(e, CallEvent)]
            ),
        ],
    )


class _Groups:
    """Rows grouped by some of their columns."""

    def __init__(self, *keys: NDArray[Any]) -> None:
        self._order = np.lexsort(keys[::-1])
        ordered = [key[self._order] for key in keys]
        is_first = np.ones(len(self._order), bool)
        is_first[1:] = np.logical_or.reduce([key[1:] != key[:-1] for key in ordered])
        self._starts = np.flatnonzero(is_first)
        self.keys = [key[self._starts] for key in ordered]
        self.sizes = np.diff(self._starts, append=len(self._order))

    def reduce(self, operation: np.ufunc, values: NDArray[Any]) -> Ints:
        return operation.reduceat(values[self._order].astype(np.int64), self._starts)


def _rows(*columns: NDArray[Any]) -> list[tuple[int, ...]]:
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _edges(calls: Calls) -> list[tuple[int, ...]]:
    groups = _Groups(calls["symbol"], calls["caller"])
    return _rows(
        *groups.keys,
        groups.sizes,
        groups.reduce(np.add, calls["outcome"] == Outcome.RAISED),
        groups.reduce(np.add, calls["duration"]),
        groups.reduce(np.maximum, calls["duration"]),
    )


def _value_kinds(calls: Calls) -> list[tuple[int, ...]]:
    symbols, symbol_index = np.unique(calls["symbol"], return_inverse=True)
    row, slot = np.nonzero((calls["tags"] != Tag.ABSENT) & (calls["tags"] <= max(Tag)))
    tags, values = calls["tags"][row, slot].astype(np.int64), calls["values"][row, slot]
    # One key sorts several times faster than four.
    groups = _Groups(symbol_index[row] << 40 | slot << 36 | tags << 32 | type_ids(tags, values))
    (key,), size = groups.keys, magnitudes(tags, values)
    return _rows(
        *(symbols[key >> 40], key >> 36 & 0xF, key >> 32 & 0xF, key & 0xFFFFFFFF),
        groups.sizes,
        groups.reduce(np.minimum, size),
        groups.reduce(np.maximum, size),
    )


def _called(carry: bytes, calls: Calls) -> Ints:
    """Distinct pairs of a run and a symbol that it called, oldest runs first."""
    pairs = np.concatenate(
        [
            np.frombuffer(carry, np.int64).reshape(-1, 2),
            np.stack([calls["run"], calls["symbol"]], axis=1),
        ]
    )
    return np.stack(_Groups(pairs[:, 0], pairs[:, 1]).keys, axis=1)


class _Runs:
    """Joins the runs that ended in a batch to the symbols and lines that they ran."""

    def __init__(
        self, writer: str, ended: Sequence[RunEnded], called: Ints, lines: NDArray[np.void]
    ) -> None:
        self._writer = writer
        self._ended = sorted(ended, key=lambda run: run.run)
        self._numbers = np.array([run.run for run in self._ended], np.int64)
        self._failed = np.array([run.failed for run in self._ended], bool)
        self._name_ids = {name: stable_id(name) for name in {run.name for run in ended}}
        self._carried = called[~np.isin(called[:, 0], self._numbers)]
        self._call_runs, self._symbols = called[:, 0], called[:, 1]
        self._line_runs, self._lines = _by_run(
            lines["run"], lines["file"] << FILE_SHIFT | lines["line"]
        )

    def carry(self) -> bytes:
        return self._carried[-MAX_CARRIED:].tobytes()

    def names(self) -> list[tuple[int, str, int, int]]:
        runs = Counter(run.name for run in self._ended)
        failed = Counter(run.name for run in self._ended if run.failed)
        return [(self._name_ids[n], n[:MAX_NAME], count, failed[n]) for n, count in runs.items()]

    def lines(self) -> list[tuple[int, ...]]:
        groups = _Groups(self._lines)
        failed = groups.reduce(np.add, np.isin(self._line_runs, self._numbers[self._failed]))
        outside = groups.reduce(np.add, self._line_runs == 0)
        return _rows(*groups.keys, failed, groups.sizes - failed - outside, outside > 0)

    def triggers(self) -> list[tuple[int, ...]]:
        has_ended = np.isin(self._call_runs, self._numbers)
        run = np.searchsorted(self._numbers, self._call_runs[has_ended])
        names = np.array([self._name_ids[run.name] for run in self._ended], np.int64)
        groups = _Groups(self._symbols[has_ended], names[run])
        return _rows(*groups.keys, groups.sizes, groups.reduce(np.add, self._failed[run]))

    def failure(self, run: int, name: str, status: int | None, error: Failure | None) -> FailureRow:
        origin = stable_id(
            (error.exception, [(frame.symbol, frame.file, frame.line) for frame in error.frames])
            if error
            else None,
            None if error and error.frames else name,
        )
        lines = np.sort(_of_run(run, self._line_runs, self._lines)).tobytes() if run else b""
        return FailureRow(
            signature=stable_id(origin, name, status, lines),
            origin=origin,
            runs=1,
            name=name[:MAX_NAME],
            name_id=stable_id(name),
            status=status,
            writer=self._writer,
            run=run,
            error=msgspec.msgpack.encode(error),
            symbols=_of_run(run, self._call_runs, self._symbols).tobytes(),
            lines=lines,
        )

    def crash(self, crash: Crashed, command: str) -> FailureRow:
        """A thread that dies beside a run leaves it to the run to say whether it failed."""
        row = self.failure(crash.run, command, None, crash.error)
        return row._replace(runs=0, lines=b"") if crash.run else row


def _by_run(runs: NDArray[Any], values: Ints) -> tuple[Ints, Ints]:
    order = np.argsort(runs, kind="stable")
    return runs[order].astype(np.int64), values[order]


def _of_run(run: int, runs: Ints, values: Ints) -> Ints:
    return values[runs.searchsorted(run) : runs.searchsorted(run, "right")]
