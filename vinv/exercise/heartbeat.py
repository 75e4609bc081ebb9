"""Keeps progress coming while a pass waits for a reset or for a slow answer."""

import threading
from collections.abc import Callable
from time import monotonic
from typing import Self

from vinv.messages.exploration import PassEvent, Progress

_INTERVAL_S = 0.25
_LONGEST_WAIT_S = 120.0  # past this the pass is stuck, and the watchdog should see silence


class Heartbeat:
    """Emits one event at a time, from the pass's thread or from its own."""

    def __init__(self, emit: Callable[[PassEvent], None], progress: Callable[[], Progress]) -> None:
        self._emit, self._progress = emit, progress
        self._latest: Progress | None = None
        self._lock = threading.Lock()
        self._pulsed_at = self._emitted_at = 0.0
        self._over = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)
        self._failure: BaseException | None = None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._over.set()
        self._thread.join()

    def emit(self, event: PassEvent) -> None:
        with self._lock:
            if self._failure:
                raise self._failure
            self._emit(event)

    def pulse(self, *, now: bool = False) -> None:
        """Called by the pass whenever it advances."""
        self._pulsed_at = monotonic()
        if now or self._pulsed_at - self._emitted_at >= _INTERVAL_S:
            self._emitted_at, self._latest = self._pulsed_at, self._progress()
            self.emit(self._latest)

    def _keep_beating(self) -> None:
        while not self._over.wait(2 * _INTERVAL_S):
            if self._latest and _INTERVAL_S < monotonic() - self._pulsed_at < _LONGEST_WAIT_S:
                try:
                    self.emit(self._latest)
                except BaseException as failure:  # raised again in the pass's own thread
                    self._failure = failure
                    return
