"""Whether a gain that shows in the pooled samples also shows within the index's epochs."""

import warnings

import numpy as np

from vinv.learning.estimators import Log
from vinv.messages.learning import Condition

LEAST_PULLS = 3  # of each action, before one epoch may object alone
# Every save starts an epoch, so a bare minus sign in one of them is usually noise.
SIGNIFICANCE = 0.1


def epochs_agree(log: Log, candidate: int, incumbent: int, pooled: float) -> Condition:
    from scipy import stats

    differences, weights = [], []
    for epoch in np.unique(log.epochs[log.actions == candidate]):
        new, old = (
            log.rewards[(log.epochs == epoch) & (log.actions == action)]
            for action in (candidate, incumbent)
        )
        if not len(old):
            continue
        differences.append(difference := new.mean() - old.mean())
        weights.append(len(new) * len(old) / (len(new) + len(old)))
        if difference * pooled < 0 and min(len(new), len(old)) >= LEAST_PULLS:
            with warnings.catch_warnings(action="ignore"):  # of rewards that never vary
                one_sided = stats.ttest_ind(new, old).pvalue / 2
            if one_sided < SIGNIFICANCE:
                said = f"the gain is {difference:+.2f} in index epoch {epoch:.0f}"
                return Condition("epochs", False, f"{said}, against {pooled:+.2f} pooled")
    if not differences:
        return Condition("epochs", None, "no index epoch has rewards for both")
    within = float(np.average(differences, weights=weights))
    said = f"the gain is {within:+.2f} within index epochs, against {pooled:+.2f} pooled"
    return Condition("epochs", pooled <= 0 or within >= pooled / 2, said)
