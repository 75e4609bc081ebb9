"""What a capture holds of each route's requests: their latency, and a few whole call trees."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from vinv.analysis.capture import Capture
from vinv.analysis.chunks import Calls, unpack_calls, unpack_events
from vinv.analysis.spans import Spans
from vinv.ledger.traces import ChunkKind
from vinv.messages.journey import CallNode, Latency, NodeKind, TracedRequest
from vinv.messages.tracing import RunEnded, Span
from vinv.tracer.spool import Outcome

MAX_NODES = 120  # of one tree; the quickest are left out
MAX_CALLS = 50_000  # read of one request
MAX_NAME = 200
BINS = 24
_NS_PER_MS = 1e6
_COLUMNS = re.compile(r"^SELECT (?:(?! FROM ).){60,} (?=FROM )")  # they would hide the table

Role = Literal["typical", "slowest", "failed"]
Key = tuple[str, int]  # a writer, and its number for a run


class Request(NamedTuple):
    writer: str
    ended: RunEnded

    @property
    def key(self) -> Key:
        return self.writer, self.ended.run


def requests_by_route(capture: Capture) -> dict[str, list[Request]]:
    """The quickest first."""
    found: defaultdict[str, list[Request]] = defaultdict(list)
    for writer, ended in Spans(capture.stored).runs():
        found[ended.name].append(Request(writer, ended))
    return {name: sorted(each, key=lambda r: r.ended.duration) for name, each in found.items()}


def latency_of(requests: Sequence[Request]) -> Latency:
    times = np.array([max(request.ended.duration, 1) for request in requests]) / _NS_PER_MS
    edges = np.geomspace(times.min() / 1.1, times.max() * 1.1, BINS + 1)
    median, p95 = np.percentile(times, (50, 95)).round(3).tolist()
    counts = np.histogram(times, edges)[0].tolist()
    slowest = round(float(times.max()), 3)
    return Latency(len(times), median, p95, slowest, tuple(edges.round(3).tolist()), tuple(counts))


def telling(requests: Sequence[Request]) -> dict[Role, Request]:
    """A median failure, a median request of those that went best, and the slowest of all."""
    failed = [request for request in requests if request.ended.failed]
    others = [request for request in requests if not request.ended.failed]
    best = min(((request.ended.status or 0) // 100 for request in others), default=0)
    usual = [request for request in others if (request.ended.status or 0) // 100 == best]
    chosen: dict[Role, Request] = {}
    if usual:
        chosen["typical"] = usual[len(usual) // 2]
    if failed:
        chosen["failed"] = failed[len(failed) // 2]
    if requests[-1] not in chosen.values():
        chosen["slowest"] = requests[-1]
    return chosen


class Trees:
    """Unpacks each chunk once, however many of the wanted requests it holds."""

    def __init__(self, capture: Capture, wanted: Collection[Key]) -> None:
        self._capture = capture
        self._calls: defaultdict[Key, list[Calls]] = defaultdict(list)
        self._spans: defaultdict[Key, list[Span]] = defaultdict(list)
        for data, keys in self._chunks(ChunkKind.CALLS, wanted):
            calls = unpack_calls(data)
            for key in keys:
                self._calls[key].append(calls[calls["run"] == key[1]])
        for data, keys in self._chunks(ChunkKind.EVENTS, wanted):
            runs = {key[1]: key for key in keys}
            for event in unpack_events(data):
                if isinstance(event, Span) and event.run in runs:
                    self._spans[runs[event.run]].append(event)

    def of(self, role: Role, request: Request) -> TracedRequest:
        ended = request.ended
        root = _Branch(ended.name, "request", "", 0, 1, ended.failed, ended.duration)
        placed, unread = self._place_calls(root, self._calls[request.key])
        for span in self._spans[request.key]:
            parent = placed.get(span.call, root)
            parent.add(span.text, span.kind, "", span.start, span.duration, span.failed)
        nodes = _in_order(root)
        slowest = sorted(range(len(nodes)), key=lambda n: -nodes[n].milliseconds)[:MAX_NODES]
        kept = tuple(_with_parents_kept(nodes, {0, *slowest}))
        return TracedRequest(role, ended.status, kept, len(nodes) - len(kept) + unread)

    def _place_calls(self, root: "_Branch", parts: list[Calls]) -> tuple[dict[int, "_Branch"], int]:
        """The branch of each call by its id, and how many calls were too many to read."""
        if not parts:
            return {}, 0
        calls = np.concatenate(parts)
        first = calls[np.argsort(calls["id"])[:MAX_CALLS]]
        columns = ("id", "parent", "symbol", "start", "duration", "outcome")
        placed: dict[int, _Branch] = {}
        for call, parent, symbol, start, duration, outcome in first[list(columns)].tolist():
            above, raised = placed.get(parent, root), outcome == Outcome.RAISED
            if function := self._capture.function_of.get(symbol):
                pauses = function.definitions[0][1].kind == "generator"
                kind: NodeKind = "generator" if pauses else "function"
                above = above.add(function.symbol, kind, function.file, start, duration, raised)
            placed[call] = above
        return placed, len(calls) - len(first)

    def _chunks(self, kind: ChunkKind, wanted: Iterable[Key]) -> Iterator[tuple[bytes, list[Key]]]:
        holding: defaultdict[int, list[Key]] = defaultdict(list)
        for key in wanted:
            for chunk in self._capture.stored.chunks_of_run(kind, *key):
                holding[chunk].append(key)
        return ((self._capture.stored.chunk(chunk), keys) for chunk, keys in holding.items())


@dataclass
class _Branch:
    name: str
    kind: NodeKind
    file: str
    start: int
    calls: int = 0
    errors: int = 0
    duration: int = 0
    below: dict[tuple[str, str], "_Branch"] = field(default_factory=dict)

    def add(
        self, name: str, kind: NodeKind, file: str, start: int, duration: int, failed: bool
    ) -> "_Branch":
        branch = self.below.setdefault((name, file), _Branch(name, kind, file, start))
        branch.calls += 1
        branch.errors += failed
        branch.duration += duration
        return branch


def _in_order(root: _Branch) -> list[CallNode]:
    nodes, pending = [], [(0, root)]
    while pending:
        depth, at = pending.pop()
        name = (_COLUMNS.sub("SELECT … ", at.name) if at.kind == "sql" else at.name)[:MAX_NAME]
        milliseconds = round(at.duration / _NS_PER_MS, 3)
        nodes.append(
            CallNode(name, at.kind, depth, at.calls, int(at.errors), milliseconds, at.file)
        )
        pending += [(depth + 1, b) for b in sorted(at.below.values(), key=lambda b: -b.start)]
    return nodes


def _with_parents_kept(nodes: Sequence[CallNode], chosen: Collection[int]) -> Iterator[CallNode]:
    deepest = 0
    for number, node in enumerate(nodes):
        if node.depth <= deepest:
            deepest = node.depth + (number in chosen)
            if number in chosen:
                yield node
