"""How fast something grows, whatever a few wild points say."""

from collections.abc import Sequence

from scipy import stats

from vinv.messages.advice import Interval


def slope(x: Sequence[float], y: Sequence[float]) -> Interval:
    """Theil-Sen, with its 95% interval. Needs five distinct `x` for the interval to mean much."""
    if len(set(y)) == 1:  # scipy's correction for ties has no answer here
        return Interval(0.0, 0.0, 0.0)
    fit = stats.theilslopes(y, x, alpha=0.95)
    return Interval(float(fit.slope), float(fit.low_slope), float(fit.high_slope))
