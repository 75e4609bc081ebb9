"""What `run --plan` and `regress` print, over all services."""

from vinv.messages.bank import Diff, Skipped
from vinv.messages.base import Record
from vinv.messages.exploration import PassPlan
from vinv.messages.report import IdentityReport
from vinv.messages.service import ServiceReport


class Plans(Record):
    services: tuple[ServiceReport, ...]
    plans: tuple[PassPlan, ...]


class Regressions(Record):
    services: tuple[ServiceReport, ...]
    diffs: tuple[Diff, ...]
    unchanged: int
    skipped: tuple[Skipped, ...]
    identities: tuple[IdentityReport, ...]
    accepted: bool


class LatestRegress(Record):
    result: Regressions
    finished: str  # ISO 8601, in UTC
    version: int = 1
