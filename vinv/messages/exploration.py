"""One pass over one service: what the exerciser is given, says on the way, and hands back."""

from typing import Literal

from vinv.messages.bank import Bank
from vinv.messages.base import Message, Record
from vinv.messages.finding import Finding
from vinv.messages.journey import Tried
from vinv.messages.report import IdentityReport, UnitReport
from vinv.messages.scenarios import Scenario
from vinv.messages.settings import IgnoreSettings

HANG_S = 10.0  # a request that is silent for this long hangs


class Evidence(Record):
    """The bandit's rewards for one strategy on one unit."""

    unit: str
    strategy: str
    wins: float
    losses: float


class Cursor(Record):
    """Enough to carry a pass on in a new process, from a reset world."""

    item: str = ""  # the piece of work in hand; three crashes on one quarantine it
    finished: tuple[str, ...] = ()
    seconds: float = 0.0
    requests: int = 0
    units: tuple[UnitReport, ...] = ()


class PassOrder(Record):
    budget_s: float
    seed: int
    ignore: IgnoreSettings = IgnoreSettings()
    known: tuple[Finding, ...] = ()  # earlier findings of this service, to check again
    evidence: tuple[Evidence, ...] = ()  # as the last pass left it
    bank: Bank = Bank()
    cursor: Cursor = Cursor()
    quarantined: tuple[str, ...] = ()
    hang_s: float = HANG_S
    scenarios: tuple[Scenario, ...] = ()  # an agent's, played like the user's own cases


class Progress(Message):
    """At least once a second while the pass advances. The watchdog relies on it."""

    service: str
    phase: str
    requests: int = 0
    units_total: int = 0
    units_succeeded: int = 0


class Found(Message):
    """A finding, when first seen and again whenever it changes. The last word stands."""

    finding: Finding


class Checkpoint(Message):
    cursor: Cursor


PassEvent = Progress | Found | Checkpoint


class PassResult(Record):
    units: tuple[UnitReport, ...] = ()
    requests: int = 0
    identities: tuple[IdentityReport, ...] = ()
    limits: tuple[str, ...] = ()  # such as blocked connections; they do not change the exit code
    unchecked: tuple[str, ...] = ()  # such as a failed login; never lets the run pass
    evidence: tuple[Evidence, ...] = ()
    bank: Bank = Bank()
    tried: dict[str, Tried] = {}  # by unit


class PlannedInput(Record):
    location: str  # path, query, headers or body
    name: str  # dotted, with `*` for an array's items
    kind: str
    required: bool = False
    example: str = ""  # the first value to be sent, as JSON


class PlannedUnit(Record):
    id: str
    handler: str = ""
    inputs: tuple[PlannedInput, ...] = ()
    skipped: str | None = None  # why it would be left alone


class PassPlan(Record):
    """What a pass would start from. Keys that handlers ask for are learned only by running."""

    service: str
    framework: str = ""
    units: tuple[PlannedUnit, ...] = ()
    identities: tuple[IdentityReport, ...] = ()
    scenarios: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()


class ReplayResult(Record):
    """What became of a finding's case, run from a reset world."""

    outcome: Literal["fails", "gone", "could-not-check"]
    detail: str
    finding: Finding | None = None  # how it fails today
