import hashlib
from typing import Literal

from vinv.messages.advice import ADVICE_KINDS, Advice
from vinv.messages.base import Record
from vinv.messages.case import Case
from vinv.messages.feedback import Frame
from vinv.messages.login import LoginPlan
from vinv.messages.probe import Probe

FindingState = Literal["open", "fixed", "ignored"]
Repeats = Literal["confirmed", "flaky", "unconfirmed"]


class SourceLine(Record):
    number: int
    text: str


class Breach(Record):
    """How a body breaks its schema, in terms that a test with no schema can check."""

    keys: tuple[str, ...]  # with `*` for an array's items
    found: str  # "missing", or the name of the Python type that it must not parse to


class Finding(Record):
    id: str
    kind: str
    unit: str
    summary: str
    state: FindingState = "open"
    service: str = ""
    file: str | None = None
    line: int | None = None
    symbol: str | None = None
    exception: str | None = None
    reproduce: str = ""  # shell lines, login included, with placeholders for credentials
    repeats: Repeats = "unconfirmed"
    cause: str = ""  # the kind of input behind it, such as "a NUL byte"; groups the display
    status: int | None = None
    frames: tuple[Frame, ...] = ()
    excerpt: tuple[SourceLine, ...] = ()
    case: Case | None = None  # None for what was only observed, as by `vinv trace`
    login: LoginPlan = LoginPlan()
    answered: bool = True  # False if the connection dropped or timed out, whatever the status
    breach: Breach | None = None
    trigger: int | None = None  # the step that carries the hostile value; a fix may refuse it
    probe: Probe | None = None  # in place of a case, from one of the campaign's oracles
    advice: Advice | None = None  # for the kinds that `vinv profile` finds

    @property
    def is_defect(self) -> bool:
        return self.kind not in ADVICE_KINDS


def finding_id(*origin: object) -> str:
    """Name an origin. Pass the failing line's text, never its number, so that the id can move."""
    return hashlib.sha256(ascii(origin).encode()).hexdigest()[:6]
