"""Checks that someone else ran and told vinv about. They are claims, never findings."""

from vinv.messages.base import Record


class Check(Record):
    endpoint: str
    name: str
    passed: bool
    unit_kind: str | None = None
    service: str | None = None
    category: str | None = None
    status: int | None = None
    latency_ms: float | None = None
    severity: str | None = None
    detail: str | None = None
    round: int | None = None


class CheckRun(Record):
    source: str
    recorded: str  # ISO 8601, in UTC
    checks: tuple[Check, ...]
    version: int = 1


class CheckSummary(Record):
    """A check is its service, endpoint and name; its latest result is the one that counts."""

    runs: int
    endpoints: int
    passed: int
    failed: int
    failing: tuple[Check, ...]


class Ingested(Record):
    recorded: int
    newly_failing: tuple[Check, ...]
    newly_passing: tuple[Check, ...]
    totals: CheckSummary
