"""The document that `run` and `findings` print, kept at `.vinv/reports/findings.json`."""

from typing import Literal

from vinv.messages.base import Record
from vinv.messages.campaign import CampaignReport
from vinv.messages.finding import Finding
from vinv.messages.remote import Write
from vinv.messages.service import ServiceReport

Verdict = Literal["fine", "problems-found", "could-not-check"]
EXIT_CODES: dict[Verdict, int] = {"fine": 0, "problems-found": 1, "could-not-check": 2}
IGNORED = "it is ignored in the settings"  # a unit's reason


class UnitReport(Record):
    id: str
    calls: int = 0
    succeeded: bool = False
    service: str = ""
    reason: str | None = None  # why it never succeeded
    median_ms: float | None = None


class Coverage(Record):
    lines_run: int = 0
    lines_total: int = 0
    symbols_run: int = 0
    symbols_total: int = 0


class IdentityReport(Record):
    name: str
    logged_in: bool
    detail: str  # how it logged in, or why it could not
    service: str = ""


class Report(Record):
    schema: int = 1
    services: tuple[ServiceReport, ...] = ()
    units: tuple[UnitReport, ...] = ()
    requests: int = 0
    coverage: Coverage = Coverage()
    findings: tuple[Finding, ...] = ()
    identities: tuple[IdentityReport, ...] = ()
    unchecked: tuple[str, ...] = ()  # work that was skipped; with no defect found, exit 2
    leftovers: tuple[Write, ...] = ()  # what `--allow-writes` could not remove
    seconds: float = 0.0
    seed: int | None = None
    campaign: CampaignReport | None = None

    @property
    def verdict(self) -> Verdict:
        # Earlier findings say nothing about code that would not even start.
        if self.services and not any(service.state == "served" for service in self.services):
            return "could-not-check"
        if any(finding.state == "open" and finding.is_defect for finding in self.findings):
            return "problems-found"
        return "could-not-check" if self.unchecked else "fine"
