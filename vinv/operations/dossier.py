"""Gathers what the HTML report shows."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from vinv import __version__
from vinv.analysis.capture import Capture, read_captures
from vinv.analysis.journey import journey
from vinv.exercise.bank.saving import save_case
from vinv.index.code_map import code_map
from vinv.index.codebase import Codebase
from vinv.index.dead.sections import find_dead_code
from vinv.index.excerpts import Excerpts
from vinv.ledger.ledger_reader import read_latest_regress, read_latest_writes, read_tried
from vinv.messages.codec import to_json
from vinv.messages.dead_code import DeadCode
from vinv.messages.dossier import CaseDraft, Dossier
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.messages.login import LoginPlan
from vinv.messages.step_text import step_line
from vinv.messages.text import printable
from vinv.operations.candidates import gains, read_latest_profile
from vinv.operations.episodes import episodes
from vinv.operations.findings import NO_RUN_YET, current_report
from vinv.operations.index import OnProgress, freshen
from vinv.operations.learn import learning, learning_revision
from vinv.operations.observe import catch_up
from vinv.workspace.layout import Workspace
from vinv.workspace.source import Source

MAX_EPISODES = 50
MAX_SECTIONS = 500


async def prepare(workspace: Workspace, on_progress: OnProgress | None = None) -> tuple[str, ...]:
    """Brings the traces and the index up to date. Returns notes on what could not be."""
    if not workspace.ledger_db.exists():
        raise VinvError(NO_RUN_YET, "Run `vinv run --once` first.")
    try:
        await catch_up(workspace)
        await freshen(workspace, on_progress=on_progress)
    except VinvError as error:
        return (f"The code graph may be out of date. {error}",)
    return ()


def dossier(workspace: Workspace, notes: Sequence[str] = ()) -> Dossier:
    """Starts nothing."""
    told = _from_ledger(workspace)
    passes = {s.name: read_tried(workspace, s.name) for s in told.report.services}
    tried = {
        (service, unit): attempts
        for service, latest in passes.items()
        if latest
        for unit, attempts in latest.units.items()
    }
    wanted = {latest.capture for latest in passes.values() if latest}
    code = Codebase(workspace)
    with read_captures(workspace) as captures:
        capture = next((each for each in captures if each.row.id in wanted), None)
        return replace(
            told,
            written=datetime.now(UTC).isoformat(timespec="seconds"),
            traced=capture.info.started if capture else None,
            journey=journey(told.report.units, tried, capture, Excerpts(workspace.root).lines),
            code_map=code_map(code, captures),
            dead=_dead_code(code, captures),
            learning=learning(workspace),
            notes=tuple(notes),
        )


def revision(workspace: Workspace) -> str:
    """Quick to take. It changes with the results, and whenever a trace finishes."""
    with read_captures(workspace) as captures:
        finished = [capture.row.id for capture in captures if capture.row.finished]
    state = (_from_ledger(workspace), finished, learning_revision(workspace))
    return hashlib.sha256(to_json(state)).hexdigest()[:16]


def add_case(workspace: Workspace, draft: CaseDraft) -> str:
    return save_case(workspace.root, draft)


def _from_ledger(workspace: Workspace) -> Dossier:
    report, source = current_report(workspace), Source(str(workspace.root))
    profile = read_latest_profile(workspace)
    newest = sorted(episodes(workspace), key=lambda episode: -episode.started)[:MAX_EPISODES]
    return Dossier(
        repo=printable(workspace.root.name),
        vinv=__version__,
        written="",
        verdict=report.verdict,
        report=replace(report, findings=tuple(map(_for_reading, report.findings))),
        steps={
            finding.id: tuple(printable(step_line(step)) for step in finding.case.steps)
            for finding in report.findings
            if finding.case
        },
        edited=tuple(finding.id for finding in report.findings if _is_edited(finding, source)),
        # An episode's token leads to the cases that are kept from its agent.
        episodes=tuple(replace(e, finding=_for_reading(e.finding), token="") for e in newest),
        gains=tuple(gains(workspace)),
        unprofiled=profile.unchecked if profile else (),
        regress=read_latest_regress(workspace),
        writes=tuple(read_latest_writes(workspace)),
    )


def _for_reading(finding: Finding) -> Finding:
    return replace(finding, case=None, probe=None, login=LoginPlan())


def _is_edited(finding: Finding, source: Source) -> bool:
    then = [line for line in finding.excerpt if line.number == finding.line]
    if not (then and finding.file and finding.line):
        return False
    return then[0] not in source.excerpt(finding.file, finding.line)


def _dead_code(code: Codebase, captures: Sequence[Capture]) -> DeadCode:
    if not (captures and code.python):
        return DeadCode(notes=("Nothing has been traced, so no code is called dead.",))
    found = find_dead_code(code, captures, MAX_SECTIONS, (), reached=True)
    cut = [
        f"{cap.dropped:,} more sections are left out."
        for cap in found.caps
        if cap.what == "sections"
    ]
    sections = tuple(replace(section, neighbourhood=()) for section in found.sections)
    return replace(found, sections=sections, notes=(*found.notes, *cut))
