"""A run is one request or one test: the unit that passes or fails."""

import collections
import contextlib
import itertools
import os
import sys
from collections.abc import Iterator
from os import pread
from resource import RUSAGE_SELF, getrusage
from typing import Any

from . import frames, recorder
from .segments import clock

_EXCEPTIONS_KEPT = 64
_LONGEST_NAME = 300
_PAGE = os.sysconf("SC_PAGE_SIZE")

_next_number = itertools.count(1).__next__


class Run(recorder.Scope):
    """With `feedback`, it also gathers what steers the exerciser. That is never written down."""

    request: Any = None  # for the web probe
    is_test = False
    lines_written = 0

    def __init__(self, name: str, feedback: bool) -> None:
        super().__init__(_next_number() & 0xFFFFFFFF, collections.defaultdict(int))
        self.name = name[:_LONGEST_NAME]
        self.feedback = feedback
        self.comparisons: list[tuple[int, str, object, object]] = []
        self.lookups: list[tuple[object, str]] = []
        self.exceptions: list[BaseException] = []
        self.blocked: list[str] = []
        self.asked: set[tuple[str, str]] = set()
        self.left_operands: dict[int, object] = {}
        self.comparison_counts: dict[int, int] = {}
        self.start = clock()
        self.outer = recorder.now.get()

    @property
    def arms(self) -> set[int]:
        return set(self.hits)

    @property
    def entered(self) -> set[str]:
        names = frames.symbol_names
        return {names[hit] for hit in list(self.hits) if hit in names}

    def note_exception(self, error: BaseException) -> None:
        if self.feedback and not any(seen is error for seen in self.exceptions):
            self.exceptions.append(error)
            del self.exceptions[:-_EXCEPTIONS_KEPT]

    def leave(self) -> None:
        """Stop being current here, without ending."""
        if recorder.now.get().scope is self:
            recorder.now.set(self.outer)

    @contextlib.contextmanager
    def resumed(self) -> Iterator[None]:
        """Be current again for a while, in any thread."""
        before = recorder.now.get()
        recorder.now.set(self)
        try:
            yield
        finally:
            recorder.now.set(before)

    def end(
        self,
        failed: bool,
        status: int | None = None,
        name: str | None = None,
        error: BaseException | None = None,
    ) -> None:
        if self.ended:
            return
        duration = clock() - self.start
        self.leave()
        self.ended = True
        self.outer = recorder.OUTSIDE  # or each run on a connection would keep the last alive
        try:
            failure = None if error is None else frames.failure(error, self)
            lines = list(self.hits)
            self.lines_written = len(lines)
            name = self.name if name is None else name[:_LONGEST_NAME]
            outcome = [bool(failed), status, _memory.resident(), failure]
            recorder.emit(["RunEnded", self.number, name, self.start, duration, *outcome], lines)
        except Exception:
            pass


def begin(name: str, feedback: bool = False) -> Run:
    """Start a run and make it current. `name` is stored as it is, so it must hold no secret."""
    run = Run(name, feedback)
    recorder.emit(["RunStarted", run.number, run.name, run.start])
    recorder.now.set(run)
    return run


def current() -> Run | None:
    scope = recorder.position().scope
    return scope if scope.number and not scope.ended else None


class _Memory:
    def __init__(self) -> None:
        self.pid = self.fd = -1

    def resident(self) -> int:
        if sys.platform != "linux":
            return getrusage(RUSAGE_SELF).ru_maxrss  # the peak, in bytes on macOS
        try:
            if self.pid != os.getpid():
                self.pid, self.fd = os.getpid(), os.open("/proc/self/statm", os.O_RDONLY)
            return int(pread(self.fd, 64, 0).split()[1]) * _PAGE
        except (OSError, ValueError, IndexError):  # no /proc, or the app closed the file
            return 0


_memory = _Memory()
