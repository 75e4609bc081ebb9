"""Episodes, and what the user has set for them. The reads start nothing."""

import psutil
from msgspec.structs import asdict, replace

from vinv.actors.names import LEDGER
from vinv.episodes.failure import failure_of
from vinv.episodes.history import episodes, find_episode
from vinv.ledger.ledger_reader import read_journal
from vinv.messages.episode import (
    MAX_ATTEMPTS,
    Conclusion,
    Course,
    Episode,
    EpisodeBrief,
    Grant,
    PilotStatus,
    Trajectory,
)
from vinv.messages.errors import VinvError
from vinv.messages.jobs import SaveEpisode
from vinv.messages.verdict import Verdict
from vinv.operations import journal
from vinv.operations.client import any_host
from vinv.tracer.probe._vinv_probe import redact
from vinv.workspace.layout import Workspace

__all__ = ["episodes", "find_episode"]

COURSE, GRANTS, PILOT = "course", "grants", "pilot"
_EPISODES_SHOWN, _TOLD_CHARS = 20, 400


def course(workspace: Workspace) -> Course:
    return (read_journal(workspace, COURSE, Course) or [Course()])[-1]


def pilot_status(workspace: Workspace) -> PilotStatus | None:
    """Of the latest Auto-Pilot, if there has been one."""
    for status in read_journal(workspace, PILOT, PilotStatus)[-1:]:
        return status if psutil.pid_exists(status.pid) else replace(status, state="stopped")
    return None


def trajectory(workspace: Workspace) -> Trajectory:
    latest = episodes(workspace)[-_EPISODES_SHOWN:]
    return Trajectory(course(workspace), pilot_status(workspace), tuple(map(_brief, latest)))


def conclusion(episode: Episode) -> Conclusion:
    verdict = episode.verdict or Verdict("inconclusive")
    if verdict.verdict == "verified" and episode.state != "verified":
        verdict = replace(verdict, verdict="inconclusive")
    return Conclusion(
        **asdict(verdict),
        episode=episode.id,
        finding=episode.finding.id,
        state=episode.state,
        detail=episode.detail,
        attempts=len(episode.attempts),
        concealment=episode.concealment,
        stall=episode.stall,
        mutation=episode.mutation,
        pack_file=episode.pack_file if episode.state == "waiting" else "",
    )


async def set_goal(workspace: Workspace, goal: str) -> Course:
    """Every later pack states it. An empty one clears it."""
    return await _set(workspace, replace(course(workspace), goal=redact.text(goal.strip())))


async def set_budget(workspace: Workspace, attempts: int) -> Course:
    """How many attempts each later episode gets."""
    return await _set(workspace, replace(course(workspace), attempts=checked_attempts(attempts)))


async def grant_budget(workspace: Workspace, attempts: int) -> None:
    """More attempts for the Auto-Pilot that is running."""
    status = pilot_status(workspace)
    if status is None or status.state == "stopped":
        raise VinvError("No Auto-Pilot is running here.", "`vinv run --fix` starts one.")
    await journal.append(workspace, GRANTS, Grant(checked_attempts(attempts)))


async def answer_stall(workspace: Workspace, name: str, go_on: bool, hint: str = "") -> Episode:
    """Starts no agent. A running Auto-Pilot, or the next `fix`, carries the episode on."""
    episode = find_episode(workspace, name)
    if episode.state != "stalled":
        raise VinvError(f"{episode.id} has not stalled: it is {episode.state}.")
    episode = replace(
        episode,
        state="reopened" if go_on else "rejected",
        detail="You said to go on." if go_on else "You ended it after a stall.",
        guidance=redact.text(hint),
    )
    async with any_host(workspace, "fix") as host:
        await host.tell(LEDGER, SaveEpisode(episode))
    return episode


def checked_attempts(attempts: int) -> int:
    if not 1 <= attempts <= MAX_ATTEMPTS:
        raise VinvError(f"The number of attempts is {attempts}.", f"Give 1 to {MAX_ATTEMPTS}.")
    return attempts


def _brief(episode: Episode) -> EpisodeBrief:
    verdicts = (attempt.verdict for attempt in episode.attempts)
    told = tuple(f"{each.verdict}\n{failure_of(each)}".strip()[:_TOLD_CHARS] for each in verdicts)
    finding = episode.finding
    return EpisodeBrief(episode.id, finding.id, finding.unit, episode.state, episode.detail, told)


async def _set(workspace: Workspace, wanted: Course) -> Course:
    await journal.append(workspace, COURSE, wanted)
    return wanted
