"""Finding single calls and whole call trees among a capture's stored spans."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vinv.analysis.chunks import CallEvent, Calls, unpack_calls, unpack_events, unpack_runs
from vinv.ledger.traces import ChunkKind
from vinv.ledger.traces_reader import StoredCapture
from vinv.messages.tracing import RunEnded
from vinv.tracer.spool import CALL, Outcome

MAX_PROBES = 8  # chunks opened to find one record; what never finished is in none of them


class Call(NamedTuple):
    writer: str
    chunk: int
    record: np.void  # of CALL


class Spans:
    def __init__(self, stored: StoredCapture) -> None:
        self._stored = stored
        self._opened: dict[int, Calls] = {}

    def runs(self) -> Iterator[tuple[str, RunEnded]]:
        """Every test and request, with its writer."""
        for chunk, writer in self._stored.chunks(ChunkKind.RUNS):
            for run in unpack_runs(self._stored.chunk(chunk)):
                yield writer, run

    def tree(self, writer: str, run: int) -> Calls:
        """Every finished call of a run, in the order they began; `parent` and `id` link them."""
        chunks = self._stored.chunks_of_run(ChunkKind.CALLS, writer, run)
        parts = (unpack_calls(self._stored.chunk(chunk)) for chunk in chunks)
        calls = np.concatenate([np.empty(0, CALL), *(part[part["run"] == run] for part in parts)])
        return calls[np.argsort(calls["id"])]

    def run(self, writer: str, run: int) -> RunEnded | None:
        for chunk in self._stored.chunks_of_run(ChunkKind.RUNS, writer, run)[:MAX_PROBES]:
            for ended in unpack_runs(self._stored.chunk(chunk)):
                if ended.run == run:
                    return ended
        return None

    def recent(self, symbol: int, chunks: int) -> Iterator[Calls]:
        for chunk, _ in self._stored.chunks_calling(symbol, False, chunks):
            calls = self._calls(chunk)
            yield calls[calls["symbol"] == symbol]

    def last_call(self, symbol: int, outcome: Outcome) -> Call | None:
        raised = outcome == Outcome.RAISED
        for chunk, writer in self._stored.chunks_calling(symbol, raised, MAX_PROBES):
            calls = self._calls(chunk)
            found = calls[(calls["symbol"] == symbol) & (calls["outcome"] == outcome)]
            if len(found):
                return Call(writer, chunk, found[-1])
        return None

    def last_call_in(self, symbol: int, writer: str, run: int) -> Call | None:
        chunks = self._stored.chunks_of_run(ChunkKind.CALLS, writer, run, symbol)
        for chunk in chunks[::-1][:MAX_PROBES]:
            calls = self._calls(chunk)
            found = calls[(calls["symbol"] == symbol) & (calls["run"] == run)]
            if len(found):
                return Call(writer, chunk, found[-1])
        return None

    def parent(self, call: Call) -> Call | None:
        wanted = int(call.record["parent"])
        if not wanted:
            return None
        chunks = self._stored.chunks_of_call(ChunkKind.CALLS, call.writer, wanted, call.chunk)
        for chunk in chunks[:MAX_PROBES]:
            calls = self._calls(chunk)
            found = calls[calls["id"] == wanted]
            if len(found):
                return Call(call.writer, chunk, found[0])
        return None

    def events(self, call: Call) -> list[CallEvent]:
        """What the call itself raised, logged and sent."""
        wanted = int(call.record["id"])
        chunks = self._stored.chunks_of_call(ChunkKind.EVENTS, call.writer, wanted, call.chunk)
        return [
            event
            for chunk in sorted(chunks[:MAX_PROBES])
            for event in unpack_events(self._stored.chunk(chunk))
            if event.call == wanted
        ]

    def _calls(self, chunk: int) -> Calls:
        if chunk not in self._opened:
            self._opened[chunk] = unpack_calls(self._stored.chunk(chunk))
        return self._opened[chunk]
