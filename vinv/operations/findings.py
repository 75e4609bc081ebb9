"""The findings as they stand. These reads start nothing."""

import difflib
import os

import msgspec
from msgspec.structs import replace

from vinv.ledger.ledger_reader import read_findings, read_latest_report
from vinv.messages.codec import to_json
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.messages.report import Report
from vinv.workspace.layout import Workspace
from vinv.workspace.settings import load_settings

NO_RUN_YET = "No `vinv run` has finished in this repo yet."


def current_report(workspace: Workspace, service: str | None = None) -> Report:
    """The latest pass, with every finding of any pass in its present state."""
    report = read_latest_report(workspace) or Report(unchecked=(NO_RUN_YET,))
    findings = _findings(workspace)
    if service is None:
        return replace(report, findings=findings)
    known = {s.name for s in report.services} | {f.service for f in findings if f.service}
    if service not in known:
        names = ", ".join(sorted(known)) or "none"
        raise VinvError(
            f"No service named {service} has been run here.", f"Those that have: {names}."
        )
    services = tuple(each for each in report.services if each.name == service)
    return replace(
        report,
        services=services,
        units=tuple(unit for unit in report.units if unit.service == service),
        identities=tuple(each for each in report.identities if each.service == service),
        findings=tuple(finding for finding in findings if finding.service == service),
        unchecked=report.unchecked if services else (f"The latest run left {service} out.",),
    )


def with_findings(workspace: Workspace, report: Report) -> Report:
    """A pass's report, with the findings of its services and those seen by `vinv trace`."""
    services = {"", *(service.name for service in report.services)}
    return replace(report, findings=tuple(f for f in _findings(workspace) if f.service in services))


def find(workspace: Workspace, finding_id: str) -> Finding:
    """By its id, or any prefix that only it has."""
    findings = {finding.id: finding for finding in _findings(workspace)}
    wanted = finding_id.strip().lower()
    matches = [known for known in findings if wanted and known.startswith(wanted)]
    if len(matches) == 1:
        return findings[matches[0]]
    near = matches or difflib.get_close_matches(wanted, findings, n=3)
    raise VinvError(
        f"{'Several findings match' if matches else 'There is no finding'} {finding_id!r}.",
        f"Did you mean {' or '.join(near)}?" if near else "`vinv findings` lists them.",
    )


def save_report(workspace: Workspace, report: Report) -> None:
    """Readers of `findings.json` see the old document or the new one, never half of one."""
    target = workspace.report_file
    target.parent.mkdir(exist_ok=True)
    draft = target.with_suffix(f".{os.getpid()}.tmp")
    draft.write_bytes(msgspec.json.format(to_json(report)) + b"\n")
    draft.replace(target)


def as_pytest(workspace: Workspace, findings: list[Finding]) -> str:
    from vinv.campaign.export import pytest_tests
    from vinv.exercise.export import pytest_file

    replayable = [finding for finding in findings if finding.case]
    calls, left_out = pytest_tests(workspace, findings)
    if not (replayable or calls):
        raise VinvError(
            "There is no finding with requests or calls to export.",
            "`vinv replay ID` checks the others." if left_out else "`vinv run` finds them.",
        )
    requests = [pytest_file(replayable).rstrip()] if replayable else []
    return "\n\n\n".join((*requests, *calls, *left_out)) + "\n"


def _findings(workspace: Workspace) -> tuple[Finding, ...]:
    """Ignoring is decided on each read, so that an edit to the settings shows at once."""
    ignore = load_settings(workspace).ignore
    return tuple(
        finding
        if finding.state == "fixed"
        else replace(finding, state="ignored" if ignore.covers(finding) else "open")
        for finding in read_findings(workspace)
    )
