"""What an episode says about its evidence pack. Only the verifier's word counts."""

from typing import NamedTuple

from vinv.messages.episode import Episode, PackArm

UNFINISHED = "unfinished or aborted"
UNCHECKED = "could not be checked"
APPROVED = "passed on your approval"
MIXED = "pack changed midway"


class Outcome(NamedTuple):
    arm: PackArm
    reward: float | None
    left_out: str = ""  # why it has no reward


def outcome_of(episode: Episode) -> Outcome | None:
    """None unless its arm was drawn. An attempt that got no ruling is not held against it."""
    if not (episode.attempts and (choice := episode.attempts[0].pack).is_drawn):
        return None
    if any(dispute.counterexamples for dispute in episode.disputes):
        return Outcome(choice.arm, 0.0)
    rejections = 0
    for attempt in episode.attempts:
        if attempt.pack != choice:
            return Outcome(choice.arm, None, MIXED)
        if attempt.verdict.verdict == "verified":
            if any(gate.accepted for gate in attempt.verdict.gates):
                return Outcome(choice.arm, None, APPROVED)
            return Outcome(choice.arm, 1 - rejections / choice.budget)
        rejections += attempt.verdict.verdict == "rejected"
        if rejections == choice.budget:
            return Outcome(choice.arm, 0.0)
    if episode.state not in ("rejected", "stalled", "inconclusive", "declined"):
        return Outcome(choice.arm, None, UNFINISHED)
    if rejections or episode.state == "declined":
        return Outcome(choice.arm, 0.0)
    return Outcome(choice.arm, None, UNCHECKED)
