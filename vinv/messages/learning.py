"""What vinv has learned in one repo about evidence packs and about search."""

from typing import Literal

from vinv.messages.advice import Interval
from vinv.messages.base import Record

DEFAULT_TOP_K = 5

PolicyEvent = Literal["start", "promoted", "adopted", "rolled-back", "reset"]
ConditionName = Literal["samples", "pulls", "ess", "clipping", "gain", "epochs", "luck"]


class Policy(Record):
    """How many results a query gets when its caller does not say. The latest stands."""

    generation: int = 0  # rises with each change; a reward counts only within its query's
    top_k: int = DEFAULT_TOP_K
    canary: int | None = None
    event: PolicyEvent = "start"
    detail: str = ""
    at: float = 0.0  # seconds since 1970
    version: int = 1


class Condition(Record):
    name: ConditionName
    holds: bool | None  # None if there is too little to judge it by, which also blocks
    detail: str


class Gains(Record):
    """A candidate's mean reward less the incumbent's, by each off-policy estimator."""

    ips: Interval
    snips: Interval
    doubly_robust: Interval


class Candidate(Record):
    top_k: int
    pulls: int
    gains: Gains | None
    conditions: tuple[Condition, ...]

    @property
    def blockers(self) -> tuple[Condition, ...]:
        return tuple(condition for condition in self.conditions if not condition.holds)


class Retrieval(Record):
    summary: str
    promoted: bool  # a canary is out, or has been adopted
    reasons: tuple[str, ...]  # each condition that blocks a candidate
    top_k: int
    canary: int | None
    rewards: int  # all that the ledger holds
    joined: int  # those that count now
    left_out: dict[str, int]  # the rest, by reason
    candidates: tuple[Candidate, ...]
    history: tuple[Policy, ...]


class ArmStanding(Record):
    name: str
    decisions: int
    outcomes: int
    reward: Interval | None  # its posterior; None with no outcome
    propensity: float  # its chance in the next episode


class Effect(Record):
    factor: Literal["runtime", "depth"]
    verdict: Literal["helps", "hurts", "unclear", "not-enough-data"]
    change: Interval | None  # in reward
    summary: str


class Packs(Record):
    summary: str
    decisions: int  # episodes whose arm was drawn
    outcomes: int  # those that count
    left_out: dict[str, int]  # the rest, by reason
    arms: tuple[ArmStanding, ...]
    effects: tuple[Effect, ...]


class Learning(Record):
    enabled: bool
    packs: Packs
    retrieval: Retrieval
    notes: tuple[str, ...] = ()
    schema: int = 1
