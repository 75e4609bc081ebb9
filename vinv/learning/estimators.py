"""Off-policy estimates of what serving one action would gain over serving another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vinv.learning.serving import Sample
from vinv.messages.learning import Gains

Column = NDArray[np.float64]

MAX_WEIGHT = 20.0
RESAMPLES = 1999
_STAKES = np.array([[0.1], [0.2], [0.4], [0.6], [0.8], [0.95]])  # shares of the wealth at risk


class Log:
    """Samples as columns, oldest first."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        columns = list(zip(*samples, strict=True)) or [()] * len(Sample._fields)
        self.actions, self.propensities, self.rewards, self.epochs = (
            np.array(column, dtype=float) for column in columns[:4]
        )

    def __len__(self) -> int:
        return len(self.rewards)

    def pulls(self, action: int) -> int:
        return int(np.count_nonzero(self.actions == action))

    def weights(self, action: int) -> Column:
        weights: Column = (self.actions == action) / np.maximum(self.propensities, 1 / MAX_WEIGHT)
        return weights

    def clipped(self, action: int) -> int:
        return int(np.count_nonzero(self.propensities[self.actions == action] < 1 / MAX_WEIGHT))

    def effective_size(self, action: int) -> float:
        weights = self.weights(action)
        return round(float(weights.sum() ** 2 / (weights @ weights)), 6) if weights.any() else 0.0


def gains(log: Log, candidate: int, incumbent: int) -> Gains:
    """With BCa intervals. Both actions must have been pulled."""
    from vinv.stats.bootstrap import bootstrap

    new, old = log.weights(candidate), log.weights(incumbent)
    robust = _doubly_robust(log, new) - _doubly_robust(log, old)
    return Gains(
        ips=bootstrap([(new - old) * log.rewards], resamples=RESAMPLES),
        snips=bootstrap([new - old, log.rewards], _snips_gain, resamples=RESAMPLES),
        doubly_robust=bootstrap([robust], resamples=RESAMPLES),
    )


def odds_against_luck(log: Log, candidate: int, incumbent: int) -> float:
    """What a stake of 1 has grown to by betting, before each reward, that the candidate is better.

    If it is not, every bet is fair or worse, so by Ville's inequality the wealth *ever* reaches N
    with a chance of at most 1/N. An interval gives no such promise when it is looked at again and
    again, or when bad answers are too rare to have shown up among the candidate's few pulls.
    """
    new, old = log.weights(candidate), log.weights(incumbent)
    if not (new.any() and old.any()):
        return 1.0
    expected = (np.cumsum(log.rewards) - log.rewards) / np.arange(1, len(log) + 1)
    worst_loss = np.maximum((1 + expected) * new.max(), (1 - expected) * old.max())
    returns = (new - old) * (log.rewards - expected) / worst_loss
    growth = np.log1p(_STAKES * returns).sum(axis=1)
    return float(np.exp(np.minimum(growth, 100)).mean())


def _doubly_robust(log: Log, weights: Column) -> Column:
    """Each row's estimate of one action's value. The reward model is that action's mean."""
    modelled = log.rewards[weights > 0].mean()
    rows: Column = modelled + weights * (log.rewards - modelled)
    return rows


def _snips_gain(signed_weights: Column, rewards: Column, axis: int) -> Any:
    def value(weights: Column) -> Any:
        # A resample may hold no pull of an action.
        return (weights * rewards).sum(axis) / np.maximum(weights.sum(axis), 1e-12)

    return value(np.maximum(signed_weights, 0)) - value(np.maximum(-signed_weights, 0))
