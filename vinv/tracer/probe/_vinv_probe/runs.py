"""A run is one request or one test: the unit that passes or fails."""

import contextlib
import functools
import itertools
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from json.encoder import encode_basestring_ascii as _quoted
from os import pread
from resource import RUSAGE_SELF, getrusage
from typing import Any

from . import frames, recorder
from .recorder import now
from .segments import clock

_EXCEPTIONS_KEPT = 64
_LONGEST_NAME = 300
_PAGE = os.sysconf("SC_PAGE_SIZE")

_next_number = itertools.count(1).__next__
_append, _encode_event = recorder.core.append, recorder.core.encode_event


class Run(recorder.Scope):
    """With `feedback`, it also gathers what steers the exerciser. That is never written down."""

    # Most runs never change these, so they are not set one by one.
    request: Any = None  # for the web probe
    is_test = False
    lines_written = 0
    blocked: tuple[str, ...] = ()
    comparisons: Sequence[tuple[int, str, object, object]] = ()
    lookups: Sequence[tuple[object, str]] = ()  # a container, and the key asked of it
    exceptions: Sequence[BaseException] = ()

    name: str
    start: int
    outer: Any

    def gather_feedback(self) -> None:
        self.feedback = True
        self.comparisons, self.lookups = [], []
        self.left_operands: dict[int, object] = {}
        self.visits: dict[int, int] = defaultdict(int)  # by comparison site

    @property
    def arms(self) -> set[int]:
        return set(self.hits)

    @property
    def entered(self) -> set[str]:
        names = frames.symbol_names
        return {names[hit] for hit in list(self.hits) if hit in names}

    def note_exception(self, error: BaseException) -> None:
        if self.feedback and not any(seen is error for seen in self.exceptions):
            self.exceptions = [*self.exceptions, error][-_EXCEPTIONS_KEPT:]

    def leave(self) -> None:
        """Stop being current here, without ending."""
        if now.get().scope is self:
            now.set(self.outer)

    @contextlib.contextmanager
    def resumed(self) -> Iterator[None]:
        """Be current again for a while, in any thread."""
        before = now.get()
        now.set(self)
        try:
            yield
        finally:
            now.set(before)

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
        lines = list(self.hits)
        self.lines_written = len(lines)
        # Every request pays for this, and a JSON encoder takes five times as long as a template.
        event = (
            f'["RunEnded",{self.number},{_quoted((name or self.name)[:_LONGEST_NAME])},'
            f"{self.start},{duration},{'true' if failed else 'false'},"
            f"{'null' if status is None else int(status)},{_resident_bytes()},"
            f"{'null' if error is None else self._failure(error)}]"
        )
        _append(_encode_event(event.encode("utf-8", "replace"), lines))

    def _failure(self, error: BaseException) -> str:
        try:
            return recorder.to_json(frames.failure(error, self))
        except Exception:
            return "null"


def begin(name: str, feedback: bool = False, hits: dict[int, int] | None = None) -> Run:
    """Start a run and make it current. `name` is stored as it is, so it must hold no secret."""
    number = _next_number() & 0xFFFFFFFF
    run = Run(number, defaultdict(int) if hits is None else hits)
    run.name = name = name[:_LONGEST_NAME]
    run.start = start = clock()
    run.outer = now.get()
    if feedback:
        run.gather_feedback()
    _append(_encode_event(f'["RunStarted",{number},{_quoted(name)},{start}]'.encode(), []))
    now.set(run)
    return run


def current() -> Run | None:
    scope: Run = now.get().scope
    if scope is recorder.UNKNOWN:
        scope = recorder.position().scope
    return scope if scope.number and not scope.ended else None


def _resident_bytes() -> int:
    if sys.platform != "linux":
        return getrusage(RUSAGE_SELF).ru_maxrss  # the peak, in bytes on macOS
    try:
        return int(pread(_statm(), 64, 0).split()[1]) * _PAGE
    except (OSError, ValueError, IndexError):  # no /proc, or the app closed the file
        return 0


@functools.cache
def _statm() -> int:
    return os.open("/proc/self/statm", os.O_RDONLY)


os.register_at_fork(after_in_child=_statm.cache_clear)
