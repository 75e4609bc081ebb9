"""The one bootstrap. Importing it loads scipy, which takes about a second."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from vinv.messages.advice import Interval

Statistic = Callable[..., Any]  # one array for each sample, and `axis`, as `numpy.mean` takes
_BATCH_VALUES = 2_000_000  # bounds the memory of one batch of resamples


def bootstrap(
    samples: Sequence[ArrayLike],
    statistic: Statistic = np.mean,
    *,
    confidence: float = 0.95,
    alternative: Literal["two-sided", "greater", "less"] = "two-sided",
    method: Literal["BCa", "percentile"] = "BCa",
    resamples: int = 4999,
    seed: int = 0,
) -> Interval:
    """Several samples are paired, row by row. "greater" gives a lower bound alone.

    Fewer than two rows bound nothing. Where BCa is undefined, as for constant data, the percentile
    interval stands in.
    """
    arrays = [np.asarray(sample, dtype=float) for sample in samples]
    rows = len(arrays[0])
    estimate = float(statistic(*arrays, axis=-1)) if rows else math.nan
    if rows < 2:
        return Interval(estimate, -math.inf, math.inf, confidence)
    for each in (method, "percentile"):
        with warnings.catch_warnings(action="ignore"):
            low, high = stats.bootstrap(
                arrays,
                statistic,
                n_resamples=resamples,
                batch=max(1, _BATCH_VALUES // rows),
                vectorized=True,
                paired=True,
                confidence_level=confidence,
                alternative=alternative,
                method=each,
                rng=np.random.default_rng(seed),
            ).confidence_interval
        if not (math.isnan(low) or math.isnan(high)):
            break
    return Interval(estimate, float(low), float(high), confidence)
