"""Which reactions to a fault are defects.

Passing a failure on to the caller is the usual, correct thing. A defect is code that trips over
the fault in its own way, or that lets through what it meant or promised to deal with.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from vinv.messages.base import Record
from vinv.messages.campaign import Outcome
from vinv.messages.feedback import Frame
from vinv.messages.steering import Point

CAUSES = {
    ("http", "refused"): "a refused connection",
    ("http", "timeout"): "an HTTP time-out",
    ("http", "unavailable"): "a 503 with an HTML page",
    ("http", "empty"): "an empty HTTP answer",
    ("http", "truncated"): "an HTTP answer that is cut short",
    ("database", "error"): "a lost database connection",
    ("file", "error"): "a disk error",
    ("file", "empty"): "an empty file",
    ("file", "truncated"): "a file that is cut short",
    ("stream", "timeout"): "a stream that times out",
    ("stream", "empty"): "an empty stream",
    ("stream", "truncated"): "a stream that is cut short",
}
_SLIPS = frozenset(
    {"UnboundLocalError", "NameError", "AttributeError", "TypeError", "IndexError", "KeyError"}
    | {"ZeroDivisionError", "StopIteration", "RecursionError"}
)
_SLIP_MESSAGES = re.compile(r"values to unpack|unpack\w* requires|empty sequence|iterable is empty")
_SLIPS_ANYWHERE = re.compile(r"NoneType|generator raised StopIteration")
_NEVER_RAISES = re.compile(r"\b(never|does not|doesn't|will not|won't) (raise|throw)s?[.,;:]", re.I)
_DEALS_WITH = r"\b(returns?|raises?|falls? back|none|default)\b[^.]{0,80}\b"
_PROMISES = {
    "transport": re.compile(_DEALS_WITH + r"(any (error|failure)|unreachable|unavailable)", re.I),
    "data": re.compile(_DEALS_WITH + r"(any (error|failure)|malformed|corrupt|truncated)", re.I),
}


class Trial(Record):
    """What the guest's `faults` tasks answer."""

    outcome: Outcome
    in_own_code: bool = False  # that is where the exception began
    points: tuple[Point, ...] = ()
    reached: bool = False
    joined: str | None = None  # the result's texts, run together
    items: int = 0


@dataclass(frozen=True)
class Escape:
    """An exception that got out, which nobody raised on purpose or documented."""

    exception: str
    message: str
    frames: tuple[Frame, ...]
    in_own_code: bool

    @property
    def origin(self) -> tuple[object, ...]:
        return self.exception, *((frame.file, frame.line) for frame in self.frames[-1:])

    @property
    def is_slip(self) -> bool:
        """A programming error, rather than news of the fault."""
        own = self.exception in _SLIPS or _SLIP_MESSAGES.search(self.message)
        return bool((self.in_own_code and own) or _SLIPS_ANYWHERE.search(self.message))


def escape_of(trial: Trial) -> Escape | None:
    raised = trial.outcome.raised
    if raised is None or trial.outcome.state != "raised":
        return None
    if raised.deliberate or raised.documented or raised.blocked or not raised.frames:
        return None
    return Escape(raised.exception, raised.message, raised.frames, trial.in_own_code)


def complaint(
    boundary: str, fault: str, reactions: Mapping[str, Escape | None], doc: str = ""
) -> str | None:
    """`reactions` are those to each fault at one point; None where it was dealt with."""
    if (escape := reactions[fault]) is None:
        return None
    cause = CAUSES[boundary, fault]
    happened = f"{escape.exception}: {escape.message}" if escape.message else escape.exception
    if escape.is_slip:
        return f"after {cause}, {happened}"
    is_data = fault in ("empty", "truncated") and boundary != "database"
    doc = " ".join(doc.split()) + "."
    if _NEVER_RAISES.search(doc) or _PROMISES["data" if is_data else "transport"].search(doc):
        return f"its docstring says that it deals with {cause}, but it lets out {happened}"
    if (boundary, fault) == ("http", "timeout") and reactions.get("refused", escape) is None:
        return f"it deals with a refused connection, but not with its own time-out: {happened}"
    return None
