"""Restart policy as data, in OTP's words."""

from collections.abc import Sequence
from enum import StrEnum

import msgspec


class Strategy(StrEnum):
    ONE_FOR_ONE = "one_for_one"
    REST_FOR_ONE = "rest_for_one"  # the children started after the one that ended restart with it


class Restart(StrEnum):
    PERMANENT = "permanent"
    TRANSIENT = "transient"
    TEMPORARY = "temporary"

    def applies(self, *, crashed: bool) -> bool:
        return self is Restart.PERMANENT or (self is Restart.TRANSIENT and crashed)


class Intensity(msgspec.Struct, frozen=True):
    """Give up after more than `restarts` restarts within `period_s`."""

    restarts: int = 3
    period_s: float = 30.0
    # Or after more than so many in a row, however slow: later siblings wait for each of them.
    failed_starts: int = 5

    def recent(self, restarted_at: Sequence[float], now: float) -> list[float]:
        return [moment for moment in restarted_at if now - moment <= self.period_s]

    def exceeded(self, restarted_at: Sequence[float], now: float) -> bool:
        return len(self.recent(restarted_at, now)) > self.restarts


class Backoff(msgspec.Struct, frozen=True):
    """The first restart is immediate; each further recent one waits twice as long."""

    first_s: float = 0.05
    longest_s: float = 2.0

    def delay(self, recent_restarts: int) -> float:
        if recent_restarts <= 1:
            return 0.0
        return min(self.longest_s, self.first_s * 2.0 ** min(recent_restarts - 2, 64))


class Policy(msgspec.Struct, frozen=True):
    strategy: Strategy = Strategy.ONE_FOR_ONE
    intensity: Intensity = Intensity()
    backoff: Backoff = Backoff()
