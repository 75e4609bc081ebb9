"""What the probe tells the exerciser about one request, and about the app's routes.

The exerciser listens on a Unix stream socket. Each app process connects when it first has
something to say, and again after an error. A frame is a 4-byte big-endian length and JSON with a
`type` field. Text in a frame is always valid UTF-8. Frames are never kept.
"""

from typing import Literal

from vinv.messages.base import Message, Record

REQUEST_HEADER = "x-vinv-request"  # a number; the probe answers with `Feedback` when it is over
DESCRIBE_HEADER = "x-vinv-describe"  # a number; the probe answers with `RouteTable`

Location = Literal["path", "query", "header", "cookie", "form", "json", "file"]
Operand = str | int | float | bool | None


class Frame(Record):
    """One call in the user's own code."""

    file: str  # relative to the repo
    line: int
    symbol: str  # module and qualified name
    values: dict[str, str] = {}  # redacted summaries of its arguments


class Fault(Record):
    """The exception that best explains how a request ended."""

    exception: str  # the class's bare name
    message: str  # redacted
    frames: tuple[Frame, ...]  # outermost first; ends at the handler's `def` if none is to blame
    escaped: bool = True  # it left the handler, or came after it; else the handler caught it
    deliberate: bool = False  # the framework's way to answer with a status, and no fault behind it
    after_handler: bool = False
    raised_in: str = ""  # the innermost module, the user's or not
    blocked: bool = False  # caused by a connection or write that containment refused
    raised_by: str = ""  # the innermost function's bare name; with `raised_in`, a library's origin
    unhandled: bool = False  # it reached the framework's last resort, whatever status that gave


class Comparison(Record, array_like=True):
    """`left op right`, as evaluated at one place. For `in`, `right` is a sample of the members."""

    site: int
    op: str  # == != < <= > >= in startswith endswith match
    left: Operand
    right: Operand | tuple[Operand, ...]


class AskedKey(Record, array_like=True):
    location: Location
    key: str  # dotted for nested JSON, with `*` for an array's items


class Feedback(Message):
    request: int
    handler: str | None = None  # the symbol that the framework chose
    handler_ran: bool = False  # observed for the user's handlers, judged by status for a library's
    arms: tuple[int, ...] = ()  # ids of the blocks and branch arms taken; stable for one source
    comparisons: tuple[Comparison, ...] = ()
    asked: tuple[AskedKey, ...] = ()
    fault: Fault | None = None
    blocked: tuple[str, ...] = ()  # destinations that containment refused
    mail: tuple[str, ...] = ()  # texts that the process has composed since its last feedback
    columns: tuple[str, ...] = ()  # that the handler wanted of an uploaded CSV file


class Stack(Message):
    """Where a request is that has not finished; sent every second or so while it lasts."""

    request: int
    frames: tuple[Frame, ...]
    sleeping: bool = False  # inside an explicit sleep


class Field(Record):
    """An input known from a converter, pattern, form or serializer."""

    location: Location
    name: str
    schema: str = "{}"  # JSON Schema, as text
    required: bool = False


class Route(Record):
    method: str
    path: str  # "/items/{id}"
    handler: Frame | None = None  # its `def` line; None when it is not the user's code
    handler_name: str = ""  # module and qualified name, whoever wrote it
    fields: tuple[Field, ...] = ()
    method_guessed: bool = False  # the framework hands every method to this handler


class RouteTable(Message):
    request: int
    framework: str
    routes: tuple[Route, ...]
    openapi_paths: tuple[str, ...] = ()  # where the framework says it serves a schema
