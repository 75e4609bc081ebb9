"""What could be won back, and what was."""

from typing import Literal

from vinv.messages.base import Record

WASTE_KINDS = (
    "hotspot",
    "repeated-query",
    "blocking-call",
    "cache-candidate",
    "leak",
    "throughput-ceiling",
)
ADVICE_KINDS = (*WASTE_KINDS, "signature-drift")  # these never set exit code 1

Measure = Literal["time", "time-under-load", "retained-memory", "peak-memory"]
GainOutcome = Literal["proven", "wrong", "no-faster", "too-noisy", "not-measured"]


class Interval(Record):
    estimate: float
    low: float
    high: float
    confidence: float = 0.95


class Series(Record):
    """Points to plot: queries by rows, bytes by requests, or throughput by clients."""

    x_label: str
    y_label: str
    x: tuple[float, ...]
    y: tuple[float, ...]
    fitted: tuple[float, ...] = ()  # the model's value at each x


class Scaling(Record):
    """The Universal Scalability Law: X(n) = rate n / (1 + contention (n-1) + coherency n (n-1))."""

    rate: float  # requests a second, for one client
    contention: float
    coherency: float
    ceiling: float  # the most requests a second within the sweep, by the fit


class Advice(Record):
    """The figures behind a finding of one of the `WASTE_KINDS`."""

    saving: float  # predicted, for one request: the most that a fix could win
    saving_unit: Literal["ms", "bytes"]
    share: float  # of what the request costs now, from 0 to 1
    evidence: tuple[str, ...]  # sentences
    measure: Measure = "time"  # what `vinv optimize` compares
    capture: str | None = None  # set when it comes from `vinv trace`, and so is an estimate
    interval: Interval | None = None  # of `saving`
    series: Series | None = None
    scaling: Scaling | None = None
    clients: int = 1

    @property
    def rank(self) -> tuple[bool, float]:
        """Sorts the largest saving first, and time before memory."""
        return self.saving_unit != "ms", -self.saving


class Gain(Record):
    """One patch, measured against the code before it. Gains are shares: 0.25 is a quarter less."""

    finding: str
    unit: str
    measure: Measure
    outcome: GainOutcome
    detail: str
    predicted: float | None = None  # None if the finding predicted another measure
    interval: Interval | None = None
    before: float | None = None  # for one request, in ms or bytes
    after: float | None = None
    pairs: int = 0
    version: int = 1
