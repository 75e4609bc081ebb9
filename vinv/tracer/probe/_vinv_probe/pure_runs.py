"""The start and end of a run, for the Python recorder. `native/runs.c` is the same in C."""

import functools
import itertools
import os
import sys
from collections import defaultdict
from os import pread
from resource import RUSAGE_SELF, getrusage
from typing import Any

from . import pure
from .recorder import OUTSIDE, Hooks, now
from .segments import clock

_PAGE = os.sysconf("SC_PAGE_SIZE")
_MOST_NAMES = 1024
# Every request pays for these, and a JSON encoder takes five times as long as a template.
_STARTED = b'["RunStarted",%d,"%b",%d]'
_ENDED = b'["RunEnded",%d,"%b",%d,%d,%b,%b,%d,%b]'

_next_number = itertools.count(1).__next__
_append, _encode_event = pure.append, pure.encode_event
_escaped = functools.lru_cache(_MOST_NAMES)(Hooks.escape_name)


def start_run(kind: Any, name: str, hits: dict[int, int] | None) -> Any:
    pure.populate()
    number = _next_number() & 0xFFFFFFFF
    run = kind(number, defaultdict(int) if hits is None else hits)
    run.name = name
    run.start = start = clock()
    run.outer = now.get()
    _append(_encode_event(_STARTED % (number, _escaped(name), start), ()))
    now.set(run)
    return run


def end_run(
    run: Any, failed: bool, status: int | None, name: str | None, error: BaseException | None
) -> None:
    if run.ended:
        return
    duration = clock() - run.start
    at = now.get()
    if at is run or at.scope is run:
        now.set(run.outer)
    run.ended = True
    run.outer = OUTSIDE  # or each run on a connection would keep the last alive
    lines = list(run.hits)
    run.lines_written = len(lines)
    event = _ENDED % (
        run.number,
        _escaped(run.name if name is None else name),
        run.start,
        duration,
        b"true" if failed else b"false",
        b"null" if status is None else b"%d" % int(status),
        _resident_bytes(),
        b"null" if error is None else run.failure(error),
    )
    _append(_encode_event(event, lines))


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
