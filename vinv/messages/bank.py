"""The regression bank of one service, and what replaying it showed."""

from typing import Literal

from vinv.messages.base import Record
from vinv.messages.case import Case
from vinv.messages.login import LoginPlan
from vinv.messages.report import IdentityReport

DiffKind = Literal["behavior", "contract", "perf", "environment"]
Direction = Literal["degraded", "improved"]


class Baseline(Record):
    """What one step answered. Volatile and secret fields have a type here, but no value."""

    status: int  # 0 for no answer
    earned: bool = False  # it answered normally, and alike, twice; else only the status is kept
    media_type: str = ""
    types: dict[str, tuple[str, ...]] = {}  # by JSON pointer, with `*` for an array's items
    values: dict[str, str] = {}  # JSON text, or `#` and a digest, by JSON pointer
    milliseconds: float = 0.0


class BankedCase(Record):
    case: Case
    baselines: tuple[Baseline, ...] = ()  # one for each step
    batch: int = 0  # the cases of a batch run in order, after one reset
    source: str = ""  # a digest of the code that earned the baselines
    taken_at: float = 0.0
    arms: tuple[int, ...] = ()  # what it reached, which means something only in that source


class Invariant(Record):
    """Something that held in every normal answer of one unit."""

    unit: str
    pointer: str
    rule: Literal["never-null", "range", "one-of", "length", "ascending", "descending"]
    support: int
    source: str
    low: float = 0
    high: float = 0
    members: tuple[str, ...] = ()

    @property
    def confidence(self) -> float:
        """(s + 1) / (n + 2), where s is n: one counterexample ends an invariant."""
        return (self.support + 1) / (self.support + 2)


class Refusal(Record):
    """A step of a banked case that was closed to another identity."""

    case: Case
    index: int
    identity: str
    status: int
    source: str


class Bank(Record):
    cases: tuple[BankedCase, ...] = ()
    invariants: tuple[Invariant, ...] = ()
    login: LoginPlan = LoginPlan()
    left_out: tuple[str, ...] = ()  # units that answered normally, with no time left to bank them
    version: int = 1
    refusals: tuple[Refusal, ...] = ()
    outbound: tuple[Case, ...] = ()  # these end in a request that tried to reach another host


class Diff(Record):
    kind: DiffKind
    unit: str
    direction: Direction
    detail: str
    case_name: str = ""  # of a case that the user wrote; accepting does not settle those
    reproduce: str = ""
    service: str = ""


class Skipped(Record):
    """A case that could not be judged."""

    unit: str
    reason: str


class Regression(Record):
    diffs: tuple[Diff, ...] = ()
    unchanged: int = 0  # cases
    skipped: tuple[Skipped, ...] = ()
    identities: tuple[IdentityReport, ...] = ()
    accepted: Bank = Bank()  # the bank with today's answers as its baselines

    @property
    def degraded(self) -> bool:
        return any(diff.direction == "degraded" for diff in self.diffs)
