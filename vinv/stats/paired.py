"""Whether new code costs less than old, on a machine whose speed changes by the second."""

import random
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from scipy import stats

from vinv.messages.advice import Interval
from vinv.stats.bootstrap import bootstrap

LEAST_GAIN = 0.10
_TRIM = 0.2  # from each end
_LEAST_ROUNDS = 4
_ROUNDS_BY_LUCK = 0.01
# Looking after each round gives chance several tries, so a close call must clear a wider interval.
_LAST_CONFIDENCE = 0.995

Ruling = Literal["proven", "no-faster", "too-noisy"]


class Meter(Protocol):
    def restart(self) -> None:
        """Get a new, warm process, and not a fork: each has luck of its own in memory layout."""

    def read(self) -> float:
        """What one more piece of work costs."""


class Comparison(NamedTuple):
    ruling: Ruling
    gain: Interval  # at 95%
    before: float
    after: float
    pairs: int


def compare(
    old: Meter, new: Meter, rounds: Sequence[int], seed: int, deadline: float
) -> Comparison:
    """Reads both in pairs, in random order, until it is sure. `rounds` are numbers of pairs."""
    rng = random.Random(seed)
    before: list[float] = []
    after: list[float] = []
    gains = []
    for pairs in rounds:
        turns: list[tuple[Meter, list[float]]] = [(old, before), (new, after)]
        for meter, _ in rng.sample(turns, 2):
            meter.restart()
        for _ in range(pairs):
            for meter, readings in rng.sample(turns, 2):
                readings.append(meter.read())
        gains.append(float(_gain(before[-pairs:], after[-pairs:])))
        if len(gains) < _LEAST_ROUNDS:
            continue
        gain = bootstrap([before, after], _gain, resamples=1999, seed=seed)
        if gain.high < LEAST_GAIN or (gain.low >= LEAST_GAIN and _is_repeated(gains)):
            break
        if monotonic() > deadline:
            break
    ruling = _ruling(gain, gains, lambda: _wider(before, after, seed))
    return Comparison(ruling, gain, float(_typical(before)), float(_typical(after)), len(before))


def _ruling(gain: Interval, by_round: list[float], wider: Callable[[], Interval]) -> Ruling:
    if gain.estimate < LEAST_GAIN:
        is_close = gain.high - gain.low <= LEAST_GAIN
        return "no-faster" if gain.high < LEAST_GAIN or is_close else "too-noisy"
    is_clear = gain.low >= LEAST_GAIN or (gain.low > 0 and wider().low > 0)
    return "proven" if _is_repeated(by_round) and is_clear else "too-noisy"


def _is_repeated(by_round: list[float]) -> bool:
    """Where a process lands in memory can cost it a fifth for life, which no more pairs undo."""
    error = stats.sem(by_round) * stats.t.isf(_ROUNDS_BY_LUCK, len(by_round) - 1)
    return bool(np.mean(by_round) > error)


def _wider(before: list[float], after: list[float], seed: int) -> Interval:
    return bootstrap([before, after], _gain, confidence=_LAST_CONFIDENCE, seed=seed)


def _typical(readings: Any, axis: int = -1) -> Any:
    return stats.trim_mean(readings, _TRIM, axis=axis)


def _gain(before: Any, after: Any, axis: int = -1) -> Any:
    """The share that is saved. Where the old code costs nothing, there is nothing to gain."""
    old, new = _typical(before, axis), np.maximum(_typical(after, axis), 0)
    return np.where(old > 0, 1 - new / np.maximum(old, np.finfo(float).tiny ** 0.5), 0.0)
