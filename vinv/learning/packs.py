"""Which evidence pack an episode gets: Thompson sampling over a floor of exploration."""

import math
import random
from collections.abc import Sequence

from vinv.learning.outcomes import Outcome
from vinv.messages.episode import ARMS, PackArm, PackChoice
from vinv.stats.bandit import Bandit, Tally

FIRST_FLOOR = 0.1
# Imagined episodes, so that a new user's first fixes mostly get runtime evidence.
RUNTIME_WINS, STATIC_LOSSES = 3.0, 1.0


def floor(episodes: int) -> float:
    """The chance that the arm is drawn uniformly."""
    return FIRST_FLOOR / math.sqrt(episodes + 1)


def choose(outcomes: Sequence[Outcome], budget: int, rng: random.Random) -> PackChoice:
    explores = rng.random() < floor(len(outcomes))
    arm = rng.choice(ARMS) if explores else _bandit(outcomes, rng).choose(ARMS)
    return PackChoice(arm, propensities(outcomes)[arm], budget)


def propensities(outcomes: Sequence[Outcome]) -> dict[PackArm, float]:
    uniform, chances = floor(len(outcomes)), _bandit(outcomes, random.Random(0)).chances(ARMS)
    return {arm: uniform / len(ARMS) + (1 - uniform) * chances[arm] for arm in ARMS}


def _bandit(outcomes: Sequence[Outcome], rng: random.Random) -> Bandit[PackArm]:
    bandit: Bandit[PackArm] = Bandit(rng)
    for arm in ARMS:
        bandit.tallies[arm] = Tally(RUNTIME_WINS, 0) if arm.runtime else Tally(0, STATIC_LOSSES)
    for outcome in outcomes:
        if outcome.reward is not None:
            bandit.reward(outcome.arm, outcome.reward)
    return bandit
