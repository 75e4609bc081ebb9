"""Reads what traced processes write, by offset, while they write it.

A capture's folder holds one series of segments for each process, its *writer*. Start each writer
at offset 0 and go on from `Batch.end`. Reading the same offset again gives the same records.
"""

import enum
import os
import struct
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from vinv.messages.errors import VinvError
from vinv.messages.tracing import Event, RunEnded
from vinv.tracer.probe._vinv_probe import layout

ARGUMENTS = layout.ARGUMENTS
RESULT = layout.ARGUMENTS  # the index of the result in `tags` and `values`

CALL = np.dtype(
    [
        ("outcome", "u1"),
        ("tags", "u1", (ARGUMENTS + 1,)),
        ("id", "u4"),
        ("parent", "u4"),  # written after its children, and never if it did not finish
        ("run", "u4"),
        ("allocated", "i4"),  # net bytes; 0 unless allocations are measured
        ("symbol", "i8"),
        ("caller", "i8"),  # the parent's symbol, or 0
        ("start", "i8"),  # since the epoch
        ("duration", "i8"),
        ("values", "i8", (ARGUMENTS + 1,)),
    ]
)
LINE = np.dtype([("run", "u4"), ("file", "i8"), ("line", "u4")])

_SEGMENT_SHIFT = 32  # an offset is a segment's number, then a count of its slots
_decode_event = msgspec.json.Decoder(Event).decode


class Outcome(enum.IntEnum):
    RETURNED = layout.RETURNED
    RAISED = layout.RAISED
    INTERRUPTED = layout.INTERRUPTED  # cancelled, closed or exiting: not an `Exception`


class Tag(enum.IntEnum):
    """How to read a value's 64 bits. Pairs are (high 32, low 32)."""

    ABSENT = layout.ABSENT
    NONE = layout.NONE
    BOOL = layout.BOOL
    INT = layout.INT
    BIG_INT = layout.BIG_INT  # its bit length, negated for a negative number
    FLOAT = layout.FLOAT  # the bits of a double
    STR = layout.STR  # (length, keyed hash); the hash is 0 past 4,096 characters
    BYTES = layout.BYTES  # likewise
    SIZED = layout.SIZED  # (length, type id) of a list, tuple, dict, set or frozenset
    OBJECT = layout.OBJECT  # (0, type id)
    REDACTED = layout.REDACTED
    ERROR = layout.ERROR  # (line, type id) in place of a result


@dataclass(frozen=True)
class Batch:
    end: int  # the offset to go on from
    pid: int  # as the process saw it
    calls: NDArray[np.void]  # of CALL, in the order they finished
    lines: NDArray[np.void]  # of LINE: each run's as it ends, and with run 0 those outside any
    events: list[Event]
    dropped: int  # records that this writer has lost so far, to a full disk or the size cap
    slots: int = 0  # how much of the spool this was, in units of one call


def writers(spool_dir: Path) -> list[str]:
    return sorted({path.name.partition(".")[0] for path in spool_dir.glob(f"*{layout.SUFFIX}")})


def backlog(spool_dir: Path) -> int:
    """How many full segments wait to be read and discarded."""
    return len(list(spool_dir.glob(f"*{layout.SUFFIX}"))) - len(writers(spool_dir))


def read(spool_dir: Path, writer: str, offset: int = 0, limit: int = 65_536) -> Batch:
    """About `limit` records from `offset` on. When nothing is new, `end` equals `offset`."""
    number, first = divmod(offset, 1 << _SEGMENT_SHIFT)
    path = _segment(spool_dir, writer, number)
    try:
        with path.open("rb") as file:
            header = _Header.read(file.fileno(), path)
            slots = _read_slots(file.fileno(), first, header.slots, limit)
    except FileNotFoundError:
        return Batch(offset, 0, np.empty(0, CALL), np.empty(0, LINE), [], 0)
    finished = header.sealed and first + len(slots) >= header.slots
    is_call = np.isin(slots[:, 0], list(Outcome))
    calls = slots[is_call].view(CALL).reshape(-1)
    calls["start"] += header.epoch
    events, lines = _read_events(slots[~is_call], header.epoch)
    end = (number + 1) << _SEGMENT_SHIFT if finished else offset + len(slots)
    return Batch(end, header.pid, calls, lines, events, header.dropped, len(slots))


def discard(spool_dir: Path, writer: str, offset: int) -> None:
    """Delete the segments wholly before `offset`, which makes room under the size cap."""
    for path in spool_dir.glob(f"{writer}.*{layout.SUFFIX}"):
        if int(path.name.split(".")[1]) < offset >> _SEGMENT_SHIFT:
            path.unlink(missing_ok=True)


def describe_value(tag: int, value: int, type_names: dict[int, str]) -> str:
    """A summary in words, such as `42`, `<str, 5 chars>` or `<list, 3 items>`."""
    high, name = value >> 32, type_names.get(value & 0xFFFFFFFF, "object")
    return {
        Tag.ABSENT: "",
        Tag.NONE: "None",
        Tag.BOOL: str(bool(value)),
        Tag.INT: str(value),
        Tag.BIG_INT: f"<{'negative ' * (value < 0)}int, {abs(value)} bits>",
        Tag.FLOAT: repr(struct.unpack("=d", struct.pack("=q", value))[0]),
        Tag.STR: f"<str, {high} chars>" if high else "''",
        Tag.BYTES: f"<bytes, {high} long>",
        Tag.SIZED: f"<{name}, {high} items>",
        Tag.OBJECT: f"<{name}>",
        Tag.REDACTED: "[redacted]",
        Tag.ERROR: f"raised {name}",
    }[Tag(tag)]


def _segment(spool_dir: Path, writer: str, number: int) -> Path:
    return spool_dir / f"{writer}.{number}{layout.SUFFIX}"


@dataclass(frozen=True)
class _Header:
    slots: int
    dropped: int
    sealed: bool
    pid: int
    epoch: int

    @classmethod
    def read(cls, fd: int, path: Path) -> "_Header":
        # The seal is read first: once it is set, the count that follows is final.
        sealed = any(os.pread(fd, 8, layout.SEALED * 8))
        data = os.pread(fd, layout.HEADER.size, 0).ljust(layout.HEADER.size, b"\0")
        magic, version, committed, dropped, _, pid, epoch = layout.HEADER.unpack(data)
        if (magic, version) != (layout.MAGIC, layout.VERSION):
            raise VinvError(
                f"{path} is damaged, or was written by another release of vinv.",
                f"Delete {path.parent} and trace again.",
            )
        written = min(committed, os.fstat(fd).st_size) - layout.HEADER.size
        return cls(written // layout.SLOT, dropped, sealed, pid, epoch)


def _read_slots(fd: int, first: int, available: int, limit: int) -> NDArray[np.uint8]:
    def position(slot: int) -> int:
        return layout.HEADER.size + slot * layout.SLOT

    last = min(available, first + limit)
    while last < available and os.pread(fd, 1, position(last))[0] == layout.CONTINUED:
        last += 1
    data = os.pread(fd, max(0, last - first) * layout.SLOT, position(first))
    return np.frombuffer(data, np.uint8).reshape(-1, layout.SLOT)


def _read_events(slots: NDArray[np.uint8], epoch: int) -> tuple[list[Event], NDArray[np.void]]:
    data = slots[:, 1:].tobytes()
    events: list[Event] = []
    runs: list[int] = []
    hits: list[bytes] = []
    for at in (np.flatnonzero(slots[:, 0] == layout.EVENT) * (layout.SLOT - 1)).tolist():
        text_size, hits_size = layout.EVENT_SIZES.unpack_from(data, at)
        text_at = at + layout.EVENT_SIZES.size
        hits_at = text_at + text_size
        if hits_size % 8 or hits_at + hits_size > len(data):
            continue
        try:
            event = _decode_event(data[text_at:hits_at]) if text_size else None
        except (msgspec.DecodeError, UnicodeDecodeError):
            continue  # the app shares the probe's memory; one bad event must not lose the rest
        if event is not None:
            events.append(_dated(event, epoch))
        if hits_size:
            runs.append(event.run if isinstance(event, RunEnded) else 0)
            hits.append(data[hits_at : hits_at + hits_size])
    return events, _lines(runs, hits)


def _dated(event: Event, epoch: int) -> Event:
    start = getattr(event, "start", None)
    return event if start is None else msgspec.structs.replace(event, start=start + epoch)


def _lines(runs: list[int], hits: list[bytes]) -> NDArray[np.void]:
    ids = np.frombuffer(b"".join(hits), np.int64)
    lines = np.empty(len(ids), LINE)
    lines["run"] = np.repeat(np.array(runs, np.uint32), [len(part) // 8 for part in hits])
    lines["file"] = ids >> layout.FILE_SHIFT
    lines["line"] = ids & ((1 << layout.KIND_SHIFT) - 1)
    only_lines: NDArray[np.void] = lines[(ids >> layout.KIND_SHIFT) & 3 == layout.LINE]
    return only_lines
