"""Packing spans for the store, a few thousand at a time, and unpacking them."""

import zlib
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from vinv.ledger.traces import Chunk, ChunkKind
from vinv.messages.tracing import Logged, Raised, RunEnded, Span
from vinv.tracer.spool import CALL, Outcome

Calls = NDArray[np.void]
CallEvent = Raised | Span | Logged

CALLS_PER_CHUNK = 4096
EVENTS_PER_CHUNK = 1024
_FASTEST = 1

_decode_runs = msgspec.msgpack.Decoder(list[RunEnded]).decode
_decode_events = msgspec.msgpack.Decoder(list[CallEvent]).decode


def pack_calls(writer: str, calls: Calls) -> Iterator[Chunk]:
    for at in range(0, len(calls), CALLS_PER_CHUNK):
        part = calls[at : at + CALLS_PER_CHUNK]
        raised = np.unique(part["symbol"][part["outcome"] == Outcome.RAISED])
        # Byte by byte, a column changes slowly, which makes it both smaller and quicker to pack.
        planes = part.view(np.uint8).reshape(-1, CALL.itemsize).T
        yield Chunk(
            writer,
            ChunkKind.CALLS,
            *_range(part["run"]),
            *_range(part["id"]),
            raised.tobytes(),
            np.unique(part["symbol"]).tobytes(),
            zlib.compress(planes.tobytes(), _FASTEST),
        )


def pack_events(
    writer: str, kind: ChunkKind, events: Sequence[RunEnded] | Sequence[CallEvent]
) -> Iterator[Chunk]:
    for at in range(0, len(events), EVENTS_PER_CHUNK):
        part = events[at : at + EVENTS_PER_CHUNK]
        runs = _range(np.array([event.run for event in part]))
        calls = _range(np.array([getattr(event, "call", 0) for event in part]))
        data = zlib.compress(msgspec.msgpack.encode(part), _FASTEST)
        yield Chunk(writer, kind, *runs, *calls, b"", b"", data)


def unpack_calls(data: bytes) -> Calls:
    planes = np.frombuffer(zlib.decompress(data), np.uint8).reshape(CALL.itemsize, -1)
    return np.frombuffer(planes.T.tobytes(), CALL)


def unpack_runs(data: bytes) -> list[RunEnded]:
    return _decode_runs(zlib.decompress(data))


def unpack_events(data: bytes) -> list[CallEvent]:
    return _decode_events(zlib.decompress(data))


def _range(numbers: NDArray[np.int64]) -> tuple[int, int]:
    """The least and greatest, leaving out 0, which stands for none."""
    real = numbers[numbers != 0]
    return (int(real.min()), int(real.max())) if len(real) else (0, 0)
