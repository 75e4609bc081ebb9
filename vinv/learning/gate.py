"""The conditions on which a candidate is promoted. They are fixed, and never learned."""

import math
from collections.abc import Sequence

from vinv.learning.epochs import epochs_agree
from vinv.learning.estimators import MAX_WEIGHT, Log, gains, odds_against_luck
from vinv.learning.serving import ACTIONS, Sample
from vinv.messages.learning import Candidate, Condition
from vinv.messages.text import count

LEAST_SAMPLES = 40
LEAST_PULLS = 8
LEAST_EFFECTIVE_SIZE = 25
LEAST_ODDS = 20 * (len(ACTIONS) - 1)  # the candidates share a 5% chance of a false promotion
WINDOW = 5000  # the latest samples; the bootstrap's cost grows with the square of this


def candidates(samples: Sequence[Sample], incumbent: int) -> tuple[Candidate, ...]:
    log = Log(samples[-WINDOW:])
    return tuple(assess(log, action, incumbent) for action in ACTIONS if action != incumbent)


def winner(samples: Sequence[Sample], incumbent: int) -> Candidate | None:
    """The best candidate that nothing blocks. The bootstrap runs only where it could decide."""
    log = Log(samples[-WINDOW:])
    assessed = (
        assess(log, action, incumbent)
        for action in ACTIONS
        if action != incumbent
        and log.effective_size(action) >= LEAST_EFFECTIVE_SIZE
        and odds_against_luck(log, action, incumbent) >= LEAST_ODDS
    )
    passed = {c.gains.doubly_robust.estimate: c for c in assessed if c.gains and not c.blockers}
    return passed[max(passed)] if passed else None


def assess(log: Log, candidate: int, incumbent: int) -> Candidate:
    counts = _counts(log, candidate, incumbent)
    pulls = log.pulls(candidate)
    if min(pulls, log.pulls(incumbent)) < LEAST_PULLS:
        unjudged = (
            Condition("gain", None, "too few pulls to estimate the gain"),
            Condition("epochs", None, "too few pulls to compare index epochs"),
            Condition("luck", None, "too few pulls to rule out luck"),
        )
        return Candidate(candidate, pulls, None, (*counts, *unjudged))
    estimates, odds = gains(log, candidate, incumbent), odds_against_luck(log, candidate, incumbent)
    gain = estimates.doubly_robust
    bound = f"the gain's 95% lower bound is {gain.low:+.2f}, and must be at least 0"
    shown = f"{math.floor(odds * 10) / 10:g}" if odds < 1000 else "over 1,000"
    luck = f"the odds against luck are {shown} to 1, of {LEAST_ODDS} needed"
    judged = (
        Condition("gain", gain.low >= 0, bound),
        epochs_agree(log, candidate, incumbent, gain.estimate),
        Condition("luck", odds >= LEAST_ODDS, luck),
    )
    return Candidate(candidate, pulls, estimates, (*counts, *judged))


def _counts(log: Log, candidate: int, incumbent: int) -> tuple[Condition, ...]:
    both = (candidate, incumbent)
    rarer = min(both, key=log.pulls)
    size, clipped = min(map(log.effective_size, both)), sum(map(log.clipped, both))
    samples = f"{count(len(log), 'joined sample')}, of {LEAST_SAMPLES} needed"
    pulls = f"{count(log.pulls(rarer), 'pull')} of {rarer} results, of {LEAST_PULLS} needed"
    effective = f"an effective sample size of {int(size):,}, of {LEAST_EFFECTIVE_SIZE} needed"
    clipping = f"{count(clipped, 'weight')} clipped at {MAX_WEIGHT:g}, and none may be"
    return (
        Condition("samples", len(log) >= LEAST_SAMPLES, samples),
        Condition("pulls", log.pulls(rarer) >= LEAST_PULLS, pulls),
        Condition("ess", size >= LEAST_EFFECTIVE_SIZE, effective),
        Condition("clipping", not clipped, clipping),
    )
