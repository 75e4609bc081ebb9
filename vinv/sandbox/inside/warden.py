"""Makes a scratch folder, and removes it once everything that used it has ended.

Standard input is a lifeline: the owner and its jails hold the other end, so it closes however
they die. A line on it names a further folder to remove, or is `SWEEP`; an empty one ends it too.
"""

import contextlib
import os
import shutil
import signal
import sys
import tempfile
import threading
import time

MARKER = "VINV_SCRATCH"  # in the environment of every process that a jail starts
SWEEP = b"sweep"  # asks for marked processes to be ended first
REMOVING_THREADS = 16


def main() -> None:
    parent, psutil_home = sys.argv[1:]
    if os.fork():  # Leave the owner's process tree, which may be killed as a whole.
        os._exit(0)
    for ignored in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ignored, signal.SIG_IGN)
    scratch = tempfile.mkdtemp(prefix="vinv-", dir=parent)
    folders = [scratch]
    try:
        os.write(1, os.fsencode(scratch) + b"\n")
        lines = list(iter(lambda: sys.stdin.buffer.readline().rstrip(b"\n"), b""))
        folders += [os.fsdecode(line) for line in lines if line != SWEEP]
        if SWEEP in lines:
            sys.path.append(psutil_home)
            _end_marked_processes(scratch)
        for folder in folders:
            _remove_files(folder)
    finally:
        for folder in folders:
            remove_tree(folder)


def _end_marked_processes(scratch: str) -> None:
    """Without a process namespace, a daemon can outlive the jail that started it."""
    import psutil

    since = psutil.Process().create_time()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.create_time() >= since and process.environ().get(MARKER) == scratch:
                process.kill()


def _remove_files(folder: str) -> None:
    """Many at a time: on a disk that is told of each freed block, every removal waits."""

    def remove(paths: list[str]) -> None:
        for path in paths:
            with contextlib.suppress(OSError):
                os.unlink(path)

    files = [os.path.join(top, name) for top, _, names in os.walk(folder) for name in names]
    shares = [files[n::REMOVING_THREADS] for n in range(REMOVING_THREADS)]
    threads = [threading.Thread(target=remove, args=[share]) for share in shares]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def remove_tree(folder: str) -> None:
    """Remove a folder, despite read-only parts and the last writes of dying processes."""
    for attempt in range(20):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.lexists(folder):
            return
        _make_removable(folder)
        time.sleep(0.01 * attempt)


def _make_removable(folder: str) -> None:
    with contextlib.suppress(OSError):
        os.chmod(folder, 0o700)
        for entry in list(os.scandir(folder)):
            if entry.is_dir(follow_symlinks=False):
                _make_removable(entry.path)
