"""Everything that the HTML report shows, and what its form sends back."""

from vinv.messages.advice import Gain
from vinv.messages.base import Record
from vinv.messages.case import ANONYMOUS, Encoding
from vinv.messages.code_map import CodeMap
from vinv.messages.dead_code import DeadCode
from vinv.messages.episode import Episode
from vinv.messages.journey import Journey
from vinv.messages.learning import Learning
from vinv.messages.outcomes import LatestRegress
from vinv.messages.remote import Write
from vinv.messages.report import Report, Verdict


class Dossier(Record):
    repo: str  # the name of its folder
    vinv: str  # the release that wrote this
    written: str  # ISO 8601, in UTC
    verdict: Verdict
    report: Report
    traced: str | None = None  # when the latest pass began
    steps: dict[str, tuple[str, ...]] = {}  # of each finding's case, by its id
    edited: tuple[str, ...] = ()  # findings whose line is no longer in its place
    episodes: tuple[Episode, ...] = ()  # newest first
    gains: tuple[Gain, ...] = ()
    unprofiled: tuple[str, ...] = ()  # what the latest profile could not check
    regress: LatestRegress | None = None
    writes: tuple[Write, ...] = ()
    journey: Journey = Journey()
    code_map: CodeMap = CodeMap()
    dead: DeadCode = DeadCode()
    learning: Learning | None = None
    notes: tuple[str, ...] = ()
    version: int = 1


class CaseDraft(Record, forbid_unknown_fields=True):
    """A case of one step, as typed."""

    name: str
    request: str
    service: str = ""
    identity: str = ANONYMOUS
    status: int | None = None
    path: str = ""  # these three are JSON objects, or blank
    query: str = ""
    headers: str = ""
    encoding: Encoding = "none"
    body: str = ""
