"""Answers about what traced code did. Each names the capture it was read from."""

from typing import Literal

from vinv.messages.base import Record
from vinv.messages.feedback import Frame

Direction = Literal["both", "up", "down"]
# The tracer saw the call; the source names its target; or only a method's name suggests it.
Evidence = Literal["observed", "static", "guessed"]


class CaptureInfo(Record):
    """One traced command, or one start of a service."""

    id: str
    label: str
    command: str
    started: str  # ISO 8601, in UTC
    finished: bool
    calls: int
    runs: int  # tests, requests and scripts
    failed_runs: int
    dropped: int  # records that the tracer could not keep; every count is then a lower bound
    stale: bool = False  # source that it ran has changed since
    changed_files: tuple[str, ...] = ()  # the first few


class Captures(Record):
    captures: tuple[CaptureInfo, ...]  # newest first


class Answer(Record, kw_only=True):
    capture: CaptureInfo | None  # None when callers were read from the source alone
    stale: bool = False
    notes: tuple[str, ...] = ()  # what limits this answer, and what to do about it


class Place(Record):
    symbol: str
    file: str
    line: int


class SymbolAnswer(Answer, kw_only=True):
    symbol: str
    file: str
    line: int
    calls: int  # 0: it exists, but never ran


class FailedRuns(Record):
    """Failed runs that share an exception and a place."""

    run: str  # the first of them
    runs: int
    message: str  # opens with the exception
    file: str | None = None
    line: int | None = None


class SuspectLine(Record):
    line: int
    score: float  # Ochiai
    failed: int
    passed: int
    text: str = ""  # empty once the file has changed


class Suspect(Record):
    symbol: str
    file: str
    line: int  # its most suspect line
    score: float
    ochiai: float  # of the function as a whole
    failed: int  # failed runs that ran it
    passed: int
    on_stack: int  # failed runs whose exception came through it
    lines: tuple[SuspectLine, ...] = ()
    messages: tuple[str, ...] = ()


class Suspects(Answer, kw_only=True):
    failed_runs: int
    passed_runs: int
    suspects: tuple[Suspect, ...] = ()
    failures: tuple[FailedRuns, ...] = ()
    omitted: int = 0


class Count(Record):
    value: str
    count: int


class TypeCount(Record):
    type: str
    count: int
    range: str  # such as "-1 to 40" or "length 0 to 12"


class ValueProfile(Record):
    name: str
    types: tuple[TypeCount, ...]  # over every call
    common: tuple[Count, ...]  # over the sampled calls; equal strings are known by their hash
    omitted_types: int = 0


class Values(SymbolAnswer, kw_only=True):
    sampled: int = 0  # the newest calls, which `common` counts
    arguments: tuple[ValueProfile, ...] = ()
    returns: ValueProfile | None = None
    raises: tuple[Count, ...] = ()


class Chain(Record):
    """One real call of the symbol, with the calls that led to it."""

    run: str
    run_failed: bool
    frames: tuple[Frame, ...]  # outermost first
    returned: str | None = None
    raised: str | None = None
    truncated: bool = False  # more callers lie above the first frame
    events: tuple[str, ...] = ()  # the call's last SQL statements, outbound calls and log lines


class Slice(SymbolAnswer, kw_only=True):
    chains: tuple[Chain, ...] = ()  # failures first


class FunctionUse(Place):
    calls: int
    errors: int
    total_ms: float


class Usage(Answer, kw_only=True):
    """How much one symbol ran, or with no symbol, all of the application."""

    symbol: str | None = None
    file: str | None = None
    line: int | None = None
    calls: int = 0
    errors: int = 0  # calls that ended in an exception, whether or not a caller caught it
    total_ms: float = 0.0
    mean_ms: float | None = None
    max_ms: float | None = None
    lines_run: int = 0
    lines_total: int = 0
    missed_lines: tuple[int, ...] = ()
    symbols_run: int = 0
    symbols_total: int = 0
    functions: tuple[FunctionUse, ...] = ()  # those that took longest
    never_ran: tuple[Place, ...] = ()  # the first few


class Caller(Place):
    calls: int
    errors: int
    edge: Evidence = "observed"


class Callers(SymbolAnswer, kw_only=True):
    callers: tuple[Caller, ...] = ()
    outside_calls: int = 0  # made by a framework or at a module's top level, under no function
    omitted: int = 0


class Reached(Place):
    hops: int
    edge: Evidence = "observed"  # the weakest on the best way to it


class BlastRadius(SymbolAnswer, kw_only=True):
    direction: Direction = "both"
    callers: tuple[Reached, ...] = ()  # nearest first
    callees: tuple[Reached, ...] = ()
    total_callers: int = 0
    total_callees: int = 0


class EntryPoint(Place):
    """A function that outside code called, and the shortest way from it to the symbol."""

    path: tuple[str, ...]


class Trigger(Record):
    """Tests, requests or scripts of one name that ran the symbol."""

    run: str
    runs: int
    failed: int


class Why(SymbolAnswer, kw_only=True):
    entry_points: tuple[EntryPoint, ...] = ()
    triggers: tuple[Trigger, ...] = ()  # failed ones first
    total_entry_points: int = 0
    total_triggers: int = 0


class Related(Place):
    score: float  # its share of a random walk over observed calls that restarts at the seeds
    hops: int


class Relevant(Answer, kw_only=True):
    seeds: tuple[Place, ...]
    symbols: tuple[Related, ...] = ()
    omitted: int = 0
