"""The advice as it stands, and what became of it. These reads start nothing."""

from collections.abc import Collection

from vinv.episodes.history import PREFIX, find_episode
from vinv.ledger.ledger_reader import read_journal
from vinv.messages.advice import WASTE_KINDS, Gain
from vinv.messages.errors import VinvError
from vinv.messages.profile import GAINS_JOURNAL, PROFILE_JOURNAL, Candidate, Candidates
from vinv.messages.report import Report
from vinv.operations.findings import current_report, find
from vinv.waste.playbook import PLAYBOOK
from vinv.workspace.layout import Workspace


def gains(workspace: Workspace) -> list[Gain]:
    """Predicted against proven, for every patch that `vinv optimize` judged; oldest first."""
    return read_journal(workspace, GAINS_JOURNAL, Gain)


def candidates(
    workspace: Workspace,
    kinds: Collection[str] = WASTE_KINDS,
    service: str | None = None,
    limit: int = 10,
    playbook: bool = True,
) -> Candidates:
    judged = gains(workspace)
    found = [
        Candidate(
            *(f.id, f.kind, f.unit, f.service, f.file, f.line, f.symbol, f.summary),
            advice=f.advice,
            playbook=PLAYBOOK[f.kind] if playbook else "",
            attempts=tuple(gain for gain in judged if gain.finding == f.id),
        )
        for f in current_report(workspace, service).findings
        if f.advice and f.state == "open" and f.kind in kinds
    ]
    found.sort(key=lambda each: each.advice.rank)
    note = "" if found else _why_none(workspace)
    return Candidates(tuple(found[:limit]), max(0, len(found) - limit), note)


def check_is_advice(workspace: Workspace, name: str) -> None:
    """`name` is a finding's or an episode's."""
    is_episode = name.strip().lower().startswith(PREFIX)
    finding = find_episode(workspace, name).finding if is_episode else find(workspace, name)
    if finding.advice is None:
        raise VinvError(
            f"{finding.id} is a {finding.kind}, and there is no gain to measure in that.",
            f"Use `vinv fix {finding.id}`. `vinv profile` finds what can be optimized.",
        )


def _why_none(workspace: Workspace) -> str:
    if report := read_latest_profile(workspace):
        return " ".join(("The latest profile found none.", *report.unchecked))
    return (
        "Nothing has been profiled yet. Run `vinv profile`, or call "
        'vinv_session(action="run_sweep", sweep="profile").'
    )


def read_latest_profile(workspace: Workspace) -> Report | None:
    return next(reversed(read_journal(workspace, PROFILE_JOURNAL, Report)), None)
