"""One endpoint at a time: what was sent to it, what it answered, and what ran in between."""

from typing import Literal

from vinv.messages.base import Record
from vinv.messages.report import UnitReport

NodeKind = Literal["request", "function", "generator", "sql", "http"]


class Exchange(Record):
    """One request and its answer, as redacted text that is cut short."""

    identity: str
    status: int  # 0 for no answer
    milliseconds: float
    cause: str = ""  # the kind of hostile input in it
    failed: bool = False  # it showed a defect
    path: str = ""  # these three are JSON objects, or empty
    query: str = ""
    headers: str = ""
    encoding: str = "none"
    body: str = ""
    media_type: str = ""
    answer: str = ""


class Tried(Record):
    statuses: dict[int, int] = {}  # how often each was answered
    exchanges: tuple[Exchange, ...] = ()


class TriedInPass(Record):
    """Of one service."""

    capture: str
    units: dict[str, Tried]
    version: int = 1


class CallNode(Record):
    """Calls of one function from one caller, or runs of one statement, added together."""

    name: str
    kind: NodeKind
    depth: int
    calls: int
    errors: int
    milliseconds: float
    file: str = ""


class TracedRequest(Record):
    role: Literal["typical", "slowest", "failed"]
    status: int | None
    nodes: tuple[CallNode, ...]  # the tree, each node before its children
    omitted: int = 0


class Latency(Record):
    """Inside the service, under the tracer."""

    requests: int
    median_ms: float
    p95_ms: float
    max_ms: float
    edges_ms: tuple[float, ...]  # of the histogram's bins, which widen geometrically
    counts: tuple[int, ...]


class Listing(Record):
    """A function's source, and which of its lines ran in the whole capture."""

    symbol: str
    file: str
    first_line: int
    text: tuple[str, ...]  # empty once the file has changed
    ran: tuple[int, ...]
    missed: tuple[int, ...]


class Stop(Record):
    unit: UnitReport
    tried: Tried = Tried()
    latency: Latency | None = None
    requests: tuple[TracedRequest, ...] = ()
    listings: tuple[int, ...] = ()  # indexes into the journey's


class Journey(Record):
    stops: tuple[Stop, ...] = ()
    listings: tuple[Listing, ...] = ()
    notes: tuple[str, ...] = ()
