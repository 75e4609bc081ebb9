"""Whether this process holds anything that a fork would lose, or that a reset would leave stale."""

from __future__ import annotations

import contextlib
import fcntl
import os
import sys
from collections.abc import Sequence


class Holdings:
    def __init__(self, shared: Sequence[str]) -> None:
        """Files in the `shared` folders are vinv's own, and outlive a reset."""
        self._shared = tuple(shared)
        self._inherited = _descriptors()

    def are_as_inherited(self) -> bool:
        with contextlib.suppress(OSError):
            is_free = _is_alone() and not _holds_a_fork_lock()
            return is_free and self._has_nothing_open() and self._shares_no_memory()
        return False

    def _has_nothing_open(self) -> bool:
        """A log does no harm."""
        now = _descriptors()
        return self._inherited.items() <= now.items() and all(
            number in self._inherited
            or target.startswith(self._shared)
            or fcntl.fcntl(number, fcntl.F_GETFL) & os.O_APPEND
            for number, target in now.items()
        )

    def _shares_no_memory(self) -> bool:
        """What one fork wrote to a lock or a counter of `multiprocessing`, the next would find."""
        with open("/proc/self/maps", errors="replace") as maps:
            writable = [line.split(maxsplit=5)[-1] for line in maps if " rw-s " in line]
        return all(path.startswith(self._shared) for path in writable)


def _is_alone() -> bool:
    """A fork takes no thread and no child process with it."""
    with contextlib.suppress(ChildProcessError):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        return False
    return len(os.listdir("/proc/self/task")) == 1


def _holds_a_fork_lock() -> bool:
    """Forking takes these locks, and makes them anew in the child."""
    pools = getattr(sys.modules.get("concurrent.futures.thread"), "_global_shutdown_lock", None)
    logs = getattr(sys.modules.get("logging"), "_lock", None)
    return bool((pools and pools.locked()) or (logs and logs._is_owned()))


def _descriptors() -> dict[int, str]:
    targets = {}
    for number in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):
            targets[int(number)] = os.readlink(f"/proc/self/fd/{number}")
    return targets
