"""The threads and worlds of one verification, which all end when it does."""

import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Self, TypeVar

from vinv.messages.errors import VinvError
from vinv.messages.plan import ServicePlan
from vinv.sandbox.scratch import Scratch
from vinv.services.world import World
from vinv.verify.sides import Side

T = TypeVar("T")
_THREADS = 32  # more than ever run at once, since tasks wait for each other
_PULSE_S = 0.25


class Crew:
    def __init__(self, repo: Path) -> None:
        self.phase = "starting both sides"
        self.isolation = "none"
        self._scratch = Scratch(outside=repo.resolve())
        self._pool = ThreadPoolExecutor(_THREADS, thread_name_prefix="verify")
        self._worlds: list[World] = []
        self._lock = threading.Lock()
        self._over = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """Closing a world makes whatever works on it raise, which is what ends the threads."""
        with self._lock:
            self._over = True
        for world in self._worlds:
            self._pool.submit(world.close)
        self._pool.shutdown()
        self._scratch.close()

    def check(self) -> None:
        if self._over:
            raise VinvError("The verification was stopped.")

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch.path))

    def start(self, work: Callable[[], T]) -> Future[T]:
        with self._lock:
            self.check()
            return self._pool.submit(work)

    def both(self, first: Callable[[], T], second: Callable[[], T]) -> tuple[T, T]:
        other = self.start(first)
        try:
            own = second()
        finally:
            wait([other])
        return other.result(), own

    def outcome(self, work: Future[T], pulse: Callable[[str], None]) -> T:
        """Each step has a time limit of its own, so waiting is a sign of life."""
        while not wait([work], _PULSE_S).done:
            pulse(self.phase)
        return work.result()

    def world(self, side: Side, plan: ServicePlan, spool_dir: Path | None = None) -> World:
        """Started."""
        world = side.world(plan, spool_dir)
        with self._lock:
            self.check()
            self._worlds.append(world)
        self.isolation = world.start().isolation
        return world
