"""What a traced process is told, and the events that it writes beside its calls.

Times are nanoseconds. `run` and `call` numbers are unique within one writer, and 0 means none.
Ids of files, symbols and types are the same in every process that runs the same source.
"""

from typing import Literal

from vinv.messages.base import Message, Record
from vinv.messages.feedback import Frame
from vinv.messages.finding import Finding


class TraceOptions(Record):
    """What a traced process is told. All paths are absolute."""

    root: str  # modules under it are the user's own, apart from environments
    spool_dir: str
    cache_dir: str | None = None  # rewritten bytecode
    feedback_socket: str | None = None  # also turns on branch arms and comparison operands
    block_network: bool = False  # refuse connections, except to `allowed_ports` on loopback
    allowed_ports: tuple[int, ...] = ()
    secrets: tuple[str, ...] = ()  # exact values to redact wherever they appear
    spool_limit: int = 1 << 30  # bytes waiting in `spool_dir`; past it, records are dropped
    allocations: bool = False  # measure each call's net allocation, with tracemalloc


class TracedCommand(Record):
    """How `vinv trace` ended."""

    capture: str
    status: int  # the command's exit code, or minus the signal that ended it
    recorded: bool  # whether any of the user's code ran under the probe
    findings: tuple[Finding, ...] = ()  # those it made or closed


class Symbol(Record, array_like=True):
    """A function or method."""

    id: int
    name: str  # qualified, without the module
    first_line: int  # its `def`
    last_line: int
    parameters: tuple[str, ...]  # those summarised, in order: the first six after self or cls
    lines: tuple[int, ...]  # its own statements, without those of functions inside it
    kind: Literal["function", "coroutine", "generator"]


class Failure(Record):
    exception: str  # the class's bare name
    message: str  # redacted
    frames: tuple[Frame, ...]  # the user's own, outermost first; may be empty
    raised_in: str = ""  # the innermost module, the user's or not


class SpoolEvent(Message, array_like=True):
    """Written as a JSON array: the class's name, then its fields."""


class SourceFile(SpoolEvent):
    """One version of one file, announced by each process that loads it."""

    id: int
    path: str  # relative to the repo
    module: str
    source_hash: str
    lines: tuple[int, ...]  # every line that can be reported
    symbols: tuple[Symbol, ...]


class TypeName(SpoolEvent):
    id: int
    name: str  # qualified by its module, unless it is a builtin


class RunStarted(SpoolEvent):
    """A request or test began. With no `RunEnded`, it hung or its process died."""

    run: int
    name: str
    start: int


class RunEnded(SpoolEvent):
    run: int
    name: str  # replaces the name that it started with
    start: int
    duration: int
    failed: bool
    status: int | None
    rss: int  # the process's resident bytes afterwards
    error: Failure | None


class Raised(SpoolEvent):
    """An exception first left a user function. It may have been caught further up."""

    run: int
    call: int
    symbol: int
    line: int
    exception: str
    message: str


class Crashed(SpoolEvent):
    """An exception that nothing caught ended the process or a thread."""

    run: int
    start: int
    error: Failure


class Span(SpoolEvent):
    """A SQL statement without its values, or an outbound call such as `GET http://host/path`."""

    kind: Literal["sql", "http"]
    text: str
    run: int
    call: int
    symbol: int
    file: str  # the user's line that caused it; empty if there is none on the stack
    line: int
    start: int
    duration: int
    failed: bool


class Logged(SpoolEvent):
    run: int
    call: int
    symbol: int
    start: int
    level: int
    logger: str
    message: str  # redacted
    error: Failure | None


Event = SourceFile | TypeName | RunStarted | RunEnded | Raised | Crashed | Span | Logged
