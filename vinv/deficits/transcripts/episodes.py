"""vinv's own episodes as runs: one for each attempt that the verifier decided."""

from collections.abc import Iterable

from vinv.deficits.transcripts.manifest import Run
from vinv.deficits.transcripts.turns import Call, Transcript, Turn
from vinv.messages.deficits import Entry, Outcome
from vinv.messages.episode import Attempt, Episode
from vinv.messages.finding import Finding


def episode_runs(episodes: Iterable[Episode]) -> list[Run]:
    return [
        Run(
            Entry(f"{episode.id}/{attempt.number}", outcome, episode.agent, episode.finding.id),
            _transcript(episode.finding, attempt),
        )
        for episode in episodes
        for attempt in episode.attempts
        if (outcome := _outcome(episode, attempt))
    ]


def symptom(finding: Finding) -> str:
    lines = [f"Fix this {finding.kind} in {finding.unit} at its cause.", "", finding.summary]
    return "\n".join([*lines, f"The input behind it: {finding.cause}"] if finding.cause else lines)


def _outcome(episode: Episode, attempt: Attempt) -> Outcome | None:
    """A fix that the user later reverted or disputed is neither."""
    if attempt.verdict.verdict == "rejected":
        return "loss"
    stands = episode.state == "verified" and episode.applied == attempt.number
    return "win" if stands and attempt.verdict.verdict == "verified" else None


def _transcript(finding: Finding, attempt: Attempt) -> Transcript:
    """Without the gates, which are the outcome, and without the attempt's number."""
    edit = Turn("assistant", "", calls=(Call("edit", attempt.diff or "(no change)"),))
    return Transcript((Turn("user", symptom(finding)), edit, Turn("assistant", attempt.said)))
