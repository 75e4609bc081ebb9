"""What one unit costs untraced, when nothing else is asked of the app."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from time import monotonic

from vinv.exercise.bank.batch import machine_slowdown
from vinv.messages.profile import Recipe
from vinv.waste.driver import Driver
from vinv.waste.gauge import Gauge, Sample

WORTH_SAMPLING_MS = 2.0
_MOST_SLOWDOWN = 6.0  # one stall during the spin must not explain away a real wait
_LEAST, _MOST = 3, 10  # requests, for each of timing and sampling


@dataclass(frozen=True)
class Timing:
    recipe: Recipe
    milliseconds: float  # on a machine with nothing else to do
    median_ms: float
    cpu_ms: float
    sent_bytes: int  # of a request and its answer
    samples: tuple[Sample, ...] = ()
    sampled_s: float = 0.0
    sampled_requests: int = 0

    def share(self, seconds: float) -> float:
        return min(1.0, seconds / self.sampled_s) if self.sampled_s else 0.0

    def spent_ms(self, within: Callable[[Sample], bool]) -> float:
        """Of one request. Samples give the share; the requests without a sampler, the time."""
        return self.share(sum(s.seconds for s in self.samples if within(s))) * self.milliseconds


def time_unit(driver: Driver, gauge: Gauge, recipe: Recipe, seconds: float) -> Timing:
    started = monotonic()

    def repeat(until: float) -> list[float]:
        latencies: list[float] = []
        while len(latencies) < _LEAST or (len(latencies) < _MOST and monotonic() < until):
            latencies.append(driver.send(recipe).seconds)
        return latencies

    warming = driver.send(recipe)
    request = driver.runner.courier.client.latest
    size = len(warming.body) + len(request.body if request else b"")
    cpu_s = gauge.cpu_s()
    alone = repeat(started + seconds / 2)
    cpu_ms = (gauge.cpu_s() - cpu_s) / len(alone) * 1000
    figures = _quiet_ms(alone, cpu_ms), median(alone) * 1000, cpu_ms, size
    if figures[0] < WORTH_SAMPLING_MS:
        return Timing(recipe, *figures)
    gauge.start_sampling()
    try:
        sampled = repeat(started + seconds)
    finally:
        samples = gauge.stop_sampling()
    return Timing(recipe, *figures, tuple(samples), sum(sampled), len(sampled))


def _quiet_ms(latencies: list[float], cpu_ms: float) -> float:
    """The quickest request, unless even that had to wait for a processor."""
    quickest = min(latencies) * 1000
    if quickest < WORTH_SAMPLING_MS or quickest <= cpu_ms:
        return quickest
    queueing = cpu_ms * (min(machine_slowdown(), _MOST_SLOWDOWN) - 1)
    return min(quickest, max(cpu_ms, median(latencies) * 1000 - queueing))
