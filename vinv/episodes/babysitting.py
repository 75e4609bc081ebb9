"""Stops an agent that repeats itself or has gone silent."""

import re
import time
from collections.abc import Callable

from vinv.agents.gateway import AgentFailed

WINDOW_LINES = 40
LOOP_SIMILARITY = 0.92
WARN_AT, KILL_AT = 3, 6
FIRST_OUTPUT_S = 300.0
GAP_FACTOR, LEAST_SILENCE_S, MOST_SILENCE_S = 6, 120.0, 900.0
_IDS = re.compile(r"\b(?=[a-z_-]*\d)[\w-]{16,}")  # event streams give each message a new one


def tokens(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[a-z0-9_]{2,}", text.lower()))


def similarity(one: frozenset[str], other: frozenset[str]) -> float:
    """Jaccard's. Two empty sets are alike."""
    return len(one & other) / len(one | other) if one or other else 1.0


class LoopGuard:
    """Counts the windows of output in a row that are like the one before."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._previous: frozenset[str] | None = None
        self._streak = 0

    def see(self, line: str) -> int:
        """The streak, if this line closes a window; else 0."""
        self._lines.append(line)
        if len(self._lines) < WINDOW_LINES:
            return 0
        text = _IDS.sub("", "\n".join(self._lines).lower())
        window, self._lines = tokens(re.sub(r"\d+", "0", text)), []
        alike = self._previous is not None and similarity(window, self._previous) >= LOOP_SIMILARITY
        self._previous, self._streak = window, self._streak + 1 if alike else 0
        return self._streak


def silence_allowed(largest_gap_s: float | None) -> float:
    """`largest_gap_s` is between two lines, and None before the first."""
    if largest_gap_s is None:
        return FIRST_OUTPUT_S
    return min(max(GAP_FACTOR * largest_gap_s, LEAST_SILENCE_S), MOST_SILENCE_S)


class Babysitter:
    """A watcher for one run of an agent."""

    def __init__(
        self, warn: Callable[[str], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._warn, self._clock = warn, clock
        self._guard = LoopGuard()
        self._heard_at = clock()
        self._largest_gap: float | None = None

    def __call__(self, line: str | None) -> None:
        now = self._clock()
        silence = now - self._heard_at
        if line is None:
            if silence > silence_allowed(self._largest_gap):
                raise AgentFailed(f"The agent was stopped after {silence:.0f} s of silence.")
            return
        self._largest_gap = 0.0 if self._largest_gap is None else max(self._largest_gap, silence)
        self._heard_at = now
        streak = self._guard.see(line)
        if streak >= KILL_AT:
            raise AgentFailed("The agent was stopped in a loop: it kept printing the same lines.")
        if streak == WARN_AT:
            self._warn("The agent seems to be repeating itself.")
