"""What one request costs on one side of a comparison."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

from vinv.messages.advice import Measure
from vinv.messages.profile import Recipe
from vinv.stats.paired import Meter
from vinv.waste.driver import Driver
from vinv.waste.gauge import BY_LINE, TOTALS, Gauge

# Pairs in each round. Bursts take longer and vary less than single requests; memory hardly varies.
ROUNDS: dict[Measure, tuple[int, ...]] = {
    "time": (20,) * 4 + (40,) * 8,
    "time-under-load": (4,) * 4 + (8,) * 8,
    # A table that grows once spoils one reading in every round. One in six is trimmed away.
    "retained-memory": (6,) * 8,
    "peak-memory": (4,) * 8,
}
_WARMING = 5
_BLOCK = 8  # requests between two readings of retained memory


class Renewed:
    """Opens its meter anew for each round. A reset would fork, and so keep the same luck."""

    def __init__(self, opening: Callable[[], AbstractContextManager[Meter]]) -> None:
        self._opening, self._open = opening, ExitStack()

    def restart(self) -> None:
        self.close()
        self._meter = self._open.enter_context(self._opening())
        self._meter.restart()

    def read(self) -> float:
        return self._meter.read()

    def close(self) -> None:
        self._open.close()


@dataclass
class Latency:
    """In milliseconds. Inputs vary, so that a cache wins only what callers would really repeat."""

    driver: Driver
    recipe: Recipe
    clients: int = 1

    def restart(self) -> None:
        self.driver.restock()
        for _ in range(_WARMING if self.clients == 1 else 1):
            self.read()

    def read(self) -> float:
        if self.clients > 1:
            return self.driver.burst(self.recipe, self.clients, 2).latency_s * 1000
        return self.driver.send(self.recipe, vary=True).seconds * 1000


@dataclass
class Allocation:
    """In bytes: what a request leaves behind, or else the most that it has in use at once."""

    driver: Driver
    recipe: Recipe
    gauge: Gauge
    retained: bool
    _total = 0

    def restart(self) -> None:
        self.driver.restock()
        self._send(_WARMING)
        self.gauge.track(BY_LINE if self.retained else TOTALS)
        self.read()

    def read(self) -> float:
        self._send(_BLOCK if self.retained else 1)
        before, held = self._total, self.gauge.held()
        self._total = held.total
        return (held.total - before) / _BLOCK if self.retained else held.peak

    def _send(self, times: int) -> None:
        for _ in range(times):
            self.driver.send(self.recipe, vary=True)
