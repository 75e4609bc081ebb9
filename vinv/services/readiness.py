"""Waits for a starting app, and finds where it listens."""

import contextlib
import time
from collections.abc import Callable

import psutil

from vinv.sandbox.jail import Inmate
from vinv.sandbox.listeners import Address, listeners
from vinv.services.output import Output, describe_exit

START_SECONDS = 180.0
IDLE_SECONDS = 20.0
IDLE_AFTER_ERROR_SECONDS = 3.0  # A reloader outlives the app that failed under it.
IDLE_ELSEWHERE_SECONDS = 1.0  # Before a port other than the expected one is taken to be the app's.
LOOK_SECONDS = 0.2
BUSY_SHARE = 0.03


class Watch:
    """Gives up on an app that has ended, or that has gone idle without getting anywhere."""

    def __init__(
        self,
        name: str,
        process: Inmate,
        processes: Callable[[], list[psutil.Process]],
        output: Output,
    ) -> None:
        self._name, self._process, self._processes, self._output = name, process, processes, output
        self._started = self._looked = self._active = time.monotonic()
        self._cpu, self._printed = 0.0, 0
        self._awaited = "open a port"

    @property
    def idle(self) -> float:
        return self._looked - self._active

    def check(self, awaited: str) -> bool:
        """Raises to give up. True when it has just taken a fresh look, a few times a second."""
        if (code := self._process.poll()) is not None:
            raise self._output.failure(f"{self._name} {describe_exit(code)} while starting")
        now = time.monotonic()
        if now - self._looked < LOOK_SECONDS:
            return False
        self._look(now)
        failed = self.idle > IDLE_AFTER_ERROR_SECONDS and self._output.last_exception()
        if failed or self.idle > IDLE_SECONDS or now - self._started > START_SECONDS:
            waited = f"{now - self._started:.0f} s"
            raise self._output.failure(f"{self._name} did not {awaited} in {waited}")
        return True

    def _look(self, now: float) -> None:
        cpu = 0.0
        for process in self._processes():
            with contextlib.suppress(psutil.Error):
                cpu += sum(process.cpu_times()[:4])
        # Summed since it was last active, because CPU time is counted in coarse ticks.
        busy = abs(cpu - self._cpu) > max(BUSY_SHARE * (now - self._active), 0.025)
        if busy or self._output.size() != self._printed:
            self._active, self._cpu, self._printed = now, cpu, self._output.size()
        self._looked = now

    def find_listener(
        self, expected: int | None, accepts: Callable[[], bool], serves: Callable[[Address], bool]
    ) -> Address | None:
        """Only the app's own sockets count: on a shared network the port may be someone else's."""
        if not (self.check(self._awaited) or accepts()):
            return None
        found = listeners(self._processes())
        if expected is not None and self.idle < IDLE_ELSEWHERE_SECONDS:
            found = [address for address in found if address.port == expected]
        found.sort(key=lambda address: address.port != expected)
        if found:
            self._awaited = f"answer HTTP on port {found[0].port}"
        return next(filter(serves, found), None)

    def wait_for(self, awaited: str, done: Callable[[], bool]) -> None:
        while not done():
            self.check(awaited)
            self.pause()

    def pause(self) -> None:
        """Briefly at first, so that a quick start is seen at once and a slow one costs little."""
        time.sleep(min(0.003 + (time.monotonic() - self._started) / 20, 0.04))
