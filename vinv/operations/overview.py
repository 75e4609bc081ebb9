"""The repo's state in brief. These reads start nothing."""

from collections import Counter
from collections.abc import Iterable

import msgspec
from anyio import to_thread

from vinv.messages.finding import Finding
from vinv.messages.overview import (
    FindingBrief,
    Issues,
    JobStatus,
    SessionStatus,
    StoredCounts,
    SweepBrief,
)
from vinv.messages.report import Report
from vinv.operations import checks, findings, runtime
from vinv.operations.status import status
from vinv.workspace.layout import Workspace


def brief(report: Report) -> SweepBrief:
    return SweepBrief(
        verdict=report.verdict,
        requests=report.requests,
        units=len(report.units),
        units_succeeded=sum(unit.succeeded for unit in report.units),
        coverage=report.coverage,
        services=report.services,
        unchecked=report.unchecked,
        findings=_open(report.findings),
    )


async def session_status(
    workspace: Workspace, service: str | None, jobs: tuple[JobStatus, ...]
) -> SessionStatus:
    tree = await status(workspace)
    report = await to_thread.run_sync(findings.current_report, workspace, service)
    return SessionStatus(str(workspace.root), tree.running, tree.actors, brief(report), jobs)


def issues(workspace: Workspace, service: str | None, kind: str | None) -> Issues:
    report = findings.current_report(workspace, service)
    failing = checks.summary(workspace).failing
    unserved = [f"{s.name} {s.state}: {s.reason}" for s in report.services if s.state != "served"]
    return Issues(
        findings=_open(f for f in report.findings if f.kind == kind or not (kind or f.advice)),
        open_by_kind=dict(Counter(each.kind for each in _open(report.findings))),
        reported_failing=tuple(check for check in failing if service in (None, check.service)),
        unchecked=(*unserved, *report.unchecked),
    )


def stored_counts(workspace: Workspace) -> StoredCounts:
    report = findings.current_report(workspace)
    return StoredCounts(
        findings=dict(Counter(finding.state for finding in report.findings)),
        captures=runtime.captures(workspace).captures,
        checks=checks.summary(workspace),
        unchecked=report.unchecked,
    )


def _open(every: Iterable[Finding]) -> tuple[FindingBrief, ...]:
    still_open = [finding for finding in every if finding.state == "open"]
    return msgspec.convert(still_open, tuple[FindingBrief, ...], from_attributes=True)
