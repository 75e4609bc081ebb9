"""The two questions that a model may be asked. Neither answer can make a patch verified."""

import re
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from vinv.agents.gateway import Agent, fenced
from vinv.agents.process import Watcher
from vinv.episodes.babysitting import similarity, tokens
from vinv.episodes.failure import failure_of
from vinv.messages.base import Record
from vinv.messages.episode import Episode, Stall
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding
from vinv.messages.verdict import Gate, Verdict
from vinv.tracer.probe._vinv_probe import redact

STALL_SIMILARITY = 0.8
_MOST_CHARS = 40_000
Utility = Annotated[float, Meta(ge=0, le=1)]


class Review(Record):
    doubt: bool
    reason: str = ""


class Stance(Record):
    go_on: Utility
    escalate: Utility

    @property
    def gain(self) -> float:
        return self.go_on - self.escalate


class Bargain(Record):
    explorer: Stance
    auditor: Stance
    mutation: str = ""

    @property
    def nash_product(self) -> float:
        """0 unless both gain by going on: two losses must not multiply into a gain."""
        return max(self.explorer.gain, 0) * max(self.auditor.gain, 0)


def reviewed(
    verdict: Verdict, judge: Agent, finding: Finding, diff: str, folder: Path, watch: Watcher
) -> Verdict:
    if verdict.verdict != "verified":
        return verdict
    prompt = (
        "A patch for the finding below has passed every test. Doubt it only if it hides the "
        "symptom and leaves the cause, or does something that the finding does not call for.\n\n"
        f"{fenced('The finding', finding.summary)}\n\n{fenced('The patch', diff[:_MOST_CHARS])}"
    )
    try:
        review = judge.ask_for(Review, prompt, folder, watch)
        doubt = f"It doubts the patch: {review.reason}" if review.doubt else ""
    except VinvError as error:
        doubt = f"It gave no opinion: {error.problem}"
    gate = Gate("model-judge", "not-run" if doubt else "passed", redact.text(doubt or "No doubt."))
    ruling = "inconclusive" if doubt else verdict.verdict
    return replace(verdict, verdict=ruling, gates=(*verdict.gates, gate))


def stall_in(episode: Episode) -> Stall | None:
    verdicts = [attempt.verdict for attempt in episode.attempts[-2:]]
    if len(verdicts) < 2 or any(each.verdict == "verified" for each in verdicts):
        return None
    earlier, latest = map(failure_of, verdicts)
    alike = similarity(*(tokens(re.sub(r"\d+", "0", text)) for text in (earlier, latest)))
    return Stall(round(alike, 2), latest, "") if alike >= STALL_SIMILARITY else None


def bargained(
    episode: Episode, stall: Stall, judge: Agent | None, folder: Path, watch: Watcher
) -> Episode:
    """It goes on with the judge's new approach, or else stalls."""
    reason = "There is no model to ask whether another attempt would help."
    if judge:
        try:
            bargain = judge.ask_for(Bargain, _stall_prompt(episode, stall), folder, watch)
        except VinvError as error:
            reason = f"The stall judge failed: {error.problem}"
        else:
            if bargain.nash_product > 0:
                return replace(episode, guidance=redact.text(bargain.mutation))
            reason = "The stall judge expects no gain from another attempt."
    detail = "Two attempts in a row failed alike."
    return replace(episode, state="stalled", detail=detail, stall=replace(stall, reason=reason))


def _stall_prompt(episode: Episode, stall: Stall) -> str:
    diffs = (fenced(f"Attempt {each.number}", each.diff) for each in episode.attempts[-2:])
    question = (
        "Two attempts to fix a defect failed alike. Score from 0 to 1 how much each of two parties "
        "gains if the agent goes on, and if the matter is escalated to the user. The explorer "
        "wants the defect fixed; the auditor wants no effort wasted and no harm done. As "
        "`mutation`, propose a different approach for the next attempt."
    )
    finding = fenced("The finding", episode.finding.summary)
    return "\n\n".join([question, finding, fenced("The failure", stall.evidence), *diffs])
