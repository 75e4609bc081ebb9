"""Short accounts of a repo's state and of work in the background, sized for an agent."""

from typing import Literal

from vinv.messages.base import Record
from vinv.messages.checks import Check, CheckSummary
from vinv.messages.control import ActorStatus
from vinv.messages.exploration import Progress
from vinv.messages.report import Coverage, Verdict
from vinv.messages.runtime import CaptureInfo
from vinv.messages.service import ServiceReport


class FindingBrief(Record):
    id: str
    kind: str
    unit: str
    file: str | None
    line: int | None
    symbol: str | None
    exception: str | None
    summary: str
    repeats: str


class SweepBrief(Record):
    verdict: Verdict
    requests: int
    units: int
    units_succeeded: int
    coverage: Coverage
    services: tuple[ServiceReport, ...]
    unchecked: tuple[str, ...]
    findings: tuple[FindingBrief, ...]  # the open ones


class Issues(Record):
    findings: tuple[FindingBrief, ...]
    open_by_kind: dict[str, int]
    reported_failing: tuple[Check, ...]  # by `vinv_ingest_run`; vinv did not observe these
    unchecked: tuple[str, ...]


class StoredCounts(Record):
    findings: dict[str, int]  # by state
    captures: tuple[CaptureInfo, ...]
    checks: CheckSummary
    unchecked: tuple[str, ...]


class JobStatus(Record):
    job_id: str
    kind: Literal["sweep", "fix", "replay", "verify", "index"]
    state: Literal["queued", "running", "done", "failed"]
    progress: Progress | None = None
    result: Record | None = None
    error: str | None = None


class SessionStatus(Record):
    repo: str
    running: bool
    actors: tuple[ActorStatus, ...]
    last_sweep: SweepBrief
    jobs: tuple[JobStatus, ...]  # those not finished
