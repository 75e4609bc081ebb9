"""Every process that a command started, including those that left it to clean up after it."""

from contextlib import suppress
from pathlib import Path

import psutil

from tests.cli.project import is_alive


def family(temporary: Path) -> list[psutil.Process]:
    """Those that have `temporary` as their TMPDIR or name it, and all that descend from them."""
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            named = any(str(temporary) in word for word in process.cmdline())
            if named or process.environ().get("TMPDIR") == str(temporary):
                found.add(process)
    for process in list(found):
        with suppress(psutil.Error):
            found.update(process.children(recursive=True))
    return sorted(filter(is_alive, found), key=lambda process: process.pid)


class CpuClock:
    """The CPU time of processes that come and go, as far as it has been seen."""

    def __init__(self) -> None:
        self._seen: dict[psutil.Process, float] = {}

    def read(self, processes: list[psutil.Process]) -> float:
        for process in processes:
            with suppress(psutil.Error):
                self._seen[process] = sum(process.cpu_times()[:2])
        return sum(self._seen.values())
