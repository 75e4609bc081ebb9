"""Traced calls and statements, grouped by the request that they served."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from vinv.analysis.capture import Capture
from vinv.analysis.chunks import Calls, unpack_calls, unpack_events
from vinv.analysis.spans import Spans
from vinv.ledger.traces import ChunkKind
from vinv.messages.tracing import SourceFile, Span, Symbol
from vinv.tracer import spool
from vinv.waste.gauge import Line

MAX_CHUNKS = 250  # of a capture's newest calls, about a million; and as many of its events
MAX_RUNS = 20_000


@dataclass
class Run:
    """One request; in a test or a script, one call from outside the user's code."""

    unit: str
    calls: Calls  # in the order they began
    spans: list[Span]
    rounds: int | None = None  # of creating records before it, where vinv made the data
    is_request: bool = True

    @property
    def group(self) -> str:
        """Runs that are alike. Each test runs once, so they count together."""
        return self.unit if self.is_request else ""

    @property
    def nanoseconds(self) -> int:
        roots = self.calls[~np.isin(self.calls["parent"], self.calls["id"])]
        return int(roots["duration"].sum())

    def chain(self, call: int) -> list[int]:
        """The symbols from the outermost call down to this one."""
        symbols: list[int] = []
        ids = self.calls["id"]
        while (at := ids.searchsorted(call)) < len(ids) and ids[at] == call:
            symbols.append(int(self.calls["symbol"][at]))
            call = self.calls["parent"][at]
        return symbols[::-1]


@dataclass
class Recording:
    runs: list[Run] = field(default_factory=list)
    symbols: dict[int, tuple[Line, Symbol]] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)  # by file
    capture: str | None = None  # if `vinv trace` made it

    def learn(self, file: SourceFile) -> None:
        self.modules[file.path] = file.module
        self.symbols |= {s.id: ((file.path, s.first_line), s) for s in file.symbols}

    def lines(self, symbols: Iterable[int]) -> list[Line]:
        return [self.symbols[symbol][0] for symbol in symbols if symbol in self.symbols]


class Tail:
    """Reads a spool that nothing else reads, and keeps it small."""

    def __init__(self, spool_dir: Path) -> None:
        self._folder = spool_dir
        self._offsets: dict[str, int] = defaultdict(int)
        self.recording = Recording()

    def skip(self) -> None:
        for _ in self._batches():
            pass

    def take(self, unit: str, rounds: int) -> list[Run]:
        """What was written since the last call, as requests to `unit`."""
        calls: dict[str, list[Calls]] = defaultdict(list)
        spans: dict[str, list[Span]] = defaultdict(list)
        for writer, batch in self._batches():
            calls[writer].append(batch.calls)
            spans[writer] += [event for event in batch.events if isinstance(event, Span)]
        return [
            Run(unit, own_calls, own_spans, rounds)
            for writer in calls
            for run, own_calls, own_spans in _by_run(np.concatenate(calls[writer]), spans[writer])
            if run
        ]

    def _batches(self) -> Iterator[tuple[str, spool.Batch]]:
        for writer in spool.writers(self._folder):
            offsets = self._offsets
            while (batch := spool.read(self._folder, writer, offsets[writer])).end != offsets[
                writer
            ]:
                offsets[writer] = batch.end
                for event in batch.events:
                    if isinstance(event, SourceFile):
                        self.recording.learn(event)
                yield writer, batch
            spool.discard(self._folder, writer, offsets[writer])


def read_capture(capture: Capture) -> Recording:
    """Without the files that have changed since, and without runs that failed."""
    recording, stored = Recording(capture=capture.row.id), capture.stored
    for file in capture.versions:
        if capture.sources.matches(file):
            recording.learn(file)
    calls: dict[str, list[Calls]] = defaultdict(list)
    spans: dict[str, list[Span]] = defaultdict(list)
    for chunk, writer in stored.chunks(ChunkKind.CALLS)[-MAX_CHUNKS:]:
        calls[writer].append(unpack_calls(stored.chunk(chunk)))
    for chunk, writer in stored.chunks(ChunkKind.EVENTS)[-MAX_CHUNKS:]:
        spans[writer] += [e for e in unpack_events(stored.chunk(chunk)) if isinstance(e, Span)]
    ended = {(writer, run.run): run for writer, run in Spans(stored).runs()}
    for writer in calls:
        for number, own_calls, own_spans in _by_run(np.concatenate(calls[writer]), spans[writer]):
            run = ended.get((writer, number))
            if run is None and not ended:  # a script; beside requests or tests it is start-up
                recording.runs += _by_root(capture.row.command, own_calls, own_spans)
            elif run and not run.failed and run.status is None:
                recording.runs += _by_root(run.name, own_calls, own_spans)
            elif run and not run.failed:
                recording.runs.append(Run(run.name, own_calls, own_spans))
    del recording.runs[:-MAX_RUNS]
    return recording


def _by_run(calls: Calls, spans: list[Span]) -> Iterator[tuple[int, Calls, list[Span]]]:
    calls = calls[np.lexsort((calls["id"], calls["run"]))]
    numbers, starts = np.unique(calls["run"], return_index=True)
    calls_of = dict(zip(numbers.tolist(), np.split(calls, starts[1:]), strict=False))
    spans_of = defaultdict(list)
    for span in spans:
        spans_of[span.run].append(span)
    for number in sorted({*calls_of, *spans_of}):
        yield number, calls_of.get(number, calls[:0]), spans_of[number]


def _by_root(name: str, calls: Calls, spans: list[Span]) -> list[Run]:
    """A test that calls a function ten times has not run one statement ten times in a row."""
    roots: dict[int, int] = {}
    for call, parent in zip(calls["id"].tolist(), calls["parent"].tolist(), strict=True):
        roots[call] = roots.get(parent, call)
    calls = calls.copy()
    calls["run"] = [roots[call] for call in calls["id"].tolist()]
    own = [replace(span, run=roots[span.call]) for span in spans if span.call in roots]
    return [Run(name, tree, sent, is_request=False) for _, tree, sent in _by_run(calls, own)]
