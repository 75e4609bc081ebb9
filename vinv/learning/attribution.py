"""What the outcomes show about each arm and each factor of a pack.

The prior here is flat: the head start of runtime evidence steers choices, and is no evidence.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from vinv.learning.outcomes import Outcome
from vinv.learning.packs import propensities
from vinv.messages.advice import Interval
from vinv.messages.episode import ARMS
from vinv.messages.learning import ArmStanding, Effect, Packs
from vinv.messages.text import count

LEAST_OUTCOMES = 3  # of every arm, before anything is said of a factor
_DRAWS = 20_000
_NAMES = {"runtime": "Runtime evidence", "depth": "A deep graph slice"}


def pack_standing(outcomes: Sequence[Outcome]) -> Packs:
    grid, chances = _Grid(outcomes), propensities(outcomes)
    decisions = Counter(outcome.arm for outcome in outcomes)
    arms = tuple(
        ArmStanding(
            arm.name,
            decisions[arm],
            pulls,
            grid.weighted(np.eye(len(ARMS))[place]) if pulls else None,
            chances[arm],
        )
        for place, (arm, pulls) in enumerate(zip(ARMS, grid.pulls, strict=True))
    )
    effects = (
        _effect(grid, "runtime", [arm.runtime for arm in ARMS]),
        _effect(grid, "depth", [arm.depth == "deep" for arm in ARMS]),
    )
    counted = sum(grid.pulls)
    summary = f"{counted:,} of {count(len(outcomes), 'episode')} gave an outcome."
    if min(grid.pulls) < LEAST_OUTCOMES:
        summary = f"Not enough data: {summary} Each pack needs {LEAST_OUTCOMES}."
    left_out = Counter(outcome.left_out for outcome in outcomes if outcome.reward is None)
    return Packs(summary, len(outcomes), counted, dict(left_out), arms, effects)


class _Grid:
    """The arms' posteriors, in the order of `ARMS`."""

    def __init__(self, outcomes: Sequence[Outcome]) -> None:
        rewards = [
            [each.reward for each in outcomes if each.arm == arm and each.reward is not None]
            for arm in ARMS
        ]
        self.pulls = [len(each) for each in rewards]
        wins = np.array([sum(each) for each in rewards])
        alpha, beta = 1 + wins, 1 + np.array(self.pulls) - wins
        self._means = alpha / (alpha + beta)
        self._draws = np.random.default_rng(0).beta(alpha, beta, (_DRAWS, len(ARMS)))

    def weighted(self, weights: NDArray[np.float64]) -> Interval:
        low, high = np.quantile(self._draws @ weights, (0.025, 0.975))
        return Interval(float(self._means @ weights), float(low), float(high))


def _effect(grid: _Grid, factor: Literal["runtime", "depth"], has_it: list[bool]) -> Effect:
    """Switch the factor on with the other held still, and average over the other's settings."""
    name = _NAMES[factor]
    if min(grid.pulls) < LEAST_OUTCOMES:
        return Effect(factor, "not-enough-data", None, f"{name}: not known yet.")
    change = grid.weighted(np.where(has_it, 1, -1) / sum(has_it))
    size = (
        f"{change.estimate:+.2f} in reward, and 95% likely "
        f"between {change.low:+.2f} and {change.high:+.2f}."
    )
    if change.low > 0:
        return Effect(factor, "helps", change, f"{name} helps: {size}")
    if change.high < 0:
        return Effect(factor, "hurts", change, f"{name} hurts: {size}")
    return Effect(factor, "unclear", change, f"{name} makes no clear difference: {size}")
