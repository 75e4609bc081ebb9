"""Creates this process's spool segments, within the size cap and the room on the disk."""

import _thread
import contextlib
import errno
import gc
import os
import time
from functools import partial

# Bound now, because the app's tests may replace them in `os`.
from os import close, getpid, pwrite, rename, scandir, unlink, urandom
from os import open as open_fd
from typing import Any

from . import config, layout

_SMALLEST, _LARGEST = 1 << 16, 1 << 22
_RETRY_NS = 500_000_000

# A partial hides the clock from libraries that freeze time by replacing references to it.
clock = partial(time.perf_counter_ns)
_EPOCH = time.time_ns() - clock()
_new_lock = _thread.RLock
_allocate = getattr(os, "posix_fallocate", None)


class Segments:
    def __init__(self, core: Any) -> None:
        self._core = core  # it counts the segments, since it alone switches them atomically
        self._writer = f"{getpid()}-{urandom(4).hex()}"
        self._retry_at = 0
        self._lock = _new_lock()
        self._busy = False

    def make_room(self, needed: int) -> bool:
        """Move on to a segment that has `needed` bytes free. False means: drop the record."""
        with self._lock:
            if self._core.room() >= needed:  # another thread just did
                return True
            # A signal handler can come back in here on the same thread.
            if self._busy or clock() < self._retry_at:
                return False
            collecting = gc.isenabled()
            try:
                self._busy = True
                gc.disable()  # or the calls of finalizers would be dropped meanwhile
                return self._advance(needed)
            finally:
                self._busy = False
                if collecting:
                    gc.enable()

    def _advance(self, needed: int) -> bool:
        least = layout.HEADER.size + needed
        wanted = max(least, min(_LARGEST, _SMALLEST << min(self._core.segment_count(), 16)))
        try:
            size = min(wanted, config.spool_limit - _bytes_waiting())
            if size >= least:
                self._create(size)
                return True
        except OSError as error:
            if error.errno is None:  # a TimeoutError from the app's signal handler
                raise
        self._retry_at = clock() + _RETRY_NS
        if not self._core.segment_count():  # a bare header, to count the drops in
            with contextlib.suppress(OSError):
                self._create(layout.HEADER.size)
        return False

    def _create(self, size: int) -> None:
        path = f"{config.spool_dir}/{self._writer}.{self._core.segment_count()}{layout.SUFFIX}"
        unfinished = f"{path}.new"
        fd = open_fd(unfinished, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
        try:
            _preallocate(fd, size)
            fields = (layout.MAGIC, layout.VERSION, layout.HEADER.size, 0, 0, getpid(), _EPOCH)
            pwrite(fd, layout.HEADER.pack(*fields), 0)
            rename(unfinished, path)
            self._core.attach(fd, size)
        except OSError:
            unlink(unfinished)
            raise
        finally:
            close(fd)


def _preallocate(fd: int, size: int) -> None:
    """Touching a page of a sparse file on a full disk would kill the app with SIGBUS."""
    if _allocate is not None:
        _allocate(fd, 0, size)
    elif pwrite(fd, bytes(size), 0) != size:
        raise OSError(errno.ENOSPC, "the disk is full")


def _bytes_waiting() -> int:
    total = 0
    with scandir(config.spool_dir) as entries:
        for entry in entries:
            with contextlib.suppress(FileNotFoundError):
                total += entry.stat().st_size
    return total
